"""The default detector's channels: how a frame differs from its view's recent past.

Memories are averages that decay by capture time, so that the channels mean the same
at a frame a second and at a frame a minute. They count in 128ths of a grey level, in 16 bits.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from plumewatch.vision.channels.data_models import PAST
from plumewatch.vision.imaging.alignment import shift_over, undo_motion
from plumewatch.vision.imaging.arrays import Fixed, Pixels, Plane
from plumewatch.vision.imaging.quantiles import quantile
from plumewatch.vision.imaging.recycling import recycled_like

RECENT_S, MEDIUM_S, SETTLED_S, UNREST_S = 60.0, 200.0, 900.0, 600.0
PAST_EVERY_S = 100.0
LIGHTING_CELL = 16
STEPS_PER_LEVEL, LEVEL = 4, 128
LEAST_WEIGHT = 1 / 64
"""A smaller step would round faint smoke away, so fast frames save their time up."""

_BLUR = np.array([1, 2, 1], np.float32) / 4
# A faint plume moves a pixel by a few levels and a cloud by dozens: give the faint end most of the range.
_LEVELS = (np.arange(256) - 128) / STEPS_PER_LEVEL
_COMPAND = np.clip(128 + 127 * np.arcsinh(_LEVELS / 3) / np.arcsinh(32 / 3), 0, 255).round().astype(np.uint8)
_COMPAND_PAIRS = _COMPAND[np.arange(2**16, dtype=np.uint16).view(np.uint8)].view(np.uint16)


def luma_of(grey: Pixels) -> Fixed:
    """Slightly blurred: pixel-sized noise and misregistration would drown faint smoke."""
    return cv2.sepFilter2D(grey, cv2.CV_16S, _BLUR * LEVEL, _BLUR)


def aligned_luma(grey: Pixels, motion: Plane) -> Fixed:
    """The same, with the camera's motion undone."""
    return cv2.multiply(undo_motion(grey, motion, _BLUR), np.full(1, float(LEVEL)), dtype=cv2.CV_16S)


def tint_of(blue: Pixels, red: Pixels) -> Fixed:
    tint = cv2.subtract(blue, red, dtype=cv2.CV_16S)
    tint *= LEVEL
    return tint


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
        blended = cv2.addWeighted(self.plane, 1 - weight, new, weight, 0, dst=recycled_like(new))
        return Average(blended, self.time_constant_s)

    def shifted(self, dx: int, dy: int, filler: Fixed) -> "Average":
        return replace(self, plane=shift_over(self.plane, dx, dy, filler))


@dataclass(frozen=True, slots=True)
class LumaMemory:
    """Every data model has it, since frames are aligned with it."""

    recent: Average
    medium: Average
    settled: Average
    age_s: float = 0.0

    @classmethod
    def start(cls, luma: Fixed) -> "LumaMemory":
        return cls(Average(luma, RECENT_S), Average(luma, MEDIUM_S), Average(luma, SETTLED_S))

    @property
    def averages(self) -> tuple[Average, Average, Average]:
        return self.recent, self.medium, self.settled

    def shifted(self, dx: int, dy: int, luma: Fixed) -> "LumaMemory":
        """This memory moved to follow the camera; newly seen edges start from the frame."""
        recent, medium, settled = (one.shifted(dx, dy, luma) for one in self.averages)
        return LumaMemory(recent, medium, settled, self.age_s)

    def after(self, luma: Fixed, elapsed_s: float) -> "LumaMemory":
        age_s = self.age_s + elapsed_s
        recent, medium, settled = (one.after(luma, elapsed_s, age_s + elapsed_s) for one in self.averages)
        return LumaMemory(recent, medium, settled, age_s)


