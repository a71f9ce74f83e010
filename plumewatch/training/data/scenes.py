"""Replays of real sequences with smoke and distractors added, run through the live channel code."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from plumewatch.training.augmentation.camera_effects import Framing, Sensor
from plumewatch.training.augmentation.compositor import Compositor
from plumewatch.training.augmentation.distractors import log_uniform
from plumewatch.training.data.stretches import source_of, stretch_of
from plumewatch.vision.channels.data_models import DATA_MODELS, DEFAULT_DATA_MODEL, working_pixels
from plumewatch.vision.channels.memory import observe
from plumewatch.vision.datasets.inputs import Sizing, channels_of
from plumewatch.vision.imaging.arrays import Channels
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence

CLEARLY_VISIBLE_LEVELS, FEWEST_PIXELS = 7.0, 20
FAINTEST_CHANGE, GLARING_CHANGE = 32, 105
"""In the companded channel: about two and a half grey levels, and twenty."""
NOISE_MARGIN = 1.5
DRIFTS_FOR_S = 360.0
NAMES = DATA_MODELS[DEFAULT_DATA_MODEL]
WHOLE_FRAME = Box(0, 0, 1, 1)


def scene_model(data_model: str) -> str:
    """The data model of the scenes for a network's. It begins with `NAMES`, which tell where smoke shows."""
    return DEFAULT_DATA_MODEL if set(DATA_MODELS[data_model]) <= set(NAMES) else "change-temporal"


def places_in_scene(data_model: str) -> list[int]:
    return [DATA_MODELS[scene_model(data_model)].index(name) for name in DATA_MODELS[data_model]]


@dataclass(frozen=True, slots=True)
class Smoke:
    box: Box
    minutes: float
    real: bool


@dataclass(frozen=True, slots=True)
class Scene:
    channels: Channels
    sources: tuple[LabelledSequence, LabelledSequence]
    """The sequence that it shows, and the one that lent it smoke or nuisances."""
    smoke: tuple[Smoke, ...]
    unknown: tuple[Box, ...]
    """Places that may hold smoke which nobody boxed, or too faint to ask for. They are no negatives."""
    rejected: tuple[Box, ...] = ()
    """Where a model raised a false alarm."""
    is_complete: bool = True
    awaited: tuple[Box, ...] = ()
    """Where smoke is yet to come. Unless these are seen clear too, a network learns the scenery."""


def replay_as_filmed(
    rng: Generator, sequence: LabelledSequence, sizing: Sizing = working_pixels, data_model: str = DEFAULT_DATA_MODEL
) -> Iterator[Scene]:
    """One random stretch of a sequence, just as detection saw it."""
    stretch = replace(sequence, frames=tuple(sorted(stretch_of(rng, sequence), key=lambda frame: frame.time_s)))
    for frame, channels in channels_of(stretch, data_model, sizing):
        yield _shown(_as_labelled(channels, frame, sequence, lambda box: box))


