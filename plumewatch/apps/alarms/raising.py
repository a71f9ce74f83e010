"""Decides whether a plume rings, stays quiet, or rings again. Call these inside `changing_alarms`."""

import logging
from datetime import timedelta

from django.utils import timezone

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.events import announce
from plumewatch.apps.alarms.models import Alarm, GaveWay, State
from plumewatch.apps.audit.log import log
from plumewatch.apps.audit.models import Action
from plumewatch.apps.incidents.grouping import regroup
from plumewatch.apps.notifications.models import Event
from plumewatch.apps.notifications.outbox import notify
from plumewatch.apps.quieting.rules import judge_quiet
from plumewatch.apps.sequences.services import keep_around
from plumewatch.vision.geometry.association import could_be_one_fire

logger = logging.getLogger(__name__)

MOST_RECONSIDERED = 50
STILL_SHOWING = timedelta(minutes=5)
CARRIED_OVER = (
    *("view", "frame", "track", "model", "score", "x0", "y0", "x1", "y1", "source_x", "source_y", "last_seen_at"),
    *("bearing", "bearing_error", "elevation", "range_m", "range_error_m"),
)


def admit(alarm: Alarm) -> None:
    """A plume that is not stored yet rings, unless something quiets it."""
    quiet, alarm.gave_way = judge_quiet(alarm)
    if not quiet:
        return ring(alarm)
    alarm.state, alarm.quieted_by = State.QUIETED, quiet
    alarm.save()
    log(Action.QUIETED, quiet, alarm=alarm)
    return announce(alarm, "quieted")


def reconsider(alarm: Alarm) -> Alarm:
    """Let a quieted or rejected plume ring if nothing holds it any longer. Returns the alarm that now follows it."""
    quiet, gave_way = judge_quiet(alarm)
    if quiet:
        return alarm
    if alarm.state == State.REJECTED:
        # The rejection stands for what was seen then.
        alarm = _successor(alarm)
    alarm.gave_way = gave_way or GaveWay.ENDED
    ring(alarm)
    return alarm


def ring(alarm: Alarm, user: User | None = None) -> None:
    alarm.state, alarm.quieted_by, alarm.raised_at = State.OPEN, None, timezone.now()
    alarm.acknowledged_at = alarm.acknowledged_by = alarm.response_s = None
    alarm.save()
    logger.info("Alarm %d: smoke in %s", alarm.pk, alarm.view)
    why = f" ({alarm.get_gave_way_display()})" if alarm.gave_way else ""
    log(Action.RAISED, f"{alarm.view}{why}", user=user, alarm=alarm)
    regroup(alarm)
    notify(Event.RAISED, alarm=alarm)
    notify(Event.UNACKNOWLEDGED, alarm=alarm)
    announce(alarm, "opened")
    if alarm.gave_way != GaveWay.FURTHER_MAST:
        _lift_quiet_elsewhere(alarm)


def _lift_quiet_elsewhere(alarm: Alarm) -> None:
    """At once, and not on their next frame, which a patrol may take minutes to bring."""
    hushed = alarm.contemporaries().filter(
        state__in=[State.QUIETED, State.REJECTED], last_seen_at__gte=alarm.last_seen_at - STILL_SHOWING
    )
    for other in hushed.exclude(track=None)[:MOST_RECONSIDERED]:
        if alarm.sighting and other.sighting and could_be_one_fire(alarm.sighting, other.sighting):
            has_successor = Alarm.objects.filter(view=other.view, track=other.track, pk__gt=other.pk).exists()
            if not has_successor:
                reconsider(other)


def _successor(alarm: Alarm) -> Alarm:
    now_seen = alarm.last_seen_at
    return Alarm(
        **{name: getattr(alarm, name) for name in CARRIED_OVER},
        sequence=keep_around(view=alarm.view, first=now_seen, last=now_seen),
        first_seen_at=now_seen,
        opened_at=now_seen,
        largest_area=alarm.box.area,
        young_area=alarm.box.area,
    )
