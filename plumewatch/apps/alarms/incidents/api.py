from typing import Any

from django.db.models import Prefetch
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.models import Role
from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.alarms.incidents import services
from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.alarms.incidents.serializers import (
    IncidentSerializer,
    MergeSerializer,
    NoteSerializer,
    PinSerializer,
    ReportSerializer,
    SplitSerializer,
)
from plumewatch.apps.alarms.models import Alarm
from plumewatch.web.api import valid


class Incidents(mixins.UpdateModelMixin, viewsets.ReadOnlyModelViewSet[Incident]):
    """Fires. Every alarm that rings belongs to one."""

    queryset = Incident.objects.select_related("owner").prefetch_related(
        Prefetch("alarms", Alarm.objects.select_related("view__camera"))
    )
    serializer_class = IncidentSerializer
    filterset_fields = ["state"]
    writers = [Role.OPERATOR]

    @extend_schema(request=ReportSerializer)
    def create(self, request: Request) -> Response:
        """Record a fire that was phoned in."""
        incident = services.report(user=person(request), **valid(ReportSerializer, request))
        return Response(self.get_serializer(incident).data, status.HTTP_201_CREATED)

    def perform_update(self, serializer: Any) -> None:
        changes = serializer.validated_data
        serializer.instance = services.update(incident_id=serializer.instance.pk, user=person(self.request), **changes)

    @extend_schema(request=PinSerializer)
    @action(["POST", "DELETE"], detail=True)
    def pin(self, request: Request, pk: str) -> Response:
        """Set its position by hand, or take the pin away."""
        place = valid(PinSerializer, request)["place"] if request.method == "POST" else None
        return self._after(services.pin, place=place)

    @extend_schema(request=MergeSerializer)
    @action(["POST"], detail=True)
    def merge(self, request: Request, pk: str) -> Response:
        """Join it with another. The older one lives on, and is returned."""
        return self._after(services.merge, **valid(MergeSerializer, request))

    @extend_schema(request=SplitSerializer)
    @action(["POST"], detail=True)
    def split(self, request: Request, pk: str) -> Response:
        """Move some of its alarms to a new incident, which is returned."""
        return self._after(services.split, **valid(SplitSerializer, request))

    @extend_schema(request=NoteSerializer)
    @action(["POST"], detail=True)
    def notes(self, request: Request, pk: str) -> Response:
        """Add a note to its timeline."""
        return self._after(services.add_note, **valid(NoteSerializer, request))

    def _after(self, act: Any, **fields: Any) -> Response:
        incident = act(incident_id=self.get_object().pk, user=person(self.request), **fields)
        return Response(self.get_serializer(incident).data)
