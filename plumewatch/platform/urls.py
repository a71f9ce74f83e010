"""Every address. Pages only read; all that changes anything goes through the API."""

from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import LogoutView
from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.routers import SimpleRouter

from plumewatch.apps.accounts import api as accounts_api
from plumewatch.apps.accounts import signing_in, single_sign_on
from plumewatch.apps.accounts import views as accounts
from plumewatch.apps.alarms import api as alarms_api
from plumewatch.apps.alarms import views as alarms
from plumewatch.apps.audit import api as audit_api
from plumewatch.apps.audit import views as audit
from plumewatch.apps.cameras import api as cameras_api
from plumewatch.apps.cameras import views as cameras
from plumewatch.apps.cluster import views as cluster
from plumewatch.apps.curation import api as curation_api
from plumewatch.apps.curation import views as curation
from plumewatch.apps.datasets import api as datasets_api
from plumewatch.apps.datasets import views as datasets
from plumewatch.apps.health import api as health_api
from plumewatch.apps.incidents import api as incidents_api
from plumewatch.apps.incidents import views as incidents
from plumewatch.apps.jobs import api as jobs_api
from plumewatch.apps.maps import api as maps_api
from plumewatch.apps.maps import views as maps
from plumewatch.apps.notifications import api as notifications_api
from plumewatch.apps.notifications import views as notifications
from plumewatch.apps.quieting import api as quieting_api
from plumewatch.apps.quieting import views as quieting
from plumewatch.apps.registry import api as registry_api
from plumewatch.apps.registry import views as registry
from plumewatch.apps.sensitivity.api import Sensitivity
from plumewatch.apps.sensitivity.views import sensitivity
from plumewatch.apps.sequences import api as sequences_api
from plumewatch.apps.sequences import views as sequences
from plumewatch.apps.sources import api as sources_api
from plumewatch.apps.sources import views as sources
from plumewatch.apps.sources.detect import Detect

router = SimpleRouter(use_regex_path=False)
router.register("sites", cameras_api.Sites)
router.register("cameras", cameras_api.Cameras)
router.register("views", cameras_api.Views)
router.register("frames", sequences_api.Frames)
router.register("sequences", sequences_api.Sequences)
router.register("alarms", alarms_api.Alarms)
router.register("verdicts", alarms_api.Verdicts)
router.register("incidents", incidents_api.Incidents)
router.register("masks", quieting_api.Masks, "mask")
router.register("snoozes", quieting_api.Snoozes, "snooze")
router.register("burns", quieting_api.Burns, "burn")
router.register("map", maps_api.Map, "map")
router.register("terrain", maps_api.Terrain, "terrain")
router.register("layers", maps_api.Layers)
router.register("rules", notifications_api.Rules)
router.register("deliveries", notifications_api.Deliveries)
router.register("notices", health_api.Notices)
router.register("fleet", sources_api.Fleet, "fleet")
router.register("reviews", curation_api.Reviews, "review")
router.register("labels", curation_api.Labels, "labels")
router.register("spot-checks", curation_api.SpotChecks)
router.register("datasets", datasets_api.Datasets)
router.register("models", registry_api.Models)
router.register("promotions", registry_api.Promotions)
router.register("jobs", jobs_api.Jobs)
router.register("users", accounts_api.Users)
router.register("tokens", accounts_api.Tokens)
router.register("log", audit_api.Log)

reference = SpectacularSwaggerSplitView.as_view(url_name="schema", template_name="api_docs.html")

urlpatterns = [
    path("healthz", cluster.healthz),
    path("readyz", cluster.readyz),
    path("metrics", cluster.Metrics.as_view()),
    # A camera would take the usual redirect to the slash for success.
    path("api/v1/frames", sequences_api.Frames.as_view({"post": "create"}, schema=None)),
    path("api/v1/", include((router.urls, "api"))),
    path("api/v1/detect/", Detect.as_view()),
    path("api/v1/sensitivity/", Sensitivity.as_view(), name="sensitivity-api"),
    path("pyronear/", include("plumewatch.apps.sources.pyronear")),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path(
        "api/docs/",
        login_required(reference),
        name="api-docs",
    ),
    path("login/", signing_in.PasswordLogin.as_view(), name="login"),
    path("login/code/", signing_in.code, name="login-code"),
    path("login/sso/", single_sign_on.begin, name="sso"),
    path("login/sso/return/", single_sign_on.come_back, name="sso-return"),
    path("login/<str:secret>/", signing_in.follow_login_link, name="login-link"),
    path("two-step/", accounts.two_step_settings, name="two-step"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", accounts.password, name="password"),
    path("", alarms.console, name="console"),
    path("pulse/", alarms.pulse, name="pulse"),
    path("alarms/", alarms.history, name="history"),
    path("alarms/<int:pk>/", alarms.console, name="alarm"),
    path("incidents/", incidents.handover, name="incidents"),
    path("incidents/<int:pk>/", incidents.incident_page, name="incident"),
    path("incidents/<int:pk>/report/", incidents.report, name="report"),
    path("map/", maps.map_page, name="map"),
    path("map/data/", maps.map_data, name="map-data"),
    path("map/relief/<int:zoom>/<int:column>/<int:row>.png", maps.relief),
    path("cameras/", cameras.camera_list, name="cameras"),
    path("wall/", cameras.wall, name="wall"),
    path("views/<int:pk>/", cameras.view_detail, name="view"),
    path("views/<int:pk>/masks/", quieting.masks, name="masks"),
    path("views/<int:pk>/calibration/", maps.calibration, name="calibration"),
    path("sequences/", sequences.sequence_list, name="sequences"),
    path("sequences/<int:pk>/", sequences.sequence_detail, name="sequence"),
    path("sequences/<int:pk>/labels/", curation.editor, name="editor"),
    path("review/", curation.review, name="review"),
    path("find/", curation.find, name="find"),
    path("spot-checks/", curation.spot_checks, name="spot-checks"),
    path("datasets/", datasets.dataset_list, name="datasets"),
    path("datasets/<int:pk>/", datasets.dataset, name="dataset"),
    path("datasets/<int:pk>/since/<int:since>/", datasets.difference, name="difference"),
    path("models/", registry.model_list, name="models"),
    path("models/<int:pk>/", registry.model_page, name="model"),
    path("comparisons/<int:pk>/clips/<int:index>/", registry.clip, name="clip"),
    path("quiet/", quieting.quiet_list, name="quiets"),
    path("messages/", notifications.outbox, name="outbox"),
    path("rules/", notifications.rules, name="rules"),
    path("rules/new/", notifications.rule_form, name="new-rule"),
    path("rules/<int:pk>/", notifications.rule_form, name="rule"),
    path("cameras/<int:pk>/steering/", sources.steering, name="steering"),
    path("setup/", sources.fleet, name="fleet"),
    path("setup/cameras/new/", sources.camera_form, name="new-camera"),
    path("setup/cameras/<int:pk>/", sources.camera_form, name="camera"),
    path("setup/cameras/<int:pk>/sensitivity/", sensitivity, name="sensitivity"),
    path("setup/sensitivity/", sensitivity, name="sensitivity"),
    path("setup/import/", sources.import_page, name="import"),
    path("setup/people/", accounts.people, name="people"),
    path("setup/people/<int:pk>/sites/", accounts.person_sites, name="person-sites"),
    path("setup/storage/", sequences.storage, name="storage"),
    path("setup/system/", cluster.system, name="system"),
    path("log/", audit.log_page, name="log"),
]
