"""Replays of real sequences with smoke and distractors added, run through the live channel code."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from plumewatch.training.camera_effects import Framing, Sensor
from plumewatch.training.distractors import log_uniform, scatter_distractors
from plumewatch.vision.arrays import Channels, Pixels
from plumewatch.vision.boxes import Box
from plumewatch.vision.data_models import DATA_MODELS, DEFAULT_DATA_MODEL, SCREEN_PIXELS
from plumewatch.vision.datasets.inputs import channels_of
from plumewatch.vision.errors import InputError, PictureError
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence
from plumewatch.vision.memory import observe
from plumewatch.vision.pictures import Picture
from plumewatch.vision.plumes import Plume

LONGEST_REPLAY, CLOSEST_FRAMES_S = 36, 20.0
CLEARLY_VISIBLE_LEVELS = 7.0
FAINTEST_CHANGE = 38
"""In the companded channel: about three grey levels."""
NOISE_MARGIN = 2.0
NAMES = DATA_MODELS[DEFAULT_DATA_MODEL]
CACHED_PICTURES = 2400
WHOLE_FRAME = Box(0, 0, 1, 1)


@dataclass(frozen=True, slots=True)
class Smoke:
    box: Box
    minutes: float
    real: bool


@dataclass(frozen=True, slots=True)
class Scene:
    channels: Channels
    smoke: tuple[Smoke, ...]
    unknown: tuple[Box, ...]
    """Places that may hold smoke which nobody boxed, or too faint to ask for. They are no negatives."""
    rejected: tuple[Box, ...] = ()
    """Where a model raised a false alarm."""
    is_complete: bool = True


def replay_as_filmed(rng: Generator, sequence: LabelledSequence) -> Iterator[Scene]:
    """One random stretch of a sequence, just as detection saw it."""
    stretch = replace(sequence, frames=tuple(sorted(_stretch(rng, sequence), key=lambda frame: frame.time_s)))
    for frame, channels in channels_of(stretch, DEFAULT_DATA_MODEL, SCREEN_PIXELS):
        smoke, unknown, rejected = _labels(frame, sequence, lambda box: box)
        yield Scene(
            channels,
            tuple(one for one in smoke if _shows(channels, one.box)),
            tuple(unknown),
            rejected,
            frame.is_complete,
        )


def replay_altered(rng: Generator, sequence: LabelledSequence) -> Iterator[Scene]:
    """One random stretch of a sequence, as another camera might have seen it."""
    frames = _stretch(rng, sequence)
    fire = next(iter(sequence.nearest_boxes(0)), Box(0.5, 0.55, 0.5, 0.55))
    focus = next((one.box for frame in reversed(frames) for one in frame.negatives), fire)
    first = _source(frames[0].path)
    framing, sensor = Framing.random(rng, (first.shape[1], first.shape[0]), focus.centre), Sensor.random(rng)
    # A fire stands on land, so the first box says roughly where the land is.
    land_y = framing.box(fire).y1 * framing.size[1]
    pace = log_uniform(rng, 0.5, 1.6) if rng.random() < 0.4 else 1.0
    span = abs(frames[-1].time_s - frames[0].time_s) / 60
    distractors = scatter_distractors(rng, framing.size, land_y, span)
    backdrop = framing.picture(first, np.zeros((2, 3)))
    plumes = [_random_plume(rng, backdrop, land_y) for _ in range(rng.integers(1, 5))]
    ignitions = rng.uniform(0, max(span - 3, 1), len(plumes))

    memory = None
    for frame in frames:
        minutes = abs(frame.time_s - frames[0].time_s) / 60
        image = framing.picture(_source(frame.path), sensor.shake(rng))
        for distractor in distractors:
            distractor.draw(image, minutes)
        smoke, unknown, rejected = _labels(frame, sequence, framing.box)
        for plume, ignition in zip(plumes, ignitions, strict=True):
            if mark := plume.draw(image, minutes - ignition):
                unknown.append(mark.box.grown(0.02, 0.02))
                if mark.contrast >= CLEARLY_VISIBLE_LEVELS and mark.box.area * image.size / 3 >= 20:
                    smoke.append(Smoke(mark.box, minutes - ignition, real=False))
        seen = observe(memory, sensor.record(rng, image), minutes * 60 * pace, DEFAULT_DATA_MODEL)
        memory = seen.memory
        yield Scene(
            seen.channels,
            tuple(one for one in smoke if _shows(seen.channels, one.box)),
            tuple(unknown),
            rejected,
            frame.is_complete,
        )


def _labels(
    frame: LabelledFrame, sequence: LabelledSequence, place: Callable[[Box], Box]
) -> tuple[list[Smoke], list[Box], tuple[Box, ...]]:
    smoke = [Smoke(place(box), (frame.time_s - (sequence.onset_s or 0)) / 60, real=True) for box in frame.boxes]
    rejected = tuple(place(negative.box) for negative in frame.negatives)
    if frame.is_complete:
        return smoke, [_with_drift(one.box) for one in smoke], rejected
    # All but a rejected region, as the four boxes round it.
    x0, y0, x1, y1 = rejected[0] if rejected else (0, 0, 0, 0)
    return smoke, [Box(-1, -1, x0, 2), Box(x1, -1, 2, 2), Box(x0, -1, x1, y0), Box(x0, y1, x1, 2)], rejected[:1]


def _shows(channels: Channels, box: Box) -> bool:
    """Whether anything in the box has visibly changed.

    Boxes were drawn on larger pictures. Asking for smoke that is gone from these would
    teach a network the scenery instead.
    """
    _, height, width = channels.shape
    x0, y0, x1, y1 = box.clipped().pixels(width, height)
    if box.shared_area(WHOLE_FRAME) <= box.area / 3 or x1 == x0 or y1 == y0:
        return False
    change = channels[NAMES.index("settled"), y0:y1, x0:x1].astype(np.float32) - 128
    beside = channels[NAMES.index("recent"), y0:y1].astype(np.float32) - 128
    noise = float(np.median(np.abs(cv2.blur(beside, (5, 3)))))
    return bool(np.abs(cv2.blur(change, (5, 3))).max() >= FAINTEST_CHANGE + NOISE_MARGIN * noise)


def _stretch(rng: Generator, sequence: LabelledSequence) -> list[LabelledFrame]:
    """Frames from a random start, so that the memory's age says nothing about onset."""
    spaced = _spaced(sequence.frames)
    clear = list(takewhile(lambda frame: frame.is_clear, spaced))
    onsets = [
        index for index, frame in enumerate(spaced) if frame.has_smoke and not (index and spaced[index - 1].has_smoke)
    ]
    subjects = [
        index for index, frame in enumerate(spaced) if frame.negatives or (frame.is_clear and index >= len(clear))
    ]
    if subjects and rng.random() < (0.5 if onsets else 0.8 if clear else 1):
        end = int(rng.choice(subjects)) + int(rng.integers(1, 4))
        frames = spaced[max(end - int(rng.integers(8, 25)), 0) : end]
    elif clear and (not onsets or (len(clear) > 8 and rng.random() < 0.35)):
        # Clear weather is as real backwards as forwards.
        frames = clear[:: rng.choice([1, -1])]
        frames = frames[rng.integers(max(len(frames) - 12, 1)) :]
    else:
        frames = spaced[max(int(rng.choice(onsets or [0])) - int(rng.integers(1, 24)), 0) :]
    if rng.random() < 0.15:
        frames = frames[::2]
    return frames[:LONGEST_REPLAY]


