"""Whether this process can use the storage that holds the frames."""

import math
import time

from django.conf import settings
from django.db import connection

from plumewatch.apps.frames.models import Frame
from plumewatch.apps.membership.member import STORAGE, member
from plumewatch.core.storage import store

WRITE_TRIED_EVERY_S = 30

_written_at = -math.inf


def check_storage(*, stores_frames: bool) -> None:
    """Unmarked storage is taken up only by a new installation, or if the database lies in it."""
    global _written_at
    is_due = bool(member.faults.get(STORAGE)) or time.monotonic() - _written_at > WRITE_TRIED_EVERY_S
    if not (stores_frames and is_due):
        return member.check(STORAGE, store().fault)
    _written_at = time.monotonic()
    may_mark = (connection.vendor == "sqlite" and not settings.BUCKET) or not Frame.objects.exists()
    return member.check(STORAGE, lambda: store().fault(may_mark=may_mark, must_write=True))
