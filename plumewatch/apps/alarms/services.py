"""What people do to an alarm."""

from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.bearings import set_bearing
from plumewatch.apps.alarms.events import announce
from plumewatch.apps.alarms.incidents.grouping import regroup
from plumewatch.apps.alarms.incidents.models import OPEN_STAGES, OVER_STAGES, Incident
from plumewatch.apps.alarms.incidents.proximity import open_fire_doubled_by
from plumewatch.apps.alarms.incidents.state import refresh, reopen
from plumewatch.apps.alarms.lifecycle import ring, ring_again
from plumewatch.apps.alarms.models import NEAR, REPEAT_WITHIN, SEEN_LATELY, Alarm, Decision, State, Verdict
from plumewatch.apps.alarms.suppression.models import Kind
from plumewatch.apps.alarms.suppression.services import REJECTION_LASTS, suppress_spot
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.frames.services import LEAD_OUT, keep_around
from plumewatch.apps.notifications.models import Event
from plumewatch.apps.notifications.services import correct, notify
from plumewatch.core.database import alarms_lock
from plumewatch.core.errors import ConflictError, InputError, NeedsConfirmationError, NotAllowedError
from plumewatch.vision.imaging.boxes import Box

HISTORY_AFTER = timedelta(hours=12)
_RELATED = ("view__camera__site", "view__latest_frame", "frame", "incident")


@alarms_lock()
def acknowledge(*, alarm_id: int, user: User) -> Alarm:
    alarm = _current(alarm_id)
    if alarm.is_new:
        _mark_seen(alarm, user, timezone.now())
        alarm.save()
        log(Action.ACKNOWLEDGED, user=user, alarm=alarm)
        announce(alarm, "updated")
    return alarm


@alarms_lock()
def give_verdict(
    *, alarm_id: int, user: User, decision: str, reason: str = "", overturn: bool = False, ask_first: bool = False
) -> Verdict:
    """Without `overturn`, a verdict never replaces a different one, which its giver may not have seen."""
    if reason and decision != Decision.REJECTED:
        raise InputError(_("Only a rejection has a reason."))
    alarm = _current(alarm_id)
    if standing := alarm.standing_verdict:
        if standing.decision == decision and not (overturn and standing.reason != reason):
            return standing
        answer = {"user": standing.user, "decision": standing.get_decision_display()}
        answered = _("%(user)s has already answered this alarm: %(decision)s.") % answer
        if not overturn:
            raise ConflictError(answered)
        # A missed fire is the worst outcome, so any operator may insist that it is one.
        if decision != Decision.CONFIRMED or not user.may_operate:
            _check_may_overturn(user, standing)
        if ask_first:
            raise NeedsConfirmationError(f"{answered} {_('Overturn that verdict?')}")
    verdict = _record_verdict(alarm, user, decision, reason)
    _apply_verdict(alarm, verdict)
    return verdict


@alarms_lock()
def snooze(*, alarm_id: int, user: User, lasts: timedelta) -> Alarm:
    """Quiet the alarm's spot. An alarm that still needs a verdict leaves the queue meanwhile."""
    alarm = _current(alarm_id)
    if alarm.state == State.CONFIRMED:
        raise InputError(_("A confirmed fire cannot be snoozed."))
    now = timezone.now()
    if alarm.suppressions.filter(kind=Kind.SNOOZE, ends_at__range=(max(now, now + lasts - REPEAT_WITHIN), now + lasts)):
        return alarm
    suppression = suppress_spot(Kind.SNOOZE, alarm, user, lasts)
    log(Action.QUIETED, suppression, user=user, alarm=alarm)
    if alarm.state in {State.OPEN, State.QUIETED}:
        if alarm.is_new:
            _mark_seen(alarm, user, suppression.created_at)
        alarm.state, alarm.quieted_by = State.QUIETED, suppression
        alarm.save()
        regroup(alarm)
        announce(alarm, "quieted")
    return alarm


