"""Fractal hills, and what a camera on them sees. Lengths are metres: east, north and up."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from plumewatch.vision.arrays import Pixels, Plane
from plumewatch.vision.plumes import standardised

CELLS, CELL_M = 1024, 30.0
RELIEF_M = 1000.0
HAZE_M = 12_000.0
HORIZON = 0.36
"""How far down the picture level ground meets the sky."""
HAZE, ZENITH = np.array([222, 205, 190], np.float32), np.array([205, 150, 98], np.float32)
GRASS, SCRUB = np.array([92, 126, 144], np.float32), np.array([46, 68, 58], np.float32)

Point = tuple[float, float, float]


@dataclass(frozen=True)
class Lens:
    position: Point
    azimuth: float
    fov: float
    size: tuple[int, int]

    @property
    def focal_px(self) -> float:
        return self.size[0] / 2 / math.tan(math.radians(self.fov / 2))

    def project(self, point: Point) -> tuple[float, float, float]:
        """A point's column and row, and its depth along the axis: negative if it is behind."""
        east, north, up = np.subtract(point, self.position)
        sine, cosine = math.sin(math.radians(self.azimuth)), math.cos(math.radians(self.azimuth))
        depth, right = east * sine + north * cosine, east * cosine - north * sine
        scale = self.focal_px / depth
        return float(self.size[0] / 2 + right * scale), float(self.size[1] * HORIZON - up * scale), float(depth)


class Terrain:
    """It repeats in both directions, so no view reaches an edge."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        ridges = -np.abs(_fractal(rng, 2.1, 4)) + 0.9 * _fractal(rng, 2.3, 2) - 0.16 * np.abs(_fractal(rng, 2.0, 22))
        self._height = (RELIEF_M * ((ridges - ridges.min()) / np.ptp(ridges)) ** 1.8).astype(np.float32)
        northward, eastward = np.gradient(self._height, CELL_M)
        sunlight = np.clip(0.88 + 0.75 * eastward + 0.45 * northward, 0.42, 1.35)
        # Scrub holds the shaded slopes.
        cover = np.clip(0.55 - 1.6 * northward + 0.33 * _fractal(rng, 1.0, 10), 0, 1)[..., None]
        self._colour = ((GRASS + (SCRUB - GRASS) * cover) * sunlight[..., None]).astype(np.float32)
        self._bushes = _fractal(rng, 0.7, 60)

    def summit_near(self, east: float, north: float, within_m: float) -> Point:
        offsets = np.arange(-within_m, within_m, CELL_M)
        easts, norths = np.meshgrid(east + offsets, north + offsets)
        heights = _sample(self._height, easts, norths)
        highest = np.unravel_index(heights.argmax(), heights.shape)
        return float(easts[highest]), float(norths[highest]), float(heights[highest])

    def render(self, lens: Lens) -> tuple[Pixels, Plane]:
        """The picture, and each pixel's depth along the axis: infinite for the sky."""
        (width, height), (east, north, up) = lens.size, lens.position
        sideways = (np.arange(width) - width / 2) / lens.focal_px
        sine, cosine = math.sin(math.radians(lens.azimuth)), math.cos(math.radians(lens.azimuth))
        eastward, northward = sine + sideways * cosine, cosine - sideways * sine

        depths = np.geomspace(60, 36_000, 900)
        ground = _sample(self._height, east + np.outer(eastward, depths), north + np.outer(northward, depths))
        # Nearer ground hides all that lies below its own line of sight.
        steepest = np.maximum.accumulate((ground - up) / depths, axis=1)
        rising = (height * HORIZON - np.arange(height)) / lens.focal_px
        depth = np.stack([np.interp(rising, column, depths, right=np.inf) for column in steepest], axis=1)

        is_sky = np.isinf(depth)[..., None]
        reach = np.minimum(depth, depths[-1])
        easts, norths = east + eastward * reach, north + northward * reach
        bushes = _sample(self._bushes, 9 * easts, 9 * norths) * 0.14 * np.exp(-reach / 7000)
        land = _sample(self._colour, easts, norths) * (1 + bushes[..., None])
        land += (0.9 * HAZE - land) * (1 - np.exp(-reach / HAZE_M))[..., None]
        sky = HAZE + (ZENITH - HAZE) * (1 - np.exp(-5 * rising.clip(min=0)))[:, None, None]
        picture = cv2.GaussianBlur(np.where(is_sky, sky, land).astype(np.float32), (0, 0), 0.6)
        return picture.clip(0, 255).astype(np.uint8), depth.astype(np.float32)


def _fractal(rng: np.random.Generator, smoothness: float, lowest_cycles: float) -> Plane:
    frequency = np.hypot(np.fft.fftfreq(CELLS)[:, None], np.fft.rfftfreq(CELLS)) * CELLS
    spectrum = np.fft.rfft2(rng.normal(size=(CELLS, CELLS))) * np.hypot(frequency, lowest_cycles) ** -smoothness
    noise = np.fft.irfft2(spectrum)
    return standardised(noise)


def _sample(plane: Plane, east: Plane, north: Plane) -> Plane:
    columns, rows = ((axis / CELL_M % CELLS).astype(np.float32) for axis in (east, north))
    return cv2.remap(plane, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
