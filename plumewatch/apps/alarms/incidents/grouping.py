"""Sorts the alarms of one time and place into incidents. Each new alarm may overturn an earlier guess."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from plumewatch.apps.alarms.bearings import set_bearing
from plumewatch.apps.alarms.incidents.models import OPEN_STAGES, Incident, Method, Stage
from plumewatch.apps.alarms.incidents.state import absorb, refresh
from plumewatch.apps.alarms.locks import is_locked
from plumewatch.apps.alarms.models import (
    LIVE_STATES,
    Alarm,
    Alarms,
    Member,
    State,
    members,
    with_their_masts,
)
from plumewatch.apps.alarms.surroundings import Area, Surroundings, surroundings_of
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.cameras.models import View
from plumewatch.core.database import alarms_lock
from plumewatch.core.rows import prepared, save_row, update_rows
from plumewatch.core.scope import Scope
from plumewatch.vision.geometry.association import Group, Sighting, associate, from_each_mast, remoteness
from plumewatch.vision.geometry.crowds import better_groups
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.triangulation import FARTHEST_M, Sight

MOST_NEAR, MOST_CONSIDERED = 100, 8
"""Of the nearest masts' alarms, and of their incidents. So an alarm costs little more in a storm."""
CROWD = 5
"""Incidents whose bearings cross an alarm's."""
MOST_COMPARED, MOST_SUGGESTED = 24, 4
SURE_FROM_MASTS, BEARINGS_TRIED = 4, 6
"""A fire that so many masts agree on is not grouped afresh, and a few of its bearings speak for all."""
PIN_ATTRACTS_FOR = timedelta(hours=3)


def regroup(alarm: Alarm) -> None:
    """After `alarm` was raised, answered or sighted anew. Call it inside `alarms_lock`."""
    incidents, is_crowded = joinable_incidents(alarm)
    alarms = {one.pk: one for one in members(_alarms_of(list(incidents), alarm.pk)) if one.state in LIVE_STATES}
    starting, followers = _starting_groups(alarm, incidents, alarms.values())

    homes: dict[int, Incident] = {}
    unclaimed = {key: one for key, one in incidents.items() if not one.is_held}
    groups = [
        replace(group, sightings=tuple(seen for one in group.sightings for seen in followers.get(one.key, [one])))
        for group in sorted(associate(starting, is_crowded=is_crowded), key=_seniority)
    ]
    unanswered = {key for key, one in alarms.items() if one.state == State.OPEN}
    moved = better_groups(groups, unanswered) if is_crowded else {}
    for index, group in enumerate(groups):
        keys = sorted(one.key for one in group.sightings if one.key not in moved)
        earlier = sorted(pk for key in keys if (pk := alarms[key].incident_id) in unclaimed and pk)
        if keys := keys + [key for key, to in moved.items() if to == index]:
            home = incidents[group.held] if group.held else unclaimed.pop(earlier[0]) if earlier else _new_incident()
            homes |= dict.fromkeys(keys, home)
    homes |= {key: _new_incident() for key, to in moved.items() if to is None}
    if alarm.pk in alarms and alarm.pk not in homes and not alarms[alarm.pk].incident_id:
        homes[alarm.pk] = _new_incident()

    moves = defaultdict[tuple[int | None, Incident], list[int]](list)
    for key, home in homes.items():
        if alarms[key].incident_id != home.pk:
            moves[alarms[key].incident_id, home].append(key)
    changed = {one.pk: one for one in incidents.values() if one.pk == alarm.incident_id}
    for (old_pk, home), keys in moves.items():
        changed[home.pk] = home
        update_rows(Alarm, [(key, {"incident": home.pk}) for key in keys])
        if old_pk:
            changed[old_pk] = incidents[old_pk]
            _after_leaving(incidents[old_pk], home, keys, is_emptied=old_pk in unclaimed)
    for incident in changed.values():
        if incident.state != Stage.MERGED:
            refresh(incident, was_split=any(old_pk == incident.pk for old_pk, _ in moves))
    # Its incident may have changed, or been merged with all its alarms into another.
    alarm.incident = next(iter(_incident_of(alarm.pk)), None)


def joinable_incidents(alarm: Alarm) -> tuple[dict[int, Incident], bool]:
    """Its own, fresh pins, and the likeliest few of its time and area; and whether it stands in a crowd.

    Closed ones are left alone.
    """
    own, around, near = alarm.sighting, surroundings_of(alarm), dict[int, float]()
    for incident_id, latitude, longitude, bearing, error, misaim in _bearings_near(around) if around else ():
        sight = None if misaim or error is None else Sight(Place(latitude, longitude), bearing, error)
        far = remoteness(own.sight, sight) if own and sight else math.inf
        near[incident_id] = min(near.get(incident_id, far), far)
    likeliest = [alarm.incident_id or 0, *sorted(near, key=near.__getitem__)[:MOST_CONSIDERED]]
    area = Area.round(around.mast, FARTHEST_M) if around else None
    incidents = _unclosed(likeliest, area, timezone.now() - PIN_ATTRACTS_FOR)
    return {one.pk: one for one in incidents}, sum(map(math.isfinite, near.values())) >= CROWD


