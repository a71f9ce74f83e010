"""Transactions that exclude each other, that may fail alone, or that may be repeated."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from django.db import InterfaceError, OperationalError, connection, transaction

logger = logging.getLogger(__name__)

ALARMS_LOCK, JOBS_LOCK, MODELS_LOCK, SCHEMA_LOCK = range(0x706C756D, 0x706C756D + 4)


@contextmanager
def exclusively(lock: int) -> Iterator[None]:
    """A transaction that runs beside no other with this lock. SQLite has one writer anyway."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [lock])
        yield


@contextmanager
def alarms_lock() -> Iterator[None]:
    """Nobody else changes alarms or incidents meanwhile: two masts that alarm at once must each see the other."""
    with exclusively(ALARMS_LOCK):
        yield


@contextmanager
def best_effort(*, is_atomic: bool = True) -> Iterator[None]:
    """For a side step, such as placing or a health check, whose fault must not keep an alarm off the console."""
    try:
        with transaction.atomic() if is_atomic else nullcontext():
            yield
    except DATABASE_OUTAGES:
        raise
    except Exception:
        logger.exception("Detection goes on without one of its side steps")


@contextmanager
def without_fsync() -> Iterator[None]:
    """SQLite does not wait for the disk meanwhile. A power cut may undo the last of this work, whole and in order.

    Any other commit, such as a verdict or a message's delivery, takes all that came before it to the disk.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        yield
        return
    connection.cursor().execute("PRAGMA synchronous=NORMAL")
    try:
        yield
    finally:
        connection.cursor().execute("PRAGMA synchronous=FULL")


DATABASE_OUTAGES = (OperationalError, InterfaceError)
"""Faults that say nothing of the work in hand."""
