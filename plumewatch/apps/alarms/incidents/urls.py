from django.urls import path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.alarms.incidents import api, views

router = SimpleRouter(use_regex_path=False)
router.register("incidents", api.Incidents)

urlpatterns = [path("incidents/history/", views.history, name="incident-history")]
