"""Works through a view's pending frames in capture order, so that neither a backlog nor one frame holds it up."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Case, F, Min, Q, QuerySet, When
from django.utils import timezone

from plumewatch.apps.cameras.models import SKIPS_SHOWN_FOR, View
from plumewatch.apps.detection import sweeps, timelines
from plumewatch.apps.detection.backlog import OVERLOADED_AFTER_S, Waiting, stale, to_skip
from plumewatch.apps.detection.models import ViewLease
from plumewatch.apps.detection.processing import Batch, BrokenDetectorError, mark_unprocessed, process_frame
from plumewatch.apps.frames.models import Frame, FrameStatus
from plumewatch.apps.frames.services import pending_frames
from plumewatch.apps.frames.storage_check import storage_fault
from plumewatch.core import metrics
from plumewatch.core.database import DATABASE_OUTAGES, without_fsync
from plumewatch.core.lease import Lease, LeaseLostError
from plumewatch.core.storage import StorageError

logger = logging.getLogger(__name__)

FRAMES_PER_BATCH, SKIPPED_AT_ONCE = 20, 10_000
MOST_ATTEMPTS = 2
LEASE_LASTS = timedelta(seconds=20)
BUCKET_ERRORS_PASS_IN = timedelta(seconds=30)
ISOLATION_WAITS_S = 10
_isolation = threading.Lock()


def views_waiting_since(time: datetime) -> list[int]:
    """The longest waiting first."""
    waiting = pending_frames().values("view").annotate(since=Min("received_at")).order_by("since")
    return [row["view"] for row in waiting.filter(since__lt=time)]


def process_view(view_id: int, waited_s: float = 0) -> bool:
    """One batch of its frames, for a task that has waited `waited_s`. Whether the view needs another task.

    Each frame queues a task, but one batch answers all that were queued before it. So views take their turns in order.
    """
    pending = pending_frames().filter(view=view_id).order_by("captured_at", "id")
    with without_fsync(), suppress(LeaseLostError):
        before, now = ViewLease.objects.get_or_create(view_id=view_id)[0], timezone.now()
        is_answered = before.taken_at and 0 <= (now - before.taken_at).total_seconds() < waited_s
        lease = Lease(ViewLease.objects.filter(pk=view_id), LEASE_LASTS)
        # Only if nobody has had it since the timelines were read.
        if is_answered or not lease.take(Q(taken_at=before.taken_at), taken_at=now):
            return False
        try:
            batch = Batch(lease, timelines.load(before.timelines), is_overloaded=waited_s >= OVERLOADED_AFTER_S)
            frames = list(pending[:FRAMES_PER_BATCH])
            view = View.objects.select_related("camera__site", "sweep").get(pk=view_id)
            if len(frames) > 1 and _thin(batch, view, pending, waited_s):
                frames = list(pending[:FRAMES_PER_BATCH])
            for index, frame in enumerate(frames):
                frame.view = view
                # A lease that was never released was held by a process that died.
                if not _attempt(batch, frame, may_crash=bool(before.holder) and not index):
                    return False
        finally:
            lease.release()
        # After the release, since a task for a frame that came meanwhile found the view taken.
        return pending.exists()
    return False


def _thin(batch: Batch, view: View, pending: QuerySet[Frame], waited_s: float) -> bool:
    """Whether it skipped any. A station's frames are never skipped: each may hold its only alarm."""
    rows = pending.filter(reported__isnull=True).values_list("pk", "captured_at", "received_at")
    frames, now = [Waiting(pk, taken.timestamp(), received.timestamp()) for pk, taken, received in rows], timezone.now()
    if not frames:
        return False
    spare = stale(frames) if hasattr(view, "sweep") else to_skip(frames, batch.known, now.timestamp(), waited_s)
    if not spare:
        return False
    so_far = Case(When(skipped_at__gte=now - SKIPS_SHOWN_FOR, then=F("skipped_lately")), default=0)
    with transaction.atomic():
        batch.lease.renew()
        for first in range(0, len(spare), SKIPPED_AT_ONCE):
            Frame.objects.filter(pk__in=spare[first : first + SKIPPED_AT_ONCE]).update(status=FrameStatus.SKIPPED)
        View.objects.filter(pk=view.pk).update(
            skipped_frames=F("skipped_frames") + len(spare), skipped_lately=so_far + len(spare), skipped_at=now
        )
    metrics.FRAMES_HANDLED.labels(FrameStatus.SKIPPED.value).inc(len(spare))
    return True


def _attempt(batch: Batch, frame: Frame, *, may_crash: bool) -> bool:
    """False if the frame must wait. `may_crash` if its view's last worker died on it."""
    started, is_given_up = time.perf_counter(), frame.attempts >= MOST_ATTEMPTS
    if is_given_up:
        logger.error("Frame %d of %s is set aside: it keeps failing", frame.pk, frame.view, extra={"frame": frame.pk})
    try:
        with _isolated(frame) if may_crash else nullcontext():
            if not is_given_up and sweeps.is_swept(frame):
                outcome = sweeps.place_frame(batch.lease, frame)
            else:
                outcome = process_frame(batch, frame, is_given_up=is_given_up)
    except BrokenDetectorError:
        return False
    except OSError as error:
        # No frame is to blame while all of storage is away, or for a bucket's passing error.
        may_pass = isinstance(error, StorageError) and timezone.now() - frame.received_at < BUCKET_ERRORS_PASS_IN
        if not may_pass and not storage_fault():
            logger.warning("Frame %d of %s cannot be read: %s", frame.pk, frame.view, error.strerror)
            _count_attempt(frame)
        return False
    except (LeaseLostError, *DATABASE_OUTAGES):
        raise
    except Exception:
        logger.exception("The result of frame %d cannot be stored", frame.pk, extra={"frame": frame.pk})
        mark_unprocessed(batch, frame, outcome := FrameStatus.FAILED)
    metrics.FRAMES_HANDLED.labels(outcome.value).inc()
    metrics.PROCESSING_SECONDS.observe(time.perf_counter() - started)
    metrics.WAITING_SECONDS.observe((timezone.now() - frame.received_at).total_seconds())
    return True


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
