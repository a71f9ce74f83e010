"""The one step that live workers, `scan`, evaluation and the benchmark all take."""

from dataclasses import dataclass, field

from plumewatch.vision.arrays import Plane
from plumewatch.vision.boxes import Box, Detection
from plumewatch.vision.detector import Detector
from plumewatch.vision.frames import Frame
from plumewatch.vision.memory import Observation, Restart, ViewMemory, observe
from plumewatch.vision.plume_source import find_source
from plumewatch.vision.tracking import Track, Tracker, track


@dataclass(frozen=True, slots=True)
class ViewState:
    memory: ViewMemory | None = None
    tracker: Tracker = field(default_factory=Tracker)
    distance_m: Plane | None = None
    """Metres to the terrain at each pixel, for the data models that use it."""


@dataclass(frozen=True, slots=True)
class Decision:
    score: float
    smoke: bool
    detections: tuple[Detection, ...]
    opened: tuple[Track, ...]
    """The alarms that this frame opened."""
    restart: Restart | None
    grid: Plane | None
    sources: dict[int, tuple[float, float]]
    """Where the plume of each alarm that shows in this frame leaves the ground."""


def step(detector: Detector, state: ViewState, frame: Frame) -> tuple[ViewState, Decision]:
    """Judge a view's next frame. `state` is left as it was."""
    seen = _observe(detector, state, frame)
    findings = detector.detect(seen.channels, frame.picture)
    # Boxes are fractions of the frame, so tracks outlive a new size; they mean nothing once the camera has moved.
    tracker = state.tracker.emptied() if seen.restart is Restart.MOVED else state.tracker.moved(*seen.shift)
    threshold = detector.manifest.threshold
    tracked = track(tracker, findings.detections, frame.clock_s, threshold)
    sources = {
        one.alarm: find_source(
            seen.memory.change, Box.around([one.origin, one.box]) if one in tracked.opened else one.box
        )
        for one in tracked.tracker.tracks
        if one.alarm and any(found.alarm == one.alarm for found in tracked.detections)
    }
    smoke = tracked.score >= threshold
    decision = Decision(tracked.score, smoke, tracked.detections, tracked.opened, seen.restart, findings.grid, sources)
    return ViewState(seen.memory, tracked.tracker, state.distance_m), decision


def remember(detector: Detector, state: ViewState, frame: Frame) -> ViewState:
    """Add a frame that was already judged to the memory, to rebuild it after a restart."""
    return ViewState(_observe(detector, state, frame).memory, state.tracker, state.distance_m)


def _observe(detector: Detector, state: ViewState, frame: Frame) -> Observation:
    manifest = detector.manifest
    image = frame.picture.reduced(manifest.max_pixels)
    return observe(
        state.memory, image, frame.clock_s, manifest.data_model, series=frame.series, distance_m=state.distance_m
    )
