"""Real smoke and real nuisances, lifted from one sequence as a difference and laid into another."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from plumewatch.training.augmentation.distractors import log_uniform
from plumewatch.training.data.stretches import source_of, spaced
from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence
from plumewatch.vision.simulator.plumes import Mark

BACKGROUND_FRAMES, LONGEST_CLIP, SHORTEST_CLIP = 3, 24, 8
CLIPS_KEPT = 32
SOURCE_WIDTH = 640
OPAQUE_AT_LEVELS = 70


@dataclass(frozen=True)
class Clip:
    """How a region of a view changed, frame by frame."""

    changes: list[Plane]
    boxes: list[Box | None]
    """The smoke in each, measured within the region."""
    foot: tuple[float, float]

    def desaturated(self, share: float) -> "Clip":
        """Grey smoke before a blue sky is a change towards yellow, which it would not be elsewhere."""
        changes = [one + share * (one.mean(axis=2, keepdims=True) - one) for one in self.changes]
        return Clip(changes, self.boxes, self.foot)

    def from_first_box(self) -> "Clip":
        first = next(index for index, box in enumerate(self.boxes) if box)
        return Clip(self.changes[first:], self.boxes[first:], self.foot)

    def varied(self, rng: Generator, zoom: float, strength: float) -> "Clip":
        stretch, is_flipped = log_uniform(rng, 0.8, 1.25), rng.random() < 0.5
        height, width = self.changes[0].shape[:2]
        size = max(round(width * zoom * stretch), 4), max(round(height * zoom / stretch), 4)
        kernel = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
        changes = [strength * cv2.resize(one, size, interpolation=kernel) for one in self.changes]
        if not is_flipped:
            return Clip(changes, self.boxes, self.foot)
        boxes = [box and Box(1 - box.x1, box.y0, 1 - box.x0, box.y1) for box in self.boxes]
        return Clip([cv2.flip(one, 1) for one in changes], boxes, (1 - self.foot[0], self.foot[1]))


@dataclass(frozen=True)
class Paste:
    clip: Clip
    place: tuple[float, float]
    """Of the clip's foot, in pixels."""
    first_frame: int

    def draw(self, image: Pixels, frame: int) -> tuple[Box, Mark | None] | None:
        """The region that it touched, and its smoke if that is boxed. After its end it stands still."""
        if frame < self.first_frame:
            return None
        index = frame - self.first_frame
        change = self.clip.changes[min(index, len(self.clip.changes) - 1)]
        (down, across), (height, width) = change.shape[:2], image.shape[:2]
        x, y = round(self.place[0] - self.clip.foot[0] * across), round(self.place[1] - self.clip.foot[1] * down)
        left, top, right, bottom = max(x, 0), max(y, 0), min(x + across, width), min(y + down, height)
        if right - left < 4 or bottom - top < 4:
            return None
        patch, change = image[top:bottom, left:right], change[top - y : bottom - y, left - x : right - x]
        region, mark, laid = (
            Box.of_pixels(x, y, across, down, width, height),
            None,
            cv2.add(change, patch, dtype=cv2.CV_32F),
        )
        if any(self.clip.boxes):
            strength = cv2.blur(np.abs(change[..., 1]), (3, 3))
            # Smoke also hides the detail behind it.
            opacity = np.minimum(strength / OPAQUE_AT_LEVELS, 0.9)[..., None]
            laid = laid + opacity * cv2.subtract(cv2.blur(patch, (7, 7)), patch, dtype=cv2.CV_32F)
            if box := index < len(self.clip.boxes) and self.clip.boxes[index]:
                # Over a white sky, brighter smoke changes nothing.
                shown = cv2.blur(np.abs(laid[..., 1].clip(0, 255) - patch[..., 1]), (3, 3))
                mark = Mark(box.outside(region), float(shown.max()))
        patch[:] = cv2.convertScaleAbs(np.maximum(laid, 0))
        return region, mark


def plume_clip(sequence: LabelledSequence) -> Clip | None:
    """The first minutes of a sequence's smoke, if clear frames come before them."""
    return _plume_clip(tuple(spaced(sequence.frames)))


