from django.http import Http404, HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.permissions import AdminsOnly, person
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.audit.api import Audited
from plumewatch.apps.delivery.clips import clip_of
from plumewatch.apps.delivery.serializers import FeedSecretSerializer, FeedTokenSerializer
from plumewatch.apps.delivery.services import FEED_FILES, feed_address, issue_feed_token
from plumewatch.apps.notifications.models import FeedToken
from plumewatch.apps.notifications.serializers import server_url
from plumewatch.web.api import AnyAccept, valid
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


class FeedTokens(Audited, mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet[FeedToken]):
    """Tokens that read the feed of fires, and nothing else. Deleting one revokes it."""

    queryset = FeedToken.objects.all()
    serializer_class = FeedTokenSerializer
    permission_classes = [AdminsOnly]

    @extend_schema(responses={201: FeedSecretSerializer})
    def create(self, request: Request) -> Response:
        given = valid(FeedTokenSerializer, request)
        token, secret = issue_feed_token(**given, server_url=server_url(request), by=person(request))
        addresses = {file: feed_address(token, secret, file) for file in FEED_FILES}
        return Response({"id": token.pk, "secret": secret, "addresses": addresses}, status.HTTP_201_CREATED)
