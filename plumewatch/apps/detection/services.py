"""Works through views' pending frames in turns, so that neither a backlog nor one frame holds any of them up."""

import logging
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime, timedelta
from itertools import takewhile

from django.db.models import Count, Min, QuerySet
from django.utils import timezone

from plumewatch.apps.detection import sweeps
from plumewatch.apps.detection.choice import frames_for
from plumewatch.apps.detection.processing import BrokenDetectorError, Progress, search
from plumewatch.apps.detection.turns import Turn, count_handled
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.frames.services import pending_frames
from plumewatch.apps.frames.storage_check import storage_fault
from plumewatch.core.database import DATABASE_OUTAGES, without_fsync
from plumewatch.core.lease import LeaseLostError
from plumewatch.core.rows import prepared
from plumewatch.core.storage import StorageError

logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 2
BUCKET_ERRORS_PASS_IN = timedelta(seconds=30)
ISOLATION_WAITS_S = 10
_isolation = threading.Lock()


def views_waiting_since(time: datetime) -> list[int]:
    """The longest waiting first."""
    waiting = pending_frames().values("view").annotate(since=Min("received_at")).order_by("since")
    return [row["view"] for row in waiting.filter(since__lt=time)]


def process_views(waits_s: Mapping[int, float]) -> list[int]:
    """One turn for these views, whose tasks have waited so long. Gives those that need another."""
    if not (counts := _count_pending(waits_s.keys())):
        return []
    waits_s = {view_id: waited_s for view_id, waited_s in waits_s.items() if view_id in counts}
    turn, stalled = Turn(waits_s.keys()), set()
    with without_fsync(), suppress(LeaseLostError):
        try:
            turn.take(waits_s)
            for progress, frames in frames_for(turn, counts, waits_s):
                if not _work_through(turn, progress, frames):
                    stalled.add(progress.view.pk)
            turn.commit_gathered()
        finally:
            turn.lease.release()
    # After the release, since a task for a frame that came meanwhile may have found its view taken.
    served = [one.view.pk for one in turn.held if one.view.pk not in stalled]
    left = _count_pending(served)
    return [view_id for view_id in served if view_id in left]


def _count_pending(view_ids: Collection[int]) -> dict[int, int]:
    return dict(_pending_counts(list(view_ids)))


@prepared
def _pending_counts(view_ids: list[int]) -> QuerySet[Frame, tuple[int, int]]:
    return pending_frames().filter(view__in=view_ids).values_list("view").annotate(count=Count("*"))


def _work_through(turn: Turn, progress: Progress, frames: list[Frame]) -> bool:
    """False if a frame must wait."""
    for frame in frames:
        frame.view = progress.view
    while frames:
        try:
            frames = _attempt(turn, progress, frames)
        except BrokenDetectorError:
            return False
        except OSError as error:
            # No frame is to blame while all of storage is away, or for a bucket's passing error.
            frame = frames[0]
            may_pass = isinstance(error, StorageError) and timezone.now() - frame.received_at < BUCKET_ERRORS_PASS_IN
            if not may_pass and not storage_fault():
                cause, extra = error.strerror, {"frame": frame.pk}
                logger.warning("Frame %d of %s cannot be read: %s", frame.pk, frame.view, cause, extra=extra)
                _count_attempt(frame)
            return False
        except (LeaseLostError, *DATABASE_OUTAGES):
            raise
        except Exception:
            logger.exception("Frame %d of %s is set aside", frames[0].pk, progress.view, extra={"frame": frames[0].pk})
            turn.set_aside(frames.pop(0))
    return True


def _attempt(turn: Turn, progress: Progress, frames: list[Frame]) -> list[Frame]:
    """Deals with one or more of them. Gives those that are left for this turn."""
    started, first = time.perf_counter(), frames[0]
    may_crash, is_given_up = first.view_id in turn.cut_short, first.attempts >= MOST_ATTEMPTS
    if is_given_up:
        logger.error("Frame %d of %s is set aside: it keeps failing", first.pk, first.view, extra={"frame": first.pk})
    with _isolated(first) if may_crash else nullcontext():
        if not is_given_up and sweeps.is_swept(first):
            count_handled(first, sweeps.place_frame(turn.renew, first), time.perf_counter() - started)
            return frames[1:]
        ordinary = [] if may_crash else list(takewhile(_is_ordinary, frames))
        run = search(progress, ordinary or [first], is_given_up=is_given_up)
        left = frames[len(run.results) if run else 1 :]
        if not run:
            turn.set_aside(first)
        elif ordinary and not left:
            turn.gather(run)
        elif not turn.commit([run]):
            return []
    return left


def _is_ordinary(frame: Frame) -> bool:
    """Any other is searched and committed alone."""
    return not frame.attempts and frame.reported is None and (frame.pan is None or bool(frame.view.preset))


@contextmanager
def _isolated(frame: Frame) -> Iterator[None]:
    """The attempt is counted first, since a crash leaves no time to. Singly, so that only the guilty frame pays."""
    is_alone = _isolation.acquire(timeout=ISOLATION_WAITS_S)
    try:
        _count_attempt(frame)
        yield
    finally:
        if is_alone:
            _isolation.release()


def _count_attempt(frame: Frame) -> None:
    Frame.objects.filter(pk=frame.pk).update(attempts=frame.attempts + 1)
