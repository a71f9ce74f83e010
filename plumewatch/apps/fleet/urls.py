from django.urls import path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.fleet import api, views

router = SimpleRouter(use_regex_path=False)
router.register("sites", api.Sites)
router.register("cameras", api.Cameras)
router.register("views", api.Views)
router.register("fleet", api.Fleet, "fleet")

urlpatterns = [
    path("views/<int:pk>/calibration/", views.calibration, name="calibration"),
    path("setup/", views.fleet, name="fleet"),
    path("setup/cameras/new/", views.camera_form, name="new-camera"),
    path("setup/cameras/<int:pk>/", views.camera_form, name="camera"),
    path("setup/import/", views.import_page, name="import"),
]