@alarms_lock()
def undo(*, alarm_id: int, user: User) -> Alarm:
    """Take back the last thing done to the alarm: a snooze, a verdict or an acknowledgement."""
    alarm, now = _current(alarm_id), timezone.now()
    snoozes, verdict = alarm.suppressions.filter(kind=Kind.SNOOZE, ends_at__gt=now), alarm.standing_verdict
    if verdict and not snoozes.filter(created_at__gt=verdict.given_at).exists():
        take_back(alarm, verdict, user)
        if alarm.state == State.OPEN:
            ring_again(alarm, user)
    elif not user.may_operate:
        raise NotAllowedError(_("A curator may undo only a verdict."))
    elif snoozes.update(ends_at=now):
        log(Action.UNDONE, Kind.SNOOZE.label, user=user, alarm=alarm)
        if alarm.state == State.QUIETED:
            ring_again(alarm, user)
    elif alarm.state == State.OPEN and alarm.acknowledged_at:
        log(Action.UNDONE, Action.ACKNOWLEDGED.label, user=user, alarm=alarm)
        _mark_unseen(alarm)
        alarm.save()
        announce(alarm, "updated")
    else:
        raise InputError(_("There is nothing to undo."))
    return alarm


@alarms_lock()
def raise_by_hand(*, frame: Frame, x: float, y: float, user: User, ask_first: bool = False) -> Alarm:
    """`x` and `y` are where the smoke leaves the ground. It rings for everyone, unless that plume already does."""
    time = frame.captured_at
    showing = frame.view.alarms.filter(
        state=State.OPEN, last_seen_at__gte=time - LEAD_OUT, first_seen_at__lte=time + LEAD_OUT
    )
    if known := next((one for one in showing if one.box.grown(NEAR, NEAR).holds(x, y)), None):
        return known
    sequence = keep_around(view=frame.view, first=time, last=time)
    alarm = Alarm(view=frame.view, sequence=sequence, frame=frame, source_x=x, source_y=y)
    alarm.heard_at = frame.received_at
    alarm.first_seen_at = alarm.opened_at = alarm.last_seen_at = time
    alarm.box = Box(x - 0.02, y - 0.04 * frame.aspect, x + 0.02, y + 0.004)
    alarm.largest_area = alarm.base_area = alarm.box.area
    set_bearing(alarm)
    if ask_first and (fire := open_fire_doubled_by(alarm, user.scope)):
        question = _("%(incident)s (%(state)s) is already open in that direction. Raise another alarm anyway?")
        raise NeedsConfirmationError(question % {"incident": fire, "state": fire.get_state_display()})
    ring(alarm, user)
    return alarm


@alarms_lock()
def mark_source(*, alarm_id: int, x: float, y: float, user: User) -> Alarm:
    alarm = _current(alarm_id)
    alarm.source_x, alarm.source_y = x, y
    set_bearing(alarm)
    alarm.save()
    log(Action.SOURCE_MARKED, "" if alarm.bearing is None else f"{alarm.bearing}°", user=user, alarm=alarm)
    regroup(alarm)
    announce(alarm, "updated")
    return alarm


def reject_all(alarms: QuerySet[Alarm], user: User, reason: str) -> list[Verdict]:
    """Inside `alarms_lock`. Each of their incidents is refreshed once, and regrouping is left to the caller."""
    verdicts = [_record_verdict(one, user, Decision.REJECTED, reason) for one in alarms.select_related(*_RELATED)]
    for verdict in verdicts:
        _apply_verdict(verdict.alarm, verdict, regroups=False)
    theirs = [one.alarm.incident_id for one in verdicts if one.alarm.incident_id]
    for incident in Incident.objects.filter(pk__in=theirs, state__in=OPEN_STAGES):
        refresh(incident)
    return verdicts


