"""Fractal hills, and what a camera on them sees. Lengths are metres: east, north and up."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rasterio

from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.simulator.plumes import standardised

CELLS, CELL_M = 1024, 30.0
RELIEF_M = 1000.0
HAZE_M = 12_000.0
SINKING = 1 / (2 * 7_320_000)
"""Distant ground sinks by this times its distance squared, with curvature and refraction together."""
HAZE, ZENITH = np.array([222, 205, 190], np.float32), np.array([205, 150, 98], np.float32)
GRASS, SCRUB = np.array([92, 126, 144], np.float32), np.array([46, 68, 58], np.float32)

ORIGIN = Place(40.05, -7.95)

Point = tuple[float, float, float]
GEOTIFF_REACH_M = 27_000


def place_of(point: Point) -> Place:
    return ORIGIN.moved(math.degrees(math.atan2(point[0], point[1])), math.hypot(point[0], point[1]))


@dataclass(frozen=True)
class Lens:
    position: Point
    azimuth: float
    fov: float
    size: tuple[int, int]
    tilt: float = -4.5

    @property
    def focal_px(self) -> float:
        return self.size[0] / 2 / math.tan(math.radians(self.fov / 2))

    def project(self, point: Point) -> tuple[float, float, float]:
        """A point's column and row, and its depth along the axis: negative if it is behind."""
        east, north, up = np.subtract(point, self.position)
        ahead, right = _rotated(north, east, -self.azimuth)
        depth, above = _rotated(ahead, up - SINKING * (east**2 + north**2), -self.tilt)
        scale = self.focal_px / depth
        return float(self.size[0] / 2 + right * scale), float(self.size[1] / 2 - above * scale), float(depth)

    def rays(self) -> tuple[Plane, Plane]:
        """How far each pixel's line of sight goes sideways and up, for each metre that it goes ahead."""
        right, down = np.meshgrid(*((np.arange(side) + 0.5 - side / 2) / self.focal_px for side in self.size))
        ahead, up = _rotated(1, -down, self.tilt)
        return right / ahead, up / ahead


def _rotated(first: Any, second: Any, degrees: float) -> tuple[Any, Any]:
    sine, cosine = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    return first * cosine - second * sine, first * sine + second * cosine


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

    def ground_at(self, east: float, north: float) -> Point:
        return east, north, float(_sample(self._height, np.array([[east]]), np.array([[north]]))[0, 0])

    def is_in_sight(self, eye: Point, target: Point) -> bool:
        shares = np.linspace(0, 0.99, 500)
        east, north, up = (np.array([start + shares * (end - start)]) for start, end in zip(eye, target, strict=True))
        bulge = SINKING * math.dist(eye, target) ** 2 * shares * (1 - shares)
        return bool((_sample(self._height, east, north) + bulge < up).all())

    def write_geotiff(self, path: Path) -> Path:
        steps = np.arange(-GEOTIFF_REACH_M, GEOTIFF_REACH_M, CELL_M)
        heights = _sample(self._height, *np.meshgrid(steps, steps[::-1]))
        corner = rasterio.Affine(CELL_M, 0, steps[0] - CELL_M / 2, 0, -CELL_M, steps[-1] + CELL_M / 2)
        crs = f"+proj=tmerc +lat_0={ORIGIN.latitude} +lon_0={ORIGIN.longitude} +datum=WGS84"
        with rasterio.open(path, "w", "GTiff", len(steps), len(steps), 1, crs, corner, "float32", tiled=True) as raster:
            raster.write(heights, 1)
        return path

    def summit_near(self, east: float, north: float, within_m: float) -> Point:
        offsets = np.arange(-within_m, within_m, CELL_M)
        easts, norths = np.meshgrid(east + offsets, north + offsets)
        heights = _sample(self._height, easts, norths)
        highest = np.unravel_index(heights.argmax(), heights.shape)
        return float(easts[highest]), float(norths[highest]), float(heights[highest])

    def render(self, lens: Lens) -> tuple[Pixels, Plane]:
        """The picture, and each pixel's depth along the axis: infinite for the sky."""
        (east, north, up), (sideways, rising) = lens.position, lens.rays()
        fan = np.linspace(sideways.min(), sideways.max(), lens.size[0])
        levels = np.linspace(rising.min(), rising.max(), 2 * lens.size[1])
        depths = np.geomspace(60, 36_000, 1400)
        norths, easts = (np.outer(part, depths) for part in _rotated(1, fan, lens.azimuth))
        ground = _sample(self._height, east + easts, north + norths) - SINKING * (easts**2 + norths**2)
        # Nearer ground hides all that lies below its own line of sight.
        steepest = np.maximum.accumulate((ground - up) / depths, axis=1)
        table = np.stack([np.interp(levels, column, depths, right=np.inf) for column in steepest])
        depth = table[_nearest(fan, sideways), _nearest(levels, rising)]
        northward, eastward = _rotated(1, sideways, lens.azimuth)

        is_sky = np.isinf(depth)[..., None]
        reach = np.minimum(depth, depths[-1])
        easts, norths = east + eastward * reach, north + northward * reach
        bushes = _sample(self._bushes, 9 * easts, 9 * norths) * 0.14 * np.exp(-reach / 7000)
        land = _sample(self._colour, easts, norths) * (1 + bushes[..., None])
        land += (0.9 * HAZE - land) * (1 - np.exp(-reach / HAZE_M))[..., None]
        sky = HAZE + (ZENITH - HAZE) * (1 - np.exp(-5 * rising.clip(min=0)))[..., None]
        picture = cv2.GaussianBlur(np.where(is_sky, sky, land).astype(np.float32), (0, 0), 0.6)
        return picture.clip(0, 255).astype(np.uint8), depth.astype(np.float32)


def _nearest(even_steps: Plane, values: Plane) -> Plane:
    return np.asarray(np.rint((values - even_steps[0]) / (even_steps[1] - even_steps[0])), int)


def _fractal(rng: np.random.Generator, smoothness: float, lowest_cycles: float) -> Plane:
    frequency = np.hypot(np.fft.fftfreq(CELLS)[:, None], np.fft.rfftfreq(CELLS)) * CELLS
    spectrum = np.fft.rfft2(rng.normal(size=(CELLS, CELLS))) * np.hypot(frequency, lowest_cycles) ** -smoothness
    noise = np.fft.irfft2(spectrum)
    return standardised(noise)


def _sample(plane: Plane, east: Plane, north: Plane) -> Plane:
    columns, rows = ((axis / CELL_M % CELLS).astype(np.float32) for axis in (east, north))
    return cv2.remap(plane, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
