"""Real sequences as worse or other cameras would have given them. All of it is simulated."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator, default_rng

from plumewatch.vision.datasets.inputs import Pictures, picture_of
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence

Corruption = Callable[[LabelledSequence], tuple[LabelledSequence, Pictures]]
Alteration = Callable[[Pixels, Generator], Pixels]
PATROL_EVERY_S, FRAMES_PER_STOP, BURNING_FOR_S, NOISE_LEVELS = 170, 3, 300, 1.5
FILMED_AROUND_S = 600


def _altered(alter: Alteration, quality: int = 92) -> Corruption:
    def picture(frame: LabelledFrame, sequence: LabelledSequence) -> Picture:
        pixels = alter(picture_of(frame, sequence).native, default_rng(abs(frame.at)))
        return Picture.from_bytes(encode_jpeg(pixels, quality))

    return lambda sequence: (sequence, picture)


def _exposure_jump(image: Pixels, rng: Generator) -> Pixels:
    return cv2.convertScaleAbs(image, alpha=rng.uniform(0.7, 1.4)) if rng.random() < 0.25 else image


def _grey(image: Pixels, rng: Generator) -> Pixels:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _as_wide_as(width: int) -> Corruption:
    def resized(image: Pixels, rng: Generator) -> Pixels:
        scale = width / image.shape[1]
        return cv2.resize(
            image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        )

    return _altered(resized, 85)


@dataclass(frozen=True)
class _Unsteady:
    """Each frame is off by a random share of its size and a roll, both as standard deviations. Its boxes go with it."""

    share: float
    degrees: float

    def __call__(self, sequence: LabelledSequence) -> tuple[LabelledSequence, Pictures]:
        return replace(sequence, frames=tuple(map(self._label, sequence.frames))), self._picture

    def _error(self, frame: LabelledFrame) -> list[float]:
        errors = default_rng(list(frame.path.name.encode())).normal(0, (self.share, self.share, self.degrees))
        return [float(one) for one in errors]

    def _label(self, frame: LabelledFrame) -> LabelledFrame:
        dx, dy, _ = self._error(frame)
        marks = (
            mark._replace(outline=tuple(np.add(np.reshape(mark.outline, (-1, 2)), (dx, dy)).ravel().tolist()))
            for mark in frame.marks
        )
        return frame._replace(marks=tuple(marks))

    def _picture(self, frame: LabelledFrame, sequence: LabelledSequence) -> Picture:
        image, (dx, dy, roll) = picture_of(frame, sequence).native, self._error(frame)
        height, width = image.shape[:2]
        placing = (
            cv2.getRotationMatrix2D((width / 2, height / 2), roll, 1)
            + np.c_[np.zeros((2, 2)), (dx * width, dy * height)]
        )
        moved = cv2.warpAffine(image, placing, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        return Picture.from_pixels(with_noise(moved, default_rng(abs(frame.at))))


_off_preset = _Unsteady(0.01, 0.2)


def _patrol(sequence: LabelledSequence) -> tuple[LabelledSequence, Pictures]:
    stops = [sequence.frames[0]]
    for frame in sequence.frames:
        if frame.time_s - stops[-1].time_s >= PATROL_EVERY_S:
            stops.append(frame)
    frames = (
        stop._replace(time_s=stop.time_s + second, series=series)
        for series, stop in enumerate(stops)
        for second in range(FRAMES_PER_STOP)
    )
    return _off_preset(replace(sequence, frames=tuple(frames)))


def _every_second(sequence: LabelledSequence) -> tuple[LabelledSequence, Pictures]:
    """Each real frame fades in from its own capture time on, so no picture knows the future. Only round the onset."""
    frames, fades = [], {}
    boxed_s = next((frame.time_s for frame in sequence.frames if frame.marks), np.inf)
    first_s, last_s = (sequence.onset_s or -np.inf) - FILMED_AROUND_S, boxed_s + FILMED_AROUND_S + 60
    sequence = replace(sequence, frames=tuple(one for one in sequence.frames if first_s <= one.time_s <= last_s))
    for before, frame, after in zip(
        sequence.frames[:1] + sequence.frames, sequence.frames, sequence.frames[1:], strict=False
    ):
        seconds = min(round(after.time_s - frame.time_s), 120)
        for second in range(seconds):
            frames.append(frame._replace(time_s=frame.time_s + second))
            fades[frames[-1].at] = before, frame, (second + 1) / seconds

    @functools.lru_cache(2)
    def pixels(frame: LabelledFrame) -> Pixels:
        return picture_of(frame, sequence).native

    def picture(frame: LabelledFrame, _: LabelledSequence) -> Picture:
        old, new, share = fades[frame.at]
        faded = cv2.addWeighted(pixels(old), 1 - share, pixels(new), share, 0)
        return Picture.from_pixels(with_noise(faded, default_rng(abs(frame.at))))

    return replace(sequence, frames=tuple(frames)), picture


def _already_burning(sequence: LabelledSequence) -> tuple[LabelledSequence, Pictures]:
    boxed_s = next((frame.time_s for frame in sequence.frames if frame.marks), -np.inf)
    frames = tuple(frame for frame in sequence.frames if frame.time_s >= boxed_s + BURNING_FOR_S)
    return replace(sequence, frames=frames or sequence.frames[-1:]), picture_of


def with_noise(image: Pixels, rng: Generator, levels: float = NOISE_LEVELS) -> Pixels:
    """A sensor's noise, with that standard deviation."""
    (height, width), (x, y) = image.shape[:2], rng.integers(0, 128, 2)
    grain = _grain(max(height, width) // 1024 + 1)[y : y + height, x : x + width]
    return cv2.addWeighted(image, 1, grain, levels / 32, -4 * levels)


@functools.cache
def _grain(kilopixels: int) -> Pixels:
    side = 1024 * kilopixels + 128
    return cv2.cvtColor(cv2.convertScaleAbs(default_rng(0).normal(128, 32, (side, side))), cv2.COLOR_GRAY2BGR)


CORRUPTIONS: dict[str, Corruption] = {
    "shake": _Unsteady(0.003, 0.1),
    "preset-error": _off_preset,
    "exposure-jumps": _altered(_exposure_jump),
    "grey": _altered(_grey),
    "heavy-jpeg": _altered(lambda image, rng: image, 25),
    "720p": _as_wide_as(1280),
    "1080p": _as_wide_as(1920),
    "4k": _as_wide_as(3840),
    "patrol": _patrol,
    "already-burning": _already_burning,
    "every-second": _every_second,
}
