"""Rejecting many alarms at once, and taking that back."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Q

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms import services
from plumewatch.apps.alarms.lifecycle import ring_again
from plumewatch.apps.alarms.models import Alarm, Decision, State, Verdict
from plumewatch.apps.alarms.suppression.models import Kind
from plumewatch.core.database import alarms_lock


@alarms_lock()
def reject(*, alarm_ids: Collection[int], user: User, reason: str, seen_at: datetime | None = None) -> list[Verdict]:
    """Only open alarms. With `seen_at`, only those about which there has been no news since then."""
    alarms = user.scope.of(Alarm.objects.filter(pk__in=alarm_ids, state=State.OPEN))
    if seen_at:
        confirmed = Verdict.objects.filter(decision=Decision.CONFIRMED, given_at__gt=seen_at, undone_at=None)
        alarms = (
            alarms.exclude(rang_at__gt=seen_at)
            .exclude(Q(acknowledged_at__gt=seen_at) & ~Q(acknowledged_by=user))
            .exclude(incident__in=confirmed.exclude(alarm__incident=None).values("alarm__incident"))
        )
    return services.reject_many(alarm_ids=list(alarms.values_list("pk", flat=True)), user=user, reason=reason)


def undo(*, verdict_ids: Collection[int], user: User) -> list[Verdict]:
    """Only the person's own, and only where nothing has been done to the alarm since."""
    own = user.scope.of(Verdict.objects.filter(pk__in=verdict_ids, user=user))
    # All are open again before any rings, or the first would be a further mast's news of the others.
    with alarms_lock():
        verdicts = [one for one in own.select_related("alarm__view__camera__site", "user") if _is_last_act(one)]
        for verdict in verdicts:
            services.take_back(verdict.alarm, verdict, user)
    # One at a time, so that a new alarm need not wait for them all.
    for verdict in verdicts:
        with alarms_lock():
            if alarm := Alarm.objects.filter(pk=verdict.alarm_id, state=State.OPEN).first():
                ring_again(alarm, user)
    return verdicts


def _is_last_act(verdict: Verdict) -> bool:
    snoozed_since = verdict.alarm.suppressions.standing().filter(kind=Kind.SNOOZE, created_at__gt=verdict.given_at)
    return verdict.alarm.standing_verdict == verdict and not snoozed_since.exists()
