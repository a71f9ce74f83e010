"""Takes one frame through health and the detector, and commits the result with its view's progress."""

import logging
from dataclasses import dataclass, replace

from django.db import Error as DatabaseError
from django.db import transaction

from plumewatch.apps.alarms.models import GLOW_MODEL, HEAT_MODEL
from plumewatch.apps.detection import lights, shadow, timelines
from plumewatch.apps.detection.results import count_fresh_start, record
from plumewatch.apps.frames.models import Frame, FrameStatus
from plumewatch.apps.health.inspection import inspect_frame
from plumewatch.apps.registry.detectors import (
    detector_fault,
    promoted_for,
    starting_detector,
    stored_detector,
    tell_of_failure,
)
from plumewatch.apps.sensitivity.candidates import record_candidates
from plumewatch.core.database import best_effort
from plumewatch.core.errors import PictureError
from plumewatch.core.lease import Lease, LeaseLostError
from plumewatch.core.storage import StorageError
from plumewatch.vision.health.inspection import Inspection
from plumewatch.vision.imaging import frames
from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.pipeline import Decision, ViewState, accept, shows_glows, shows_smoke, step

logger = logging.getLogger(__name__)

STATION_MODEL = "Pyronear station"
NO_FAULT_OF_THE_MODEL = (LeaseLostError, DatabaseError, StorageError)


class BrokenDetectorError(Exception):
    """It would fail on any frame, so this one waits for a worker whose detector works."""


@dataclass
class Batch:
    """The frames of one view that a worker takes under one lease."""

    lease: Lease
    known: list[timelines.Timeline]
    is_overloaded: bool


def process_frame(batch: Batch, frame: Frame, *, is_given_up: bool = False) -> FrameStatus:
    """Raises `OSError` if the picture cannot be read. Any other fault sets the frame aside, as `is_given_up` does."""
    detector, timeline = starting_detector(), timelines.timeline_for(batch.known, frame.captured_at.timestamp())
    state, decision, footage, outcome = ViewState(tracker=timeline.tracker), None, None, FrameStatus.FAILED
    try:
        if not is_given_up:
            footage = frame.for_detection()
            detector, state, decision = _decide(batch, timeline, frame, footage)
            outcome = FrameStatus.NIGHT if decision.is_night else FrameStatus.PROCESSED
    except (*NO_FAULT_OF_THE_MODEL, OSError):
        raise
    except Exception as error:
        if frame.reported is None and detector_fault():
            raise BrokenDetectorError from error
        logger.exception("Frame %d of %s is set aside", frame.pk, frame.view, extra={"frame": frame.pk})
    model, is_thermal = detector.manifest.name, bool(footage and footage.picture.is_thermal)
    if decision and any(one.is_glow for one in decision.opened):
        model = HEAT_MODEL if is_thermal else GLOW_MODEL
    if frame.reported is not None:
        reported = [Detection(Box(*box), score) for *box, score in frame.reported]
        own, model = decision.detections if decision else (), STATION_MODEL
        state, decision = accept(replace(state, tracker=timeline.tracker), reported, own, frame.captured_at.timestamp())
        outcome = FrameStatus.PROCESSED
    if not decision:
        mark_unprocessed(batch, frame, outcome)
        return outcome
    before, timeline = timeline.tracker, timelines.Timeline(state.tracker, timeline.key)
    known = timelines.with_latest(batch.known, timeline)
    with transaction.atomic():
        batch.lease.renew(timelines=timelines.dump(known))
        alarms = record(frame=frame, decision=decision, tracker=state.tracker, model=model)
        if outcome == FrameStatus.NIGHT:
            # It must not join the memory for smoke, or be drawn for a curator.
            Frame.objects.filter(pk=frame.pk).update(status=outcome)
        if frame.reported is None:
            record_candidates(frame.view, before, state.tracker, detector.policy, alarms)
    batch.known = known
    timelines.memories.keep(detector, timeline, state.memory)
    lights.keep(timeline, state.lights)
    if footage and outcome == FrameStatus.PROCESSED and frame.reported is None and not is_thermal:
        _in_shadow(batch.lease, frame, footage)
    return outcome


@transaction.atomic
def mark_unprocessed(batch: Batch, frame: Frame, outcome: FrameStatus) -> None:
    batch.lease.renew()
    Frame.objects.filter(pk=frame.pk).update(status=outcome)
    if outcome == FrameStatus.FAILED:
        count_fresh_start(frame.view)


def _decide(
    batch: Batch, timeline: timelines.Timeline, frame: Frame, footage: frames.Frame
) -> tuple[Detector, ViewState, Decision]:
    """No fault of the camera stops it, since thick smoke looks like a covered lens."""
    image, inspection = starting_detector().image_for_health(footage.picture), Inspection()
    # On SQLite a transaction would keep every other writer waiting while the picture is examined.
    with best_effort(is_atomic=False):
        inspection = inspect_frame(frame, image)
    light, is_ours = inspection.light, frame.reported is None
    seen_lights = lights.recall(frame, timeline, batch.lease.renew) if is_ours and shows_glows(footage, light) else None

    def decided_by(detector: Detector) -> tuple[Detector, ViewState, Decision]:
        before = ViewState(tracker=timeline.tracker, sensitivity=frame.view.camera.sensitivity)
        if for_smoke := shows_smoke(footage, light):
            before = timelines.memories.recall(
                detector, frame.view, timeline, batch.lease.renew, briefly=batch.is_overloaded
            )
        before = replace(before, lights=seen_lights)
        after, decision = step(detector, before, footage, is_spoilt=inspection.is_spoilt, light=light)
        frame.is_spoilt = for_smoke and after.memory is before.memory
        return detector, after, decision

    if promoted := promoted_for(frame.view.camera_id):
        try:
            return decided_by(stored_detector(promoted))
        except (*NO_FAULT_OF_THE_MODEL, PictureError):
            raise
        except Exception as error:
            # A broken model must not leave a camera unwatched.
            with best_effort():
                tell_of_failure(frame.view, error)
    return decided_by(starting_detector())


def _in_shadow(lease: Lease, frame: Frame, footage: frames.Frame) -> None:
    """Outside any transaction, since it runs a network."""
    try:
        shadow.follow(frame, footage, lease.renew)
    except (LeaseLostError, DatabaseError):
        raise
    except Exception as error:
        logger.warning("The model in shadow fails on %s: %s", frame.view, error)
