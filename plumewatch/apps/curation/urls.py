from django.urls import path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.curation import api, views

router = SimpleRouter(use_regex_path=False)
router.register("reviews", api.Reviews, "review")
router.register("spot-checks", api.SpotChecks)

urlpatterns = [
    path("review/", views.review, name="review"),
    path("find/", views.find, name="find"),
    path("spot-checks/", views.spot_checks, name="spot-checks"),
]
