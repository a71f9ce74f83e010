"""Alarms as a spreadsheet or as map features."""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils import timezone

from plumewatch.apps.alarms.models import LIVE_STATES, Alarm
from plumewatch.apps.maps.geojson import BEARING_DRAWN_M, geojson_download, line, point
from plumewatch.vision.geometry.earth import Place
from plumewatch.web.downloads import csv_download

COLUMNS = {
    "id": "id",
    "raised_at": "raised_at",
    "first_seen_at": "first_seen_at",
    "site": "view__camera__site__name",
    "camera": "view__camera__name",
    "preset": "view__preset",
    "footage": "view__camera__footage",
    "state": "state",
    "reason": "reason",
    "score": "score",
    "response_s": "response_s",
    "acknowledged_by": "acknowledged_by__username",
    "site_latitude": "view__camera__site__latitude",
    "site_longitude": "view__camera__site__longitude",
    "bearing": "bearing",
    "incident": "incident",
    "reference": "incident__reference",
    "latitude": "incident__latitude",
    "longitude": "incident__longitude",
    "error_m": "incident__major_m",
    "is_position_stale": "incident__is_position_stale",
    "incident_state": "incident__state",
}
DIGITS = {"score": 3, "response_s": 1, "error_m": 0}


def as_csv(alarms: QuerySet[Alarm]) -> HttpResponse:
    return csv_download("alarms.csv", chain([COLUMNS], (row.values() for row in _rows(alarms))))


def as_geojson(alarms: QuerySet[Alarm]) -> HttpResponse:
    """A point where the fire was placed; else the bearing from its mast; else no geometry."""
    return geojson_download("alarms.geojson", ((_geometry(row), row) for row in _rows(alarms)))


def cell(name: str, value: object) -> object:
    """Times in the reader's zone, and numbers no finer than they are known."""
    if isinstance(value, datetime):
        return timezone.localtime(value).isoformat(timespec="seconds")
    return round(value, DIGITS.get(name, 6)) if isinstance(value, float) else value


def _rows(alarms: QuerySet[Alarm]) -> Iterator[dict[str, Any]]:
    for values in alarms.order_by("id").values_list(*COLUMNS.values()).iterator():
        row: dict[str, Any] = {name: cell(name, value) for name, value in zip(COLUMNS, values, strict=True)}
        # A rejected alarm may still belong to a fire that other masts placed.
        if row["state"] not in LIVE_STATES:
            row["latitude"] = row["longitude"] = row["error_m"] = row["is_position_stale"] = None
        yield row


def _geometry(row: dict[str, Any]) -> dict[str, Any] | None:
    if row["latitude"] is not None:
        return point(Place(row["latitude"], row["longitude"]))
    if None in (row["bearing"], row["site_latitude"], row["site_longitude"]):
        return None
    return line(Place(row["site_latitude"], row["site_longitude"]), row["bearing"], BEARING_DRAWN_M, steps=1)
