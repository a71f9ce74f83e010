import base64
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from django.http import HttpResponse
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.models import Role
from plumewatch.apps.accounts.permissions import AdminsOnly, person
from plumewatch.apps.audit.api import Audited
from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.apps.fleet import columns, services, skylines
from plumewatch.apps.fleet.calibration import calibrate_view
from plumewatch.apps.fleet.changes import Changes
from plumewatch.apps.fleet.connections import configure
from plumewatch.apps.fleet.exports import fleet_rows
from plumewatch.apps.fleet.imports import import_fleet, save_camera
from plumewatch.apps.fleet.serializers import (
    AcceptanceSerializer,
    AskingSerializer,
    CalibrationSerializer,
    CameraSerializer,
    ListSerializer,
    ProposalSerializer,
    RowSerializer,
    SiteSerializer,
    SteeringSerializer,
    ViewSerializer,
)
from plumewatch.apps.maps import coverage
from plumewatch.apps.sources import steering
from plumewatch.apps.sources.models import Connection
from plumewatch.apps.sources.probe import probe
from plumewatch.core.errors import InputError
from plumewatch.core.tables import CellError, Row, read_table
from plumewatch.vision.imaging.pictures import encode_jpeg
from plumewatch.web.api import AnyAccept, valid
from plumewatch.web.downloads import csv_download, xlsx_download

MOST_VIEWS_DRAWN = 32


@contextmanager
def _naming_fields() -> Iterator[None]:
    try:
        yield
    except CellError as error:
        raise ValidationError({error.column: [error.reason]}) from error


class Changed(Audited):
    """Updates go the way of a form's and a list's, which also looks after calibrations and bearings."""

    def perform_update(self, serializer: Any) -> None:
        changes = Changes()
        with _naming_fields():
            changes.set(serializer.instance, serializer.validated_data)
        changes.save(user=person(self.request), **valid(AskingSerializer, self.request))
        serializer.instance.refresh_from_db()


class Sites(Changed, viewsets.ModelViewSet[Site]):
    """Masts. Only admins change them."""

    queryset = Site.objects.all()
    serializer_class = SiteSerializer

    def perform_destroy(self, instance: Site) -> None:
        services.remove_site(site=instance, user=person(self.request))

    @extend_schema(responses=dict)
    @action(detail=True)
    def coverage(self, request: Request, pk: str) -> Response:
        """What its views see, as GeoJSON."""
        views = View.objects.filter(camera__site=self.get_object(), camera__archived_at=None, is_imported=False)
        views = views.select_related("camera__site", "latest_frame")
        unheard = self.get_object().cameras.filter(views=None, archived_at=None).exclude(azimuth=None)
        drawn = [*views[:MOST_VIEWS_DRAWN], *(View(camera=camera) for camera in unheard[:MOST_VIEWS_DRAWN])]
        return Response(coverage.coverage(drawn[:MOST_VIEWS_DRAWN]))


class Cameras(Changed, viewsets.ModelViewSet[Camera]):
    """Cameras with their views. Only admins change them."""

    queryset = Camera.objects.prefetch_related("views__latest_frame")
    serializer_class = CameraSerializer
    filterset_fields = ["site", "name"]
    # An action may only override an attribute that exists.
    writers: list[str] = []

    def perform_destroy(self, instance: Camera) -> None:
        services.remove_camera(camera=instance, user=person(self.request))

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def archive(self, request: Request, pk: str) -> Response:
        """Switch it off. Its alarms and labels are kept."""
        services.archive_camera(camera=self.get_object(), user=person(request))
        return Response(CameraSerializer(self.get_object()).data)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def unarchive(self, request: Request, pk: str) -> Response:
        """Switch an archived camera on again."""
        services.unarchive_camera(camera=self.get_object(), user=person(request))
        return Response(CameraSerializer(self.get_object()).data)

    @extend_schema(request=SteeringSerializer, responses={202: dict})
    @action(["POST"], detail=True, writers=[Role.OPERATOR])
    def steer(self, request: Request, pk: str) -> Response:
        """Take over an ONVIF patrol. It resumes two minutes after the last order."""
        camera = self.get_object()
        if camera.archived_at:
            raise InputError(_("%s is archived.") % camera)
        steering.steer(camera=camera, user=person(request), **valid(SteeringSerializer, request))
        return Response({"id": camera.pk}, status.HTTP_202_ACCEPTED)


