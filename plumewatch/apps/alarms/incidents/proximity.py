"""Whether a new report, alarm or merge fits the fires that are open. People are asked when it does not."""

from itertools import product

from django.db.models import Q, QuerySet

from plumewatch.apps.alarms.incidents.grouping import joinable_incidents
from plumewatch.apps.alarms.incidents.models import OPEN_STAGES, Incident
from plumewatch.apps.alarms.models import LIVE_STATES, Alarm
from plumewatch.core.scope import Scope
from plumewatch.vision.geometry.association import GATE, PIN_SEEN_WITHIN_M, could_be_one_fire, points_at
from plumewatch.vision.geometry.earth import DEGREE_M, Place, turn
from plumewatch.vision.geometry.triangulation import Sight

SAME_FIRE_WITHIN_M = 2000.0
SAME_PLUME_WITHIN = 0.05
"""Of a picture."""
MOST_COMPARED = 200


def open_fire_at(place: Place, scope: Scope) -> Incident | None:
    """The nearest that is placed about there; or else one with no position, whose bearing passes there."""
    placed = [one for one in _placed_near(place, scope) if _is_at(one, place)]
    if placed:
        return min(placed, key=lambda one: place.towards(one.place or place)[1])
    unplaced = _burning().filter(
        Q(incident__latitude=None) | Q(incident__is_position_stale=True),
        view__camera__site__latitude__range=_latitudes(place),
    )
    alarms = scope.of(unplaced)[:MOST_COMPARED]
    return next((one.incident for one in alarms if one.sighting and points_at(one.sighting.sight, place)), None)


def open_fire_doubled_by(alarm: Alarm, scope: Scope) -> Incident | None:
    """For a new alarm: a fire that has an alarm on that spot, or one on its bearing that it is too late to join."""
    for other in _burning().filter(view=alarm.view)[:MOST_COMPARED]:
        if other.box.grown(SAME_PLUME_WITHIN, SAME_PLUME_WITHIN).overlaps(alarm.box) or other.rises_from(alarm.box):
            return other.incident
    if not (sighting := alarm.sighting):
        return None
    ahead = [
        one for one in _placed_near(sighting.sight.mast, scope) if one.place and points_at(sighting.sight, one.place)
    ]
    joinable = set(joinable_incidents(alarm)[0].values())
    return ahead[0] if ahead and joinable.isdisjoint(ahead) else None


def could_be_one(first: Incident, second: Incident) -> bool:
    """By their positions, or by the bearings of one that has none."""
    if first.place and second.place:
        return _is_at(first, second.place, second.major_m or 0)
    if place := first.place or second.place:
        sights = _sights(second if first.place else first)
        return any(sight.miss(place, SAME_FIRE_WITHIN_M) <= GATE for sight in sights)
    return any(
        abs(turn(a.bearing, b.bearing)) <= GATE * (a.error + b.error) if a.shares_mast(b) else could_be_one_fire(a, b)
        for a, b in product(_sights(first), _sights(second))
    )


def rough_place(incident: Incident) -> Place | None:
    """Its position, or else that of a mast that saw it."""
    masts = (alarm.view.camera.site.place for alarm in incident.sighted_by)
    return incident.place or next(filter(None, masts), None)


def _is_at(incident: Incident, place: Place, slack_m: float = 0) -> bool:
    reach_m = SAME_FIRE_WITHIN_M + (incident.major_m or 0) + slack_m
    return incident.place is not None and incident.place.towards(place)[1] <= reach_m


def _sights(incident: Incident) -> list[Sight]:
    return [alarm.sighting.sight for alarm in incident.sighted_by if alarm.sighting]


def _placed_near(place: Place, scope: Scope) -> list[Incident]:
    near = Incident.objects.filter(state__in=OPEN_STAGES, latitude__range=_latitudes(place))
    return list(scope.of(near).order_by("-id")[:MOST_COMPARED])


def _burning() -> QuerySet[Alarm]:
    alarms = Alarm.objects.filter(state__in=LIVE_STATES, incident__state__in=OPEN_STAGES)
    return alarms.select_related("view__camera__site", "incident").order_by("-id")


def _latitudes(place: Place) -> tuple[float, float]:
    reach = PIN_SEEN_WITHIN_M / DEGREE_M
    return place.latitude - reach, place.latitude + reach
