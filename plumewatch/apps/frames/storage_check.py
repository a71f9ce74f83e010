"""Whether this process can read the frames that are stored, and store more."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from django.conf import settings
from django.db import connection

from plumewatch.apps.cameras.models import SILENT_AFTER
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.membership.member import STORAGE, member
from plumewatch.core.storage import (
    FRAMES_MARK,
    FRAMES_NOT_MOUNTED,
    MARK_TEXT,
    Folder,
    StorageError,
    cause_of,
    disk_fault,
    store,
)

WRITE_TRIED_EVERY_S, READ_HUNG_AFTER_S = 30, 4
NEWEST_LOOKED_FOR = 20


@dataclass(frozen=True)
class _FailedWrite:
    cause: str
    again: Callable[[], object]
    at: float


_failed: _FailedWrite | None = None
_written_at = -math.inf


def storage_fault() -> str:
    """Why the stored frames cannot be read; empty if they can. A folder with no mark is known by what it holds."""
    storage = store()
    fault = storage.fault()
    if isinstance(storage, Folder) and (fault or not storage.has_marked_frames):
        return "" if _holds_the_frames(storage) else fault or FRAMES_NOT_MOUNTED
    return fault


def full_or_read_only() -> str:
    """Says so of the frames' disk or SQLite's, without writing to either; empty if neither is."""
    if connection.vendor == "sqlite" and (cause := disk_fault(settings.DATA_FOLDER)):
        return f"The data folder takes no new frames: {cause}."
    return store().write_fault()


def check_storage(*, stores_frames: bool) -> None:
    """Only a process that stores frames marks storage, so a worker that was given another folder is found out."""
    if stores_frames:
        member.check(STORAGE, _try_writing)
    else:
        # Its views should not wait for the time-outs of a bucket that it is cut off from.
        member.check(STORAGE, storage_fault, READ_HUNG_AFTER_S)


def write_frame(name: str, content: bytes) -> str:
    """Refused at once while storage is known to be away, so that uploads do not pile up behind time-outs."""
    if fault := member.faults.get(STORAGE):
        raise StorageError(None, fault)
    try:
        return store().create(name, content)
    except OSError as error:
        size = len(content)
        note_failed_write(cause := _not_stored(error), lambda: _write_and_delete(name, size))
        raise StorageError(error.errno, cause) from error


def note_failed_write(cause: str, again: Callable[[], object]) -> None:
    """The fault stands until `again` works: where a frame failed, a small file or another folder proves nothing."""
    global _failed
    _failed, member.write_fault = _FailedWrite(cause, again, time.monotonic()), cause


def _try_writing() -> str:
    """Gives the fault in reading. One in writing is kept apart, since waiting frames can still be searched."""
    global _failed, _written_at
    storage = store()
    if (fault := storage_fault()) and (isinstance(storage, Folder) or Frame.objects.exists()):
        return fault
    failed, now = _failed, time.monotonic()
    try:
        if fault or not storage.is_marked():
            storage.mark()
        if member.write_fault or now - _written_at > WRITE_TRIED_EVERY_S:
            _written_at = now
            storage.write(FRAMES_MARK, MARK_TEXT)
        if failed and now - failed.at < SILENT_AFTER.total_seconds():
            failed.again()
    except OSError as error:
        member.write_fault = full_or_read_only() or (failed.cause if failed else _not_stored(error))
        return fault
    if _failed is failed:
        _failed, member.write_fault = None, full_or_read_only()
    return ""


def _holds_the_frames(folder: Folder) -> bool:
    """Most of the newest, which an old copy under the mount point lacks."""
    if newest := set(Frame.objects.order_by("-id").values_list("file", flat=True)[:NEWEST_LOOKED_FOR]):
        return 2 * len(folder.present(newest)) >= len(newest)
    return not folder.has_lost_its_disk


def _write_and_delete(name: str, size: int) -> None:
    store().delete([store().write(name, bytes(size))])


def _not_stored(error: OSError) -> str:
    return f"{store()} takes no new frames: {cause_of(error)}."
