"""A view's memory of its lights: its last minutes, and how it looked before them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from plumewatch.vision.channels.memory import LONG_GAP_S, MOVED_FRACTION
from plumewatch.vision.imaging.alignment import shift_over
from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.imaging.pictures import Picture

PIXELS = 960 * 540
RECENT, RECENT_EVERY_S = 7, 45.0
EARLIER, EARLIER_EVERY_S = 3, 240.0
FLAME_COLOUR = np.array([[0.05, 0.35, 0.6]])
"""The weights of blue, green and red."""
LAMP_LEVELS, LEAST_LAMP_PX, FOLLOWED_IF_LEAVES = 25, 30, 0.6


class Exposure(NamedTuple):
    time_s: float
    plane: Pixels


@dataclass(frozen=True, slots=True)
class Lights:
    earlier: tuple[Exposure, ...]
    recent: tuple[Exposure, ...] = ()

    @property
    def latest(self) -> Exposure:
        return (self.recent or self.earlier)[-1]

    @property
    def time_s(self) -> float:
        return self.latest.time_s

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(one.plane.nbytes for one in self.earlier + self.recent)

    @property
    def usual(self) -> Pixels:
        """A median, so that no flash of lightning and no passing car is part of it."""
        if len(self.earlier) < EARLIER:
            return self.earlier[0].plane
        first, second, third = (one.plane for one in self.earlier)
        return np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))


def with_picture(lights: Lights | None, picture: Picture, time_s: float) -> Lights:
    """The same memory if the picture follows its last too soon, so that a video is weighed as a frame a minute is."""
    if lights and -RECENT_EVERY_S < time_s - lights.latest.time_s < RECENT_EVERY_S:
        return lights
    now = Exposure(time_s, cv2.transform(picture.reduced(PIXELS), FLAME_COLOUR))
    if not lights or lights.latest.plane.shape != now.plane.shape or abs(time_s - lights.latest.time_s) > LONG_GAP_S:
        return Lights((now,))
    lights = _follow_camera(lights, now.plane)
    if len(lights.recent) < RECENT:
        return replace(lights, recent=(*lights.recent, now))
    (oldest, *recent), earlier = lights.recent, lights.earlier
    if len(earlier) < EARLIER or abs(oldest.time_s - earlier[-1].time_s) >= EARLIER_EVERY_S:
        earlier = (*earlier, oldest)[-EARLIER:]
    return Lights(earlier, (*recent, now))


def _follow_camera(lights: Lights, plane: Pixels) -> Lights:
    """By its lamps and edges. Only a shift that explains most of their change counts, or the moon would lead it."""
    before, now = _lamps(lights.latest.plane), _lamps(plane)
    unexplained = cv2.norm(before, now, cv2.NORM_L1)
    if np.count_nonzero(now) < LEAST_LAMP_PX or unexplained < FOLLOWED_IF_LEAVES * cv2.norm(now, cv2.NORM_L1):
        return lights
    slide, _ = cv2.phaseCorrelate(*(cv2.pyrDown(one).astype(np.float32) for one in (before, now)))
    dx, dy = (round(2 * part) for part in slide)
    if not 0 < max(abs(dx), abs(dy)) <= MOVED_FRACTION * min(plane.shape):
        return lights
    moved = shift_over(before, dx, dy, now)
    agreeing = cv2.connectedComponents(cv2.dilate(cv2.min(moved, now), np.ones((9, 9), np.uint8)))[0] - 1
    if agreeing < 4 or cv2.norm(moved, now, cv2.NORM_L1) > FOLLOWED_IF_LEAVES * unexplained:
        return lights
    earlier, recent = (
        tuple(Exposure(one.time_s, shift_over(one.plane, dx, dy, plane)) for one in kept)
        for kept in (lights.earlier, lights.recent)
    )
    return Lights(earlier, recent)


def _lamps(plane: Pixels) -> Plane:
    above = cv2.subtract(cv2.blur(plane, (3, 3)), cv2.blur(plane, (15, 15)))
    return cv2.threshold(above, LAMP_LEVELS // 2, 0, cv2.THRESH_TOZERO)[1]
