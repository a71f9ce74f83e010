"""Runs a detector through a labelled sequence, and says which of its alarms were right."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from plumewatch.vision.arrays import Plane
from plumewatch.vision.boxes import Box, Detection
from plumewatch.vision.detector import Detector
from plumewatch.vision.errors import InputError, PictureError
from plumewatch.vision.figlib import LabelledFrame, LabelledSequence
from plumewatch.vision.frames import Frame
from plumewatch.vision.pictures import Picture
from plumewatch.vision.pipeline import ViewState, step
from plumewatch.vision.tracking import Tracker, track

FOUND_WITHIN_S = 600.0
CLEAR_FRAMES_KEPT = 5


@dataclass(frozen=True, slots=True)
class Judged:
    label: LabelledFrame
    plume: tuple[Box, ...]
    """This frame's boxes, or the nearest boxed frame's; none before onset."""
    score: float
    detections: tuple[Detection, ...]
    opened: tuple[Box, ...]
    cells_fired: int
    cells_on_plume: int
    seconds: float

    def is_on_plume(self, box: Box) -> bool:
        return any(box.overlaps(smoke) for smoke in self.plume)


@dataclass(frozen=True, slots=True)
class Outcome:
    sequence: str
    has_fire: bool
    delay_s: float | None
    """From the first labelled box to the first alarm on the plume, however late."""
    delay_from_onset_s: float | None
    false_alarms: int
    clear_hours: float

    @property
    def found(self) -> bool:
        return self.delay_s is not None and self.delay_s <= FOUND_WITHIN_S


@dataclass(frozen=True, slots=True)
class Replay:
    sequence: LabelledSequence
    frames: tuple[Judged, ...]

    def outcome(self) -> Outcome:
        alarms = [(frame.label, frame.is_on_plume(box)) for frame in self.frames for box in frame.opened]
        first_true = next((label for label, on_plume in alarms if on_plume), None)
        first_boxed = next((label for label in self.sequence.frames if label.boxes), None)
        clear = [frame.label.time_s for frame in self.frames if not frame.label.has_smoke]
        return Outcome(
            self.sequence.name,
            has_fire=first_boxed is not None,
            delay_s=max(first_true.time_s - first_boxed.time_s, 0) if first_true and first_boxed else None,
            delay_from_onset_s=first_true.since_onset_s if first_true else None,
            false_alarms=sum(not on_plume for _, on_plume in alarms),
            clear_hours=(clear[-1] - clear[0]) / 3600 if clear else 0,
        )

    def at_threshold(self, threshold: float) -> "Replay":
        """The same detections tracked at another threshold, without running the networks again."""
        tracker, frames = Tracker(), []
        for frame in self.frames:
            tracked = track(tracker, frame.detections, frame.label.time_s, threshold)
            tracker = tracked.tracker
            frames.append(replace(frame, score=tracked.score, opened=tuple(one.box for one in tracked.opened)))
        return Replay(self.sequence, tuple(frames))


def replay(detector: Detector, sequence: LabelledSequence, *, start_seed: int | None = None) -> Replay:
    """With `start_seed`, from a random clear frame, so that counting frames cannot find the onset."""
    labels = sequence.frames
    if start_seed is not None:
        spare = sum(not label.has_smoke for label in labels) - CLEAR_FRAMES_KEPT
        labels = labels[random.Random(f"{start_seed} {sequence.name}").randint(0, max(spare, 0)) :]
    state, frames = ViewState(), []
    for label in labels:
        started = time.perf_counter()
        try:
            frame = Frame(Picture.from_file(label.path), datetime.fromtimestamp(label.time_s, UTC))
            state, decision = step(detector, state, frame)
        except PictureError as error:
            raise InputError(f"{label.path}: {error}") from error
        seconds = time.perf_counter() - started
        plume = sequence.nearest_boxes(label.time_s) if label.has_smoke else ()
        cells = _firing_cells(decision.grid, detector.manifest.threshold, label.boxes)
        opened = tuple(one.box for one in decision.opened)
        frames.append(Judged(label, plume, decision.score, decision.detections, opened, *cells, seconds))
    return Replay(sequence, tuple(frames))


def _firing_cells(grid: Plane | None, threshold: float, boxes: Sequence[Box]) -> tuple[int, int]:
    """On a boxed frame: how many of a mosaic's cells fire, and how many of those overlap a box."""
    if grid is None or not boxes:
        return 0, 0
    rows, columns = grid.shape
    cells = [Box(x, y, x + 1, y + 1).scaled(1 / columns, 1 / rows) for y, x in np.argwhere(grid >= threshold)]
    return len(cells), sum(any(cell.overlaps(box) for box in boxes) for cell in cells)
