"""Takes one frame through health and the detector, and commits the result with its view's progress."""

import logging
from dataclasses import dataclass, replace

from django.db import Error as DatabaseError
from django.db import transaction

from plumewatch.apps.alarms import timelines
from plumewatch.apps.alarms.leases import Lease, LeaseLostError
from plumewatch.apps.alarms.recording import count_fresh_start, record
from plumewatch.apps.health.inspecting import inspect_frame
from plumewatch.apps.registry import shadow
from plumewatch.apps.registry.live import (
    detector_fault,
    promoted_for,
    starting_detector,
    stored_detector,
    tell_of_failure,
)
from plumewatch.apps.sensitivity.noting import note_suspects
from plumewatch.apps.sequences.models import Frame, Progress
from plumewatch.platform.locks import never_blocking
from plumewatch.platform.storage import StorageError
from plumewatch.vision import frames
from plumewatch.vision.boxes import Box, Detection
from plumewatch.vision.detector import Detector
from plumewatch.vision.errors import PictureError
from plumewatch.vision.inspection import Inspection
from plumewatch.vision.pipeline import Decision, ViewState, accept, step

logger = logging.getLogger(__name__)

STATION_MODEL = "Pyronear station"
NO_FAULT_OF_THE_MODEL = (LeaseLostError, DatabaseError, StorageError)


class BrokenDetectorError(Exception):
    """It would fail on any frame, so this one waits for a worker whose detector works."""


@dataclass
class Turn:
    """A worker's time with one view."""

    lease: Lease
    known: list[timelines.Timeline]
    is_pressed: bool


def judge(turn: Turn, frame: Frame, *, is_given_up: bool = False) -> Progress:
    """Raises `OSError` if the picture cannot be read. Any other fault sets the frame aside, as `is_given_up` does."""
    detector, timeline = starting_detector(), timelines.timeline_for(turn.known, frame.captured_at.timestamp())
    state, decision, footage, outcome = ViewState(tracker=timeline.tracker), None, None, Progress.FAILED
    try:
        if not is_given_up:
            footage = frame.for_detection()
            detector, state, decision = _decide(turn, timeline, frame, footage)
            outcome = Progress.JUDGED if decision else Progress.NIGHT
    except (*NO_FAULT_OF_THE_MODEL, OSError):
        raise
    except Exception as error:
        if frame.reported is None and detector_fault():
            raise BrokenDetectorError from error
        logger.exception("Frame %d of %s is set aside", frame.pk, frame.view, extra={"frame": frame.pk})
    model = detector.manifest.name
    if frame.reported is not None:
        reported = [Detection(Box(*box), score) for *box, score in frame.reported]
        own, model = decision.detections if decision else (), STATION_MODEL
        state, decision = accept(replace(state, tracker=timeline.tracker), reported, own, frame.captured_at.timestamp())
    if not decision:
        pass_over(turn, frame, outcome)
        return outcome
    before, timeline = timeline.tracker, timelines.Timeline(state.tracker, timeline.key)
    known = timelines.with_latest(turn.known, timeline)
    with transaction.atomic():
        turn.lease.renew(timelines=timelines.dump(known))
        record(frame=frame, decision=decision, tracker=state.tracker, model=model)
        if frame.reported is None:
            note_suspects(frame.view, before, state.tracker, detector.policy)
    turn.known = known
    timelines.memories.keep(detector, timeline, state.memory)
    if footage and outcome == Progress.JUDGED and frame.reported is None:
        _in_shadow(turn.lease, frame, footage)
    return Progress.JUDGED


@transaction.atomic
def pass_over(turn: Turn, frame: Frame, outcome: Progress) -> None:
    turn.lease.renew()
    Frame.objects.filter(pk=frame.pk).update(status=outcome)
    if outcome == Progress.FAILED:
        count_fresh_start(frame.view)


def _decide(
    turn: Turn, timeline: timelines.Timeline, frame: Frame, footage: frames.Frame
) -> tuple[Detector, ViewState, Decision | None]:
    """No decision at night. By day no fault of the camera stops it, since thick smoke looks like a covered lens."""
    image, inspection = starting_detector().image_for_health(footage.picture), Inspection()
    # On SQLite a transaction would keep every other writer waiting while the picture is examined.
    with never_blocking(is_atomic=False):
        inspection = inspect_frame(frame, image)
    if inspection.is_night:
        return starting_detector(), ViewState(tracker=timeline.tracker), None

    def judged_by(detector: Detector) -> tuple[Detector, ViewState, Decision]:
        before = timelines.memories.recall(detector, frame.view, timeline, turn.lease.renew, briefly=turn.is_pressed)
        after, decision = step(detector, before, footage, is_spoilt=inspection.is_spoilt)
        frame.is_spoilt = after.memory is before.memory
        return detector, after, decision

    if promoted := promoted_for(frame.view.camera_id):
        try:
            return judged_by(stored_detector(promoted))
        except (*NO_FAULT_OF_THE_MODEL, PictureError):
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