def replay_altered(
    rng: Generator, sequence: LabelledSequence, donor: LabelledSequence | None, data_model: str = DEFAULT_DATA_MODEL
) -> Iterator[Scene]:
    """One random stretch of a sequence, as another camera might have seen it on another day."""
    frames = stretch_of(rng, sequence)
    fire = next(iter(sequence.nearest_boxes(0)), Box(0.5, 0.55, 0.5, 0.55))
    focus = next((one.box for frame in reversed(frames) for one in frame.negatives), fire)
    first = source_of(frames[0].path)
    framing, sensor = Framing.random(rng, (first.shape[1], first.shape[0]), focus.centre), Sensor.random(rng)
    pace = log_uniform(rng, 0.35, 2) if rng.random() < 0.4 else 1.0
    # Stronger nuisances and fainter smoke than the footage has.
    vividness = log_uniform(rng, 0.55, 1.8) if rng.random() < 0.3 else 1.0
    times = [abs(frame.time_s - frames[0].time_s) / 60 for frame in frames]
    # A fire stands on land, so the first box says roughly where the land is.
    fire, (width, height) = framing.box(fire).clipped(), framing.size
    stage = Compositor.random(
        rng, framing.picture(first), fire.y1 * height, times, donor, framing.zoom, fire.centre[0] * width
    )

    memory = None
    for index, (frame, minutes) in enumerate(zip(frames, times, strict=True)):
        source = source_of(frame.path)
        if vividness != 1 and source.shape == first.shape:
            source = cv2.addWeighted(source, vividness, first, 1 - vividness, 0)
        image = framing.picture(source)
        added = stage.draw(image, index, minutes)
        seen = observe(memory, sensor.record(rng, image), minutes * 60 * pace, data_model)
        memory, scene = seen.memory, _as_labelled(seen.channels, frame, sequence, framing.box)
        smoke = [
            Smoke(mark.box, age, real=False)
            for mark, age in added.marks
            if mark.contrast >= CLEARLY_VISIBLE_LEVELS and mark.box.area * image.size / 3 >= FEWEST_PIXELS
        ]
        yield _shown(
            replace(
                scene,
                sources=(sequence, donor or sequence),
                smoke=(*scene.smoke, *smoke),
                unknown=(*scene.unknown, *added.unknown),
                awaited=(*scene.awaited, *added.awaited),
            )
        )


def _as_labelled(
    channels: Channels, frame: LabelledFrame, sequence: LabelledSequence, place: Callable[[Box], Box]
) -> Scene:
    minutes, sources = (frame.time_s - (sequence.onset_s or 0)) / 60, (sequence, sequence)
    smoke = tuple(Smoke(place(box), minutes, real=True) for box in frame.boxes)
    rejected = tuple(place(negative.box) for negative in frame.negatives)
    if frame.is_clear:
        return Scene(
            channels, sources, (), (), rejected, awaited=tuple(map(place, sequence.nearest_boxes(frame.time_s)))
        )
    if frame.is_complete:
        near = {
            box for late_s in (-DRIFTS_FOR_S, 0, DRIFTS_FOR_S) for box in sequence.nearest_boxes(frame.time_s + late_s)
        }
        return Scene(channels, sources, smoke, tuple(with_drift(place(box)) for box in sorted(near)), rejected)
    # All but a rejected region, as the four boxes round it.
    x0, y0, x1, y1 = rejected[0] if rejected else (0, 0, 0, 0)
    unknown = Box(-1, -1, x0, 2), Box(x1, -1, 2, 2), Box(x0, -1, x1, y0), Box(x0, y1, x1, 2)
    return Scene(channels, sources, smoke, unknown, rejected[:1], is_complete=False)


def _shown(scene: Scene) -> Scene:
    return replace(scene, smoke=tuple(one for one in scene.smoke if _shows(scene.channels, one.box)))


def _shows(channels: Channels, box: Box) -> bool:
    """Whether anything in the box has changed markedly more than what lies beside it.

    Boxes were drawn on larger pictures. Asking for smoke that is gone from these would
    teach a network the scenery instead.
    """
    _, height, width = channels.shape
    x0, y0, x1, y1 = box.clipped().pixels(width, height)
    if box.shared_area(WHOLE_FRAME) <= box.area / 3 or x1 == x0 or y1 == y0:
        return False
    reach, grain = max(x1 - x0, 40), (min(max((x1 - x0) // 5, 4), 15), min(max((y1 - y0) // 5, 3), 9))
    left = max(x0 - reach, 0)
    band = channels[NAMES.index("settled"), y0:y1, left : x1 + reach].astype(np.float32) - 128
    change = np.abs(cv2.blur(band, grain))
    beside = np.delete(change, np.s_[x0 - left : x1 - left], axis=1)
    usual = float(np.percentile(beside, 75)) if beside.size else 0
    return bool(change[:, x0 - left : x1 - left].max() >= min(FAINTEST_CHANGE + NOISE_MARGIN * usual, GLARING_CHANGE))


def with_drift(box: Box) -> Box:
    """Some labellers boxed only the column, so the smoke may reach well beyond."""
    return box.grown(0.03 + 0.6 * box.width, 0.025 + 0.4 * box.height)
