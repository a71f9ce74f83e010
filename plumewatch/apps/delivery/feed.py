"""The open fires as map features. Each layer has one kind of geometry, as ArcGIS needs."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from plumewatch.apps.alarms.incidents.models import OPEN_STAGES, Incident, alarms_within
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Footage
from plumewatch.apps.maps.geojson import BEARING_DRAWN_M, Json, ellipse, line, point
from plumewatch.core.scope import Scope
from plumewatch.web.filters import compass

MOST_FIRES = 1000


@dataclass(frozen=True)
class Layers:
    fires: list[Json] = field(default_factory=list)
    bearings: list[Json] = field(default_factory=list)
    ellipses: list[Json] = field(default_factory=list)


def open_fires(scope: Scope, server_url: str) -> Layers:
    newest = scope.of(Incident.objects.filter(state__in=OPEN_STAGES)).order_by("-id")
    layers = Layers()
    for incident in newest.prefetch_related(alarms_within(scope))[:MOST_FIRES]:
        alarms = incident.sighted_by
        facts = _facts(incident, alarms, server_url)
        layers.fires.append(_feature(incident.pk, point(incident.place) if incident.place else None, facts))
        layers.bearings.extend(_bearings(incident, alarms, facts))
        if incident.fix:
            layers.ellipses.append(_feature(incident.pk, ellipse(incident.fix), facts))
    return layers


def _facts(incident: Incident, alarms: list[Alarm], server_url: str) -> Json:
    return {
        "incident": incident.pk,
        "name": str(incident),
        "state": incident.state,
        "reference": incident.reference,
        "opened_at": incident.opened_at.isoformat(timespec="seconds"),
        "method": incident.method,
        "error_m": None if incident.major_m is None else round(incident.major_m),
        "is_position_stale": incident.is_position_stale,
        "bearings": "; ".join(f"{alarm.view.camera.site} {compass(alarm.bearing)}".strip() for alarm in alarms),
        "exercise": bool(alarms) and all(alarm.view.camera.footage != Footage.LIVE for alarm in alarms),
        "link": server_url + incident.get_absolute_url(),
    }


def _bearings(incident: Incident, alarms: list[Alarm], facts: Json) -> Iterator[Json]:
    """An unreliable bearing is drawn too, and marked: it may be all that shows of a fire."""
    for alarm in alarms:
        site = alarm.view.camera.site
        if site.place and alarm.bearing is not None:
            length_m = 1.2 * site.place.towards(incident.place)[1] if incident.place else BEARING_DRAWN_M
            own = {"alarm": alarm.pk, "site": site.name, "bearing": alarm.bearing, "is_unreliable": bool(alarm.misaim)}
            yield _feature(alarm.pk, line(site.place, alarm.bearing, length_m), facts | own)


def _feature(number: int, geometry: Json | None, properties: Json) -> Json:
    return {"type": "Feature", "id": number, "geometry": geometry, "properties": properties}
