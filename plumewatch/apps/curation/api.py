from datetime import timedelta
from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.models import Role
from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.curation import queue, spot_checks
from plumewatch.apps.curation.loops import loop_response
from plumewatch.apps.curation.models import SpotCheck
from plumewatch.apps.curation.reviews import AnsweredMeanwhileError, review
from plumewatch.apps.curation.serializers import GroupSerializer, ReviewSerializer, SpotCheckSerializer
from plumewatch.web.api import AnyAccept, valid
from plumewatch.web.site_filter import scope_of, visible

LOOP_LEAD_IN, LOOP_LASTS = timedelta(minutes=3), timedelta(minutes=12)


class Reviews(viewsets.GenericViewSet[Alarm]):
    queryset = Alarm.objects.all()
    serializer_class = GroupSerializer
    pagination_class = None
    writers = [Role.CURATOR]

    @extend_schema(parameters=[OpenApiParameter("unsure", bool, description="Those answered as unsure instead.")])
    def list(self, request: Request) -> Response:
        """The queue: groups of like alarms, those that would teach the most first."""
        groups = queue.ranked(visible(request, queue.waiting(unsure=request.query_params.get("unsure") == "true")))
        return Response(GroupSerializer(groups, many=True).data)

    @extend_schema(request=ReviewSerializer, responses={204: None})
    def create(self, request: Request) -> Response:
        """One answer for many alarms, all or none. A 409 lists under `changed` those that others have answered."""
        fields = valid(ReviewSerializer, request)
        try:
            review(seen=dict(fields["alarms"]), answer=fields["answer"], user=person(request))
        except AnsweredMeanwhileError as error:
            changed = [alarm.pk for alarm in error.alarms]
            return Response({"detail": str(error), "changed": changed}, status.HTTP_409_CONFLICT)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(responses={(200, "image/webp"): bytes})
    @action(detail=True, content_negotiation_class=AnyAccept)
    def loop(self, request: Request, **kwargs: Any) -> HttpResponse:
        """A looping close-up of an alarm's first minutes, by the alarm's id."""
        alarm = self.get_object()
        last = min(alarm.last_seen_at, alarm.first_seen_at + LOOP_LASTS)
        shown = alarm.detections.filter(frame__captured_at__lte=last).order_by("score").last()
        return loop_response(alarm.view_id, alarm.first_seen_at - LOOP_LEAD_IN, last, (shown or alarm).box)


class SpotChecks(mixins.ListModelMixin, viewsets.GenericViewSet[SpotCheck]):
    """Random audits of frames on which the detector saw nothing."""

    queryset = SpotCheck.objects.all()
    serializer_class = SpotCheckSerializer
    filterset_fields = ["finding"]
    writers = [Role.CURATOR]

    @extend_schema(request=None, responses=SpotCheckSerializer(many=True))
    @action(["POST"], detail=False, pagination_class=None, filter_backends=[])
    def draw(self, request: Request) -> Response:
        """Draw until six wait for an answer."""
        return Response(SpotCheckSerializer(spot_checks.draw(scope_of(request)), many=True).data)

    @action(["POST"], detail=True)
    def answer(self, request: Request, pk: str) -> Response:
        """Say what the frame, and the eight minutes before it, show."""
        fields = valid(SpotCheckSerializer, request)
        check = spot_checks.answer(check_id=self.get_object().pk, user=person(request), **fields)
        return Response(SpotCheckSerializer(check).data)

    @extend_schema(responses={(200, "image/webp"): bytes})
    @action(detail=True, content_negotiation_class=AnyAccept)
    def loop(self, request: Request, **kwargs: Any) -> HttpResponse:
        """Those minutes as a looping picture."""
        frame = self.get_object().frame
        return loop_response(frame.view_id, frame.captured_at - spot_checks.SHOWN, frame.captured_at)
