"""Transactions that exclude each other, that may fail alone, or that may be repeated; and why none can write."""

import logging
import re
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import psutil
from django.db import InterfaceError, OperationalError, connection, transaction
from psycopg.errors import LockNotAvailable

logger = logging.getLogger(__name__)

ALARMS_LOCK, JOBS_LOCK, MODELS_LOCK, SCHEMA_LOCK = range(0x706C756D, 0x706C756D + 4)
WRITE_LOCK_AWAITED_MS, SQLITE_RETRIES_WITHIN_S = 4000, 0.11
LONGEST_IDLE_MS, LONGEST_WAIT_MS = 12_000, 2000
"""The first is for when no take-over comes, so it is a little longer than that takes."""


@contextmanager
def exclusively(lock: int) -> Iterator[None]:
    """A transaction that runs beside no other with this lock. SQLite has one writer anyway."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [lock])
        yield


@contextmanager
def short_transaction() -> Iterator[None]:
    """For one that alarms may wait for. PostgreSQL ends it if its process freezes, or it waits on one that has."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(
                    "SELECT set_config('idle_in_transaction_session_timeout', %s, true),"
                    " set_config('lock_timeout', %s, true)",
                    [str(LONGEST_IDLE_MS), str(LONGEST_WAIT_MS)],
                )
        yield


@contextmanager
def alarms_lock(parts: Collection[int] = ()) -> Iterator[None]:
    """Nobody else changes alarms or incidents meanwhile: two masts that alarm at once must each see the other.

    With `parts`, it shuts out only those who ask for one of the same parts, or for the whole.
    """
    with short_transaction():
        # A frozen process does not ask again. If its threads stayed in the queue, each would hold the lock in turn.
        while connection.vendor == "postgresql" and not _wait_for_alarms_lock(parts):
            pass
        yield


def _wait_for_alarms_lock(parts: Collection[int]) -> bool:
    """All take their parts in one order, so none can deadlock."""
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"SELECT pg_advisory_xact_lock{'_shared' if parts else ''}(%s)", [ALARMS_LOCK])
            if parts:
                each = "SELECT pg_advisory_xact_lock(%s, part) FROM unnest(%s::integer[]) AS part"
                cursor.execute(each, [ALARMS_LOCK, sorted(parts)])
    except OperationalError as error:
        if not isinstance(error.__cause__, LockNotAvailable):
            raise
        return False
    return True


def let_others_write() -> None:
    """Between the transactions of a long task. SQLite keeps no queue: whoever waits for it only tries again."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(SQLITE_RETRIES_WITHIN_S)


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


def write_refusal() -> str:
    """Why the database would take no write just now; empty if it would. It may wait some seconds to find out."""
    if connection.in_atomic_block:
        return ""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SHOW transaction_read_only")
            return "it is read-only" if cursor.fetchone()[0] == "on" else ""
        [usual_ms] = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout={WRITE_LOCK_AWAITED_MS}")
        try:
            cursor.execute("BEGIN IMMEDIATE")
            cursor.execute("ROLLBACK")
        except OperationalError as error:
            return f"{_lock_holder()} holds its write lock" if "locked" in str(error) else str(error)
        finally:
            cursor.execute(f"PRAGMA busy_timeout={usual_ms}")
    return ""


def _lock_holder() -> str:
    """Linux lists file locks. SQLite's writer holds byte 120 of the `-shm` file, which must not be opened here."""
    with suppress(OSError, psutil.Error):
        inode = Path(f"{connection.settings_dict['NAME']}-shm").stat().st_ino
        if held := re.search(rf"WRITE (\d+) \w+:\w+:{inode} 120 ", Path("/proc/locks").read_text(encoding="ascii")):
            is_suspended = psutil.Process(int(held[1])).status() == psutil.STATUS_STOPPED
            return f"the suspended process {held[1]}" if is_suspended else f"process {held[1]}"
    return "another process"


DATABASE_OUTAGES = (OperationalError, InterfaceError)
"""Faults that say nothing of the work in hand."""
