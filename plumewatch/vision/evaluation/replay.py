"""Runs a detector through a labelled sequence, and says which of its alarms were right."""

import functools
import math
import random
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import pairwise, takewhile
from typing import Any, TypeVar

import numpy as np

from plumewatch.core.errors import InputError, PictureError
from plumewatch.core.progress import Progress
from plumewatch.vision.channels.memory import LONG_GAP_S
from plumewatch.vision.datasets.inputs import Distances, distances_for, no_distances, picture_of
from plumewatch.vision.evaluation.corruptions import Corruption
from plumewatch.vision.health.image_stats import Glance
from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.runtimes import usable_cores
from plumewatch.vision.inference.verifier import CloseUps
from plumewatch.vision.labels.outlines import bounds
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence
from plumewatch.vision.pipeline import Recording, ViewState, step
from plumewatch.vision.tracking.alarm_decision import AlarmDecision, NetworkOutput, decide
from plumewatch.vision.tracking.policy import Policy
from plumewatch.vision.tracking.precedents import Verdicts, no_verdicts
from plumewatch.vision.tracking.tracker import Tracker

FOUND_WITHIN_S = 600.0
ANYWHERE = Box(0, 0, 1, 1)
"""Where the plume is in a sequence that has an onset and no box."""
CLEAR_FRAMES_KEPT, MOST_AT_ONCE = 5, 8
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class ReplayedFrame:
    label: LabelledFrame
    plume: tuple[Box, ...]
    """This frame's boxes, or the nearest boxed frame's; none on a clear frame."""
    score: float
    detections: tuple[Detection, ...]
    opened: tuple[Box, ...]
    cells_fired: int
    cells_on_plume: int
    seconds: float
    smoke: bool = False
    output: NetworkOutput | None = None

    @property
    def found(self) -> tuple[Detection, ...]:
        """With the networks' own scores."""
        return self.output.detections if self.output else self.detections

    def is_on_plume(self, box: Box) -> bool:
        return any(box.overlaps(smoke) for smoke in self.plume)


@dataclass(frozen=True, slots=True)
class Outcome:
    sequence: str
    has_fire: bool
    delay_s: float | None
    """From the first labelled box, or from onset if there is none, to the first alarm on the plume, however late."""
    delay_from_onset_s: float | None
    false_alarms: int
    """Those beside the plume too."""
    clear_hours: float
    plumes: dict[int, float | None] = field(default_factory=dict)
    """Each labelled plume's own delay, if an alarm covered it in time. One alarm may cover several."""
    false_alarms_while_clear: int = 0

    @property
    def found(self) -> bool:
        return self.delay_s is not None and self.delay_s <= FOUND_WITHIN_S


@dataclass(frozen=True, slots=True)
class Replay:
    sequence: LabelledSequence
    frames: tuple[ReplayedFrame, ...]
    policy: Policy = field(default=Policy(0.5))

    def is_false(self, frame: ReplayedFrame, box: Box) -> bool:
        """Where nobody has labelled the frame, only a box on a rejected region is known to be."""
        if frame.is_on_plume(box):
            return False
        if frame.label.is_clear or (frame.label.has_smoke and frame.plume):
            return True
        near = (one for one in self.sequence.frames if abs(one.time_s - frame.label.time_s) <= FOUND_WITHIN_S)
        return any(box.overlaps(negative.box) for one in near for negative in one.negatives)

    def outcome(self) -> Outcome:
        alarms = [(frame, box) for frame in self.frames for box in frame.opened]
        first_true = next((frame.label for frame, box in alarms if frame.is_on_plume(box)), None)
        first_s = self.sequence.first_seen_s
        pairs = pairwise(frame.label for frame in self.frames)
        clear_s = sum(min(b.time_s - a.time_s, LONG_GAP_S) for a, b in pairs if a.is_clear and b.is_clear)
        return Outcome(
            self.sequence.name,
            has_fire=first_s is not None,
            delay_s=max(first_true.time_s - first_s, 0) if first_true and first_s is not None else None,
            delay_from_onset_s=max(first_true.time_s - (self.sequence.onset_s or 0), 0) if first_true else None,
            false_alarms=sum(self.is_false(frame, box) for frame, box in alarms),
            clear_hours=clear_s / 3600,
            plumes=self._plume_delays(),
            false_alarms_while_clear=sum(frame.label.is_clear for frame, _ in alarms),
        )

    def _plume_delays(self) -> dict[int, float | None]:
        firsts, delays = dict[int, float](), dict[int, float | None]()
        for frame in self.frames:
            for mark in frame.label.marks:
                late_s = frame.label.time_s - firsts.setdefault(mark.plume, frame.label.time_s)
                is_covered = any(one.alarm and one.box.overlaps(bounds(mark.outline)) for one in frame.detections)
                if delays.setdefault(mark.plume, None) is None and is_covered and late_s <= FOUND_WITHIN_S:
                    delays[mark.plume] = late_s
        return delays

    def at_threshold(self, threshold: float) -> "Replay":
        return self.under(replace(self.policy, threshold=threshold))

    def under(self, policy: Policy, sensitivity: int = 0, verdicts: Verdicts = no_verdicts) -> "Replay":
        """The same detections decided anew, without running the networks again."""
        return Replay(self.sequence, tuple(frame for frame, _ in self.decided(policy, sensitivity, verdicts)), policy)

    def decided(
        self, policy: Policy, sensitivity: int = 0, verdicts: Verdicts = no_verdicts
    ) -> Iterator[tuple[ReplayedFrame, AlarmDecision | None]]:
        """The same, a frame at a time."""
        tracker, threshold = Tracker(), policy.threshold_at(sensitivity)
        for frame in self.frames:
            decided = decide(tracker, frame.output, policy, sensitivity, verdicts) if frame.output else None
            if decided:
                tracker, score = decided.tracked.tracker, decided.tracked.score
                opened, detections = tuple(one.box for one in decided.rung), decided.tracked.detections
                frame = replace(frame, score=score, smoke=score >= threshold, detections=detections, opened=opened)
            yield frame, decided


