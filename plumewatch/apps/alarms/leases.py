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
        self._view_id, self._holder = view_id, uuid.uuid4()

    def take(self) -> bool:
        Watch.objects.get_or_create(view_id=self._view_id)
        free = Watch.objects.filter(Q(leased_until=None) | Q(leased_until__lt=Now()), pk=self._view_id)
        return bool(free.update(holder=self._holder, leased_until=Now() + LEASE_LASTS))

    def renew(self, **progress: Any) -> None:
        """Call it first in a transaction: that keeps a worker that was overtaken from committing."""
        held = Watch.objects.filter(pk=self._view_id, holder=self._holder)
        if not held.update(leased_until=Now() + LEASE_LASTS, **progress):
            raise LeaseLostError

    def release(self) -> None:
        Watch.objects.filter(pk=self._view_id, holder=self._holder).update(holder=None, leased_until=None)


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


def release_all() -> None:
    """For an embedded start, when any lease is a dead process's."""
    Watch.objects.exclude(holder=None).update(holder=None, leased_until=None)
