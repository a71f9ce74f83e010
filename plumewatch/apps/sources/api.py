import base64
from dataclasses import asdict, replace
from typing import Any

from django.http import HttpResponse
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.permissions import AdminsOnly, person
from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.sources import columns
from plumewatch.apps.sources.configuring import configure
from plumewatch.apps.sources.exporting import fleet_rows
from plumewatch.apps.sources.importing import import_fleet
from plumewatch.apps.sources.models import Connection
from plumewatch.apps.sources.probing import probe
from plumewatch.platform.api import AnyAccept, valid
from plumewatch.platform.errors import ConflictError
from plumewatch.platform.tables import Row, csv_download, read_table, xlsx_download
from plumewatch.vision.errors import InputError
from plumewatch.vision.pictures import encode_jpeg

PREVIEW_PIXELS = 960 * 540


class RowSerializer(serializers.Serializer[Any]):
    """The columns of a camera list. What is left out stays as it is."""

    is_new = serializers.BooleanField(
        default=False, help_text="Refuse a name that is taken, instead of changing that camera."
    )

    def get_fields(self) -> dict[str, Any]:
        def cell() -> serializers.CharField:
            return serializers.CharField(max_length=2000, required=False, allow_blank=True, trim_whitespace=False)

        return {name: cell() for name in columns.ALL} | super().get_fields()


class ListSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(help_text="CSV in UTF-8, or xlsx; up to 16 MiB.")
    preview = serializers.BooleanField(default=False, help_text="Only say what would happen.")


class Fleet(viewsets.ViewSet):
    """Cameras together with their sites and connections. Only for admins. Passwords go in, and never come out."""

    permission_classes = [AdminsOnly]

    @extend_schema(request=RowSerializer, responses=dict)
    def create(self, request: Request) -> Response:
        """Add or change one camera."""
        row, is_new = _row(request)
        named = Camera.objects.filter(name__iexact=row.cells.get("camera", ""))
        if is_new and named.exists():
            raise ConflictError(_("There is already a camera with that name."))
        [outcome] = import_fleet([row], user=person(request)).rows
        if outcome.error:
            raise InputError(outcome.error)
        return Response(
            {"id": named.get().pk}, status.HTTP_201_CREATED if outcome.result == "added" else status.HTTP_200_OK
        )

    @extend_schema(request=RowSerializer, responses=dict)
    @action(["POST"], detail=False)
    def test(self, request: Request) -> Response:
        """Fetch one picture with these settings, without saving them. It comes back as a JPEG in base64."""
        row, is_new = _row(request)
        known = None if is_new else Connection.objects.filter(camera__name__iexact=row.cells.get("camera", "")).first()
        connection = known or Connection()
        for name, value in configure(connection, row).items():
            setattr(connection, name, value)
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

    @extend_schema(responses={(200, "text/csv"): str})
    @action(detail=False, content_negotiation_class=AnyAccept)
    def csv(self, request: Request) -> HttpResponse:
        """The camera list, ready to be edited and imported again."""
        return csv_download("cameras.csv", fleet_rows())

    @extend_schema(responses={(200, "application/octet-stream"): bytes})
    @action(detail=False, content_negotiation_class=AnyAccept)
    def xlsx(self, request: Request) -> HttpResponse:
        return xlsx_download("cameras.xlsx", fleet_rows())


def _row(request: Request) -> tuple[Row, bool]:
    given = valid(RowSerializer, request)
    is_new = given.pop("is_new")
    cleared = frozenset(name for name in ("azimuth", "fov", "username") if given.get(name) == "")
    return replace(columns.LAYOUT.row(1, given.items()), cleared=cleared), is_new
