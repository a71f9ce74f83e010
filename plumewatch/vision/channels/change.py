"""The default detector's channels: how a frame differs from its view's recent past.

Memories are averages that decay by capture time, so that the channels mean the same
at a frame a second and at a frame a minute. They count in 128ths of a grey level, in 16 bits.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from plumewatch.vision.channels.data_models import PAST
from plumewatch.vision.imaging.alignment import shift_over
from plumewatch.vision.imaging.arrays import Fixed, Pixels, Plane

RECENT_S, MEDIUM_S, SETTLED_S, UNREST_S = 60.0, 200.0, 900.0, 600.0
PAST_EVERY_S = 100.0
LIGHTING_CELL = 16
STEPS_PER_LEVEL, LEVEL = 4, 128
LEAST_WEIGHT = 1 / 64
"""A smaller step would round faint smoke away, so fast frames save their time up."""

# A faint plume moves a pixel by a few levels and a cloud by dozens: give the faint end most of the range.
_LEVELS = (np.arange(256) - 128) / STEPS_PER_LEVEL
_COMPAND = np.clip(128 + 127 * np.arcsinh(_LEVELS / 3) / np.arcsinh(32 / 3), 0, 255).round().astype(np.uint8)


def in_fixed_point(plane: Pixels) -> Fixed:
    return np.multiply(plane, LEVEL, dtype=np.int16)


def in_levels(plane: Fixed) -> Pixels:
    return cv2.convertScaleAbs(plane, alpha=1 / LEVEL)


@dataclass(frozen=True, slots=True)
class Average:
    plane: Fixed
    time_constant_s: float
    owed_s: float = 0.0
    """Time that it has yet to take in."""

    def after(self, new: Fixed, elapsed_s: float, span_s: float) -> "Average":
        owed_s = self.owed_s + elapsed_s
        # A young memory is a plain mean, or its first frame would linger as a ghost.
        weight = max(1 - math.exp(-owed_s / self.time_constant_s), owed_s / max(span_s, 1e-3))
        if weight < LEAST_WEIGHT:
            return replace(self, owed_s=owed_s)
        return Average(cv2.addWeighted(self.plane, 1 - weight, new, weight, 0), self.time_constant_s)

    def shifted(self, dx: int, dy: int, filler: Fixed) -> "Average":
        return replace(self, plane=shift_over(self.plane, dx, dy, filler))


@dataclass(frozen=True, slots=True)
class ChangeMemory:
    recent: Average
    medium: Average
    settled: Average
    tint: Average
    unrest: Average
    """How far each pixel usually strays from `recent`: high on clouds, leaves and swaying masts."""
    age_s: float
    past: tuple[Pixels, ...]
    """What the `settled` channel showed, the newest first. A plume stays rooted in these, and a shadow moves on."""
    past_age_s: float

    @classmethod
    def start(cls, luma: Fixed, tint: Fixed) -> "ChangeMemory":
        recent, medium, settled = (Average(luma, span_s) for span_s in (RECENT_S, MEDIUM_S, SETTLED_S))
        unrest, past = Average(np.zeros_like(luma), UNREST_S), (np.full(luma.shape, 128, np.uint8),) * len(PAST)
        return cls(recent, medium, settled, Average(tint, SETTLED_S), unrest, 0.0, past, 0.0)

    @property
    def planes(self) -> list[Fixed]:
        return [*(one.plane for one in (self.recent, self.medium, self.settled, self.tint, self.unrest)), *self.past]

    def shifted(self, dx: int, dy: int, luma: Fixed, tint: Fixed) -> "ChangeMemory":
        """This memory moved to follow the camera; newly seen edges start from the frame."""
        return ChangeMemory(
            self.recent.shifted(dx, dy, luma),
            self.medium.shifted(dx, dy, luma),
            self.settled.shifted(dx, dy, luma),
            self.tint.shifted(dx, dy, tint),
            self.unrest.shifted(dx, dy, self.unrest.plane),
            self.age_s,
            tuple(shift_over(plane, dx, dy, plane) for plane in self.past),
            self.past_age_s,
        )

    def observe(self, luma: Fixed, tint: Fixed, elapsed_s: float) -> tuple["ChangeMemory", dict[str, Pixels]]:
        """The memory with this frame in it, and the frame's channels against the memory without it."""
        settled_gain = _gain(luma, self.settled)
        recent = _difference(luma, self.recent, _gain(luma, self.recent), reach=9)
        differences = {
            "recent": recent,
            "medium": _difference(luma, self.medium, _gain(luma, self.medium), reach=11),
            "settled": _difference(luma, self.settled, settled_gain, reach=15),
            "tint": _difference(tint, self.tint, settled_gain, reach=15),
            "unrest": cv2.convertScaleAbs(self.unrest.plane, alpha=STEPS_PER_LEVEL / LEVEL, beta=128),
        }
        strayed = np.multiply(cv2.absdiff(recent, np.full_like(recent, 128)), LEVEL // STEPS_PER_LEVEL, dtype=np.int16)
        age_s = self.age_s + elapsed_s
        span_s = age_s + elapsed_s
        channels = {name: cv2.LUT(plane, _COMPAND) for name, plane in differences.items()}
        past, past_age_s = self.past, self.past_age_s + elapsed_s
        if past_age_s >= PAST_EVERY_S:
            past, past_age_s = (channels["settled"], *past[:-1]), 0
        memory = ChangeMemory(
            self.recent.after(luma, elapsed_s, span_s),
            self.medium.after(luma, elapsed_s, span_s),
            self.settled.after(luma, elapsed_s, span_s),
            self.tint.after(tint, elapsed_s, span_s),
            self.unrest.after(strayed, elapsed_s, age_s),
            age_s,
            past,
            past_age_s,
        )
        return memory, channels | dict(zip(PAST, self.past, strict=True))


def _cells(plane: Fixed) -> Plane:
    """One sample per lighting cell. Medians are taken over many, so they need no averaging."""
    return plane[LIGHTING_CELL // 2 :: LIGHTING_CELL, LIGHTING_CELL // 2 :: LIGHTING_CELL].astype(np.float32)


def _gain(luma: Fixed, remembered: Average) -> float:
    return float(np.median((_cells(luma) + 4 * LEVEL) / (_cells(remembered.plane) + 4 * LEVEL).clip(min=LEVEL)))


def _difference(plane: Fixed, remembered: Average, gain: float, reach: int) -> Pixels:
    """`plane - remembered` round 128, less the exposure change and any lighting wider than `reach` cells."""
    scale = STEPS_PER_LEVEL / LEVEL
    fine = cv2.addWeighted(plane, scale, remembered.plane, -gain * scale, 0)
    height, width = fine.shape
    coarse = np.clip(_cells(fine) / 2 + 128, 0, 255).astype(np.uint8)
    lighting = (cv2.blur(cv2.medianBlur(coarse, reach).astype(np.float32), (3, 3)) - 128) * 2 - 128
    lighting = cv2.resize(lighting.round().astype(np.int16), (width, height), interpolation=cv2.INTER_LINEAR)
    return cv2.subtract(fine, lighting, dtype=cv2.CV_8U)
