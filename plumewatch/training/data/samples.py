"""Training samples, cut from scenes on the fly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from plumewatch.training.augmentation.distractors import log_uniform
from plumewatch.training.data.scenes import (
    FEWEST_PIXELS,
    NAMES,
    WHOLE_FRAME,
    Scene,
    replay_altered,
    replay_as_filmed,
    scene_model,
)
from plumewatch.vision.channels.data_models import DEFAULT_DATA_MODEL, working_pixels
from plumewatch.vision.datasets.inputs import Sizing
from plumewatch.vision.imaging.arrays import Channels, Plane
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.windows import cut_window, square_at, window_round
from plumewatch.vision.labels.frame_labels import CROP_MARGIN
from plumewatch.vision.labels.records import LabelledSequence

CELL_PX, CROP_PX, WINDOW_PX = 8, 160, 112
SIDES = {"crop": CROP_PX, "close-up": WINDOW_PX}
TARGETS = 6
CONCURRENT_REPLAYS = 8
NEGATIVES_PER_SCENE = {"crop": 3, "close-up": 4}
TRANSPLANTED_SHARE, AWAITED_SHARE = 0.6, 0.25
HORIZON_WEIGHT = 6
VISIBLE_FROM, PLAIN_FROM = 18, 45
"""In the companded channels."""


@dataclass(frozen=True, slots=True)
class Sample:
    channels: Channels
    boxes: tuple[Box, ...]
    unknown: tuple[Box, ...]


def scenes_of(
    rng: Generator,
    sequences: Sequence[LabelledSequence],
    plain_share: float,
    sizing: Sizing = working_pixels,
    data_model: str = DEFAULT_DATA_MODEL,
) -> Iterator[Scene]:
    """Without end. `plain_share` of the replays are as filmed, with nothing drawn into them."""
    replays: list[Iterator[Scene]] = [iter(()) for _ in range(CONCURRENT_REPLAYS)]
    while True:
        for slot, running in enumerate(replays):
            if scene := next(running, None):
                yield scene
                continue
            host, donor = (sequences[index] for index in rng.integers(len(sequences), size=2))
            if rng.random() < plain_share:
                replays[slot] = replay_as_filmed(rng, host, sizing, scene_model(data_model))
            else:
                lender = donor if rng.random() < TRANSPLANTED_SHARE else None
                replays[slot] = replay_altered(rng, host, lender, scene_model(data_model))


def samples_of(rng: Generator, scene: Scene, kind: str) -> list[Sample]:
    cut = cut_crop if kind == "crop" else cut_close_up
    return [cut(rng, scene, subject) for subject in _subjects(rng, scene, NEGATIVES_PER_SCENE[kind])]


def cut_crop(rng: Generator, scene: Scene, subject: Box) -> Sample:
    """For a network that sees whole frames: a piece of the frame at its own scale, with the subject anywhere in it."""
    _, height, width = scene.channels.shape
    x, y = np.add(subject.centre, rng.uniform(-0.36, 0.36, 2) * CROP_PX / (width, height))
    return _cut(scene, square_at((x, y), CROP_PX, width, height), CROP_PX)


def cut_close_up(rng: Generator, scene: Scene, subject: Box) -> Sample:
    """For the default's YOLO: the window that detection would cut, had the mosaic found the subject only roughly."""
    _, height, width = scene.channels.shape
    x, y = np.add(subject.centre, rng.normal(0, 0.2, 2) * (subject.width + 0.02, subject.height + 0.02))
    zoom = log_uniform(rng, 0.55, 1.5)
    candidate = Box(x, y, x, y).grown(zoom * subject.width / 2 + 4 / width, zoom * subject.height / 2 + 4 / height)
    return _cut(scene, window_round(candidate, width, height), WINDOW_PX)


def _cut(scene: Scene, window: Box, size: int) -> Sample:
    boxes = [smoke.box.inside(window) for smoke in scene.smoke]
    return Sample(
        cut_window(scene.channels, window, size),
        tuple(
            box.clipped()
            for box in boxes
            if FEWEST_PIXELS / size**2 < box.shared_area(WHOLE_FRAME) > min(0.7 * box.area, 0.25)
        ),
        tuple(box.inside(window).clipped() for box in scene.unknown if box.overlaps(window)),
    )


