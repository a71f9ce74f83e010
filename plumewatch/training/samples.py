"""Training samples, cut from scenes on the fly and shuffled in a pool that keeps the hard ones longer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from plumewatch.training.distractors import log_uniform
from plumewatch.training.scenes import NAMES, WHOLE_FRAME, Scene, replay_altered, replay_as_filmed
from plumewatch.vision.arrays import Channels
from plumewatch.vision.boxes import Box
from plumewatch.vision.errors import InputError
from plumewatch.vision.labels.records import LabelledSequence
from plumewatch.vision.labels.resolving import CROP_MARGIN
from plumewatch.vision.windows import cut_window, square_at, window_round

CELL_PX, CROP_PX, WINDOW_PX = 8, 128, 96
CONCURRENT_REPLAYS = 16
NEGATIVES_PER_SCENE = 3
SMOKE_SHARE = 0.42
MOST_BARREN_TURNS = 5000


@dataclass(slots=True)
class Sample:
    channels: Channels
    boxes: tuple[Box, ...]
    unknown: tuple[Box, ...]
    difficulty: float = 0.25
    """For a sample without smoke: the score that the network last gave it."""


Cutter = Callable[[Generator, Scene, Box], Sample]


def cut_crop(rng: Generator, scene: Scene, subject: Box) -> Sample:
    """For the mosaic: a piece of the frame at its own scale, with the subject anywhere in it."""
    _, height, width = scene.channels.shape
    x, y = np.add(subject.centre, rng.uniform(-0.36, 0.36, 2) * CROP_PX / (width, height))
    return _cut(scene, square_at((x, y), CROP_PX, width, height), CROP_PX)


def cut_close_up(rng: Generator, scene: Scene, subject: Box) -> Sample:
    """For YOLO: the window that detection would cut, had the mosaic found the subject only roughly."""
    _, height, width = scene.channels.shape
    x, y = np.add(subject.centre, rng.normal(0, 0.2, 2) * (subject.width + 0.02, subject.height + 0.02))
    zoom = log_uniform(rng, 0.55, 1.5)
    candidate = Box(x, y, x, y).grown(zoom * subject.width / 2 + 4 / width, zoom * subject.height / 2 + 4 / height)
    return _cut(scene, window_round(candidate, width, height), WINDOW_PX)


def _cut(scene: Scene, window: Box, size: int) -> Sample:
    boxes = [smoke.box.inside(window) for smoke in scene.smoke]
    return Sample(
        cut_window(scene.channels, NAMES, window, size),
        tuple(box.clipped() for box in boxes if box.shared_area(WHOLE_FRAME) > min(0.5 * box.area, 0.15)),
        tuple(box.inside(window).clipped() for box in scene.unknown if box.overlaps(window)),
    )


def _subjects(rng: Generator, scene: Scene) -> Iterator[Box]:
    """Where to cut: smoke, above all in its first minutes, and whatever else has changed."""
    for smoke in scene.smoke:
        expected = (2.0 if smoke.real else 0.8) * (1 if smoke.minutes < 12 else 0.35)
        yield from [smoke.box] * int(expected + rng.random())

    for box in scene.rejected:
        if WHOLE_FRAME.holds(*box.centre):
            # Without the margin that its crop was given.
            share = CROP_MARGIN / (1 + 2 * CROP_MARGIN)
            yield from [box.grown(-share * box.width, -share * box.height)] * NEGATIVES_PER_SCENE
    if not scene.is_complete:
        return

    _, height, width = scene.channels.shape
    plane = scene.channels[NAMES.index(rng.choice(["recent", "medium", "settled"]))]
    cells = cv2.resize(plane, (width // CELL_PX, height // CELL_PX), interpolation=cv2.INTER_AREA)
    change = np.abs(cells - 128.0) ** 2 + 2
    for box in scene.unknown:
        x0, y0, x1, y1 = box.clipped().pixels(width // CELL_PX, height // CELL_PX)
        change[y0:y1, x0:x1] = 1e-3
    # By rows first, or one busy sky would crowd out the faint changes on the land.
    rows = np.sqrt(change.sum(axis=1))
    for row in rng.choice(len(rows), NEGATIVES_PER_SCENE, p=rows / rows.sum()):
        column = rng.choice(change.shape[1], p=change[row] / change[row].sum())
        x, y, reach = (column + 0.5) * CELL_PX / width, (row + 0.5) * CELL_PX / height, log_uniform(rng, 4, 36)
        yield Box(x, y, x, y).grown(reach / width, reach / height)


def _stream(rng: Generator, sequences: Sequence[LabelledSequence], cut: Cutter, plain_share: float) -> Iterator[Sample]:
    replays: list[Iterator[Scene]] = [iter(()) for _ in range(CONCURRENT_REPLAYS)]
    barren = 0
    while barren < MOST_BARREN_TURNS:
        for slot, running in enumerate(replays):
            barren += 1
            if scene := next(running, None):
                for subject in _subjects(rng, scene):
                    barren = 0
                    yield cut(rng, scene, subject)
            else:
                source = replay_as_filmed if rng.random() < plain_share else replay_altered
                replays[slot] = source(rng, sequences[int(rng.integers(len(sequences)))])
    raise InputError("These sequences give no samples to learn from.")


class SamplePool:
    """Fresh samples push out old ones; among those without smoke, the easiest go first."""

    def __init__(
        self, rng: Generator, sequences: Sequence[LabelledSequence], cut: Cutter, capacity: int, plain_share: float = 0
    ) -> None:
        """`plain_share` of the replays are as filmed, with nothing drawn into them."""
        self._rng, self._capacity = rng, capacity
        self._fresh = _stream(rng, sequences, cut, plain_share)
        self._smoke: list[Sample] = []
        self._clear: list[Sample] = []
        for _ in range(max(4 * capacity, MOST_BARREN_TURNS)):
            self._take_in()
            if min(len(self._smoke), len(self._clear)) >= max(capacity // CELL_PX, 1):
                break
        if not (self._smoke and self._clear):
            raise InputError("These sequences are too short to learn from: a plume is known by how it changes.")

    def batch(self, size: int) -> list[Sample]:
        for _ in range(size * 2 // 3):
            self._take_in()
        smoke_count = round(size * SMOKE_SHARE)
        weights = np.array([sample.difficulty for sample in self._clear]) + 0.02
        clear = self._rng.choice(len(weights), size - smoke_count, p=weights / weights.sum())
        smoke = self._rng.integers(len(self._smoke), size=smoke_count)
        return [self._smoke[index] for index in smoke] + [self._clear[index] for index in clear]

    def _take_in(self) -> None:
        sample = next(self._fresh)
        shelf = self._smoke if sample.boxes else self._clear
        if len(shelf) < self._capacity:
            shelf.append(sample)
        else:
            rivals = self._rng.integers(len(shelf), size=2)
            shelf[min(rivals, key=lambda index: shelf[index].difficulty)] = sample
