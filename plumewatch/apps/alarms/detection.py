"""Works through a view's pending frames in capture order, so that neither a backlog nor one frame holds it up."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import Case, F, Min, QuerySet, When
from django.utils import timezone

from plumewatch.apps.alarms import timelines
from plumewatch.apps.alarms.judging import BrokenDetectorError, Turn, judge, pass_over
from plumewatch.apps.alarms.leases import LeaseLostError, leased
from plumewatch.apps.alarms.thinning import PRESSED_AFTER_S, Waiting, to_skip
from plumewatch.apps.cameras.models import SKIPS_SHOWN_FOR, View
from plumewatch.apps.sequences.models import Frame, Progress
from plumewatch.platform import metrics
from plumewatch.platform.errors import DATABASE_AWAY
from plumewatch.platform.locks import repeatable_work
from plumewatch.platform.storage import StorageError, store

logger = logging.getLogger(__name__)

FRAMES_PER_TURN, SKIPPED_AT_ONCE = 20, 10_000
MOST_ATTEMPTS = 2
OVERLOOKED_AFTER = timedelta(seconds=1)
BUCKET_ERRORS_PASS_IN = timedelta(seconds=30)
SUSPECT_WAITS_S = 10
_one_suspect_at_a_time = threading.Lock()


def pending_frames() -> QuerySet[Frame]:
    return Frame.objects.filter(status=Progress.PENDING)


def overlooked_views() -> list[int]:
    """Those whose wake-up may have been lost with a worker or the broker. The longest waiting first."""
    waiting = pending_frames().values("view").annotate(since=Min("received_at")).order_by("since")
    return [row["view"] for row in waiting.filter(since__lt=timezone.now() - OVERLOOKED_AFTER)]


def work_through(view_id: int, waited_s: float = 0) -> bool:
    """One turn, which the view has waited `waited_s` for. Whether it wants another straight away."""
    pending = pending_frames().filter(view=view_id).order_by("captured_at", "id")
    with repeatable_work(), leased(view_id) as lease, suppress(LeaseLostError):
        if not lease:
            return False
        turn = Turn(lease, timelines.load(lease.timelines), is_pressed=waited_s >= PRESSED_AFTER_S)
        next_up = pending.select_related("view__camera__site")[: FRAMES_PER_TURN + 1]
        frames = list(next_up)
        if len(frames) > 1 and _thin(turn, pending, waited_s):
            frames = list(next_up.all())
        for index, frame in enumerate(frames[:FRAMES_PER_TURN]):
            # One for all, since each frame may change the view's health.
            frame.view = frames[0].view
            if not _attempt(turn, frame, is_suspect=lease.was_abandoned and not index):
                return False
        return len(frames) > FRAMES_PER_TURN
    return False


def _thin(turn: Turn, pending: QuerySet[Frame], waited_s: float) -> bool:
    """Whether it skipped any. A station's frames are never skipped: each may hold its only alarm."""
    rows = pending.filter(reported__isnull=True).values_list("pk", "captured_at", "received_at")
    frames, now = [Waiting(pk, taken.timestamp(), received.timestamp()) for pk, taken, received in rows], timezone.now()
    if not (frames and (spare := to_skip(frames, turn.known, now.timestamp(), waited_s))):
        return False
    so_far = Case(When(skipped_at__gte=now - SKIPS_SHOWN_FOR, then=F("skipped_lately")), default=0)
    with transaction.atomic():
        turn.lease.renew()
        for first in range(0, len(spare), SKIPPED_AT_ONCE):
            Frame.objects.filter(pk__in=spare[first : first + SKIPPED_AT_ONCE]).update(status=Progress.SKIPPED)
        View.objects.filter(pk=turn.lease.view_id).update(
            skipped_frames=F("skipped_frames") + len(spare), skipped_lately=so_far + len(spare), skipped_at=now
        )
    metrics.FRAMES_HANDLED.labels(Progress.SKIPPED.value).inc(len(spare))
    return True


def _attempt(turn: Turn, frame: Frame, *, is_suspect: bool) -> bool:
    """False if the frame must wait. A suspect is the one that its view's last worker died on."""
    started, is_given_up = time.perf_counter(), frame.attempts >= MOST_ATTEMPTS
    if is_given_up:
        logger.error("Frame %d of %s is set aside: it keeps failing", frame.pk, frame.view, extra={"frame": frame.pk})
    try:
        with _on_trial(frame) if is_suspect else nullcontext():
            outcome = judge(turn, frame, is_given_up=is_given_up)
    except BrokenDetectorError:
        return False
    except OSError as error:
        # No frame is to blame while all of storage is away, or for a bucket's passing error.
        may_pass = isinstance(error, StorageError) and timezone.now() - frame.received_at < BUCKET_ERRORS_PASS_IN
        if not may_pass and not store().fault():
            logger.warning("Frame %d of %s cannot be read: %s", frame.pk, frame.view, error.strerror)
            _count_attempt(frame)
        return False
    except (LeaseLostError, *DATABASE_AWAY):
        raise
    except Exception:
        logger.exception("The result of frame %d cannot be stored", frame.pk, extra={"frame": frame.pk})
        pass_over(turn, frame, outcome := Progress.FAILED)
    metrics.FRAMES_HANDLED.labels(outcome.value).inc()
    metrics.JUDGING_SECONDS.observe(time.perf_counter() - started)
    metrics.WAITING_SECONDS.observe((timezone.now() - frame.received_at).total_seconds())
    return True


@contextmanager
def _on_trial(frame: Frame) -> Iterator[None]:
    """The attempt is counted first, since a crash leaves no time to. Singly, so that only the guilty frame pays."""
    is_alone = _one_suspect_at_a_time.acquire(timeout=SUSPECT_WAITS_S)
    try:
        _count_attempt(frame)
        yield
    finally:
        if is_alone:
            _one_suspect_at_a_time.release()


def _count_attempt(frame: Frame) -> None:
    Frame.objects.filter(pk=frame.pk).update(attempts=frame.attempts + 1)
