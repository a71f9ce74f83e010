from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import status, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.models import Role
from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.datasets import services
from plumewatch.apps.datasets.models import Version
from plumewatch.apps.datasets.serializers import (
    CutSerializer,
    DiffSerializer,
    ExportSerializer,
    ImportSerializer,
    VersionSerializer,
)
from plumewatch.apps.datasets.versions import cut_version
from plumewatch.apps.jobs.api import STARTS_A_JOB, started
from plumewatch.vision.datasets.versions import compare
from plumewatch.web.api import valid


class Datasets(viewsets.ReadOnlyModelViewSet[Version]):
    """Versions of the labelled data. None ever changes."""

    queryset = services.with_flags()
    serializer_class = VersionSerializer
    writers = [Role.CURATOR]
    spans_all_sites = True

    @extend_schema(request=CutSerializer, responses={201: VersionSerializer, 200: VersionSerializer})
    def create(self, request: Request) -> Response:
        """Cut a version from all the labels. 200 gives an earlier one with the same content."""
        fields = valid(CutSerializer, request)
        version, is_new = cut_version(chosen=services.chosen_splits(fields), note=fields["note"], user=person(request))
        answer = VersionSerializer(self.get_queryset().get(pk=version.pk)).data
        return Response(answer, status.HTTP_201_CREATED if is_new else status.HTTP_200_OK)

    @extend_schema(parameters=[DiffSerializer], responses={200: {"type": "array", "items": {"type": "object"}}})
    @action(detail=True)
    def diff(self, request: Request, **kwargs: Any) -> Response:
        """The sequences that differ from another version's."""
        since = valid(DiffSerializer, request)["since"]
        return Response([asdict(change) for change in compare(since.recorded(), self.get_object().recorded())])

    @extend_schema(request=ExportSerializer, responses=STARTS_A_JOB)
    @action(["POST"], detail=True)
    def export(self, request: Request, **kwargs: Any) -> Response:
        """Start writing it as a zip file."""
        job = services.start_export(self.get_object(), valid(ExportSerializer, request), person(request))
        return started(job)

    @extend_schema(request=ImportSerializer, responses=STARTS_A_JOB)
    @action(["POST"], detail=False, url_path="import", url_name="import", parser_classes=[MultiPartParser])
    def import_files(self, request: Request) -> Response:
        """Start importing an archive, a video, or pictures with their label files."""
        job = services.start_import(valid(ImportSerializer, request), person(request))
        return started(job)
