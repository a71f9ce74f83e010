from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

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