@dataclass(frozen=True, slots=True)
class ChangeMemory:
    tint: Average
    unrest: Average
    """How far each pixel usually strays from `recent`: high on clouds, leaves and swaying masts."""
    past: tuple[Pixels, ...]
    """What the `settled` channel showed, the newest first. A plume stays rooted in these, and a shadow moves on."""
    past_age_s: float = 0.0

    @classmethod
    def start(cls, tint: Fixed) -> "ChangeMemory":
        past = (np.full(tint.shape, 128, np.uint8),) * len(PAST)
        return cls(Average(tint, SETTLED_S), Average(np.zeros_like(tint), UNREST_S), past)

    @property
    def planes(self) -> list[Fixed]:
        return [self.tint.plane, self.unrest.plane, *self.past]

    def shifted(self, dx: int, dy: int, tint: Fixed) -> "ChangeMemory":
        return ChangeMemory(
            self.tint.shifted(dx, dy, tint),
            self.unrest.shifted(dx, dy, self.unrest.plane),
            tuple(shift_over(plane, dx, dy, plane) for plane in self.past),
            self.past_age_s,
        )

    def observe(
        self, before: LumaMemory, luma: Fixed, tint: Fixed, elapsed_s: float
    ) -> tuple["ChangeMemory", dict[str, Pixels]]:
        """The memory with this frame in it, and the frame's channels against the memories without it."""
        recent_gain, medium_gain, settled_gain = _gains(luma, before.averages)
        recent = _difference(luma, before.recent, recent_gain, reach=9)
        channels = {
            "recent": _companded(recent),
            "medium": _companded(_difference(luma, before.medium, medium_gain, reach=11)),
            "settled": _companded(_difference(luma, before.settled, settled_gain, reach=15)),
            "tint": _companded(_difference(tint, self.tint, settled_gain, reach=15)),
            "unrest": _companded(cv2.convertScaleAbs(self.unrest.plane, alpha=STEPS_PER_LEVEL / LEVEL, beta=128)),
        }
        strayed = np.multiply(cv2.absdiff(recent, np.full(1, 128.0)), LEVEL // STEPS_PER_LEVEL, dtype=np.int16)
        age_s = before.age_s + elapsed_s
        past, past_age_s = self.past, self.past_age_s + elapsed_s
        if past_age_s >= PAST_EVERY_S:
            np.copyto(newest := recycled_like(past[0]), channels["settled"])
            past, past_age_s = (newest, *past[:-1]), 0
        memory = ChangeMemory(
            self.tint.after(tint, elapsed_s, age_s + elapsed_s),
            self.unrest.after(strayed, elapsed_s, age_s),
            past,
            past_age_s,
        )
        return memory, channels | dict(zip(PAST, self.past, strict=True))


def _companded(plane: Pixels) -> Pixels:
    """Two pixels at a time, where the width allows, takes half as long."""
    if plane.shape[1] % 2:
        return cv2.LUT(plane, _COMPAND)
    return cv2.LUT(plane.view(np.uint16), _COMPAND_PAIRS).view(np.uint8)


def _cells(plane: Fixed) -> Plane:
    """One sample per lighting cell. Medians are taken over many, so they need no averaging."""
    return plane[LIGHTING_CELL // 2 :: LIGHTING_CELL, LIGHTING_CELL // 2 :: LIGHTING_CELL].astype(np.float32)


def _gains(luma: Fixed, remembered: Sequence[Average]) -> list[float]:
    before = np.array([_cells(one.plane) for one in remembered])
    ratios = (_cells(luma) + 4 * LEVEL) / (before + 4 * LEVEL).clip(min=LEVEL)
    return [quantile(one, 0.5) for one in ratios]


def _difference(plane: Fixed, remembered: Average, gain: float, reach: int) -> Pixels:
    """`plane - remembered` round 128, less the exposure change and any lighting wider than `reach` cells."""
    scale = STEPS_PER_LEVEL / LEVEL
    fine = cv2.addWeighted(plane, scale, remembered.plane, -gain * scale, 0)
    height, width = fine.shape
    coarse = np.clip(_cells(fine) / 2 + 128, 0, 255).astype(np.uint8)
    lighting = (cv2.blur(cv2.medianBlur(coarse, reach).astype(np.float32), (3, 3)) - 128) * 2 - 128
    lighting = cv2.resize(lighting.round().astype(np.int16), (width, height), interpolation=cv2.INTER_LINEAR)
    return cv2.subtract(fine, lighting, dtype=cv2.CV_8U)
