"""Incidents as a spreadsheet or as map features."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

from celery.utils.functional import chunks
from django.db.models import QuerySet
from django.http import HttpResponse

from plumewatch.apps.alarms.exports import cell
from plumewatch.apps.alarms.incidents.models import Incident, latest_of_each_view
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.maps.geojson import BEARING_DRAWN_M, Json, geojson_download, line, point
from plumewatch.core.scope import Scope
from plumewatch.web.downloads import csv_download
from plumewatch.web.filters import compass

COLUMNS = (
    *("id", "opened_at", "state", "reference", "owner", "is_reported", "first_seen_at"),
    *("latitude", "longitude", "error_m", "method", "is_position_stale", "bearings", "alarms", "merged_into"),
)
OF_ALARMS = (
    *("incident", "state", "first_seen_at", "bearing"),
    *(f"view__camera__site__{name}" for name in ("name", "latitude", "longitude")),
)
INCIDENTS_AT_ONCE = 1000


def as_csv(incidents: QuerySet[Incident], scope: Scope) -> HttpResponse:
    return csv_download("incidents.csv", chain([COLUMNS], (_row(*one).values() for one in _each(incidents, scope))))


def as_geojson(incidents: QuerySet[Incident], scope: Scope) -> HttpResponse:
    """A point where the fire was placed; else its bearings; else no geometry."""
    return geojson_download("incidents.geojson", ((_geometry(*one), _row(*one)) for one in _each(incidents, scope)))


def _each(incidents: QuerySet[Incident], scope: Scope) -> Iterator[tuple[Incident, list[Alarm]]]:
    """With its alarms. A prefetch would build a query set for every incident."""
    seen = scope.of(Alarm.objects.select_related("view__camera__site").only(*OF_ALARMS).order_by("id"))
    remaining = incidents.select_related("owner").order_by("id").iterator(INCIDENTS_AT_ONCE)
    for batch in chunks(remaining, INCIDENTS_AT_ONCE):
        alarms = defaultdict(list)
        for alarm in seen.filter(incident__in=[one.pk for one in batch]):
            alarms[alarm.incident_id].append(alarm)
        yield from ((one, alarms[one.pk]) for one in batch)


def _row(incident: Incident, alarms: list[Alarm]) -> dict[str, Any]:
    bearings = (f"{alarm.view.camera.site} {compass(alarm.bearing)}".strip() for alarm in latest_of_each_view(alarms))
    derived = {
        "owner": incident.owner.username if incident.owner else None,
        "first_seen_at": min((alarm.first_seen_at for alarm in alarms), default=None),
        "error_m": incident.major_m,
        "bearings": "; ".join(bearings),
        "alarms": " ".join(str(alarm.pk) for alarm in alarms),
        "merged_into": incident.merged_into_id,
    }
    return {name: cell(name, derived[name] if name in derived else getattr(incident, name)) for name in COLUMNS}


def _geometry(incident: Incident, alarms: list[Alarm]) -> Json | None:
    if incident.place:
        return point(incident.place)
    lines = [
        line(mast, alarm.bearing, BEARING_DRAWN_M, steps=1)["coordinates"]
        for alarm in latest_of_each_view(alarms)
        if alarm.bearing is not None and (mast := alarm.view.camera.site.place)
    ]
    return {"type": "MultiLineString", "coordinates": lines} if lines else None
