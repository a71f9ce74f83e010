from django.http import Http404, HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.delivery.clips import clip_of
from plumewatch.web.api import AnyAccept
from plumewatch.web.downloads import attachment


class Clips(viewsets.GenericViewSet[Alarm]):
    queryset = Alarm.objects.select_related("view__camera__site", "sequence")
    rate = "export"

    @extend_schema(responses={(200, "video/mp4"): bytes})
    @action(detail=True, content_negotiation_class=AnyAccept)
    def clip(self, request: Request, pk: str) -> HttpResponse:
        """Up to 48 of the alarm's frames as an H.264 video, each with a close-up of the plume and its time."""
        alarm = self.get_object()
        if not (video := clip_of(alarm)):
            raise Http404("The alarm's pictures are no longer stored.")
        response = attachment(f"alarm-{alarm.pk}.mp4", "video/mp4")
        response.write(video)
        return response
