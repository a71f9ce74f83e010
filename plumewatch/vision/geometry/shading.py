"""Shaded relief for the map, so that it shows the land without any tile server."""

import functools
import math
from pathlib import Path

import cv2
import numpy as np

from plumewatch.vision.geometry.relief import ground_heights

TILE_PX = 256
EQUATOR_M = 40_075_017


def tile_grid(zoom: int, column: int, row: int) -> tuple[np.ndarray, np.ndarray]:
    """The longitudes and latitudes of a web map tile's pixels, and of one more all round."""
    steps = (np.arange(-1, TILE_PX + 1) + 0.5) / TILE_PX
    longitudes = (column + steps) / 2**zoom * 360 - 180
    latitudes = np.degrees(np.arctan(np.sinh(np.pi * (1 - 2 * (row + steps) / 2**zoom))))
    return longitudes, latitudes


@functools.lru_cache(maxsize=512)
def shaded_tile(files: tuple[Path, ...], zoom: int, column: int, row: int) -> bytes:
    """A PNG of black and white over nothing, lit from the north-west, that suits any background."""
    longitudes, latitudes = tile_grid(zoom, column, row)
    heights = ground_heights(files, *np.meshgrid(longitudes, latitudes))
    pixel_m = EQUATOR_M * math.cos(math.radians(latitudes.mean())) / 2**zoom / TILE_PX
    southward, eastward = np.gradient(heights, pixel_m)
    light = np.tanh(np.nan_to_num(eastward + southward)[1:-1, 1:-1] * 1.3 * max(pixel_m / 60, 1) ** 0.35)
    tone = np.where(light > 0, 255, 0)
    opacity = np.abs(light) * np.where(light > 0, 60, 120)
    return cv2.imencode(".png", np.dstack([tone, tone, tone, opacity]).astype(np.uint8))[1].tobytes()
