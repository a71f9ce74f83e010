"""The one step that live workers, `scan`, evaluation and the benchmark all take."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from plumewatch.vision.arrays import Plane
from plumewatch.vision.boxes import Box, Detection
from plumewatch.vision.detector import Detector, Findings
from plumewatch.vision.following import Glimpse, follow
from plumewatch.vision.frames import Frame
from plumewatch.vision.manifest import at_sensitivity
from plumewatch.vision.memory import Observation, Restart, ViewMemory, observe
from plumewatch.vision.nuisances import Rejection
from plumewatch.vision.plume_source import find_source
from plumewatch.vision.tracking import Track, Tracker, track


@dataclass(frozen=True, slots=True)
class ViewState:
    memory: ViewMemory | None = None
    tracker: Tracker = field(default_factory=Tracker)
    distance_m: Plane | None = None
    """Metres to the terrain at each pixel, for the data models that use it."""
    sensitivity: int = 0
    rejections: tuple[Rejection, ...] = ()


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
    glimpse: Glimpse | None = None


def step(detector: Detector, state: ViewState, frame: Frame, *, is_spoilt: bool = False) -> tuple[ViewState, Decision]:
    """Judge a view's next frame. `state` is left as it was. A spoilt frame is searched, and then forgotten."""
    seen = look(detector, state, frame)
    return conclude(detector, state, frame, seen, detector.detect(seen.channels), is_spoilt=is_spoilt)


def look(detector: Detector, state: ViewState, frame: Frame) -> Observation:
    """A step's first part, which needs the memory that the frame before left."""
    image, data_model = detector.image_of(frame.picture), detector.manifest.data_model
    return observe(state.memory, image, frame.clock_s, data_model, series=frame.series, distance_m=state.distance_m)


def conclude(
    detector: Detector,
    state: ViewState,
    frame: Frame,
    seen: Observation,
    findings: Findings,
    *,
    is_spoilt: bool = False,
) -> tuple[ViewState, Decision]:
    """A step's last part, which needs the tracks that the frame before left."""
    forgets = is_spoilt and seen.restart in {None, Restart.MOVED}
    glimpse = Glimpse(frame.clock_s, findings.detections, is_doubted=detector.manifest.learns_nuisances)
    if not forgets:
        glimpse = replace(glimpse, restart=seen.restart, shift=seen.shift)
    threshold = at_sensitivity(detector.manifest.threshold, state.sensitivity)
    tracked = follow(state.tracker, glimpse, threshold, state.rejections)
    sources = {
        one.alarm: find_source(
            seen.memory.change, Box.around([one.origin, one.box]) if one in tracked.opened else one.box
        )
        for one in tracked.tracker.tracks
        if one.alarm and any(found.alarm == one.alarm for found in tracked.detections)
    }
    smoke = tracked.score >= threshold
    decision = Decision(
        tracked.score, smoke, tracked.detections, tracked.opened, seen.restart, findings.grid, sources, glimpse
    )
    return replace(state, memory=state.memory if forgets else seen.memory, tracker=tracked.tracker), decision


def accept(
    state: ViewState, reported: Sequence[Detection], own: Sequence[Detection], time_s: float
) -> tuple[ViewState, Decision]:
    """Take another detector's word. Where `own` detections agree they may raise a score, and nothing lowers one."""
    ranked = [
        Detection(one.box, max([one.score, *(other.score for other in own if other.box.overlaps(one.box))]))
        for one in reported
    ]
    tracked = track(state.tracker, ranked, time_s, threshold=0)
    sources = {one.alarm: (one.box.centre[0], one.box.y1) for one in reversed(tracked.detections) if one.alarm}
    score = max((one.score for one in ranked), default=0)
    decision = Decision(score, bool(ranked), tracked.detections, tracked.opened, None, None, sources)
    return replace(state, tracker=tracked.tracker), decision


def remember(detector: Detector, state: ViewState, frame: Frame) -> ViewState:
    """Add a frame that was already judged to the memory, to rebuild it after a restart."""
    return replace(state, memory=look(detector, state, frame).memory)
