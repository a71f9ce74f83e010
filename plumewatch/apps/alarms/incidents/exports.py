"""Incidents as a spreadsheet or as map features."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse

from plumewatch.apps.alarms.exports import cell
from plumewatch.apps.alarms.incidents.models import Incident, alarms_within
from plumewatch.apps.maps.geojson import BEARING_DRAWN_M, Json, geojson_download, line, point
from plumewatch.core.scope import Scope
from plumewatch.web.downloads import csv_download
from plumewatch.web.filters import compass

COLUMNS = (
    *("id", "opened_at", "state", "reference", "owner", "is_reported", "first_seen_at"),
    *("latitude", "longitude", "error_m", "method", "is_position_stale", "bearings", "alarms", "merged_into"),
)


def as_csv(incidents: QuerySet[Incident], scope: Scope) -> HttpResponse:
    return csv_download("incidents.csv", chain([COLUMNS], (_row(one).values() for one in _each(incidents, scope))))


def as_geojson(incidents: QuerySet[Incident], scope: Scope) -> HttpResponse:
    """A point where the fire was placed; else its bearings; else no geometry."""
    return geojson_download("incidents.geojson", ((_geometry(one), _row(one)) for one in _each(incidents, scope)))


def _each(incidents: QuerySet[Incident], scope: Scope) -> Iterator[Incident]:
    whole = incidents.select_related("owner").prefetch_related(alarms_within(scope))
    return whole.order_by("id").iterator(chunk_size=1000)


def _row(incident: Incident) -> dict[str, Any]:
    alarms = incident.alarms.all()
    bearings = (f"{alarm.view.camera.site} {compass(alarm.bearing)}".strip() for alarm in incident.sighted_by)
    derived = {
        "owner": incident.owner.username if incident.owner else None,
        "first_seen_at": min((alarm.first_seen_at for alarm in alarms), default=None),
        "error_m": incident.major_m,
        "bearings": "; ".join(bearings),
        "alarms": " ".join(str(alarm.pk) for alarm in alarms),
        "merged_into": incident.merged_into_id,
    }
    return {name: cell(name, derived[name] if name in derived else getattr(incident, name)) for name in COLUMNS}


def _geometry(incident: Incident) -> Json | None:
    if incident.place:
        return point(incident.place)
    lines = [
        line(mast, alarm.bearing, BEARING_DRAWN_M, steps=1)["coordinates"]
        for alarm in incident.sighted_by
        if alarm.bearing is not None and (mast := alarm.view.camera.site.place)
    ]
    return {"type": "MultiLineString", "coordinates": lines} if lines else None
