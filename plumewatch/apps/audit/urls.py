from django.urls import path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.audit import api, views

router = SimpleRouter(use_regex_path=False)
router.register("log", api.Log)

urlpatterns = [
    path("log/", views.log_page, name="log"),
]
