"""Keeps an incident's position and state true to its alarms. Call these inside `alarms_lock`."""

from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.incidents.models import OVER_STAGES, VERDICT_STAGES, Incident, Method, Stage
from plumewatch.apps.alarms.models import Alarm, Member, State
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.frames.services import pause_retention
from plumewatch.apps.notifications.models import Event
from plumewatch.apps.notifications.services import correct
from plumewatch.core.rows import save_row
from plumewatch.vision.geometry.association import MOST_SIGHTS, from_each_mast
from plumewatch.vision.geometry.notation import decimal
from plumewatch.vision.geometry.triangulation import range_find, triangulate

NOTABLE_MOVE_M = 50
POSITION = ("method", "latitude", "longitude", "major_m", "minor_m", "heading", "is_position_stale")
MERGE_PRECEDENCE = (Stage.DISPATCHED, Stage.CONFIRMED, Stage.CONTAINED, Stage.SUSPECTED, Stage.CLOSED, Stage.DISMISSED)
"""Crews are still needed if either part needs them, and a fire is not contained while a part of it burns."""


def refresh(incident: Incident, *, was_split: bool = False) -> None:
    """`was_split` says that one of its alarms has turned out to be another fire."""
    alarms = incident.live_members()
    if incident.state in VERDICT_STAGES:
        is_confirmed = any(alarm.state == State.CONFIRMED for alarm in alarms)
        stands = alarms or incident.is_reported or incident.alarms.filter(state=State.QUIETED).exists()
        incident.state = Stage.CONFIRMED if is_confirmed else Stage.SUSPECTED if stands else Stage.DISMISSED
    if incident.method != Method.PINNED:
        _place(incident, alarms, was_split=was_split)
    save_row(incident)


def unplace(incident: Incident) -> None:
    incident.method, incident.is_position_stale = "", False
    incident.latitude = incident.longitude = incident.major_m = incident.minor_m = incident.heading = None


def reopen(incident: Incident, user: User) -> None:
    """One that was contained or closed follows its verdicts again."""
    before, incident.state, incident.is_arranged = incident.state, Stage.SUSPECTED, True
    refresh(incident)
    record_state(incident, before, user)


def record_state(incident: Incident, before: str, user: User | None) -> None:
    """Whoever heard that the fire was over also hears that it is not."""
    if before == Stage.DISMISSED:
        _keep_frames(incident)
    if incident.state != before:
        log(Action.STATE, incident.get_state_display(), user=user, incident=incident)
    if before in OVER_STAGES and incident.is_open and incident.state not in OVER_STAGES:
        correct([Event.CONTAINED, Event.CLOSED], Event.REOPENED, incident)


def absorb(target: Incident, other: Incident, user: User | None = None) -> None:
    """All that people put into `other` goes to `target`. `other` stays, so that its links lead on."""
    if Stage.DISMISSED in {target.state, other.state}:
        _keep_frames(target, other)
    other.alarms.update(incident=target)
    other.absorbed.update(merged_into=target)
    target.owner = target.owner or other.owner
    references = dict.fromkeys(filter(None, [target.reference, other.reference]))
    target.reference, target.is_reported = ", ".join(references)[:100], target.is_reported or other.is_reported
    if other.method == Method.PINNED != target.method or (user and not target.place):
        for name in POSITION:
            setattr(target, name, getattr(other, name))
    before, target.state = target.state, next(one for one in MERGE_PRECEDENCE if one in {target.state, other.state})
    other.state, other.merged_into = Stage.MERGED, target
    save_row(other)
    log(Action.MERGED, other, user=user, incident=target)
    if before in OVER_STAGES and target.state != before:
        target.is_arranged = True
        record_state(target, before, user)


def _keep_frames(*incidents: Incident) -> None:
    """Retention thins those of an incident that was no fire."""
    pause_retention(Alarm.objects.filter(incident__in=incidents).values_list("view", flat=True))


def _place(incident: Incident, alarms: list[Member], *, was_split: bool) -> None:
    before, method, was_stale = incident.place, incident.method, incident.is_position_stale
    sights = [one.sight for one in from_each_mast((alarm.sighting for alarm in alarms if alarm.sighting), MOST_SIGHTS)]
    crossed = triangulate(sights)
    # Crews on their way to a crossing are not turned aside by one mast's rougher range.
    keeps_crossing = incident.is_worked and method == Method.CROSSED and not was_split
    if fix := crossed or (None if keeps_crossing else range_find(sights)):
        incident.method, incident.is_position_stale = Method.CROSSED if crossed else Method.TERRAIN, False
        incident.latitude, incident.longitude = fix.place
        incident.major_m, incident.minor_m, incident.heading = fix.major_m, fix.minor_m, fix.heading
        if not before or was_stale or method != incident.method or before.towards(fix.place)[1] > NOTABLE_MOVE_M:
            log(Action.PLACED, f"{decimal(fix.place)} ({incident.get_method_display()})", incident=incident)
    elif before and was_split and not incident.is_worked:
        unplace(incident)
        news = _("The position %(place)s is withdrawn: its bearings were of different fires")
        log(Action.CHANGED, news % {"place": decimal(before)}, incident=incident)
    elif before and not was_stale:
        incident.is_position_stale = True
        news = _("Bearings no longer support %(place)s. It is kept as the last known position")
        log(Action.CHANGED, news % {"place": decimal(before)}, incident=incident)
