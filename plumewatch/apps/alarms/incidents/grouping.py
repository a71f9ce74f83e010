"""Sorts the alarms of one time and place into incidents. Each new alarm may overturn an earlier guess."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from plumewatch.apps.alarms.bearings import set_bearing
from plumewatch.apps.alarms.incidents.models import OPEN_STAGES, Incident, Method, Stage
from plumewatch.apps.alarms.incidents.state import absorb, refresh
from plumewatch.apps.alarms.models import LIVE_STATES, Alarm
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.cameras.models import View
from plumewatch.core.database import alarms_lock
from plumewatch.core.scope import Scope
from plumewatch.vision.geometry.association import Group, associate

MOST_CONSIDERED = 24
MOST_SUGGESTED = 4
PIN_ATTRACTS_FOR = timedelta(hours=3)


def regroup(alarm: Alarm) -> None:
    """After `alarm` was raised, answered or sighted anew. Call it inside `alarms_lock`."""
    incidents = joinable_incidents(alarm).in_bulk()
    members = Alarm.objects.filter(
        Q(incident__in=list(incidents)) | Q(pk=alarm.pk, incident=None), state__in=LIVE_STATES
    )
    alarms = members.select_related("view__camera__site").order_by("id").in_bulk()

    homes: dict[int, Incident] = {}
    unclaimed = {key: one for key, one in incidents.items() if not one.is_held}
    for group in sorted(associate(_starting_groups(incidents, alarms)), key=_seniority):
        keys = sorted(sighting.key for sighting in group.sightings)
        earlier = sorted(pk for key in keys if (pk := alarms[key].incident_id) in unclaimed and pk)
        home = (
            incidents[group.held] if group.held else unclaimed.pop(earlier[0]) if earlier else Incident.objects.create()
        )
        homes |= dict.fromkeys(keys, home)
    if alarm.pk in alarms and alarm.pk not in homes and not alarms[alarm.pk].incident_id:
        homes[alarm.pk] = Incident.objects.create()

    changed = {one.pk: one for one in incidents.values() if one.pk == alarm.incident_id}
    split = set()
    for key, home in homes.items():
        if (old_pk := alarms[key].incident_id) != home.pk:
            changed[home.pk] = home
            Alarm.objects.filter(pk=key).update(incident=home)
            if old_pk:
                changed[old_pk] = incidents[old_pk]
                split.add(old_pk)
                _after_leaving(incidents[old_pk], home, alarms[key], is_emptied=old_pk in unclaimed)
    for incident in changed.values():
        if incident.state != Stage.MERGED:
            refresh(incident, was_split=incident.pk in split)
    alarm.refresh_from_db(fields=["incident"])


def regroup_without(rejected: list[Alarm]) -> None:
    """Each of their incidents is refreshed once, and each square degree regrouped once."""
    their_incidents = [one.incident_id for one in rejected if one.incident_id]
    for incident in Incident.objects.filter(pk__in=their_incidents, state__in=OPEN_STAGES):
        refresh(incident)
    squares = {tuple(map(int, one.view.camera.site.place or ())): one for one in rejected}
    for alarm in squares.values():
        regroup(alarm)


def joinable_incidents(alarm: Alarm) -> QuerySet[Incident]:
    """Its own, those with alarms of the same time and area, and fresh pins. Closed ones are left alone."""
    near = list(_in_open_incidents(alarm)[:MOST_CONSIDERED])
    wanted = Q(pk__in=[one.incident_id for one in (alarm, *near)])
    pinned = Q(method=Method.PINNED, opened_at__gte=timezone.now() - PIN_ATTRACTS_FOR, state__in=OPEN_STAGES)
    return Incident.objects.filter(wanted | pinned).exclude(state=Stage.CLOSED).order_by("id")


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
    others = scope.of(_in_open_incidents(alarm)).exclude(incident=alarm.incident_id)[:MOST_CONSIDERED]
    possible = {one.incident_id: one for one in others if alarm.could_be_same_fire(one)}
    return list(possible.values())[:MOST_SUGGESTED]


def _in_open_incidents(alarm: Alarm) -> QuerySet[Alarm]:
    return alarm.contemporaries().filter(state__in=LIVE_STATES, incident__state__in=OPEN_STAGES)


def _starting_groups(incidents: dict[int, Incident], alarms: dict[int, Alarm]) -> list[Group]:
    """One for each held incident, and one for each other alarm."""
    held = {
        key: Group((), key, one.place if one.method == Method.PINNED else None)
        for key, one in incidents.items()
        if one.is_held
    }
    free = []
    for alarm in alarms.values():
        if sighting := alarm.sighting:
            if alarm.incident_id and alarm.incident_id in held:
                held[alarm.incident_id] = held[alarm.incident_id].joined(Group((sighting,)))
            else:
                free.append(Group((sighting,)))
    return [*held.values(), *free]


def _seniority(group: Group) -> int:
    return min((sighting.key for sighting in group.sightings), default=0)


def _after_leaving(old: Incident, home: Incident, alarm: Alarm, *, is_emptied: bool) -> None:
    if not is_emptied:
        log(Action.SPLIT, f"{alarm} → {home}", incident=old)
    elif not old.live_alarms().exists():
        absorb(home, old)