def _spaced(frames: tuple[LabelledFrame, ...]) -> list[LabelledFrame]:
    """At a frame a second, a replay would be over before anything had moved."""
    kept = [frames[0]]
    for frame in frames[1:]:
        if frame.negatives or frame.time_s - kept[-1].time_s >= CLOSEST_FRAMES_S:
            kept.append(frame)
    return kept


def _random_plume(rng: Generator, backdrop: Pixels, land_y: float) -> Plume:
    height, width = backdrop.shape[:2]
    nearness = rng.random() ** 3 * 0.8
    x, y = rng.uniform(0, width), min(max(land_y + nearness * (height - land_y), 0), height - 1)
    rise = log_uniform(rng, 1.0, 12) * (1 + 2 * nearness)
    # Smoke is lit by the sky, and seen through the same haze as the land behind it.
    sky = np.median(backdrop[: max(int(land_y), 8) : 4, ::8].reshape(-1, 3), axis=0)
    behind = backdrop[int(y), int(x)].astype(float)
    if rng.random() < 0.18:
        colour = behind * rng.uniform(0.45, 0.85)
    else:
        white = max(rng.uniform(140, 235), behind.mean() + 15)
        colour = white * (1 + rng.uniform(-0.1, 0.12) * np.array([1, 0, -1]))
        colour += rng.uniform(0, 0.5) * ((sky + behind) / 2 - colour)
    blue, green, red = colour
    return Plume(
        source=(x, y),
        rise=rise,
        wind=rise * rng.normal(0, rng.choice([1.2, 1.2, 3])),
        colour=(blue, green, red),
        density=log_uniform(rng, 0.12, 1.2),
        lifetime=rng.uniform(3, 12),
        spread=rng.uniform(0.12, 0.35),
        roughness=rng.uniform(0.15, 0.65),
        seed=int(rng.integers(1 << 20)),
    )


def _with_drift(box: Box) -> Box:
    """Some labellers boxed only the column, so the smoke may reach well beyond."""
    return box.grown(0.03 + 0.6 * box.width, 0.025 + 0.4 * box.height)


@functools.lru_cache(maxsize=CACHED_PICTURES)
def _source(path: Path) -> Pixels:
    try:
        return Picture.from_file(path).reduced(SCREEN_PIXELS)
    except PictureError as error:
        raise InputError(f"{path.name}: {error}") from error
