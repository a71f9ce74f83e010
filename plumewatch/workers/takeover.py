"""Frees what a silent process holds. A frozen one lets go of nothing, and its leases and locks would outlast it."""

import logging

from django.db import connection

from plumewatch.apps.detection.models import ViewLease
from plumewatch.apps.membership.member import member
from plumewatch.apps.notifications.models import Delivery, Outcome
from plumewatch.core.lease import end_leases

logger = logging.getLogger(__name__)

END_TRANSACTIONS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND xact_start IS NOT NULL
    AND application_name LIKE %s
"""


class Takeover:
    def __init__(self) -> None:
        self._silent: set[str] = set()
        self._unfit: set[str] = set()

    def take_over(self) -> None:
        """Once from each process, as it falls silent or stands down for a fault."""
        silent, unfit = member.silent, member.unfit
        # All of them first, since one may hold a lock on another's row.
        for tag in silent - self._silent:
            _end_transactions(tag)
        for tag in (silent - self._silent) | (unfit - self._unfit):
            free_work_of(tag)
        self._silent, self._unfit = silent, unfit


def free_work_of(process_tag: str) -> None:
    """Not its jobs, each of which has a process of its own that may be well."""
    end_leases(ViewLease.objects.all(), process_tag)
    end_leases(Delivery.objects.filter(status=Outcome.WAITING), process_tag)


def _end_transactions(process_tag: str) -> None:
    """Those that wait for a lock too, or each would get it in turn, and keep it until its own time-out."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(END_TRANSACTIONS, [f"% {process_tag}"])
            if cursor.rowcount:
                logger.warning("Ended %d transactions of a process that has fallen silent", cursor.rowcount)
