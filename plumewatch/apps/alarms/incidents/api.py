from typing import Any

from django.db.models import Prefetch, QuerySet
from django.http import HttpResponse
from django_filters.utils import translate_validation
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.models import Role
from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.alarms.incidents import exports, merging, services
from plumewatch.apps.alarms.incidents.filters import IncidentFilter
from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.alarms.incidents.serializers import (
    IncidentSerializer,
    MergeSerializer,
    NoteSerializer,
    PinSerializer,
    ReportSerializer,
    SplitSerializer,
    UnmergeSerializer,
    UnpinSerializer,
)
from plumewatch.apps.alarms.models import Alarm
from plumewatch.web.api import AnyAccept, valid
from plumewatch.web.site_filter import scope_of, visible


class Incidents(mixins.UpdateModelMixin, viewsets.ReadOnlyModelViewSet[Incident]):
    """Fires. Every alarm that rings belongs to one."""

    queryset = Incident.objects.select_related("owner").prefetch_related(
        Prefetch("alarms", Alarm.objects.select_related("view__camera"))
    )
    serializer_class = IncidentSerializer
    filterset_class = IncidentFilter
    writers = [Role.OPERATOR]
    # An action may only override an attribute that exists.
    rate = "user"

    @extend_schema(request=ReportSerializer)
    def create(self, request: Request) -> Response:
        """Record a fire that was phoned in. The same report again within a minute gives the same incident."""
        incident = services.report(user=person(request), **valid(ReportSerializer, request))
        return Response(self.get_serializer(incident).data, status.HTTP_201_CREATED)

    def perform_update(self, serializer: Any) -> None:
        changes = serializer.validated_data
        serializer.instance = services.update(incident_id=serializer.instance.pk, user=person(self.request), **changes)

    @extend_schema(request=PinSerializer)
    @action(["POST", "DELETE"], detail=True)
    def pin(self, request: Request, pk: str) -> Response:
        """Set its position by hand, or take the pin away."""
        if request.method == "DELETE":
            return self._after(services.remove_pin, **valid(UnpinSerializer, request))
        return self._after(services.pin, **valid(PinSerializer, request))

    @extend_schema(request=None)
    @action(["POST"], detail=True, url_path="restore-pin")
    def restore_pin(self, request: Request, pk: str) -> Response:
        """Put back the pin that was taken away."""
        return self._after(services.restore_pin)

    @extend_schema(request=MergeSerializer)
    @action(["POST"], detail=True)
    def merge(self, request: Request, pk: str) -> Response:
        """Join it with another. The older one lives on, and is returned."""
        return self._after(merging.merge, **valid(MergeSerializer, request))

    @extend_schema(request=UnmergeSerializer)
    @action(["POST"], detail=True)
    def unmerge(self, request: Request, pk: str) -> Response:
        """Undo its latest merge. `other` is the incident that it took in."""
        return self._after(merging.unmerge, **valid(UnmergeSerializer, request))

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

    @extend_schema(responses={(200, "text/csv"): str}, filters=True)
    @action(detail=False, content_negotiation_class=AnyAccept, rate="export")
    def csv(self, request: Request) -> HttpResponse:
        """Every incident that matches, as a spreadsheet. Merged ones come only with `state=merged`."""
        return exports.as_csv(self._exported(), scope_of(request))

    @extend_schema(responses={(200, "application/geo+json"): dict}, filters=True)
    @action(detail=False, content_negotiation_class=AnyAccept, rate="export")
    def geojson(self, request: Request) -> HttpResponse:
        """The same as map features: a point where the fire was placed, or else its bearings as lines."""
        return exports.as_geojson(self._exported(), scope_of(request))

    def _exported(self) -> QuerySet[Incident]:
        request = self.request
        chosen = IncidentFilter(request.query_params, visible(request, Incident.objects.all()), request=request)
        if not chosen.is_valid():
            raise translate_validation(chosen.errors)
        return chosen.each_once

    def _after(self, act: Any, **fields: Any) -> Response:
        incident = act(incident_id=self.get_object().pk, user=person(self.request), **fields)
        return Response(self.get_serializer(self.queryset.get(pk=incident.pk)).data)
