"""Lets one process at a time work on a row: a view, a job or a message. Celery keeps no such order."""

import uuid
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models.functions import Now

IS_LEASED = models.Q(holder__isnull=False, leased_until__gte=Now())
"""Times are the database's, so that machines need not agree on a clock."""


class LeaseLostError(Exception):
    pass


class Leasable(models.Model):
    holder = models.UUIDField(null=True)
    leased_until = models.DateTimeField(null=True)

    class Meta:
        abstract = True


def new_holder() -> uuid.UUID:
    """It starts with this process's tag."""
    return uuid.UUID(settings.PROCESS_TAG + uuid.uuid4().hex[len(settings.PROCESS_TAG) :])


def end_leases(rows: models.QuerySet[Any], process_tag: str) -> None:
    """The holder stays on the row, which tells the next one that the work was cut short."""
    rows.filter(IS_LEASED, holder__startswith=process_tag).update(leased_until=Now() - timedelta(seconds=1))


@dataclass(frozen=True)
class Lease:
    """Each method writes its `changes` to the row in the same statement, or not at all."""

    row: models.QuerySet[Any]
    lasts: timedelta
    holder: uuid.UUID = field(default_factory=new_holder)

    def take(self, *conditions: models.Q, **changes: Any) -> bool:
        free = self.row.filter(*conditions).exclude(IS_LEASED)
        return bool(free.update(holder=self.holder, leased_until=Now() + self.lasts, **changes))

    def renew(self, rows: int = 1, **changes: Any) -> None:
        """Call it first in a transaction: that keeps a process which has lost the lease from committing."""
        if self.row.filter(holder=self.holder).update(leased_until=Now() + self.lasts, **changes) < rows:
            raise LeaseLostError

    def release(self, **changes: Any) -> bool:
        return bool(self.row.filter(holder=self.holder).update(holder=None, **changes))
