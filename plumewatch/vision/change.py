"""The default detector's channels: how a frame differs from its view's recent past.

Memories are float averages that decay by capture time, so that the channels mean the same
at a frame a second and at a frame a minute.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from plumewatch.vision.alignment import shift_over
from plumewatch.vision.arrays import Pixels, Plane

RECENT_S, MEDIUM_S, SETTLED_S, UNREST_S = 60.0, 200.0, 900.0, 600.0
LIGHTING_CELL = 16
STEPS_PER_LEVEL = 4

# A faint plume moves a pixel by a few levels and a cloud by dozens: give the faint end most of the range.
_LEVELS = (np.arange(256) - 128) / STEPS_PER_LEVEL
_COMPAND = np.clip(128 + 127 * np.arcsinh(_LEVELS / 3) / np.arcsinh(32 / 3), 0, 255).round().astype(np.uint8)


@dataclass(frozen=True, slots=True)
class ChangeMemory:
    recent: Plane
    medium: Plane
    settled: Plane
    tint: Plane
    unrest: Plane
    """How far each pixel usually strays from `recent`: high on clouds, leaves and swaying masts."""
    age_s: float

    @classmethod
    def start(cls, luma: Plane, tint: Plane) -> "ChangeMemory":
        return cls(luma, luma, luma, tint, np.zeros_like(luma), 0.0)

    def shifted(self, dx: int, dy: int, luma: Plane, tint: Plane) -> "ChangeMemory":
        """This memory moved to follow the camera; newly seen edges start from the frame."""
        return ChangeMemory(
            shift_over(self.recent, dx, dy, luma),
            shift_over(self.medium, dx, dy, luma),
            shift_over(self.settled, dx, dy, luma),
            shift_over(self.tint, dx, dy, tint),
            shift_over(self.unrest, dx, dy, self.unrest),
            self.age_s,
        )

    def observe(self, luma: Plane, tint: Plane, elapsed_s: float) -> tuple["ChangeMemory", dict[str, Pixels]]:
        """The memory with this frame in it, and the frame's channels against the memory without it."""
        light = _cells(luma)
        settled_gain = _gain(light, self.settled)
        recent = _difference(luma, self.recent, _gain(light, self.recent), reach=9)
        differences = {
            "recent": recent,
            "medium": _difference(luma, self.medium, _gain(light, self.medium), reach=11),
            "settled": _difference(luma, self.settled, settled_gain, reach=15),
            "tint": _difference(tint, self.tint, settled_gain, reach=15),
        }
        channels = {name: cv2.LUT(plane, _COMPAND) for name, plane in differences.items()}
        channels["unrest"] = cv2.LUT(cv2.convertScaleAbs(self.unrest, alpha=STEPS_PER_LEVEL, beta=128), _COMPAND)

        age_s = self.age_s + elapsed_s

        def blend(old: Plane, new: Plane, time_constant_s: float, span_s: float) -> Plane:
            # A young memory is a plain mean, or its first frame would linger as a ghost.
            weight = max(1 - math.exp(-elapsed_s / time_constant_s), elapsed_s / max(span_s, 1e-3))
            return cv2.addWeighted(old, 1 - weight, new, weight, 0)

        strayed = cv2.absdiff(recent, np.full_like(recent, 128)).astype(np.float32) / STEPS_PER_LEVEL
        span_s = age_s + elapsed_s
        memory = ChangeMemory(
            blend(self.recent, luma, RECENT_S, span_s),
            blend(self.medium, luma, MEDIUM_S, span_s),
            blend(self.settled, luma, SETTLED_S, span_s),
            blend(self.tint, tint, SETTLED_S, span_s),
            blend(self.unrest, strayed, UNREST_S, age_s),
            age_s,
        )
        return memory, channels


def _cells(plane: Plane) -> Plane:
    """One sample per lighting cell. Medians are taken over many, so they need no averaging."""
    return np.ascontiguousarray(plane[LIGHTING_CELL // 2 :: LIGHTING_CELL, LIGHTING_CELL // 2 :: LIGHTING_CELL])


def _gain(light: Plane, remembered: Plane) -> float:
    return float(np.median((light + 4) / (_cells(remembered) + 4).clip(min=1)))


def _difference(plane: Plane, remembered: Plane, gain: float, reach: int) -> Pixels:
    """`plane - remembered` round 128, less the exposure change and any lighting wider than `reach` cells."""
    fine = cv2.addWeighted(plane, STEPS_PER_LEVEL, remembered, -gain * STEPS_PER_LEVEL, 0, dtype=cv2.CV_16S)
    height, width = fine.shape
    coarse = np.clip(_cells(fine) / 2 + 128, 0, 255).astype(np.uint8)
    lighting = (cv2.blur(cv2.medianBlur(coarse, reach).astype(np.float32), (3, 3)) - 128) * 2 - 128
    lighting = cv2.resize(lighting.round().astype(np.int16), (width, height), interpolation=cv2.INTER_LINEAR)
    return cv2.subtract(fine, lighting, dtype=cv2.CV_8U)
