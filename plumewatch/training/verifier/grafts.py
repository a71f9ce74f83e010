"""Sequences with smoke or nuisances laid into real footage, for the verifier to learn from and to be tested on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from plumewatch.training.augmentation.camera_effects import Sensor
from plumewatch.training.augmentation.compositor import Compositor, place_for_a_fire, random_plume
from plumewatch.training.augmentation.copy_paste import SOURCE_WIDTH, Clip, Paste
from plumewatch.training.augmentation.distractors import Distractor, log_uniform, scatter_distractors
from plumewatch.training.augmentation.fog import ValleyFog
from plumewatch.training.augmentation.foreground import Sun
from plumewatch.training.augmentation.lens import scatter_on_lens
from plumewatch.training.data.stretches import ALREADY_BURNING_SHARE, source_of, spaced
from plumewatch.vision.datasets.inputs import Pictures
from plumewatch.vision.health.image_stats import Glance
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence, Mark, Truth

FRAME_EVERY_S = 60
FRAMES_BEFORE, FRAMES_BURNING = (3, 16), 9
TEST_FRAMES_BEFORE, TEST_FRAMES_BURNING, TRIES = 12, 11, 20
FOGGY_SHARE = 0.2
DIMMEST_DAY, FAINTEST_LEVELS = 60, 7.0
PLAIN_LEVELS, PLAIN_SHARE, PLAIN_BY_FRAME = 20, 0.001, 5
"""A plain plume changes that share of the picture by that many grey levels, five minutes in."""


@dataclass(frozen=True)
class Staged:
    """A sequence whose pictures exist in memory alone. It is replayed as a corruption is."""

    sequence: LabelledSequence
    jpegs: dict[int, bytes]

    @classmethod
    def of(cls, host: LabelledSequence, frames: Sequence[LabelledFrame], images: Sequence[Pixels]) -> "Staged":
        jpegs = {frame.at: encode_jpeg(image, 92) for frame, image in zip(frames, images, strict=True)}
        return cls(replace(host, frames=tuple(frames), is_simulated=True, place=None), jpegs)

    def __call__(self, host: LabelledSequence) -> tuple[LabelledSequence, Pictures]:
        return self.sequence, lambda frame, _: Picture.from_bytes(self.jpegs[frame.at])


def refilmed(rng: Generator, host: LabelledSequence) -> Staged:
    """Its own fire or false alarm and the minutes before, as another camera might have seen them."""
    frames = spaced(host.frames)
    subject = next((index for index, frame in enumerate(frames) if frame.marks or frame.negatives), 0)
    lead = -rng.integers(5) if rng.random() < ALREADY_BURNING_SHARE else 2 * rng.integers(*FRAMES_BEFORE)
    first = min(max(subject - int(lead), 0), len(frames) - 1)
    frames = frames[first : max(subject, first) + FRAMES_BURNING + 1]
    crop, sensor = _Crop.random(rng), Sensor.random(rng)
    images = [sensor.record(rng, image) for image in crop.images(frames)]
    return Staged.of(host, [crop.label(frame) for frame in frames], images)


def for_training(rng: Generator, host: LabelledSequence, clips: Sequence[Clip]) -> Staged | None:
    """A clear stretch as another camera might have seen it: with nuisances, and by day mostly with smoke."""
    frames = spaced(host.frames)
    # Round a rejected alarm little is known to be clear, but a plume can still be laid in.
    clear = [frame for frame in frames if frame.is_clear] or [frame for frame in frames if not frame.has_smoke]
    if not (clear := clear[:: rng.choice([1, 1, -1, 2, -2])]):
        return None
    onset = int(rng.integers(*FRAMES_BEFORE))
    images = _Crop.random(rng).images(_stretch(rng, clear, onset + FRAMES_BURNING))
    backdrop, land_y = images[onset], skyline(images[onset])
    nuisances: list[Distractor] = [Sun.random(rng, backdrop.shape[1], land_y)] if rng.random() < 0.1 else []
    nuisances += [ValleyFog.random(rng, backdrop, land_y)] if rng.random() < FOGGY_SHARE and is_daylit(backdrop) else []
    for chance, scatter in [(0.5, scatter_on_lens), (0.4, scatter_distractors)]:
        nuisances += scatter(rng, backdrop, land_y, len(images)) if rng.random() < chance else []
    stage = Compositor(nuisances, [], [], [])
    for _ in range(rng.choice([0, 1, 1, 1, 2]) if is_daylit(backdrop) else 0):
        if clips and rng.random() < 0.75:
            zoom = backdrop.shape[1] / SOURCE_WIDTH * log_uniform(rng, 0.7, 2.4)
            clip = clips[int(rng.integers(len(clips)))].from_first_box().desaturated(rng.random() ** 0.5)
            clip = clip.varied(rng, zoom, log_uniform(rng, 0.9, 2))
            stage.real_plumes.append(Paste(clip, place_for_a_fire(rng, backdrop, land_y)[:2], onset))
        else:
            stage.drawn_plumes.append((random_plume(rng, backdrop, land_y), onset))
    sensor = Sensor.random(rng)
    return _staged(host, images, stage, clear[0].truth, lambda image: sensor.record(rng, image))


def for_testing(
    rng: Generator, host: LabelledSequence, clips: Sequence[Clip], spot: tuple[LabelledFrame, Box] | None = None
) -> Staged | None:
    """A plain real plume in a daylit stretch: on its land, or else at that time and place. None if no try makes one."""
    for _ in range(TRIES if clips else 0):
        first = host.frames.index(spot[0]) - TEST_FRAMES_BEFORE if spot else None
        frames = _stretch(rng, host.frames, TEST_FRAMES_BEFORE + TEST_FRAMES_BURNING, first)
        backdrop = source_of(frames[TEST_FRAMES_BEFORE + PLAIN_BY_FRAME].path)
        if is_daylit(backdrop) and (graft := _plain_graft(rng, backdrop, clips, spot[1] if spot else None)):
            images = [source_of(frame.path) for frame in frames]
            if all(map(is_daylit, images[TEST_FRAMES_BEFORE:])):
                return _staged(host, images, Compositor([], [], [graft], []))
    return None


def _plain_graft(rng: Generator, backdrop: Pixels, clips: Sequence[Clip], spot: Box | None) -> Paste | None:
    """At its own strength, and up to twice its own size. None if it would not be plain against that backdrop."""
    height, width = backdrop.shape[:2]
    clip = clips[int(rng.integers(len(clips)))].from_first_box().desaturated(0.5)
    clip = clip.varied(rng, width / SOURCE_WIDTH * log_uniform(rng, 1, 2), 1)
    foot = (
        (spot.centre[0] * width, spot.y1 * height) if spot else place_for_a_fire(rng, backdrop, skyline(backdrop))[:2]
    )
    graft = Paste(clip, foot, TEST_FRAMES_BEFORE)
    graft.draw(drawn := backdrop.copy(), TEST_FRAMES_BEFORE + PLAIN_BY_FRAME)
    change = cv2.blur(drawn[..., 1].astype(np.float32) - backdrop[..., 1], (5, 5))
    return graft if (np.abs(change) >= PLAIN_LEVELS).mean() >= PLAIN_SHARE else None


def is_daylit(image: Pixels) -> bool:
    look = Glance.at(image)
    return look.brightness >= DIMMEST_DAY and not look.is_grey


def skyline(image: Pixels) -> float:
    """The row that best parts a bright, bluish sky from the land below it."""
    rows = np.median(image[:, ::8, 0], axis=1).astype(float)
    above = np.arange(1, len(rows))
    contrast = np.cumsum(rows - rows.mean())[:-1] / np.sqrt(above * above[::-1])
    least, most = len(rows) // 5, len(rows) * 9 // 10
    return float(least + contrast[least:most].argmax())


def _stretch(
    rng: Generator, frames: Sequence[LabelledFrame], count: int, first: int | None = None
) -> list[LabelledFrame]:
    """Clear weather is as real backwards as forwards, so a short clip goes to and fro."""
    first = int(rng.integers(max(len(frames) - count, 0) + 1)) if first is None else first
    there_and_back = [*frames, *frames[-2:0:-1]]
    return [there_and_back[(first + index) % len(there_and_back)] for index in range(count)]


def _staged(
    host: LabelledSequence,
    images: Sequence[Pixels],
    stage: Compositor,
    bare: Truth = Truth.CLEAR,
    record: Callable[[Pixels], Pixels] = np.asarray,
) -> Staged:
    """The stage is drawn on the images, a minute apart. `bare` is the truth of one with no plume on it."""
    frames, drawn = [], []
    for index, image in enumerate(images):
        added = stage.draw(image := image.copy(), index, index)
        marks = tuple(Mark(1, mark.box.clipped()) for mark, _ in added.marks if mark.contrast >= FAINTEST_LEVELS)
        truth = Truth.UNBOXED if added.unknown else bare
        frames.append(LabelledFrame(f"{index}.jpg", index * FRAME_EVERY_S, truth, marks))
        drawn.append(record(image))
    return Staged.of(host, frames, drawn)


@dataclass(frozen=True)
class _Crop:
    window: Box
    is_flipped: bool

    @classmethod
    def random(cls, rng: Generator) -> "_Crop":
        share = rng.uniform(0.7, 1)
        left, top = rng.uniform(0, 1 - share, 2)
        return cls(Box(left, top, left + share, top + share), rng.random() < 0.5)

    def images(self, frames: Sequence[LabelledFrame]) -> list[Pixels]:
        size = source_of(frames[0].path).shape[1::-1]
        x0, y0, x1, y1 = self.window.pixels(*size)
        cuts = (cv2.resize(source_of(frame.path), size)[y0:y1, x0:x1] for frame in frames)
        return [cv2.flip(cut, 1) if self.is_flipped else cut.copy() for cut in cuts]

    def label(self, frame: LabelledFrame) -> LabelledFrame:
        marks = tuple(mark._replace(outline=self._box(box)) for mark, box in zip(frame.marks, frame.boxes, strict=True))
        negatives = tuple(one._replace(box=self._box(one.box)) for one in frame.negatives)
        return frame._replace(marks=marks, negatives=negatives)

    def _box(self, box: Box) -> Box:
        x0, y0, x1, y1 = box = box.inside(self.window)
        return Box(1 - x1, y0, 1 - x0, y1) if self.is_flipped else box