@functools.lru_cache(CLIPS_KEPT)
def _plume_clip(frames: tuple[LabelledFrame, ...]) -> Clip | None:
    onset = next((index for index, frame in enumerate(frames) if not frame.is_clear), 0)
    burning = frames[onset : onset + LONGEST_CLIP]
    boxed = [Box.around(frame.boxes) if frame.marks else None for frame in burning]
    if onset < BACKGROUND_FRAMES or not any(boxed):
        return None
    first = next(box for box in boxed if box)
    region = Box.around(box for box in boxed if box).grown(0.03, 0.03).clipped()
    changes = _changes(frames[onset - BACKGROUND_FRAMES : onset], burning, region)
    reached = first
    for change, box in zip(changes, boxed, strict=True):
        reached = Box.around([reached, box or reached])
        change *= _feather(change, reached.grown(0.012, 0.012).inside(region))
    foot = first.inside(region)
    return Clip(changes, [box and box.inside(region) for box in boxed], (foot.centre[0], foot.y1))


def nuisance_clip(rng: Generator, sequence: LabelledSequence) -> Clip | None:
    """A busy region of a sequence's clear frames: clouds, shadows, haze or leaves."""
    clear = [frame for frame in spaced(sequence.frames) if frame.is_clear][:: rng.choice([1, -1, 2, -2])]
    if len(clear) < SHORTEST_CLIP + 1:
        return None
    first, *later = clear[rng.integers(len(clear) - SHORTEST_CLIP) :][:LONGEST_CLIP]
    before, after = (
        cv2.resize(source_of(one.path), (80, 60), interpolation=cv2.INTER_AREA) for one in (first, later[4])
    )
    difference = after[..., 1] - before[..., 1].astype(np.float32)
    busy = (difference - cv2.blur(difference, (9, 9))) ** 2
    # Captions lie along the top and the bottom.
    busy[:6] = busy[-4:] = 0
    row, column = divmod(int(rng.choice(busy.size, p=(busy.ravel() + 1e-3) / (busy + 1e-3).sum())), 80)
    x, y, reach = (column + 0.5) / 80, (row + 0.5) / 60, log_uniform(rng, 0.08, 0.3)
    changes = _changes([first], later, Box(x, y, x, y).grown(reach, reach * rng.uniform(0.3, 0.6)).clipped())
    feather = _feather(changes[0], Box(0.18, 0.22, 0.82, 0.78), softness=0.22)
    return Clip([change * feather for change in changes], [None] * len(changes), (0.5, 0.5))


def _changes(background: Sequence[LabelledFrame], frames: Sequence[LabelledFrame], region: Box) -> list[Plane]:
    """Less the change of light, and a little blurred, so that the source's own noise stays behind."""
    height, width = source_of(background[0].path).shape[:2]
    size = max(round(region.width * SOURCE_WIDTH), 8), max(round(region.height * SOURCE_WIDTH * height / width), 8)

    def cut(frame: LabelledFrame) -> Plane:
        image = source_of(frame.path)
        x0, y0, x1, y1 = region.pixels(image.shape[1], image.shape[0])
        piece = cv2.resize(image[y0:y1, x0:x1], size, interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(piece.astype(np.float32), (3, 3), 0.7)

    before = np.mean([cut(frame) for frame in background], axis=0)
    differences = [cut(frame) - before for frame in frames]
    rims = [np.concatenate([one[0], one[-1], one[:, 0], one[:, -1]]) for one in differences]
    return [one - np.median(rim, axis=0) for one, rim in zip(differences, rims, strict=True)]


def _feather(change: Plane, box: Box, softness: float = 0) -> Plane:
    """1 inside the box, fading to 0 outside it over `softness` of the region or a few pixels."""

    def ramp(length: int, first: float, last: float) -> Plane:
        places, fade = (np.arange(length, dtype=np.float32) + 0.5) / length, max(softness, 9 / length)
        return np.asarray(np.clip(1 + np.minimum(places - first, last - places) / fade, 0, 1) ** 2)

    return np.outer(ramp(len(change), box.y0, box.y1), ramp(change.shape[1], box.x0, box.x1))[..., None]
