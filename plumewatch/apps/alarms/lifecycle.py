"""Decides whether a plume rings, stays quiet, or rings again. Call these inside `alarms_lock`."""

import logging
from datetime import datetime, timedelta
from typing import Any

from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.bearings import set_bearing
from plumewatch.apps.alarms.events import announce
from plumewatch.apps.alarms.incidents.grouping import regroup
from plumewatch.apps.alarms.incidents.models import OPEN_STAGES, OVER_STAGES, Incident, Stage
from plumewatch.apps.alarms.incidents.state import absorb, refresh
from plumewatch.apps.alarms.locks import is_locked
from plumewatch.apps.alarms.models import LIVE_STATES, Alarm, GaveWay, State, members
from plumewatch.apps.alarms.suppression.models import Kind, Suppression
from plumewatch.apps.alarms.suppression.rules import MARKED_GROWTH, find_suppression, is_seen_from_elsewhere
from plumewatch.apps.alarms.surroundings import Surroundings, surroundings_of
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.frames.services import keep_around
from plumewatch.apps.notifications.models import Event
from plumewatch.apps.notifications.services import notify
from plumewatch.core.database import alarms_lock, best_effort
from plumewatch.core.rows import prepared

logger = logging.getLogger(__name__)

MOST_RECONSIDERED = 50
STILL_SHOWING = timedelta(minutes=5)
CARRIED_OVER = (
    *("view", "frame", "track", "model", "score", "x0", "y0", "x1", "y1", "source_x", "source_y"),
    *("last_seen_at", "heard_at", "is_old", "appearance"),
)

Point = tuple[float, float]


def admit(alarm: Alarm) -> None:
    """A plume that is not stored yet rings, unless something suppresses it."""
    with best_effort():
        set_bearing(alarm)
    if not (suppression := _suppression_of(alarm)) and not _is_held(alarm):
        return ring(alarm)
    alarm.state, alarm.quieted_by = State.QUIETED, suppression
    alarm.save()
    log(Action.QUIETED, suppression or _("It looks like rejected alarms"), alarm=alarm)
    return announce(alarm, "quieted")


def reconsider(alarm: Alarm, source: Point | None = None) -> Alarm:
    """Let a plume that was answered or quieted ring if nothing holds it now. Returns the alarm that follows it."""
    if alarm.state == State.OPEN:
        return alarm
    earlier_cause = alarm.gave_way
    if alarm.state == State.CONFIRMED:
        is_over = alarm.incident and alarm.incident.state in OVER_STAGES
        if not is_over or alarm.box.area < MARKED_GROWTH * alarm.base_area:
            return alarm
        alarm.gave_way = GaveWay.GREW
    elif _suppression_of(alarm) or _is_held(alarm):
        alarm.gave_way = earlier_cause
        return alarm
    alarm.suppressions.filter(kind=Kind.SNOOZE, ends_at__gt=timezone.now()).update(ends_at=timezone.now())
    # A verdict stands for what was seen then.
    following = alarm if alarm.state == State.QUIETED else _successor(alarm)
    following.gave_way = alarm.gave_way or GaveWay.ENDED
    if source and not following.rises_from(following.box):
        following.source_x, following.source_y = source
    with best_effort():
        set_bearing(following)
    ring(following)
    return following


def ring(alarm: Alarm, user: User | None = None) -> None:
    """When it was raised, and how soon it was answered, are those of its first ring."""
    has_rung, now = alarm.rang_at is not None, timezone.now()
    alarm.state, alarm.quieted_by, alarm.superseded_by, alarm.rang_at = State.OPEN, None, None, now
    alarm.raised_at = alarm.raised_at if has_rung else now
    alarm.acknowledged_at = alarm.acknowledged_by = None
    alarm.save()
    logger.info("Alarm %d: smoke in %s", alarm.pk, alarm.view, extra={"alarm": alarm.pk, "view": alarm.view_id})
    why = f" ({alarm.get_gave_way_display()})" if alarm.gave_way else ""
    log(Action.RANG_AGAIN if has_rung else Action.RAISED, f"{alarm.view}{why}", user=user, alarm=alarm)
    with best_effort():
        regroup(alarm)
    if alarm.track is not None and (earlier := _open_before(alarm.view_id, alarm.track, alarm.pk)):
        with best_effort():
            for one in earlier:
                _supersede(one, alarm, user)
    with best_effort():
        notify(Event.RAISED, alarm)
        notify(Event.UNACKNOWLEDGED, alarm)
    announce(alarm, "opened")
    if alarm.gave_way != GaveWay.FURTHER_MAST:
        with best_effort():
            _ring_suppressed_elsewhere(alarm)


