"""Rejecting many alarms at once, and taking that back."""

from collections.abc import Collection
from datetime import datetime
from itertools import groupby
from operator import itemgetter

from django.db.models import Q

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms import services
from plumewatch.apps.alarms.incidents.grouping import regroup
from plumewatch.apps.alarms.lifecycle import ring_again
from plumewatch.apps.alarms.locks import square_of
from plumewatch.apps.alarms.models import Alarm, Decision, State, Verdict, with_their_masts
from plumewatch.apps.alarms.suppression.models import Kind
from plumewatch.core.database import alarms_lock, let_others_write

REJECTED_AT_ONCE = 40


def reject(*, alarm_ids: Collection[int], user: User, reason: str, seen_at: datetime | None = None) -> list[Verdict]:
    """Only open alarms. With `seen_at`, only those about which there has been no news since then.

    A few fires at a time, so that a new alarm need not wait for them all.
    """
    alarms, verdicts = user.scope.of(Alarm.objects.filter(state=State.OPEN)).order_by("id"), list[Verdict]()
    if seen_at:
        confirmed = Verdict.objects.filter(decision=Decision.CONFIRMED, given_at__gt=seen_at, undone_at=None)
        alarms = (
            alarms.exclude(rang_at__gt=seen_at)
            .exclude(Q(acknowledged_at__gt=seen_at) & ~Q(acknowledged_by=user))
            .exclude(incident__in=confirmed.exclude(alarm__incident=None).values("alarm__incident"))
        )
    for batch in _by_whole_fires(alarm_ids):
        if verdicts:
            let_others_write()
        with alarms_lock():
            verdicts += services.reject_all(alarms.filter(pk__in=batch), user, reason)
    # The plumes that are left may now fit together. One alarm of each square degree reaches them.
    squares = {square_of(*mast): one.alarm_id for one in verdicts if (mast := one.alarm.view.camera.site.place)}
    for pk in squares.values():
        with alarms_lock():
            regroup(*with_their_masts([pk]))
    return sorted(verdicts, key=lambda one: one.alarm_id)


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


def _by_whole_fires(alarm_ids: Collection[int]) -> list[list[int]]:
    batches: list[list[int]] = []
    rows = Alarm.objects.filter(pk__in=alarm_ids).order_by("incident").values_list("incident", "pk")
    for _incident, alarms in groupby(rows, itemgetter(0)):
        if not batches or len(batches[-1]) >= REJECTED_AT_ONCE:
            batches.append([])
        batches[-1] += [pk for _, pk in alarms]
    return batches


def _is_last_act(verdict: Verdict) -> bool:
    snoozed_since = verdict.alarm.suppressions.standing().filter(kind=Kind.SNOOZE, created_at__gt=verdict.given_at)
    return verdict.alarm.standing_verdict == verdict and not snoozed_since.exists()
