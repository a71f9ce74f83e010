"""The one step that live workers, `scan`, evaluation and the benchmark all take."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from plumewatch.vision.channels.memory import Observation, Restart, ViewMemory, observe
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.health.condition import Condition
from plumewatch.vision.health.image_stats import ImageStats
from plumewatch.vision.health.inspection import Inspection, inspect
from plumewatch.vision.imaging.arrays import Plane, Vector
from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.imaging.frames import Frame, is_dated
from plumewatch.vision.inference.detector import Detector, Findings
from plumewatch.vision.inference.verifier import CloseUps
from plumewatch.vision.tracking.alarm_decision import NetworkOutput, decide
from plumewatch.vision.tracking.plume_source import find_source
from plumewatch.vision.tracking.precedents import Verdicts, no_verdicts
from plumewatch.vision.tracking.tracker import Track, Tracker, track


@dataclass(frozen=True, slots=True)
class ViewState:
    memory: ViewMemory | None = None
    tracker: Tracker = field(default_factory=Tracker)
    distance_m: Plane | None = None
    """Metres to the terrain at each pixel, for the data models that use it."""
    sensitivity: int = 0
    verdicts: Verdicts = no_verdicts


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
    output: NetworkOutput | None = None
    appearances: dict[int, Vector] = field(default_factory=dict, compare=False)
    """Of the alarms that the verifier looked at in this frame."""


AT_NIGHT = Decision(0.0, False, (), (), None, None, {})


@dataclass
class Recording:
    """Inspects the frames of one recorded view in turn, as the server does those of a camera."""

    place: Place | None
    condition: Condition | None = None

    def inspect(self, frame: Frame, look: ImageStats) -> Inspection:
        inspection = inspect(
            self.condition, look, self.place if is_dated(frame.clock_s) else None, frame.scene_time, frame.scene_time
        )
        self.condition = inspection.condition or self.condition
        return inspection


def step(detector: Detector, state: ViewState, frame: Frame, *, is_spoilt: bool = False) -> tuple[ViewState, Decision]:
    """Search a view's next frame. `state` is left as it was. A spoilt frame is searched, and then forgotten."""
    seen = look(detector, state, frame)
    return conclude(detector, state, frame, seen, detector.detect(seen.channels), is_spoilt=is_spoilt)


def look(detector: Detector, state: ViewState, frame: Frame) -> Observation:
    """A step's first part, which needs the memory that the frame before left."""
    return observe(
        state.memory,
        detector.image_of(frame.picture),
        frame.clock_s,
        detector.manifest.data_model,
        series=frame.series,
        distance_m=state.distance_m,
        filmed_size=(frame.picture.width, frame.picture.height),
        takes_snapshots=detector.takes_snapshots,
    )


def is_forgotten(seen: Observation, *, is_spoilt: bool) -> bool:
    return is_spoilt and seen.restart in {None, Restart.MOVED}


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
    forgets, earlier = is_forgotten(seen, is_spoilt=is_spoilt), seen.memory.snapshots[:1]
    close_ups = CloseUps(detector.runtime, lambda: detector.image_of(frame.picture), earlier[0]) if earlier else None
    output = NetworkOutput(frame.clock_s, findings.detections, pixels=seen.channels[0].size, describe=close_ups)
    if not forgets:
        output = replace(output, restart=seen.restart, shift=seen.shift)
    decided = decide(state.tracker, output, detector.policy, state.sensitivity, state.verdicts)
    tracked = decided.tracked
    sources = {
        one.alarm: find_source(
            seen.memory.change, Box.around([one.origin, one.box]) if one in tracked.opened else one.box
        )
        for one in tracked.tracker.tracks
        if one.alarm and any(found.alarm == one.alarm for found in tracked.detections)
    }
    smoke = tracked.score >= detector.policy.threshold_at(state.sensitivity)
    decision = Decision(
        tracked.score,
        smoke,
        tracked.detections,
        tracked.opened,
        seen.restart,
        findings.grid,
        sources,
        output,
        decided.appearances,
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
    """Add a frame that was already searched to the memory, to rebuild it after a restart."""
    return replace(state, memory=look(detector, state, frame).memory)