def replay(
    detector: Detector,
    sequence: LabelledSequence,
    *,
    start_seed: int | None = None,
    distances: Distances = no_distances,
    corruption: Corruption | None = None,
) -> Replay:
    """With `start_seed`, from a random clear frame, so that counting frames cannot find the onset."""
    if start_seed is not None and sequence.onset_s is not None:
        spare = len(list(takewhile(lambda label: label.is_clear, sequence.frames))) - CLEAR_FRAMES_KEPT
        start = random.Random(f"{start_seed} {sequence.name}").randint(0, max(spare, 0))
        sequence = replace(sequence, frames=sequence.frames[start:])
    sequence, picture = corruption(sequence) if corruption else (sequence, picture_of)
    state, frames = ViewState(distance_m=distances_for(sequence, detector.manifest.data_model, distances)), []
    recording = Recording(sequence.place)

    def image_of(label: LabelledFrame) -> Pixels:
        return detector.image_of(picture(label, sequence))

    for label in sequence.frames:
        started = time.perf_counter()
        try:
            frame = Frame(picture(label, sequence), datetime.fromtimestamp(label.time_s, UTC), series=label.series)
            inspection = recording.inspect(frame, Glance.at(detector.image_for_health(frame.picture)))
            state, decision = step(detector, state, frame, is_spoilt=inspection.is_spoilt, light=inspection.light)
        except PictureError as error:
            raise InputError(f"{label.path}: {error}") from error
        seconds, output = time.perf_counter() - started, decision.output
        if output and isinstance(output.describe, CloseUps):
            # A replay is too long to keep its pixels, so another policy reads again the few that it needs.
            output.describe.image = functools.partial(image_of, label)
        # On a frame that nobody labelled, an alarm may well come before the first box.
        plume = (
            ()
            if label.is_clear
            else label.boxes or sequence.nearest_boxes(label.time_s, math.inf if label.has_smoke else FOUND_WITHIN_S)
        )
        if label.has_smoke and not plume:
            plume = (ANYWHERE,)
        cells = _firing_cells(decision.grid, detector.manifest.threshold, label.boxes)
        opened = tuple(one.box for one in decision.opened)
        frames.append(
            ReplayedFrame(
                label, plume, decision.score, decision.detections, opened, *cells, seconds, decision.smoke, output
            )
        )
    return Replay(sequence, tuple(frames), detector.policy)


def replay_all(
    detector: Detector,
    sequences: Sequence[LabelledSequence],
    distances: Distances,
    title: str,
    progress: Progress,
    **how: Any,
) -> list[Replay]:
    """A sequence to each core. `how` goes to `replay`."""
    metres = [distances_for(one, detector.manifest.data_model, distances) for one in sequences]

    def one(index: int) -> Replay:
        return replay(detector, sequences[index], distances=lambda _: metres[index], **how)

    return on_every_core(one, range(len(sequences)), title, progress)


def on_every_core(
    work: Callable[[Item], Result], items: Sequence[Item], title: str, progress: Progress
) -> list[Result]:
    threads, results = ThreadPoolExecutor(min(usable_cores(), MOST_AT_ONCE)), list[Result]()
    try:
        progress(title, 0, len(items))
        for done in threads.map(work, items):
            results.append(done)
            progress(title, len(results), len(items))
    finally:
        threads.shutdown(cancel_futures=True)
    return results


def _firing_cells(grid: Plane | None, threshold: float, boxes: Sequence[Box]) -> tuple[int, int]:
    """On a boxed frame: how many of a mosaic's cells fire, and how many of those overlap a box."""
    if grid is None or not boxes:
        return 0, 0
    rows, columns = grid.shape
    cells = [Box.of_pixels(x, y, 1, 1, columns, rows) for y, x in np.argwhere(grid >= threshold)]
    return len(cells), sum(any(cell.overlaps(box) for box in boxes) for cell in cells)
