"""Another camera on another day: what is done to a sequence's pictures before any channel is built."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from plumewatch.training.augmentation.distractors import log_uniform
from plumewatch.vision.evaluation.corruptions import with_noise
from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.imaging.boxes import Box

LARGEST_VIEW = (640, 416)


@dataclass(frozen=True)
class Framing:
    """One zoom, tilt, flip and crop, kept for a whole sequence."""

    placing: Plane
    """Takes a point in 0..1 of the source to pixels of the view."""
    size: tuple[int, int]

    @classmethod
    def random(cls, rng: Generator, source: tuple[int, int], focus: tuple[float, float]) -> "Framing":
        """A view that holds `focus`, from a source of the given size."""
        across = min(log_uniform(rng, 500, 1400) if rng.random() < 0.65 else 640, 2.2 * source[0])
        extent = np.array([across, across * source[1] / source[0] * rng.uniform(0.92, 1.08)])
        size = np.maximum(np.minimum(extent, LARGEST_VIEW).astype(int), 128)
        corner = np.clip(np.multiply(focus, extent) - size * rng.uniform(0.1, 0.9, 2), 0, np.maximum(extent - size, 0))
        placing = np.array([[extent[0], 0, -corner[0]], [0, extent[1], -corner[1]], [0, 0, 1]])
        if rng.random() < 0.5:
            placing = np.array([[-1, 0, size[0]], [0, 1, 0], [0, 0, 1]]) @ placing
        tilt = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.normal(0, 2), 1)
        return cls(tilt @ placing, (int(size[0]), int(size[1])))

    @property
    def zoom(self) -> float:
        """Against a frame that is 640 pixels wide."""
        return float(np.hypot(*self.placing[:, 0])) / 640

    def box(self, box: Box) -> Box:
        x, y = self.placing @ (*box.centre, 1)
        half = np.abs(self.placing[:, :2]) @ (box.width / 2, box.height / 2)
        return Box(x, y, x, y).grown(*half).scaled(1 / self.size[0], 1 / self.size[1])

    def picture(self, source: Pixels) -> Pixels:
        placing = self.placing / (source.shape[1], source.shape[0], 1)
        return cv2.warpAffine(source, placing, self.size, flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


@dataclass(frozen=True)
class Sensor:
    """A camera's colour, noise, compression and steadiness."""

    colour_mix: Plane
    gamma: float
    haze: float
    flicker: float
    jumpiness: float
    noise: float
    quality: int | None
    sway_px: float

    @classmethod
    def random(cls, rng: Generator) -> "Sensor":
        grey = np.tile(rng.dirichlet([4, 8, 6]), (3, 1))
        saturation = rng.uniform(0.6, 1.3)
        colour = (saturation * np.eye(3) + (1 - saturation) * grey) * rng.uniform(0.94, 1.04, (3, 1))
        return cls(
            colour_mix=(grey if rng.random() < 0.15 else colour)
            * (rng.uniform(0.72, 1.08) if rng.random() < 0.8 else rng.uniform(1.08, 1.4)),
            gamma=log_uniform(rng, 0.75, 1.3),
            haze=rng.uniform(0, 0.25) if rng.random() < 0.3 else 0,
            flicker=log_uniform(rng, 0.002, 0.04),
            jumpiness=rng.uniform(0.05, 0.4) if rng.random() < 0.15 else 0,
            noise=rng.uniform(0.5, 3) if rng.random() < 0.35 else 0,
            quality=int(96 - 75 * rng.random() ** 2) if rng.random() < 0.5 else None,
            sway_px=log_uniform(rng, 0.15, 3.5) if rng.random() < 0.35 else 0,
        )

    def record(self, rng: Generator, image: Pixels) -> Pixels:
        if self.sway_px:
            # With shear, which alignment cannot undo.
            reach = (0.3 / image.shape[1], 0.3 / image.shape[0], 1)
            shake = np.eye(2, 3) + rng.normal(0, self.sway_px, (2, 3)) * reach
            image = cv2.warpAffine(image, shake, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
        jump = rng.normal(0, 0.2) if rng.random() < self.jumpiness else 0
        exposure = np.exp(jump + rng.normal(0, self.flicker) + rng.normal(0, self.flicker / 4, (3, 1)))
        image = cv2.transform(image, self.colour_mix * exposure.mean() if self.is_grey else self.colour_mix * exposure)
        # Cameras retune their contrast too, which moves the hazy distance against the near land.
        gamma = self.gamma * np.exp(rng.normal(0, self.flicker))
        tones = (np.arange(256) / 255) ** gamma * (1 - self.haze) + 0.7 * self.haze
        image = cv2.LUT(image, (tones * 255).round().astype(np.uint8))
        if self.noise:
            image = with_noise(image, rng, self.noise)
        if self.quality:
            encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, self.quality])[1]
            image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
        return image

    @property
    def is_grey(self) -> bool:
        return bool(np.allclose(self.colour_mix[0], self.colour_mix[1]))