def _subjects(rng: Generator, scene: Scene, negatives: int) -> Iterator[Box]:
    """Where to cut: smoke, above all in its first minutes, and whatever else has changed."""
    for smoke in scene.smoke:
        expected = (2.0 if smoke.real else 0.8) * (1 if smoke.minutes < 14 else 0.4)
        yield from [smoke.box] * int(expected + rng.random())

    for box in scene.rejected:
        if WHOLE_FRAME.holds(*box.centre):
            # Without the margin that its crop was given.
            share = CROP_MARGIN / (1 + 2 * CROP_MARGIN)
            yield from [box.grown(-share * box.width, -share * box.height)] * negatives
    if not scene.is_complete:
        return
    yield from (box for box in scene.awaited if WHOLE_FRAME.holds(*box.centre) and rng.random() < AWAITED_SHARE)

    _, height, width = scene.channels.shape
    plane = scene.channels[NAMES.index(rng.choice(["recent", "medium", "settled"]))]
    cells = cv2.resize(plane, (width // CELL_PX, height // CELL_PX), interpolation=cv2.INTER_AREA)
    # What stands out from its surroundings, and no more for a glaring cloud than for a faint patch.
    levels = cells.astype(np.float32)
    change = np.minimum(np.abs(levels - cv2.blur(levels, (7, 5))), PLAIN_FROM).astype(float) ** 2 + 2
    for box in scene.unknown:
        x0, y0, x1, y1 = box.clipped().pixels(width // CELL_PX, height // CELL_PX)
        change[y0:y1, x0:x1] = 1e-3
    # By rows first, or one busy sky would crowd out the faint changes on the land.
    rows = np.sqrt(change.sum(axis=1))
    # Smoke is mostly seen near the horizon, so that is where its lookalikes must be learnt.
    if levels_of_smoke := [box.centre[1] for box in (*scene.awaited, *(one.box for one in scene.smoke))]:
        offsets = (np.arange(len(rows)) + 0.5) / len(rows) - min(levels_of_smoke)
        rows *= 1 + HORIZON_WEIGHT * np.exp(-((offsets / 0.07) ** 2))
    for row in rng.choice(len(rows), negatives, p=rows / rows.sum()):
        column = rng.choice(change.shape[1], p=change[row] / change[row].sum())
        x, y, reach = (column + 0.5) * CELL_PX / width, (row + 0.5) * CELL_PX / height, log_uniform(rng, 4, 85)
        yield Box(x, y, x, y).grown(reach / width, reach / height)


def cell_targets(sample: Sample) -> Plane:
    """For each cell: how much it counts as smoke, whether it counts as clear, and the corners of its box, in cells.

    Smoke counts most in a box's middle, and only where the picture has changed.
    """
    cells = sample.channels.shape[1] // CELL_PX
    centres, targets = (np.arange(cells) + 0.5) / cells, np.zeros((TARGETS, cells, cells), np.float32)
    smoke, clear, corners = targets[0], targets[1], targets[2:]
    clear[:] = 1
    for box in sample.unknown:
        x0, y0, x1, y1 = box.grown(0.25 / cells, 0.25 / cells).clipped().pixels(cells, cells)
        clear[y0:y1, x0:x1] = 0
    for box in sample.boxes:
        across = np.abs(centres - box.centre[0]) / (box.width / 2 + 0.51 / cells)
        down = np.abs(centres - box.centre[1]) / (box.height / 2 + 0.51 / cells)
        own = np.outer((1 - down**2).clip(0), (1 - across**2).clip(0))
        corners[:, own > smoke] = np.multiply(box, cells)[:, None]
        np.maximum(smoke, own, out=smoke)
    if sample.boxes:
        clear[smoke > 0] = 0
        change = cv2.absdiff(cv2.blur(sample.channels[NAMES.index("settled")], (5, 3)), np.full(1, 128.0))
        strongest = change.reshape(cells, CELL_PX, cells, CELL_PX).max(axis=(1, 3)).astype(np.float32)
        smoke *= np.clip((strongest - VISIBLE_FROM) / (PLAIN_FROM - VISIBLE_FROM), 0, 1)
    return targets
