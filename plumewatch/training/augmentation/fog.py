"""Valley fog and low cloud: many white wisps at once, which form, drift and thin out with no source."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from plumewatch.training.augmentation.distractors import log_uniform
from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.simulator.plumes import texture


@dataclass(frozen=True)
class ValleyFog:
    top: int
    bias: Plane
    """For each row from `top`, how much likelier fog is there."""
    grain: float
    flatness: float
    velocity: tuple[float, float]
    churn: float
    sharpness: float
    colour: Plane
    seed: int

    @classmethod
    def random(cls, rng: Generator, backdrop: Pixels, land_y: float) -> "ValleyFog":
        top = max(int(land_y - 0.1 * len(backdrop)), 0)
        depth = np.linspace(0, 1, len(backdrop) - top, dtype=np.float32)[:, None]
        bias = rng.uniform(-1.4, 0.2) - ((depth - rng.uniform(0.1, 0.5)) / rng.uniform(0.2, 0.5)) ** 2
        white = rng.uniform(185, 245)
        return cls(
            top,
            bias - 3 * np.clip(1 - 12 * depth, 0, 1),
            log_uniform(rng, 2.5, 9),
            rng.uniform(0.35, 1),
            (rng.normal(0, 5), -abs(rng.normal(0, 1.5))),
            log_uniform(rng, 0.04, 0.3),
            log_uniform(rng, 0.7, 2.5),
            (white - np.sort(rng.uniform(0, 14, 3))).astype(np.float32),
            int(rng.integers(1 << 20)),
        )

    def draw(self, image: Pixels, minutes: float) -> None:
        land = image[self.top :]
        size = land.shape[1], round(len(land) / self.flatness)
        x, y = np.multiply(self.velocity, -minutes)
        # Two patterns that turn into each other and slide apart, so that wisps change as they drift.
        first, second = (
            texture(self.seed + one, size, self.grain, (x * speed, y)) for one, speed in [(0, 1), (1, 0.5)]
        )
        turn = self.churn * minutes
        field = cv2.resize(np.float32(np.cos(turn)) * first + np.float32(np.sin(turn)) * second, land.shape[1::-1])
        cover = 1 - np.exp(-self.sharpness * np.maximum(field + self.bias, 0) ** 1.5)
        land[:] = land + (self.colour - land) * cover[..., None] + 0.5
