from datetime import timedelta
from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.models import Role
from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.alarms import exports, selections, services
from plumewatch.apps.alarms.filters import AlarmFilter
from plumewatch.apps.alarms.models import Alarm, Verdict
from plumewatch.apps.alarms.serializers import (
    AlarmSerializer,
    ByHandSerializer,
    RejectionSerializer,
    SelectionSerializer,
    SnoozeSerializer,
    SourceSerializer,
    UndoingSerializer,
    VerdictSerializer,
)
from plumewatch.web.api import AnyAccept, valid


class Alarms(viewsets.ReadOnlyModelViewSet[Alarm]):
    """The newest first. The WebSocket at `/api/v1/live/` pushes the same objects as they change."""

    queryset = Alarm.objects.select_related("view__camera__site", "acknowledged_by")
    serializer_class = AlarmSerializer
    filterset_class = AlarmFilter
    writers = [Role.OPERATOR]
    # An action may only override an attribute that exists.
    rate = "user"

    @extend_schema(request=ByHandSerializer)
    def create(self, request: Request) -> Response:
        """Raise an alarm by hand."""
        alarm = services.raise_by_hand(user=person(request), **valid(ByHandSerializer, request))
        return Response(AlarmSerializer(alarm).data, status.HTTP_201_CREATED)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def acknowledge(self, request: Request, pk: str) -> Response:
        """Say that someone is looking at it. That stops the flashing everywhere, and any escalation."""
        return self._after(services.acknowledge)

    @extend_schema(request=None)
    @action(["POST"], detail=True, writers=[Role.OPERATOR, Role.CURATOR])
    def undo(self, request: Request, pk: str) -> Response:
        """Take back its last snooze, verdict or acknowledgement."""
        return self._after(services.undo)

    @extend_schema(request=RejectionSerializer, responses=SelectionSerializer)
    @action(["POST"], detail=False, writers=[Role.OPERATOR, Role.CURATOR])
    def reject(self, request: Request) -> Response:
        """Reject several at once. Any that is no longer open is left as it is."""
        fields = valid(RejectionSerializer, request)
        asked = fields.pop("alarms")
        verdicts = selections.reject(alarm_ids=asked, user=person(request), **fields)
        left = sorted(set(asked) - {verdict.alarm_id for verdict in verdicts})
        return Response(SelectionSerializer({"verdicts": verdicts, "left": left}).data)

    @extend_schema(request=SnoozeSerializer)
    @action(["POST"], detail=True)
    def snooze(self, request: Request, pk: str) -> Response:
        """Quiet its spot for a while."""
        return self._after(services.snooze, lasts=timedelta(**valid(SnoozeSerializer, request)))

    @extend_schema(request=SourceSerializer)
    @action(["POST"], detail=True)
    def source(self, request: Request, pk: str) -> Response:
        """Correct where its smoke leaves the ground, which the bearing is taken from."""
        return self._after(services.mark_source, **valid(SourceSerializer, request))

    @extend_schema(responses={(200, "text/csv"): str}, filters=True)
    @action(detail=False, content_negotiation_class=AnyAccept, rate="export")
    def csv(self, request: Request) -> HttpResponse:
        """Every alarm that matches, as a spreadsheet."""
        return exports.as_csv(self.filter_queryset(Alarm.objects.all()))

    @extend_schema(responses={(200, "application/geo+json"): dict}, filters=True)
    @action(detail=False, content_negotiation_class=AnyAccept, rate="export")
    def geojson(self, request: Request) -> HttpResponse:
        """Every alarm that matches: a point where its fire was placed, or else its bearing as a line."""
        return exports.as_geojson(self.filter_queryset(Alarm.objects.all()))

    def _after(self, act: Any, **fields: Any) -> Response:
        alarm = act(alarm_id=self.get_object().pk, user=person(self.request), **fields)
        return Response(AlarmSerializer(alarm).data)


class Verdicts(mixins.CreateModelMixin, viewsets.ReadOnlyModelViewSet[Verdict]):
    """Decisions on alarms. An alarm's latest verdict that is not undone is the one that stands."""

    queryset = Verdict.objects.select_related("user")
    serializer_class = VerdictSerializer
    filterset_fields = ["alarm", "decision"]
    writers = [Role.OPERATOR, Role.CURATOR]

    def perform_create(self, serializer: Any) -> None:
        fields = dict(serializer.validated_data)
        serializer.instance = services.give_verdict(
            alarm_id=fields.pop("alarm").pk, user=person(self.request), **fields
        )

    @extend_schema(request=UndoingSerializer, responses=SelectionSerializer)
    @action(["POST"], detail=False)
    def undo(self, request: Request) -> Response:
        """Take back several of your own. Any whose alarm has been answered or snoozed since is left as it is."""
        asked = valid(UndoingSerializer, request)["verdicts"]
        verdicts = selections.undo(verdict_ids=asked, user=person(request))
        left = sorted(set(asked) - {verdict.pk for verdict in verdicts})
        return Response(SelectionSerializer({"verdicts": verdicts, "left": left}).data)
