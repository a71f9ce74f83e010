from django.urls import path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.alarms.suppression import api, views

router = SimpleRouter(use_regex_path=False)
router.register("masks", api.Masks, "mask")
router.register("snoozes", api.Snoozes, "snooze")
router.register("burns", api.Burns, "burn")

urlpatterns = [
    path("views/<int:pk>/masks/", views.masks, name="masks"),
    path("quiet/", views.suppression_list, name="suppressions"),
]
