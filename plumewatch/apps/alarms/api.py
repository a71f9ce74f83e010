from typing import Any

from django_filters import rest_framework as filters
from rest_framework import mixins, viewsets

from plumewatch.apps.accounts.models import Role
from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.alarms.models import Alarm, Verdict
from plumewatch.apps.alarms.serializers import AlarmSerializer, VerdictSerializer
from plumewatch.apps.alarms.verdicts import give_verdict


class AlarmFilter(filters.FilterSet):  # type: ignore[misc]
    camera = filters.CharFilter("view__camera__name", "iexact", help_text="Its name.")
    since = filters.IsoDateTimeFilter("raised_at", "gte")
    until = filters.IsoDateTimeFilter("raised_at", "lte")

    class Meta:
        model = Alarm
        fields = ["state", "view"]


class Alarms(viewsets.ReadOnlyModelViewSet[Alarm]):
    """The newest first. The WebSocket at `/api/v1/live/` pushes the same objects as they change."""

    queryset = Alarm.objects.select_related("view__camera__site")
    serializer_class = AlarmSerializer
    filterset_class = AlarmFilter


class Verdicts(mixins.CreateModelMixin, viewsets.ReadOnlyModelViewSet[Verdict]):
    """Decisions on alarms. An alarm's latest verdict is the one that stands."""

    queryset = Verdict.objects.select_related("user")
    serializer_class = VerdictSerializer
    filterset_fields = ["alarm", "decision"]
    writers = [Role.OPERATOR, Role.CURATOR]

    def perform_create(self, serializer: Any) -> None:
        fields = dict(serializer.validated_data)
        serializer.instance = give_verdict(alarm_id=fields.pop("alarm").pk, user=person(self.request), **fields)
