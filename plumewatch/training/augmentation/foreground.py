"""Masts, tanks and the sun: near things whose light creeps from minute to minute, and which few cameras have alike."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from plumewatch.training.augmentation.distractors import log_uniform
from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.simulator.plumes import texture

STRUCTURE_WIDTH = 150


@dataclass(frozen=True)
class Structure:
    """Poles, braces and drums, under a pattern of sun and shade that slides across them."""

    left: int
    cover: Plane
    paint: Plane
    drift: tuple[float, float]
    grain: float
    sunlit_from: float
    sharpness: float
    brightening: float
    seed: int

    @classmethod
    def random(cls, rng: Generator, left: int, height: int) -> "Structure":
        canvas, base = np.zeros((height, STRUCTURE_WIDTH, 4), np.uint8), rng.choice([35, 70, 130, 200])
        top = rng.uniform(-0.1, 0.6) * height

        def point() -> tuple[int, int]:
            return int(rng.uniform(25, STRUCTURE_WIDTH - 25)), int(rng.uniform(top, height))

        for _ in range(rng.integers(3, 26)):
            shade = base * log_uniform(rng, 0.5, 1.3) * (1 + rng.normal(0, 0.06) * np.array([1, 0, -1]))
            colour, (x, y), kind = (*np.clip(shade, 0, 255).tolist(), 255), point(), rng.random()
            if kind < 0.3:
                foot = x + int(rng.normal(0, 5)), height
                cv2.line(canvas, (x, y), foot, colour, int(log_uniform(rng, 1, 45)), cv2.LINE_AA)
            elif kind < 0.8:
                end = point()[0], y + int(rng.normal(0, 25))
                cv2.line(canvas, (x, y), end, colour, int(log_uniform(rng, 1, 7)), cv2.LINE_AA)
            else:
                radii = int(rng.uniform(5, 24)), int(rng.uniform(5, 34))
                cv2.ellipse(canvas, (x, y), radii, 0, 0, 360, colour, -1, cv2.LINE_AA)
        layers, seed = cv2.GaussianBlur(canvas, (3, 3), 0.6).astype(np.float32), int(rng.integers(1 << 20))
        weathering = 1 + 0.12 * texture(seed + 1, (STRUCTURE_WIDTH, height), rng.uniform(1, 5), (0, 0))
        speed, heading = log_uniform(rng, 0.05, 2), rng.uniform(0, 2 * np.pi)
        return cls(
            left,
            layers[..., 3:] / 255,
            layers[..., :3] * weathering[..., None],
            (speed * np.cos(heading), speed * np.sin(heading)),
            log_uniform(rng, 1.5, 8),
            rng.uniform(-0.5, 1.6),
            log_uniform(rng, 1.5, 10),
            log_uniform(rng, 0.15, 1.5),
            seed,
        )

    def draw(self, image: Pixels, minutes: float) -> None:
        patch = image[:, self.left : self.left + STRUCTURE_WIDTH]
        offset = self.drift[0] * minutes, self.drift[1] * minutes
        pattern = cv2.GaussianBlur(texture(self.seed, (STRUCTURE_WIDTH, len(patch)), self.grain, offset), (0, 0), 2)
        light = 1 + self.brightening * np.clip((pattern - self.sunlit_from) * self.sharpness, 0, 1)
        patch[:] = cv2.convertScaleAbs(patch * (1 - self.cover) + self.paint * light[..., None])


@dataclass(frozen=True)
class Sun:
    """Its bloom and the lens's rays, moving with it."""

    start: tuple[float, float]
    velocity: tuple[float, float]
    bloom: Pixels

    @classmethod
    def random(cls, rng: Generator, width: int, sky_y: float) -> "Sun":
        radius = log_uniform(rng, 20, 70)
        x, y = np.meshgrid(*[np.arange(-3 * radius, 3 * radius)] * 2)
        distance, angle = np.hypot(x, y) / radius, np.arctan2(y, x)
        rays = 1 + sum(rng.uniform(0, 0.05) * np.cos(count * angle + count**2) for count in rng.integers(2, 40, 6))
        glow = rng.uniform(120, 400) * rays / (1 + distance**3) * np.clip(1.5 - distance / 2, 0, 1)
        bloom = cv2.convertScaleAbs(glow[..., None] * np.sort(rng.uniform(0.7, 1, 3)))
        return cls(
            (rng.uniform(0, width), rng.uniform(-0.3, 0.6) * sky_y), (rng.normal(0, 1.2), rng.normal(0, 1.2)), bloom
        )

    def draw(self, image: Pixels, minutes: float) -> None:
        corner = np.add(self.start, np.multiply(self.velocity, minutes)) - len(self.bloom) / 2
        cv2.add(image, cv2.warpAffine(self.bloom, np.c_[np.eye(2), corner], image.shape[1::-1]), image)
