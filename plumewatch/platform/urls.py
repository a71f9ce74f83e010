from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.routers import SimpleRouter

from plumewatch.apps.alarms import api as alarms
from plumewatch.apps.cameras import api as cameras
from plumewatch.apps.sequences import api as sequences
from plumewatch.platform.health import healthz

router = SimpleRouter(use_regex_path=False)
router.register("sites", cameras.Sites)
router.register("cameras", cameras.Cameras)
router.register("views", cameras.Views)
router.register("frames", sequences.Frames)
router.register("sequences", sequences.Sequences)
router.register("alarms", alarms.Alarms)
router.register("verdicts", alarms.Verdicts)

urlpatterns = [
    path("healthz", healthz),
    path("api/v1/", include((router.urls, "api"))),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs/", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="api-docs"),
    path("", include("plumewatch.apps.accounts.urls")),
    path("", include("plumewatch.apps.alarms.urls")),
    path("", include("plumewatch.apps.cameras.urls")),
    path("", include("plumewatch.apps.sequences.urls")),
]
