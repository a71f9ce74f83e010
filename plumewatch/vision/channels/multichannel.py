"""The channels of the multichannel YOLO paper, with intensities in 0..1."""

from dataclasses import dataclass

import cv2
import numpy as np

from plumewatch.vision.imaging.arrays import Pixels, Plane

ALPHA = 0.1
FIRST_THRESHOLD = 0.05
THRESHOLD_FLOOR = 0.7 * FIRST_THRESHOLD
LONG_MEMORY_AGE_S = 120.0
SNAPSHOT_EVERY_S = 15.0
FARTHEST_M = 25_000.0


@dataclass(frozen=True, slots=True)
class TemporalMemory:
    short: Plane
    long: Pixels
    """It is only ever shown, so it is kept as the bytes of its channel."""
    snapshots: tuple[tuple[float, Pixels], ...] = ()
    """For a camera without series: the short memory at earlier times, each to become the long one."""

    @classmethod
    def start(cls, blue: Plane) -> "TemporalMemory":
        return cls(blue, to_bytes(blue))

    def observe(self, blue: Plane, time_s: float, *, new_series: bool | None) -> "TemporalMemory":
        """`new_series` is None for a camera that has no series."""
        short = _blend(self.short, blue)
        if new_series is not None:
            return TemporalMemory(short, to_bytes(self.short) if new_series else self.long)
        due = [plane for taken_s, plane in self.snapshots if time_s - taken_s >= LONG_MEMORY_AGE_S]
        waiting = self.snapshots[len(due) :]
        # Spaced out, or a frame a second would keep 120 planes.
        if not waiting or time_s - waiting[-1][0] >= SNAPSHOT_EVERY_S:
            waiting = (*waiting, (time_s, to_bytes(short)))
        return TemporalMemory(short, due[-1] if due else self.long, waiting)


@dataclass(frozen=True, slots=True)
class ForegroundMemory:
    background: Plane
    threshold: Plane

    @classmethod
    def start(cls, grey: Plane) -> "ForegroundMemory":
        return cls(grey, np.full_like(grey, FIRST_THRESHOLD))

    def observe(self, grey: Plane, *, new_series: bool | None) -> tuple["ForegroundMemory", Plane]:
        """The memory with this frame in it, and the frame's difference."""
        background = grey if new_series else self.background
        difference = cv2.absdiff(grey, background)
        memory = ForegroundMemory(
            np.where(difference > self.threshold, background, _blend(background, grey)),
            np.maximum(_blend(self.threshold, difference), THRESHOLD_FLOOR),
        )
        return memory, difference


def distance_channel(metres: Plane) -> Plane:
    """Sky, given as NaN or infinity, is 1."""
    return np.fmin(metres / FARTHEST_M, 1).astype(np.float32)


def to_bytes(plane: Plane) -> Pixels:
    return cv2.convertScaleAbs(plane, alpha=255)


def _blend(old: Plane, new: Plane) -> Plane:
    return cv2.addWeighted(old, 1 - ALPHA, new, ALPHA, 0)
