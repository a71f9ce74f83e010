"""Whether a plume stays quiet. Nothing here stops the search, and everything here can give way."""

from datetime import datetime, timedelta
from typing import Any

import shapely
from django.db.models import Q, QuerySet
from django.utils import timezone

from plumewatch.apps.alarms.models import LIVE_STATES, Alarm, GaveWay, State, members
from plumewatch.apps.alarms.suppression.models import Kind, Suppression
from plumewatch.apps.alarms.surroundings import Surroundings, surroundings_of
from plumewatch.apps.cameras.models import SITE_REACH_M
from plumewatch.core.rows import prepared
from plumewatch.vision.geometry.association import GATE

MARKED_GROWTH = 3.0
YOUNG_FOR = timedelta(minutes=5)
"""Any plume grows at first. One that nobody has answered is measured from its size after this long."""
NEVER_QUIET_AREA = 0.012
WELL_BEYOND_MASK = 0.05
MOST_WITNESSES = 100


def find_suppression(alarm: Alarm) -> tuple[Suppression | None, str]:
    """What suppresses the plume; or None, and why what covers it gave way."""
    now = timezone.now()
    # A burn must be on by the camera's clock and by ours: either may be wrong, or the frame late.
    suppressions = _in_force(alarm.view_id, now, min(alarm.last_seen_at, now), max(alarm.last_seen_at, now))
    if not suppressions:
        return None, ""
    masked = shapely.union_all(
        [shapely.Polygon(suppression.outline) for suppression in suppressions if suppression.kind == Kind.MASK]
    )
    gave_way = ""
    for suppression in suppressions:
        if not _covers(suppression, alarm):
            continue
        if _has_spread(alarm, masked) if suppression.kind == Kind.MASK else _has_grown(alarm, suppression):
            gave_way = gave_way or GaveWay.GREW
        elif _further_mast_sees(alarm, suppression):
            gave_way = gave_way or GaveWay.FURTHER_MAST
        else:
            return suppression, ""
    return None, gave_way


def is_seen_from_elsewhere(alarm: Alarm) -> bool:
    """For one that is held. Two masts that both hold a fire back are each other's witness."""
    near = surroundings_of(alarm)
    return bool(near and any(map(alarm.could_be_same_fire, members(_live_or_held(near)))))


@prepared
def _in_force(view_id: int, now: datetime, lit_by: datetime, lit_until: datetime) -> QuerySet[Suppression]:
    burning = Q(kind=Kind.BURN, starts_at__lte=lit_by, ends_at__gt=lit_until)
    in_view = Q(view=view_id) & (Q(ends_at=None) | Q(ends_at__gt=now))
    return Suppression.objects.filter(in_view | burning).select_related("alarm").order_by("-id")


@prepared
def _live_or_held(near: Surroundings) -> QuerySet[Alarm, Any]:
    is_held = Q(state=State.QUIETED, is_look_alike=True, quieted_by=None)
    return near.alarms().filter(Q(state__in=LIVE_STATES) | is_held).for_members()[:MOST_WITNESSES]


def _covers(suppression: Suppression, alarm: Alarm) -> bool:
    if place := suppression.place:
        if not alarm.sighting or alarm.sighting.sight.mast.towards(place)[1] > SITE_REACH_M:
            return False
        if not suppression.created_by.scope.covers(alarm.view.camera.site_id):
            return False
        sight, radius_m = alarm.sighting.sight, suppression.radius_m or 0
        return sight.miss(place, radius_m) <= 2 and sight.range_miss(place, radius_m) <= GATE
    if alarm.view.misaim and not _is_own(suppression, alarm):
        return False
    # Footage that arrives faster than real time must not be quiet for longer.
    if (
        suppression.seen_until
        and suppression.ends_at
        and alarm.last_seen_at - suppression.seen_until >= suppression.ends_at - suppression.starts_at
    ):
        return False
    # A plume that has left its spot may be another fire that the tracker took for it.
    plume = shapely.box(*alarm.box) if _is_own(suppression, alarm) else shapely.Point(alarm.source_x, alarm.source_y)
    return bool(shapely.Polygon(suppression.outline).intersects(plume))


def _is_own(suppression: Suppression, alarm: Alarm) -> bool:
    """Whether it was made for this very plume."""
    return bool(
        suppression.alarm and (suppression.alarm == alarm or (alarm.track and suppression.alarm.track == alarm.track))
    )


def _has_spread(alarm: Alarm, masked: shapely.Geometry) -> bool:
    return not masked.buffer(WELL_BEYOND_MASK, join_style="mitre").contains(shapely.box(*alarm.box))


def _has_grown(alarm: Alarm, suppression: Suppression) -> bool:
    area = alarm.box.area
    if suppression.plume_area and area >= MARKED_GROWTH * suppression.plume_area:
        return True
    return not _is_own(suppression, alarm) and area >= min(MARKED_GROWTH * alarm.base_area, NEVER_QUIET_AREA)


def _further_mast_sees(alarm: Alarm, suppression: Suppression) -> bool:
    """A mast that was ringing when someone quieted this one is no news, or two masts could never both be answered."""
    near, since = surroundings_of(alarm), suppression.created_at if suppression.alarm else None
    return bool(near and any(map(alarm.could_be_same_fire, members(_witnesses(near, since)))))


@prepared
def _witnesses(near: Surroundings, since: datetime | None) -> QuerySet[Alarm, Any]:
    others = near.alarms().filter(state__in=LIVE_STATES).exclude(gave_way=GaveWay.FURTHER_MAST)
    return (others.filter(rang_at__gt=since) if since else others).for_members()[:MOST_WITNESSES]