def ring_again(alarm: Alarm, user: User | None = None) -> None:
    """For one that has lost its verdict or its snooze. If its plume has a later alarm, that one stands for both."""
    later = [one for one in alarm.later_alarms() if one.state in {*LIVE_STATES, State.QUIETED}]
    if not later:
        return ring(alarm, user)
    # First, so that the later alarm is not grouped with it as if they were two plumes.
    Alarm.objects.filter(pk=alarm.pk).update(state=State.SUPERSEDED)
    if later[-1].state == State.QUIETED:
        ring(later[-1], user)
    return _supersede(alarm, later[-1], user)


def wake_snoozed() -> None:
    """A snoozed alarm still needs its verdict, even if its camera has died or a person raised it."""
    over = Suppression.objects.filter(kind=Kind.SNOOZE, ends_at__lte=timezone.now(), alarm__quieted_by=F("pk"))
    for pk in over.values_list("alarm", flat=True):
        with alarms_lock():
            if alarm := Alarm.objects.filter(pk=pk, state=State.QUIETED).first():
                alarm.gave_way = GaveWay.ENDED
                ring_again(alarm)


def _supersede(alarm: Alarm, later: Alarm, user: User | None) -> None:
    alarm.refresh_from_db(fields=["incident"])
    alarm.state, alarm.superseded_by, alarm.quieted_by = State.SUPERSEDED, later, None
    alarm.save()
    log(Action.CHANGED, _("Its plume continues as %(later)s") % {"later": later}, user=user, alarm=alarm)
    regroup(alarm)
    # "No fire" was the verdict that has just been taken back.
    dismissed = Incident.objects.filter(alarms=alarm, state=Stage.DISMISSED).first()
    if dismissed and (home := Incident.objects.filter(alarms=later, state__in=OPEN_STAGES).first()):
        absorb(home, dismissed)
        refresh(home)
        alarm.incident = home
    announce(alarm, "updated")


def _suppression_of(alarm: Alarm) -> Suppression | None:
    suppression = None
    with best_effort():
        suppression, alarm.gave_way = find_suppression(alarm)
    return suppression


def _is_held(alarm: Alarm) -> bool:
    """The tracker ends a hold as the plume grows or lasts. Only here is it known whether another mast sees it."""
    with best_effort():
        if alarm.is_look_alike and is_seen_from_elsewhere(alarm):
            alarm.gave_way = GaveWay.FURTHER_MAST
            return False
        return alarm.is_look_alike
    return False


def _ring_suppressed_elsewhere(alarm: Alarm) -> None:
    """At once, and not on their next frame, which a patrol may take minutes to bring."""
    around = surroundings_of(alarm)
    for near in members(_quiet_but_showing(around, alarm.heard_at - STILL_SHOWING)) if around else ():
        if near.sighting and is_locked(near.sighting.sight.mast) and alarm.could_be_same_fire(near):
            other = Alarm.objects.select_related("view__camera__site").get(pk=near.pk)
            if not other.view.alarms.filter(track=other.track, pk__gt=other.pk).exclude(track=None).exists():
                reconsider(other)


@prepared
def _open_before(view_id: int, track: int, alarm_id: int) -> QuerySet[Alarm]:
    return Alarm.objects.filter(view=view_id, track=track, state=State.OPEN, pk__lt=alarm_id)


@prepared
def _quiet_but_showing(near: Surroundings, since: datetime) -> QuerySet[Alarm, Any]:
    showing = Q(state=State.QUIETED, track=None) | Q(heard_at__gte=since, track__isnull=False)
    quiet = near.alarms().filter(showing, state__in=[State.QUIETED, State.REJECTED])
    return quiet.for_members()[:MOST_RECONSIDERED]


def _successor(alarm: Alarm) -> Alarm:
    now_seen = alarm.last_seen_at
    return Alarm(
        **{name: getattr(alarm, name) for name in CARRIED_OVER},
        sequence=keep_around(view=alarm.view, first=now_seen, last=now_seen),
        first_seen_at=now_seen,
        opened_at=now_seen,
        largest_area=alarm.box.area,
        base_area=alarm.box.area,
    )
