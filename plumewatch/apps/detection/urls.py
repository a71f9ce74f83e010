from django.urls import path

from plumewatch.apps.detection.api import Detect

urlpatterns = [
    path("api/v1/detect/", Detect.as_view()),
]