class Views(Changed, mixins.UpdateModelMixin, viewsets.ReadOnlyModelViewSet[View]):
    """A camera's presets. Each appears when it is listed, or else with its first frame."""

    queryset = View.objects.filter(is_imported=False).select_related("camera", "latest_frame")
    serializer_class = ViewSerializer
    filterset_fields = ["camera", "health"]

    @extend_schema(responses=dict)
    @action(detail=True)
    def coverage(self, request: Request, pk: str) -> Response:
        """As GeoJSON: the wedge that it looks along and, with terrain, the ground that it sees and its skyline."""
        return Response(coverage.coverage([self.get_object()]))

    @extend_schema(request=CalibrationSerializer)
    @action(["POST"], detail=True)
    def calibrate(self, request: Request, pk: str) -> Response:
        """Fit its pose to landmarks."""
        view = calibrate_view(view=self.get_object(), user=person(request), **valid(CalibrationSerializer, request))
        return Response(ViewSerializer(view).data)

    @extend_schema(request=None, responses=ProposalSerializer)
    @action(["POST"], detail=True)
    def skyline(self, request: Request, pk: str) -> Response:
        """Match its skyline with the terrain's. This only proposes a pose; `fleet/skylines/` accepts it."""
        return Response(ProposalSerializer(skylines.propose(view=self.get_object())).data)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def accept(self, request: Request, pk: str) -> Response:
        """Take what it shows now as how it should look. If it had moved, its calibration is dropped."""
        services.accept_view(view=self.get_object(), user=person(request))
        return Response(ViewSerializer(self.get_object()).data)


PREVIEW_PIXELS = 960 * 540


class Fleet(viewsets.ViewSet):
    """Cameras together with their sites and connections. Only for admins. Passwords go in, and never come out."""

    permission_classes = [AdminsOnly]

    @extend_schema(request=RowSerializer, responses=dict)
    def create(self, request: Request) -> Response:
        """Add or change one camera, or with `preset` one of its presets."""
        row, options = _row(request)
        with _naming_fields():
            camera, is_added = save_camera(row, user=person(request), **options)
        return Response({"id": camera.pk}, status.HTTP_201_CREATED if is_added else status.HTTP_200_OK)

    @extend_schema(request=RowSerializer, responses=dict)
    @action(["POST"], detail=False)
    def test(self, request: Request) -> Response:
        """Fetch one picture with these settings, without saving them. It comes back as a JPEG in base64."""
        row, options = _row(request)
        name = row.cells.get("camera", "")
        camera = options["camera"] or (None if options["is_new"] else Camera.objects.filter(name__iexact=name).first())
        connection = getattr(camera, "connection", None) or Connection(camera=camera or Camera(name=name))
        with _naming_fields():
            for field, value in configure(connection, row).items():
                setattr(connection, field, value)
        found = probe(connection)
        picture = base64.b64encode(encode_jpeg(found.picture.reduced(PREVIEW_PIXELS))).decode()
        size = {"width": found.picture.width, "height": found.picture.height}
        return Response(size | {"picture": picture, "seconds": round(found.seconds, 2), "presets": found.presets})

    @extend_schema(request=ListSerializer, responses={200: dict, 400: dict})
    @action(["POST"], detail=False, url_path="import", url_name="import")
    def import_list(self, request: Request) -> Response:
        """Import a camera list: every row, or none. The answer says what became of each."""
        given = valid(ListSerializer, request)
        columns.check_size(given["file"].size)
        report = import_fleet(
            read_table(given["file"].read(), columns.LAYOUT), user=person(request), preview=given["preview"]
        )
        is_faulty = bool(report.counts["faulty"])
        answer = {
            "imported": not (is_faulty or given["preview"]),
            "counts": report.counts,
            "ignored": report.ignored,
            "rows": [asdict(row) for row in report.rows],
        }
        return Response(
            answer, status.HTTP_400_BAD_REQUEST if is_faulty and not given["preview"] else status.HTTP_200_OK
        )

    @extend_schema(request=AcceptanceSerializer, responses=dict)
    @action(["POST"], detail=False, url_path="skylines", url_name="skylines")
    def accept_skylines(self, request: Request) -> Response:
        """Calibrate views as their skylines propose: all of them, or none."""
        views = skylines.accept_proposals(user=person(request), **valid(AcceptanceSerializer, request))
        return Response({"calibrated": [view.pk for view in views]})

    @extend_schema(responses={(200, "text/csv"): str})
    @action(detail=False, content_negotiation_class=AnyAccept)
    def csv(self, request: Request) -> HttpResponse:
        """The camera list, ready to be edited and imported again."""
        return csv_download("cameras.csv", fleet_rows())

    @extend_schema(responses={(200, "application/octet-stream"): bytes})
    @action(detail=False, content_negotiation_class=AnyAccept)
    def xlsx(self, request: Request) -> HttpResponse:
        return xlsx_download("cameras.xlsx", fleet_rows())


def _row(request: Request) -> tuple[Row, dict[str, Any]]:
    """The cells, and the request's other fields."""
    given = valid(RowSerializer, request)
    options = {"camera": given.pop("id", None), "is_new": given.pop("is_new"), "ask_first": given.pop("ask_first")}
    cleared = frozenset(name for name in columns.EMPTIED if name in given and not given[name].strip())
    return replace(columns.LAYOUT.row(1, given.items()), cleared=cleared), options
