from django.urls import path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.fleet import api, views
from plumewatch.apps.operations.retention_api import Retention

router = SimpleRouter(use_regex_path=False)
router.register("sites", api.Sites)
router.register("cameras", api.Cameras)
router.register("views", api.Views)
router.register("fleet", api.Fleet, "fleet")
router.register("retention", Retention, "retention")

urlpatterns = [
    path("views/<int:pk>/calibration/", views.calibration, name="calibration"),
    path("setup/", views.fleet, name="fleet"),
    path("setup/cameras/new/", views.camera_form, name="new-camera"),
    path("setup/cameras/<int:pk>/", views.camera_form, name="camera"),
    path("setup/sites/", views.sites, name="sites"),
    path("setup/sites/<int:pk>/", views.site_form, name="site"),
    path("setup/skylines/", views.skylines, name="skylines"),
    path("setup/import/", views.import_page, name="import"),
]
