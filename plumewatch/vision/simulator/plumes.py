"""Synthetic smoke, for training and for the simulated network. It is no evidence of accuracy."""

import functools
from dataclasses import dataclass, field

import cv2
import numpy as np

from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.imaging.boxes import Box

PUFFS = 70
VISIBLE_LEVELS = 3.0
TEXTURE_SIZE = 256


@functools.cache
def billows(variant: int) -> Plane:
    """Fractal noise that tiles, with mean 0 and deviation 1."""
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(TEXTURE_SIZE), np.fft.fftfreq(TEXTURE_SIZE)))
    white = np.random.default_rng(variant).normal(size=frequency.shape)
    noise = np.fft.ifft2(np.fft.fft2(white) * (frequency + 0.02) ** -(1.7 + 0.1 * variant)).real
    return standardised(noise)


def standardised(noise: Plane) -> Plane:
    return np.asarray((noise - noise.mean()) / noise.std(), np.float32)


def texture(seed: int, size: tuple[int, int], zoom: float, offset: tuple[float, float]) -> Plane:
    """A (width, height) piece of `billows`, whose top left lies at `offset` pixels."""
    placing = np.array([[1 / zoom, 0, offset[0] / zoom + seed % 251], [0, 1 / zoom, offset[1] / zoom + seed % 241]])
    placing[:, 2] %= TEXTURE_SIZE
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(billows(seed % 6), placing, size, flags=flags, borderMode=cv2.BORDER_WRAP)


@dataclass(frozen=True, slots=True)
class Mark:
    """What a drawing did to a frame."""

    box: Box
    contrast: float
    """Its greatest change, in grey levels."""


@dataclass(frozen=True)
class Plume:
    """Puffs that leave a fixed source, rise, drift, swell and thin. Lengths are pixels, times minutes."""

    source: tuple[float, float]
    rise: float
    wind: float
    colour: tuple[float, float, float]
    density: float = 0.8
    lifetime: float = 8.0
    spread: float = 0.2
    roughness: float = 0.45
    seed: int = 0
    ridge: Plane | None = field(default=None, repr=False, compare=False)
    """For each column, the row from which nearer land hides it."""
    _jitter: Plane = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_jitter", np.random.default_rng(self.seed).normal(size=(4, 997)))

    def draw(self, image: Pixels, minutes: float) -> Mark | None:
        """Paint the plume as it is `minutes` after ignition. None if nothing shows."""
        if minutes <= 0:
            return None
        x, y, radius, weight = self._puffs(minutes)
        height, width = image.shape[:2]
        left, right = max(int((x - 2.5 * radius).min()), 0), min(int((x + 2.5 * radius).max()) + 2, width)
        top, bottom = max(int((y - 2.5 * radius).min()), 0), min(int((y + 2.5 * radius).max()) + 2, height)
        if right - left < 3 or bottom - top < 3:
            return None
        across = np.exp(-0.5 * ((np.arange(left, right) - x[:, None]) / radius[:, None]) ** 2)
        down = np.exp(-0.5 * ((np.arange(top, bottom) - y[:, None]) / (0.8 * radius[:, None])) ** 2)
        depth = ((down * weight[:, None]).T @ across).astype(np.float32)

        size, zoom = (right - left, bottom - top), max(self.rise / 10, 0.5)
        carried = (left - self.wind * minutes, top + self.rise * minutes)
        depth *= np.exp(self.roughness * texture(self.seed, size, zoom, carried))
        if self.ridge is not None:
            depth *= np.clip(self.ridge[left:right] - np.arange(top, bottom)[:, None], 0, 1)
        opacity = 1 - np.exp(-depth)
        shading = 1 + 0.12 * self.roughness * texture(self.seed + 1, size, zoom, carried)
        patch = image[top:bottom, left:right]
        change = (np.array(self.colour, np.float32) * shading[..., None] - patch) * opacity[..., None]
        patch[:] = np.clip(patch + change + 0.5, 0, 255)

        strength = cv2.blur(cv2.transform(np.abs(change), np.full((1, 3), 1 / 3)), (3, 3))
        contrast = float(strength.max())
        x0, y0, across_px, down_px = cv2.boundingRect((strength > max(VISIBLE_LEVELS, contrast / 8)).astype(np.uint8))
        if not across_px:
            return None
        box = Box.of_pixels(left + x0, top + y0, across_px, down_px, width, height)
        return Mark(box, contrast)

    def _puffs(self, minutes: float) -> tuple[Plane, Plane, Plane, Plane]:
        interval = self.lifetime / PUFFS
        newest = int(minutes / interval)
        numbers = np.arange(max(newest - PUFFS, 0), newest + 1)
        born = numbers * interval
        age = minutes - born
        sideways, upwards, swell, mass = self._jitter[:, numbers % self._jitter.shape[1]]
        gust = np.sin(born * 1.3 + self.seed) + np.sin(born * 0.47 + 2 * self.seed)

        ceiling = self.lifetime / 2
        climbed = self.rise * ceiling * (1 - np.exp(-age / ceiling)) * (1 + 0.15 * gust)
        drifted = (self.wind * age / (age + 1) + 0.12 * self.rise * gust) * age
        travelled = np.hypot(climbed, drifted)
        mouth = 0.7 + 0.06 * self.rise
        radius = (mouth + 0.6 * self.spread * travelled) * np.exp(0.25 * swell)
        x = self.source[0] + drifted + 0.6 * self.spread * travelled * sideways
        y = self.source[1] - climbed + 0.4 * self.spread * travelled * upwards

        spacing = np.hypot(self.rise, self.wind) * interval
        vigour = np.minimum(0.4 + born / 5, 2) * np.exp(0.4 * mass + 0.25 * gust)
        thinning = (mouth / radius) ** 0.6 * (1 - age / (self.lifetime + interval))
        return x, y, radius, self.density * vigour * thinning * np.minimum(spacing / radius, 1.5)
