"""Works through a view's pending frames in capture order, committing each result with the view's progress."""

import logging
from dataclasses import replace
from datetime import timedelta

from django.db import DatabaseError, transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from plumewatch.apps.alarms import timelines
from plumewatch.apps.alarms.leases import Lease, LeaseLostError, leased
from plumewatch.apps.alarms.models import Watch
from plumewatch.apps.alarms.recording import record
from plumewatch.apps.cameras.models import View
from plumewatch.apps.health.inspecting import Inspection, inspect
from plumewatch.apps.registry import shadow
from plumewatch.apps.registry.live import detector_at, promoted_for, starting_detector, tell_of_failure
from plumewatch.apps.sequences.intake import DETECT_TASK
from plumewatch.apps.sequences.models import Frame, Progress
from plumewatch.platform.locks import never_blocking
from plumewatch.platform.queue import wake
from plumewatch.vision import frames
from plumewatch.vision.boxes import Box, Detection
from plumewatch.vision.data_models import SCREEN_PIXELS
from plumewatch.vision.detector import Detector
from plumewatch.vision.errors import PictureError
from plumewatch.vision.pipeline import Decision, ViewState, accept, step

logger = logging.getLogger(__name__)

STATION_MODEL = "Pyronear station"
FRAMES_PER_TURN = 20
BEHIND_AFTER = timedelta(seconds=30)
THINNED_TO_S = 30.0
OVERLOOKED_AFTER = timedelta(seconds=2)


def pending_frames() -> QuerySet[Frame]:
    return Frame.objects.filter(status=Progress.PENDING)


def work_through(view_id: int) -> None:
    """One turn. A view with more to do goes to the back of the queue, so that none starves the others."""
    pending = pending_frames().filter(view=view_id).select_related("view__camera__site").order_by("captured_at", "id")
    if not pending.exists():
        return
    with leased(view_id) as lease:
        if not lease:
            return
        known = timelines.load(Watch.objects.get(pk=view_id).timelines)
        try:
            for _ in range(FRAMES_PER_TURN):
                if not (frame := pending.first()):
                    break
                if not _thin(lease, known, frame, pending):
                    known = _judge(lease, known, frame)
        except LeaseLostError:
            return
    # Also for a frame whose own wake-up found the lease taken.
    if pending.exists():
        wake(DETECT_TASK, view_id)


def sweep() -> None:
    """Wake the views whose frames a dead worker or an emptied broker left waiting."""
    overlooked = pending_frames().filter(received_at__lt=timezone.now() - OVERLOOKED_AFTER)
    waiting = set(overlooked.values_list("view", flat=True).distinct())
    for view_id in waiting - set(Watch.objects.filter(leased_until__gt=Now()).values_list("pk", flat=True)):
        wake(DETECT_TASK, view_id)


def _thin(lease: Lease, known: list[timelines.Timeline], frame: Frame, pending: QuerySet[Frame]) -> bool:
    """When behind, skip to a frame every 30 s of capture time. The newest frame is never skipped."""
    late = timezone.now() - BEHIND_AFTER
    judged_s = timelines.timeline_for(known, frame.captured_at.timestamp()).tracker.time_s
    if frame.received_at > late or judged_s is None or frame.reported is not None:
        return False
    due = frame.captured_at + timedelta(seconds=judged_s + THINNED_TO_S - frame.captured_at.timestamp())
    newest = (pending.last() or frame).pk
    if frame.captured_at >= due or frame.pk == newest:
        return False
    with transaction.atomic():
        lease.renew()
        crowded = pending.filter(captured_at__lt=due, received_at__lte=late, reported__isnull=True).exclude(pk=newest)
        skipped = crowded.update(status=Progress.SKIPPED)
        View.objects.filter(pk=frame.view_id).update(skipped_frames=F("skipped_frames") + skipped)
    return True


def _judge(lease: Lease, known: list[timelines.Timeline], frame: Frame) -> list[timelines.Timeline]:
    detector, timeline = starting_detector(), timelines.timeline_for(known, frame.captured_at.timestamp())
    state, decision, outcome = ViewState(tracker=timeline.tracker), None, Progress.NIGHT
    try:
        footage = frame.for_detection()
        detector, state, decision = _decide(lease, timeline, frame, footage)
    except (LeaseLostError, DatabaseError):
        raise
    except Exception as error:
        # Storage that is merely unavailable comes back; anything else would block the view for good.
        if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
            raise
        logger.exception("Frame %d of %s cannot be judged", frame.pk, frame.view)
        outcome = Progress.FAILED
    model, threshold = detector.manifest.name, detector.manifest.threshold
    if frame.reported is not None:
        reported = [Detection(Box(*box), score) for *box, score in frame.reported]
        own, model, threshold = decision.detections if decision else (), STATION_MODEL, 0
        state, decision = accept(replace(state, tracker=timeline.tracker), reported, own, frame.captured_at.timestamp())
    if not decision:
        pending_frames().filter(pk=frame.pk).update(status=outcome)
        if outcome == Progress.FAILED:
            View.objects.filter(pk=frame.view_id).update(fresh_starts=F("fresh_starts") + 1)
        return known
    timeline = timelines.Timeline(state.tracker, timeline.key)
    known = timelines.with_latest(known, timeline)
    with transaction.atomic():
        lease.renew(timelines=timelines.dump(known))
        record(frame=frame, decision=decision, tracker=state.tracker, model=model, threshold=threshold)
    timelines.memories.keep(detector, timeline, state.memory)
    if outcome != Progress.FAILED and frame.reported is None:
        _in_shadow(lease, frame, footage)
    return known


def _decide(
    lease: Lease, timeline: timelines.Timeline, frame: Frame, footage: frames.Frame
) -> tuple[Detector, ViewState, Decision | None]:
    """No decision at night. By day no fault of the camera stops it, since thick smoke looks like a covered lens."""
    image, inspection = footage.picture.reduced(SCREEN_PIXELS), Inspection()
    with never_blocking():
        inspection = inspect(frame, image)
    if inspection.is_night:
        return starting_detector(), ViewState(tracker=timeline.tracker), None

    def judged_by(detector: Detector) -> tuple[Detector, ViewState, Decision]:
        before = timelines.memories.recall(detector, frame.view, timeline, lease.renew)
        after, decision = step(detector, before, footage, is_spoilt=inspection.is_spoilt)
        frame.is_spoilt = after.memory is before.memory
        return detector, after, decision

    if promoted := promoted_for(frame.view.camera_id):
        try:
            return judged_by(detector_at(promoted))
        except (LeaseLostError, DatabaseError, PictureError):
            raise
        except Exception as error:
            # A broken model must not leave a camera unwatched.
            with never_blocking():
                tell_of_failure(frame.view, error)
    return judged_by(starting_detector())


def _in_shadow(lease: Lease, frame: Frame, footage: frames.Frame) -> None:
    """Outside any transaction, since it runs a network."""
    try:
        shadow.follow(frame, footage, lease.renew)
    except (LeaseLostError, DatabaseError):
        raise
    except Exception as error:
        logger.warning("The model in shadow fails on %s: %s", frame.view, error)
