"""The paper's samples: windows at the camera's own resolution, in the same places for every data model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from plumewatch.training.models.multichannel_yolo.augmentation import RUNS, Augmentation
from plumewatch.vision.channels.data_models import pixels_for
from plumewatch.vision.datasets.inputs import channels_of
from plumewatch.vision.imaging.arrays import Channels, Plane
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.resize import PADDING
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence, Truth

POSITIVES_APART_S, NEGATIVES_APART_S = 4.0, 120.0
SKY, NEAR_GROUND = 0.15, 0.15
"""The shares of the frame's height that negatives leave out."""
LEAST_SHOWN = 0.1
REPLAYS_AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class Window:
    channels: Channels
    boxes: tuple[Box, ...]


def chosen_frames(sequence: LabelledSequence) -> set[int]:
    """By their times. No negative comes after the first smoke."""
    chosen, onset_s = set(), sequence.onset_s
    due = {Truth.SMOKE: -np.inf, Truth.CLEAR: -np.inf}
    for frame in sequence.frames:
        is_too_late = frame.is_clear and onset_s is not None and frame.time_s > onset_s
        if frame.is_complete and not is_too_late and frame.time_s >= due[frame.truth]:
            due[frame.truth] = frame.time_s + (NEGATIVES_APART_S if frame.is_clear else POSITIVES_APART_S)
            chosen.add(frame.at)
    return chosen


def count_windows(sequence: LabelledSequence) -> int:
    chosen = chosen_frames(sequence)
    return sum((len(frame.marks) or 1) * (frame.at in chosen) + len(frame.negatives) for frame in sequence.frames)


def windows(
    rng: Generator,
    sequence: LabelledSequence,
    data_model: str,
    size: int,
    run: int = 0,
    distance_m: Plane | None = None,
) -> Iterator[Window]:
    augmentation, chosen = Augmentation(rng, run), chosen_frames(sequence)
    look = augmentation.look
    last = max(
        (index for index, frame in enumerate(sequence.frames) if frame.at in chosen or frame.negatives), default=-1
    )
    metres = None if distance_m is None else look.moved(np.nan_to_num(distance_m, nan=1e6, posinf=1e6))
    needed = replace(sequence, frames=sequence.frames[: last + 1])
    for frame, channels in channels_of(needed, data_model, pixels_for(data_model), metres, augmentation):
        _, height, width = channels.shape
        if frame.at in chosen:
            yield from _from_frame(
                rng, frame, channels, [look.box(one.outline, width, height) for one in frame.marks], size
            )
        for negative in frame.negatives:
            x0, y0, x1, y1 = look.box(tuple(negative.box), width, height).pixels(width, height)
            # The region alone: nobody has said that the rest is clear.
            region = channels[:, y0:y1, x0:x1]
            yield _cut(region, (), _start(rng, x1 - x0, 0, x1 - x0, size), _start(rng, y1 - y0, 0, y1 - y0, size), size)


def _from_frame(
    rng: Generator, frame: LabelledFrame, channels: Channels, boxes: list[Box], size: int
) -> Iterator[Window]:
    _, height, width = channels.shape
    for box in boxes:
        x0, y0, x1, y1 = box.pixels(width, height)
        yield _cut(channels, boxes, _start(rng, width, x0, x1, size), _start(rng, height, y0, y1, size), size)
    if frame.is_clear:
        top, bottom = round(SKY * height), round((1 - NEAR_GROUND) * height)
        y = top + rng.integers(bottom - top - size + 1) if bottom - top >= size else (height - size) // 2
        yield _cut(channels, (), int(rng.integers(max(width - size, 0) + 1)), int(y), size)


def _start(rng: Generator, length: int, low: int, high: int, size: int) -> int:
    """At random, so that the window holds `low` to `high`, or lies within them; and inside the frame if it fits."""
    start = int(rng.integers(min(low, high - size), max(low, high - size) + 1))
    return int(np.clip(start, min(length - size, 0), max(length - size, 0)))


def _cut(channels: Channels, boxes: Sequence[Box], x: int, y: int, size: int) -> Window:
    count, height, width = channels.shape
    pixels = np.full((count, size, size), PADDING, np.uint8)
    part = channels[:, max(y, 0) : y + size, max(x, 0) : x + size]
    pixels[:, max(-y, 0) :, max(-x, 0) :][:, : part.shape[1], : part.shape[2]] = part
    window = Box(x, y, x + size, y + size)
    placed = [box.scaled(width, height) for box in boxes]
    shown = (box for box in placed if box.shared_area(window) > LEAST_SHOWN * min(box.area, window.area))
    return Window(pixels, tuple(box.inside(window).clipped() for box in shown))


def endless_windows(
    rng: Generator,
    sequences: Sequence[LabelledSequence],
    data_model: str,
    size: int,
    *,
    augment: bool,
    distances: Mapping[str, Plane | None],
) -> Iterator[Window]:
    """Every run of every sequence, several at a time, over and over. Nothing augmented is ever stored."""

    def replays() -> Iterator[Iterator[Window]]:
        runs = [(one, run) for one in sequences if count_windows(one) for run in range(RUNS if augment else 1)]
        while True:
            for index in rng.permutation(len(runs)):
                one, run = runs[index]
                yield windows(rng, one, data_model, size, run, distances.get(one.name))

    waiting = replays()
    running = [next(waiting) for _ in range(REPLAYS_AT_ONCE)]
    while True:
        slot = int(rng.integers(REPLAYS_AT_ONCE))
        if window := next(running[slot], None):
            yield window
        else:
            running[slot] = next(waiting)
