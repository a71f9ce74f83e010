from django.conf import settings
from django.urls import path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.frames import api

router = SimpleRouter(use_regex_path=False)
router.register("frames", api.Frames)

urlpatterns = [
    # A camera would take the usual redirect to the slash for success.
    path(settings.UPLOAD_PATH, api.Frames.as_view({"post": "create"}, schema=None)),
]
