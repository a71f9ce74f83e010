"""Two kinds of transaction that detection relies on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import OperationalError, connection, transaction

logger = logging.getLogger(__name__)

ALARMS_LOCK = 0x706C756D


@contextmanager
def changing_alarms() -> Iterator[None]:
    """A transaction in which nobody else changes alarms or incidents.

    Two masts that alarm at the same moment must each see the other. SQLite has one writer anyway.
    """
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [ALARMS_LOCK])
        yield


@contextmanager
def never_blocking() -> Iterator[None]:
    """For a side step, such as placing or a health check, whose fault must not keep an alarm off the console."""
    try:
        with transaction.atomic():
            yield
    except OperationalError:
        raise
    except Exception:
        logger.exception("Detection goes on without one of its side steps")
