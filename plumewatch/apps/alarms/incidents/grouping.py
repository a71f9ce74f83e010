"""Sorts the alarms of one time and place into incidents. Each new alarm may overturn an earlier guess."""

import math
from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from plumewatch.apps.alarms.bearings import set_bearing
from plumewatch.apps.alarms.incidents.models import OPEN_STAGES, Incident, Method, Stage
from plumewatch.apps.alarms.incidents.state import absorb, refresh
from plumewatch.apps.alarms.locks import is_locked, square_of
from plumewatch.apps.alarms.models import LIVE_STATES, Alarm, Alarms, Member, within
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.cameras.models import View
from plumewatch.core.database import alarms_lock
from plumewatch.core.scope import Scope
from plumewatch.vision.geometry.association import Group, Sighting, associate, from_each_mast, remoteness
from plumewatch.vision.geometry.triangulation import FARTHEST_M

MOST_NEAR, MOST_CONSIDERED = 100, 8
"""Of the nearest masts' alarms, and of their incidents. So an alarm costs little more in a storm."""
CROWD = 5
"""Incidents whose bearings cross an alarm's."""
MOST_COMPARED, MOST_SUGGESTED = 24, 4
SURE_FROM_MASTS, BEARINGS_TRIED = 4, 6
"""A fire that so many masts agree on is not taken apart again, and a few of its bearings speak for all."""
PIN_ATTRACTS_FOR = timedelta(hours=3)


def regroup(alarm: Alarm) -> None:
    """After `alarm` was raised, answered or sighted anew. Call it inside `alarms_lock`."""
    incidents, is_crowded = joinable_incidents(alarm)
    wanted = Q(incident__in=list(incidents)) | Q(pk=alarm.pk, incident=None)
    alarms = {one.pk: one for one in Alarm.objects.filter(wanted).order_by("id").members() if one.state in LIVE_STATES}
    starting, followers = _starting_groups(alarm, incidents, alarms.values())

    homes: dict[int, Incident] = {}
    unclaimed = {key: one for key, one in incidents.items() if not one.is_held}
    for group in sorted(associate(starting, is_crowded=is_crowded), key=_seniority):
        keys = sorted(key for one in group.sightings for key in followers.get(one.key, [one.key]))
        earlier = sorted(pk for key in keys if (pk := alarms[key].incident_id) in unclaimed and pk)
        home = (
            incidents[group.held] if group.held else unclaimed.pop(earlier[0]) if earlier else Incident.objects.create()
        )
        homes |= dict.fromkeys(keys, home)
    if alarm.pk in alarms and alarm.pk not in homes and not alarms[alarm.pk].incident_id:
        homes[alarm.pk] = Incident.objects.create()

    moves = defaultdict[tuple[int | None, Incident], list[int]](list)
    for key, home in homes.items():
        if alarms[key].incident_id != home.pk:
            moves[alarms[key].incident_id, home].append(key)
    changed = {one.pk: one for one in incidents.values() if one.pk == alarm.incident_id}
    for (old_pk, home), keys in moves.items():
        changed[home.pk] = home
        Alarm.objects.filter(pk__in=keys).update(incident=home)
        if old_pk:
            changed[old_pk] = incidents[old_pk]
            _after_leaving(incidents[old_pk], home, keys, is_emptied=old_pk in unclaimed)
    for incident in changed.values():
        if incident.state != Stage.MERGED:
            refresh(incident, was_split=any(old_pk == incident.pk for old_pk, _ in moves))
    alarm.refresh_from_db(fields=["incident"])


def regroup_without(rejected: list[Alarm]) -> None:
    """Each of their incidents is refreshed once, and each square degree regrouped once."""
    their_incidents = [one.incident_id for one in rejected if one.incident_id]
    for incident in Incident.objects.filter(pk__in=their_incidents, state__in=OPEN_STAGES):
        refresh(incident)
    squares = {square_of(*mast): one for one in rejected if (mast := one.view.camera.site.place)}
    for alarm in squares.values():
        regroup(alarm)


def joinable_incidents(alarm: Alarm) -> tuple[dict[int, Incident], bool]:
    """Its own, fresh pins, and the likeliest few of its time and area; and whether it stands in a crowd.

    Closed ones are left alone.
    """
    own, mast, near = alarm.sighting, alarm.view.camera.site.place, dict[int | None, float]()
    for one in _in_open_incidents(alarm)[:MOST_NEAR].members():
        far = remoteness(own.sight, one.sighting.sight) if own and one.sighting else math.inf
        near[one.incident_id] = min(near.get(one.incident_id, far), far)
    wanted = Q(pk__in=[alarm.incident_id, *sorted(near, key=near.__getitem__)[:MOST_CONSIDERED]])
    if mast:
        wanted |= Q(within(mast, FARTHEST_M), method=Method.PINNED, opened_at__gte=timezone.now() - PIN_ATTRACTS_FOR)
    incidents = Incident.objects.filter(wanted).exclude(state__in=[Stage.CLOSED, Stage.MERGED]).order_by("id")
    return incidents.in_bulk(), sum(map(math.isfinite, near.values())) >= CROWD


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
    if alarm.state not in LIVE_STATES:
        return []
    others = scope.of(_in_open_incidents(alarm)).exclude(incident=alarm.incident_id)[:MOST_COMPARED]
    possible = {one.incident_id: one for one in others if alarm.could_be_same_fire(one)}
    return list(possible.values())[:MOST_SUGGESTED]


def _in_open_incidents(alarm: Alarm) -> Alarms:
    return alarm.contemporaries().filter(state__in=LIVE_STATES, incident__state__in=OPEN_STAGES)


def _starting_groups(
    alarm: Alarm, incidents: dict[int, Incident], members: Iterable[Member]
) -> tuple[list[Group], dict[int, list[int]]]:
    """One for each held or sure incident, and one for each other alarm; and the alarms that some of them stand for."""
    sightings: dict[int | None, list[Sighting]] = {key: [] for key in (*incidents, None)}
    for one in members:
        sightings[one.incident_id] += [one.sighting] if one.sighting else []
    mast, whole, loose, followers = alarm.view.camera.site.place, [], [], dict[int, list[int]]()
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
        followers |= {one.key: [one.key for one in together] if one is tried[0] else [] for one in tried}
        pin = held.place if held and held.method == Method.PINNED else None
        whole.append(Group(tuple(tried), held.pk if held else None, pin))
    return [*whole, *(Group((one,)) for one in sorted(loose, key=lambda one: one.key))], followers


def _seniority(group: Group) -> int:
    return min((sighting.key for sighting in group.sightings), default=0)


def _after_leaving(old: Incident, home: Incident, keys: list[int], *, is_emptied: bool) -> None:
    if not is_emptied:
        log(Action.SPLIT, f"{', '.join(str(Alarm(pk=key)) for key in keys)} → {home}", incident=old)
    elif not old.live_alarms().exists():
        absorb(home, old)
