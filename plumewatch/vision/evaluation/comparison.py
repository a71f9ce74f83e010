"""Two models on the same sequences: what one finds that the other does not."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from plumewatch.core.sampling import evenly
from plumewatch.vision.datasets.inputs import picture_of
from plumewatch.vision.evaluation.replay import Outcome, Replay, ReplayedFrame
from plumewatch.vision.evaluation.report import FalseAlarmFigures, FireFigures, false_alarm_figures, fire_figures
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.imaging.pictures import encode_loop

NOTABLE_DELAY_S = 120
CLIP_FRAMES, CLIP_PIXELS, LEAD_IN_S, LEAD_OUT_S = 16, 720 * 480, 240, 660
ALARM_COLOUR, LABEL_COLOUR = (38, 77, 255), (101, 210, 63)


@dataclass(frozen=True)
class Side:
    fires: FireFigures
    false_alarms: FalseAlarmFigures
    median_ms: float


@dataclass(frozen=True)
class Difference:
    live: Outcome
    candidate: Outcome

    @property
    def is_lost(self) -> bool:
        return _finds_more(self.live, self.candidate)

    @property
    def is_gained(self) -> bool:
        return _finds_more(self.candidate, self.live)

    @property
    def is_notable(self) -> bool:
        slower_s = (self.candidate.delay_s or 0) - (self.live.delay_s or 0) if self.live.found else 0
        is_noisier = self.live.false_alarms != self.candidate.false_alarms
        return self.is_lost or self.is_gained or is_noisier or abs(slower_s) >= NOTABLE_DELAY_S


def _finds_more(one: Outcome, other: Outcome) -> bool:
    """The sequence's fire, or any one of several plumes."""
    only_ours = (delay is not None and other.plumes.get(plume) is None for plume, delay in one.plumes.items())
    return one.found and (not other.found or (len(one.plumes) > 1 and any(only_ours)))


@dataclass(frozen=True)
class Standings:
    sites: tuple[str, ...]
    live: Side
    candidate: Side
    differences: tuple[Difference, ...]
    """Lost fires first."""

    @property
    def lost(self) -> int:
        return sum(one.is_lost for one in self.differences)

    @property
    def gained(self) -> int:
        return sum(one.is_gained for one in self.differences)


def standings(pairs: Sequence[tuple[Replay, Replay]]) -> Standings:
    """Each pair is the live model's replay, and the candidate's."""

    def side(replays: Sequence[Replay]) -> Side:
        outcomes = [one.outcome() for one in replays]
        seconds = statistics.median(frame.seconds for one in replays for frame in one.frames)
        return Side(fire_figures(outcomes), false_alarm_figures(outcomes), 1000 * seconds)

    differences = [one for live, other in pairs if (one := Difference(live.outcome(), other.outcome())).is_notable]
    return Standings(
        tuple(sorted({live.sequence.site for live, _ in pairs})),
        side([live for live, _ in pairs]),
        side([other for _, other in pairs]),
        tuple(sorted(differences, key=lambda one: (not one.is_lost, not one.is_gained))),
    )


def clip_of(live: Replay, candidate: Replay) -> bytes:
    """Both side by side, round the fire if they differ on that, or else round the first false alarm of only one."""
    difference, pairs = (
        Difference(live.outcome(), candidate.outcome()),
        list(zip(live.frames, candidate.frames, strict=True)),
    )
    false = [
        ours.label.time_s
        for ours, theirs in pairs
        if sum(live.is_false(ours, box) for box in ours.opened)
        != sum(candidate.is_false(theirs, box) for box in theirs.opened)
    ]
    boxed = [frame.time_s for frame in live.sequence.frames if frame.marks]
    fire = boxed or [live.sequence.onset_s or live.frames[0].label.time_s]
    moment_s = (fire if difference.is_lost or difference.is_gained or not false else false)[0]
    near = [pair for pair in pairs if -LEAD_IN_S <= pair[0].label.time_s - moment_s <= LEAD_OUT_S]
    pictures = []
    for ours, theirs in evenly(near, CLIP_FRAMES):
        image = picture_of(ours.label, live.sequence).reduced(CLIP_PIXELS)
        gap = np.zeros((len(image), 8, 3), np.uint8)
        pictures.append(np.hstack([_marked(image, ours), gap, _marked(image, theirs)]))
    return encode_loop(pictures)


def _marked(image: Pixels, frame: ReplayedFrame) -> Pixels:
    marked, (height, width) = image.copy(), image.shape[:2]
    alarms = [(found.box, ALARM_COLOUR, 2) for found in frame.detections if found.alarm]
    for box, colour, thickness in [*((box, LABEL_COLOUR, 1) for box in frame.label.boxes), *alarms]:
        x0, y0, x1, y1 = box.grown(0.006, 0.008).pixels(width, height)
        cv2.rectangle(marked, (x0, y0), (x1, y1), colour, thickness)
    return marked
