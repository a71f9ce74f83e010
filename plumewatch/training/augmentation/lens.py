"""What the lens itself adds to a picture: ghosts and streaks of the sun, and dirt that the light picks out."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from plumewatch.training.augmentation.distractors import Distractor, Point, log_uniform
from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.simulator.plumes import texture


@dataclass(frozen=True)
class Glow:
    """A patch of stray light, or of shade, that creeps along and swells from a given minute."""

    light: Plane
    """What it adds at full strength, in BGR."""
    start: Point
    velocity: Point
    from_minute: float
    swells_over: float

    def draw(self, image: Pixels, minutes: float) -> None:
        if (strength := min((minutes - self.from_minute) / self.swells_over, 1)) <= 0:
            return
        side, (height, width) = len(self.light), image.shape[:2]
        x, y = (np.add(self.start, np.multiply(self.velocity, minutes - self.from_minute)) - side / 2).astype(int)
        left, top, right, bottom = max(x, 0), max(y, 0), min(x + side, width), min(y + side, height)
        if right > left and bottom > top:
            patch = image[top:bottom, left:right]
            patch[:] = np.clip(patch + strength * self.light[top - y : bottom - y, left - x : right - x], 0, 255)


def scatter_on_lens(rng: Generator, backdrop: Pixels, land_y: float, minutes: float) -> list[Distractor]:
    """A sun's flare or a dirty lens. Most of it lies near the skyline, where it passes for smoke."""
    height, width = backdrop.shape[:2]
    tilt, speed = rng.normal(0, 35), rng.normal(0, 1.2, 2)

    def glow(shape: Plane, tint: float, gain: float, velocity: Point = (0, 0)) -> Glow:
        light = shape[..., None] * gain * np.exp(rng.normal(0, tint, 3)).astype(np.float32)
        place = rng.uniform(0, width), land_y + rng.normal(0.03, 0.15) * height
        return Glow(light, place, velocity, rng.uniform(0, minutes), log_uniform(rng, 0.5, 8))

    def ghost() -> Glow:
        """An image of the aperture."""
        radius = log_uniform(rng, 4, 40)
        shape = _polygon(radius, radius * rng.uniform(0.6, 1), int(rng.choice([5, 6, 8, 24, 24])), tilt)
        return glow(_blurred(shape, radius * log_uniform(rng, 0.04, 0.35)), 0.3, log_uniform(rng, 12, 90), tuple(speed))

    def streak() -> Glow:
        length = log_uniform(rng, 20, 130)
        breadth = length * log_uniform(rng, 0.04, 0.25)
        shape = _blurred(_polygon(breadth, length, 24, tilt + rng.normal(0, 6)), breadth * rng.uniform(0.3, 0.8))
        return glow(shape, 0.12, log_uniform(rng, 15, 100), tuple(speed))

    def speck() -> Glow:
        """Dust or a drop, far out of focus."""
        radius = log_uniform(rng, 3, 22)
        shape = _polygon(radius, radius * rng.uniform(0.7, 1.6), 24, rng.normal(0, 20))
        shape *= np.exp(rng.uniform(0, 0.5) * texture(int(rng.integers(1 << 20)), shape.shape[::-1], 0.7, (0, 0)))
        gain = log_uniform(rng, 12, 70) * (1 if rng.random() < 0.75 else -0.6)
        return glow(_blurred(shape, radius * rng.uniform(0.1, 0.4)), 0.04, gain)

    kinds = [[ghost, streak], [speck], [ghost, streak, speck]][rng.integers(3)]
    return [kinds[rng.integers(len(kinds))]() for _ in range(rng.integers(1, 9))]


def _polygon(across: float, down: float, corners: int, degrees: float) -> Plane:
    """In the middle of a square with room to blur it."""
    middle = round(2 * max(across, down))
    shape = np.zeros((2 * middle, 2 * middle), np.float32)
    outline = cv2.ellipse2Poly((middle, middle), (round(across), round(down)), round(degrees), 0, 360, 360 // corners)
    return cv2.fillConvexPoly(shape, np.asarray(outline), (1,))


def _blurred(shape: Plane, by_px: float) -> Plane:
    return cv2.GaussianBlur(shape, (0, 0), max(by_px, 0.5))