@alarms_lock()
def update_bearings(views: QuerySet[View]) -> None:
    """After their poses or places have changed. Closed incidents keep the bearings that people acted on."""
    for pk in Alarm.objects.filter(view__in=views, incident__state__in=OPEN_STAGES).values_list("pk", flat=True):
        alarm = Alarm.objects.select_related("view__camera__site", "frame").get(pk=pk)
        set_bearing(alarm)
        alarm.save()
        regroup(alarm)


def merge_suggestions(alarm: Alarm, scope: Scope) -> list[Alarm]:
    """Alarms of other incidents that could be this fire, though not surely enough to be joined."""
    if alarm.state not in LIVE_STATES or not (around := surroundings_of(alarm)):
        return []
    others = members(_in_other_incidents(around, alarm.incident_id, scope))
    possible = [*{one.incident_id: one.pk for one in others if alarm.could_be_same_fire(one)}.values()][:MOST_SUGGESTED]
    return sorted(with_their_masts(possible), key=lambda one: possible.index(one.pk))


def _in_open_incidents(near: Surroundings) -> Alarms:
    return near.alarms().filter(state__in=LIVE_STATES, incident__state__in=OPEN_STAGES)


@prepared
def _in_other_incidents(near: Surroundings, own: int | None, scope: Scope) -> QuerySet[Alarm, Any]:
    return scope.of(_in_open_incidents(near)).exclude(incident=own).for_members()[:MOST_COMPARED]


@prepared
def _bearings_near(near: Surroundings) -> QuerySet[Alarm, Any]:
    mast = [f"view__camera__site__{name}" for name in Place._fields]
    return _in_open_incidents(near).values_list("incident", *mast, "bearing", "bearing_error", "misaim")[:MOST_NEAR]


@prepared
def _unclosed(keys: list[int], area: Area | None, pinned_since: datetime) -> QuerySet[Incident]:
    """Those, and any that were pinned in the area."""
    pinned = Q(area.holds(), method=Method.PINNED, opened_at__gte=pinned_since) if area else Q()
    wanted = Incident.objects.filter(Q(pk__in=keys) | pinned)
    return wanted.exclude(state__in=[Stage.CLOSED, Stage.MERGED]).order_by("id")


@prepared
def _alarms_of(incident_ids: list[int], alarm_id: int) -> QuerySet[Alarm, Any]:
    """Their alarms, and that one if it has no incident yet."""
    wanted = Q(incident__in=incident_ids) | Q(pk=alarm_id, incident=None)
    return Alarm.objects.filter(wanted).order_by("id").for_members()


@prepared
def _incident_of(alarm_id: int) -> QuerySet[Incident]:
    return Incident.objects.filter(alarms=alarm_id)


def _new_incident() -> Incident:
    save_row(incident := Incident())
    return incident


def _starting_groups(
    alarm: Alarm, incidents: dict[int, Incident], alarms: Iterable[Member]
) -> tuple[list[Group], dict[int, list[Sighting]]]:
    """One for each held or sure incident, and one for each other alarm; and the alarms that some of them stand for."""
    sightings: dict[int | None, list[Sighting]] = {key: [] for key in (*incidents, None)}
    for one in alarms:
        sightings[one.incident_id] += [one.sighting] if one.sighting else []
    mast, whole, loose, followers = alarm.view.camera.site.place, [], [], dict[int, list[Sighting]]()
    for key, seen in sightings.items():
        incident, masts = incidents.get(key or 0), {one.sight.mast for one in seen}
        held = incident if incident and incident.is_held else None
        if not held and key not in {None, alarm.incident_id} and not all(map(is_locked, masts)):
            continue
        if not held and len(masts) < SURE_FROM_MASTS:
            loose += seen
            continue
        together = [one for one in seen if held or one.key != alarm.pk]
        loose += [one for one in seen if not held and one.key == alarm.pk]
        # The latest tell whether it still burns. Those of this mast tell whether this is another plume.
        tried = from_each_mast(sorted(together, key=lambda one: -one.last_s), BEARINGS_TRIED)
        tried += [one for one in together if one.sight.mast == mast and one not in tried][-BEARINGS_TRIED:]
        followers |= {one.key: together if one is tried[0] else [] for one in tried}
        pin = held.place if held and held.method == Method.PINNED else None
        whole.append(Group(tuple(tried), held.pk if held else None, pin))
    return [*whole, *(Group((one,)) for one in sorted(loose, key=lambda one: one.key))], followers


def _seniority(group: Group) -> int:
    return min((sighting.key for sighting in group.sightings), default=0)


def _after_leaving(old: Incident, home: Incident, keys: list[int], *, is_emptied: bool) -> None:
    if not is_emptied:
        log(Action.SPLIT, f"{', '.join(str(Alarm(pk=key)) for key in keys)} → {home}", incident=old)
    elif not old.live_members():
        absorb(home, old)