def take_back(alarm: Alarm, verdict: Verdict, user: User) -> None:
    """Inside `alarms_lock`. If that leaves the alarm open, the caller has it ring again."""
    _check_may_overturn(user, verdict)
    verdict.undone_at = timezone.now()
    verdict.save()
    log(Action.UNDONE, verdict.get_decision_display(), user=user, alarm=alarm)
    _apply_verdict(alarm, alarm.standing_verdict)


def may_overturn(user: User, verdict: Verdict) -> bool:
    return user.may_curate or verdict.user_id == user.pk


def _check_may_overturn(user: User, verdict: Verdict) -> None:
    if not may_overturn(user, verdict):
        raise NotAllowedError(_("Only a curator or an admin may take back someone else's verdict."))


def _current(alarm_id: int) -> Alarm:
    """Read under the lock, since a worker or another operator may just have changed it."""
    return Alarm.objects.select_related(*_RELATED).get(pk=alarm_id)


def _record_verdict(alarm: Alarm, user: User, decision: str, reason: str) -> Verdict:
    verdict = alarm.verdicts.create(
        user=user, decision=decision, reason=reason, reviewed_by=user if user.may_curate else None
    )
    if alarm.is_new:
        _mark_seen(alarm, user, verdict.given_at)
    log(Action(decision), verdict.get_reason_display(), user=user, alarm=alarm)
    return verdict


def _apply_verdict(alarm: Alarm, verdict: Verdict | None, *, regroups: bool = True) -> None:
    before, now = alarm.state, timezone.now()
    alarm.state, alarm.reason = (verdict.decision, verdict.reason) if verdict else (State.OPEN, "")
    alarm.quieted_by = alarm.superseded_by = None
    alarm.learn_from(verdict)
    alarm.save()
    ended = [Kind.REJECTION] if alarm.state == State.REJECTED else [Kind.REJECTION, Kind.SNOOZE]
    alarm.suppressions.filter(kind__in=ended, ends_at__gt=now).update(ends_at=now)
    # A curator who corrects last week's alarm must not quiet the view today.
    if verdict and alarm.state == State.REJECTED and now - alarm.frame.received_at < REJECTION_LASTS:
        suppress_spot(Kind.REJECTION, alarm, verdict.user, REJECTION_LASTS)
    # Nor may that put a fire on the map, or call out a crew.
    is_history = now - alarm.heard_at > HISTORY_AFTER
    if verdict and alarm.incident and not is_history and _reopens(alarm.incident, alarm, before):
        reopen(alarm.incident, verdict.user)
    if regroups and verdict and (not is_history or (alarm.incident and alarm.incident.state in OPEN_STAGES)):
        regroup(alarm)
    if before == State.CONFIRMED != alarm.state:
        correct([Event.CONFIRMED], Event.RETRACTED, alarm)
    elif before == State.REJECTED != alarm.state and not is_history:
        correct([Event.REJECTED], Event.REOPENED, alarm)
    if verdict and before != alarm.state and not is_history:
        notify(Event(verdict.decision), alarm)
    announce(alarm, "answered")


def _reopens(incident: Incident, alarm: Alarm, before: str) -> bool:
    """A fire that is confirmed now is not over. Correcting the verdict on smoke that has gone is no such news."""
    is_news = before in {State.OPEN, State.QUIETED} or timezone.now() - alarm.heard_at <= SEEN_LATELY
    return before != alarm.state == State.CONFIRMED and is_news and incident.state in OVER_STAGES


def _mark_seen(alarm: Alarm, user: User, time: datetime) -> None:
    alarm.acknowledged_at, alarm.acknowledged_by = time, user
    if alarm.response_s is None:
        alarm.response_s = (time - alarm.raised_at).total_seconds()


def _mark_unseen(alarm: Alarm) -> None:
    alarm.acknowledged_at = alarm.acknowledged_by = alarm.response_s = None
    # Consoles sound once for each new time of ringing.
    alarm.rang_at = timezone.now()
    notify(Event.UNACKNOWLEDGED, alarm)
