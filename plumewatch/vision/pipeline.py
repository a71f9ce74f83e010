"""The one step that live workers, `scan`, evaluation and the benchmark all take."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from plumewatch.vision.channels.memory import LONG_GAP_S, Observation, Restart, ViewMemory, observe
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.health.condition import Condition
from plumewatch.vision.health.glows import Glow, find_glows
from plumewatch.vision.health.image_stats import Glance
from plumewatch.vision.health.inspection import Inspection, inspect
from plumewatch.vision.health.lights import PIXELS, Lights, with_picture
from plumewatch.vision.health.night import Light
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
    lights: Lights | None = None
    """The memory that glows are found with, as `memory` is for smoke."""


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
    is_night: bool = False


class SmokeSearch(NamedTuple):
    seen: Observation
    findings: Findings


@dataclass
class Recording:
    """Inspects the frames of one recorded view in turn, as the server does those of a camera."""

    place: Place | None
    condition: Condition | None = None

    def inspect(self, frame: Frame, look: Glance) -> Inspection:
        inspection = inspect(
            self.condition, look, self.place if is_dated(frame.clock_s) else None, frame.scene_time, frame.scene_time
        )
        self.condition = inspection.condition or self.condition
        return inspection


def shows_smoke(frame: Frame, light: Light) -> bool:
    """A thermal camera looks through it."""
    return light is not Light.NIGHT and not frame.picture.is_thermal


def shows_glows(frame: Frame, light: Light) -> bool:
    return light is not Light.DAY or frame.picture.is_thermal


def step(
    detector: Detector, state: ViewState, frame: Frame, *, is_spoilt: bool = False, light: Light = Light.DAY
) -> tuple[ViewState, Decision]:
    """Search a view's next frame. `state` is left as it was. A spoilt frame is searched, and then forgotten."""
    seen = look(detector, state, frame) if shows_smoke(frame, light) else None
    search = SmokeSearch(seen, detector.detect(seen.channels)) if seen else None
    return conclude(detector, state, frame, search, is_spoilt=is_spoilt, light=light)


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
    search: SmokeSearch | None,
    *,
    is_spoilt: bool = False,
    light: Light = Light.DAY,
) -> tuple[ViewState, Decision]:
    """A step's last part, which needs the tracks that the frame before left."""
    lights, glows = _glows(state, frame) if shows_glows(frame, light) else (_unless_stale(state.lights, frame), ())
    output, memory = NetworkOutput(frame.clock_s, (), glows=glows, shows_smoke=False), state.memory
    if search:
        output = replace(_output(detector, frame, search), glows=glows)
        if not is_forgotten(seen := search.seen, is_spoilt=is_spoilt):
            output, memory = replace(output, restart=seen.restart, shift=seen.shift), seen.memory
    decided = decide(state.tracker, output, detector.policy, state.sensitivity, state.verdicts)
    tracked = decided.tracked
    state = replace(state, memory=memory, tracker=tracked.tracker, lights=lights)
    sources = {
        one.alarm: _source(one, Box.around([one.origin, one.box]) if one in tracked.opened else one.box, search, glows)
        for one in tracked.tracker.tracks
        if one.alarm and any(found.alarm == one.alarm for found in tracked.detections)
    }
    decision = Decision(
        tracked.score,
        tracked.score >= detector.policy.threshold_at(state.sensitivity),
        tracked.detections,
        tracked.opened,
        search.seen.restart if search else None,
        search.findings.grid if search else None,
        sources,
        output,
        decided.appearances,
        light is Light.NIGHT,
    )
    return state, decision


def _output(detector: Detector, frame: Frame, search: SmokeSearch) -> NetworkOutput:
    seen, earlier = search.seen, search.seen.memory.snapshots[:1]
    close_ups = CloseUps(detector.runtime, lambda: detector.image_of(frame.picture), earlier[0]) if earlier else None
    return NetworkOutput(frame.clock_s, search.findings.detections, pixels=seen.channels[0].size, describe=close_ups)


def _glows(state: ViewState, frame: Frame) -> tuple[Lights, tuple[Glow, ...]]:
    lights = with_picture(state.lights, frame.picture, frame.clock_s)
    if lights is state.lights:
        return lights, ()
    burning = [one.box for one in state.tracker.tracks if one.alarm]
    return lights, find_glows(lights, frame.picture.reduced(PIXELS), burning)


def _unless_stale(lights: Lights | None, frame: Frame) -> Lights | None:
    """A flash of lightning looks like day."""
    return lights if lights and abs(frame.clock_s - lights.time_s) <= LONG_GAP_S else None


def _source(plume: Track, box: Box, search: SmokeSearch | None, glows: Sequence[Glow]) -> tuple[float, float]:
    if search and not plume.is_glow:
        return find_source(search.seen.memory.luma, box)
    return next((one.source for one in glows if one.box.overlaps(plume.box)), box.centre)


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
