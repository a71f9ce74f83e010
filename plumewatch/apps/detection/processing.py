"""Takes a run of one view's frames through health and the detector. It stores nothing."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

from django.db import Error as DatabaseError

from plumewatch.apps.alarms.models import GLOW_MODEL, HEAT_MODEL
from plumewatch.apps.cameras.models import View
from plumewatch.apps.detection import lights, timelines
from plumewatch.apps.detection.results import Result
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.health.inspection import ViewHealth, inspect_frame
from plumewatch.apps.registry.detectors import detector_fault, starting_detector, stored_detector, tell_of_failure
from plumewatch.core.database import best_effort
from plumewatch.core.errors import PictureError
from plumewatch.core.lease import LeaseLostError
from plumewatch.core.storage import StorageError
from plumewatch.vision.channels.memory import Restart
from plumewatch.vision.health.inspection import Inspection
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.imaging.frames import Frame as Footage
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.runtimes import usable_cores
from plumewatch.vision.overlap import ahead, begin_steps
from plumewatch.vision.pipeline import ViewState, accept, shows_glows, shows_smoke
from plumewatch.vision.tracking.policy import Policy

logger = logging.getLogger(__name__)

STATION_MODEL = "Pyronear station"
NO_FAULT_OF_THE_MODEL = (LeaseLostError, DatabaseError, StorageError)
FRAMES_AHEAD = 2
_helpers = ThreadPoolExecutor(usable_cores(), "networks")


class BrokenDetectorError(Exception):
    """It would fail on any frame, so this one waits for a worker whose detector works."""


@dataclass
class Progress:
    """How far detection has got with a view that this worker holds, as the database has it."""

    view: View
    known: list[timelines.Timeline]
    health: ViewHealth
    promoted: str | None
    is_overloaded: bool
    keep_alive: Callable[[], None]


@dataclass(frozen=True)
class Run:
    """Frames that follow each other on one timeline and in one light, and where they leave their view."""

    progress: Progress
    timeline: timelines.Timeline
    """As it was before them."""
    results: list[Result]
    health: ViewHealth
    policy: Policy
    footage: list[Footage]
    seconds: float = 0

    @property
    def known(self) -> list[timelines.Timeline]:
        return timelines.with_latest(self.progress.known, replace(self.timeline, tracker=self.results[-1].tracker))


class _Inspected(NamedTuple):
    frame: Frame
    footage: Footage
    inspection: Inspection
    health: ViewHealth

    @property
    def shows(self) -> tuple[bool, bool]:
        """Smoke, and glows."""
        return shows_smoke(self.footage, self.inspection.light), shows_glows(self.footage, self.inspection.light)


def search(progress: Progress, frames: Sequence[Frame], *, is_given_up: bool = False) -> Run | None:
    """The first frame, and as many more as make a run with it. A station's frame must come alone.

    Raises `OSError` if the first cannot be read. Any other fault gives None, as `is_given_up` does.
    """
    started, first = time.perf_counter(), frames[0]
    timeline = timelines.timeline_for(progress.known, first.captured_at.timestamp())
    times = [frame.captured_at.timestamp() for frame in frames]
    frames, run = frames[: timelines.count_following(progress.known, times)], None
    try:
        run = None if is_given_up else _by_live_model(progress, timeline, frames)
    except NO_FAULT_OF_THE_MODEL:
        raise
    except Exception as error:
        if len(frames) > 1:
            # Alone, the frame that is to blame will show.
            return search(progress, [first])
        if isinstance(error, OSError):
            raise
        if first.reported is None and detector_fault():
            raise BrokenDetectorError from error
        logger.exception("Frame %d of %s is set aside", first.pk, first.view, extra={"frame": first.pk})
    if first.reported is not None:
        run = _as_reported(progress, timeline, first, run)
    return run and replace(run, seconds=time.perf_counter() - started)


def _as_reported(progress: Progress, timeline: timelines.Timeline, frame: Frame, own: Run | None) -> Run:
    reported = [Detection(Box(*box), score) for *box, score in frame.reported or ()]
    found = own.results[0].decision.detections if own else ()
    state, decision = accept(ViewState(tracker=timeline.tracker), reported, found, frame.captured_at.timestamp())
    result = Result(frame, decision, state.tracker, STATION_MODEL)
    return Run(progress, timeline, [result], (own or progress).health, starting_detector().policy, [])


def _by_live_model(progress: Progress, timeline: timelines.Timeline, frames: Sequence[Frame]) -> Run:
    first, *others = frames
    inspected = _inspect(first, _read(first), progress.health)
    if progress.promoted:
        try:
            return _by(stored_detector(progress.promoted), progress, timeline, inspected, others)
        except (*NO_FAULT_OF_THE_MODEL, PictureError):
            raise
        except Exception as error:
            if others:
                raise
            # A broken model must not leave a camera unwatched.
            with best_effort():
                tell_of_failure(progress.view, error)
    return _by(starting_detector(), progress, timeline, inspected, others)


def _by(
    detector: Detector, progress: Progress, timeline: timelines.Timeline, first: _Inspected, others: Sequence[Frame]
) -> Run:
    def inspected() -> Iterator[_Inspected]:
        yield (one := first)
        for frame, reading in ahead(((frame, _helpers.submit(_read, frame)) for frame in others), FRAMES_AHEAD):
            if (one := _inspect(frame, reading.result(), one.health)).shows != first.shows:
                return
            yield one

    state, results, done = _recall(detector, progress, timeline, first), [], []
    for begun in ahead(begin_steps(detector, state, inspected(), _helpers if others else None), FRAMES_AHEAD):
        one = begun.inspected
        one.frame.is_spoilt = begun.is_forgotten
        one.health.show_on(progress.view)
        state, decision = begun.finish(detector, state)
        model = detector.manifest.name
        if any(track.is_glow for track in decision.opened):
            model = HEAT_MODEL if one.footage.picture.is_thermal else GLOW_MODEL
        # Without the networks' output, which holds on to a picture.
        results.append(Result(one.frame, replace(decision, output=None), state.tracker, model))
        done.append(one)
        progress.keep_alive()
        # An alarm waits for no other frame. A camera that has moved may be one that turns.
        if decision.opened or decision.restart is Restart.MOVED:
            break
    timelines.memories.keep(detector, timeline, state.memory)
    lights.keep(timeline, state.lights)
    return Run(progress, timeline, results, done[-1].health, detector.policy, [one.footage for one in done])


def _read(frame: Frame) -> tuple[Footage, Pixels]:
    """With the picture that health looks at."""
    footage = frame.for_detection()
    return footage, starting_detector().image_for_health(footage.picture)


def _inspect(frame: Frame, read: tuple[Footage, Pixels], health: ViewHealth) -> _Inspected:
    """No fault of the camera stops the search, since thick smoke looks like a covered lens."""
    (footage, image), inspection = read, Inspection()
    with best_effort(is_atomic=False):
        inspection, health = inspect_frame(frame, image, health)
    return _Inspected(frame, footage, inspection, health)


def _recall(detector: Detector, progress: Progress, timeline: timelines.Timeline, first: _Inspected) -> ViewState:
    view, (smoke, glows) = progress.view, first.shows
    state = ViewState(tracker=timeline.tracker, sensitivity=view.camera.sensitivity)
    if smoke:
        state = timelines.memories.recall(detector, view, timeline, progress.keep_alive, briefly=progress.is_overloaded)
    if glows and first.frame.reported is None:
        state = replace(state, lights=lights.recall(first.frame, timeline, progress.keep_alive))
    return state
