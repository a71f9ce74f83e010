"""One worker at a time on a view. Celery keeps no order within a key; the lease does."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.db.models.functions import Now

from plumewatch.apps.alarms.models import Watch

LEASE_LASTS = timedelta(seconds=20)


class LeaseLostError(Exception):
    pass


class Lease:
    """Times are the database's, so that workers need not agree on a clock."""

    def __init__(self, view_id: int) -> None:
        self.view_id, self._holder = view_id, uuid.uuid4()
        self.timelines: Any = []
        self.was_abandoned = False
        """Whether the last holder died, or lost the database, before it let go."""

    def take(self) -> bool:
        before, _ = Watch.objects.get_or_create(view_id=self.view_id)
        self.timelines, self.was_abandoned = before.timelines, before.holder is not None
        # Only if nobody has had a turn since that was read.
        untouched = Watch.objects.filter(pk=self.view_id, turns=before.turns)
        free = untouched.filter(Q(holder=None) | Q(leased_until__lt=Now()))
        return bool(free.update(holder=self._holder, turns=before.turns + 1, leased_until=Now() + LEASE_LASTS))

    def renew(self, **progress: Any) -> None:
        """Call it first in a transaction: that keeps a worker that was overtaken from committing."""
        held = Watch.objects.filter(pk=self.view_id, holder=self._holder)
        if not held.update(leased_until=Now() + LEASE_LASTS, **progress):
            raise LeaseLostError

    def release(self) -> None:
        Watch.objects.filter(pk=self.view_id, holder=self._holder).update(holder=None)


@contextmanager
def leased(view_id: int) -> Iterator[Lease | None]:
    """None if another worker has the view."""
    lease = Lease(view_id)
    if not lease.take():
        yield None
        return
    try:
        yield lease
    finally:
        lease.release()


def expire_all() -> None:
    Watch.objects.exclude(holder=None).update(leased_until=Now() - LEASE_LASTS)
