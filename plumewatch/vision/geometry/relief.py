"""Ground heights from GeoTIFFs, in any projection. Only the part that is asked for is read."""

import functools
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from pyproj import Transformer
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.warp import transform_bounds
from rasterio.windows import Window
from scipy.ndimage import map_coordinates

from plumewatch.core.errors import InputError
from plumewatch.vision.geometry.earth import DEGREE_M

MOST_CELLS_READ = 3000
PLAUSIBLE_M = (-500, 9000)


@dataclass(frozen=True)
class Extent:
    west: float
    south: float
    east: float
    north: float
    cell_m: float


def inspect_terrain(path: Path) -> Extent:
    with _open(path) as raster:
        if not raster.crs or raster.transform.is_identity:
            raise InputError("The file has no coordinate system, so it is a picture and not a terrain model.")
        if raster.count != 1 or raster.dtypes[0] == "uint8":
            raise InputError("A terrain model has one band of heights. This file looks like a map or a photograph.")
        if np.isnan(_read(raster, Window(0, 0, raster.width, raster.height))).all():
            raise InputError("The file holds no heights between -500 and 9000 m.")
        west, south, east, north = transform_bounds(raster.crs, 4326, *raster.bounds)
        south, north = sorted((south, north))
        return Extent(west, south, east, north, (north - south) * DEGREE_M / raster.height)


def ground_heights(files: Sequence[Path], longitudes: Any, latitudes: Any) -> Any:
    """Metres above sea level, from the first file that has each point; NaN where none does."""
    heights = np.full(np.shape(longitudes), np.nan, np.float32)
    for file in files:
        wanted = np.isnan(heights)
        if wanted.any():
            with _open(file) as raster:
                heights[wanted] = _sample(raster, np.asarray(longitudes)[wanted], np.asarray(latitudes)[wanted])
    return heights


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    # GeoTIFF alone, and no side files: other formats can point GDAL at any path or address.
    options = rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR", GDAL_PAM_ENABLED=False, GDAL_CACHEMAX=64)
    try:
        with options, rasterio.open(path, driver="GTiff") as raster:
            yield raster
    except RasterioError as error:
        raise InputError(
            "The file is not a GeoTIFF that can be read to its end, nor named as an SRTM tile (.hgt)."
        ) from error


@functools.lru_cache
def _projection(crs: str) -> Transformer:
    return Transformer.from_crs(4326, crs, always_xy=True)


def _sample(raster: Any, longitudes: Any, latitudes: Any) -> Any:
    x, y = _projection(raster.crs.to_wkt()).transform(longitudes, latitudes)
    with np.errstate(invalid="ignore"):
        columns, rows = rasterio.transform.rowcol(raster.transform, x, y, op=np.asarray)[::-1]
    inside = (columns >= 0) & (columns <= raster.width) & (rows >= 0) & (rows <= raster.height)
    heights = np.full(len(columns), np.nan, np.float32)
    if inside.any():
        columns, rows = columns[inside], rows[inside]
        left, top = max(int(columns.min()) - 1, 0), max(int(rows.min()) - 1, 0)
        width, height = min(int(columns.max()) + 2, raster.width) - left, min(int(rows.max()) + 2, raster.height) - top
        cells = _read(raster, Window(left, top, width, height))
        at = [(rows - top) * cells.shape[0] / height - 0.5, (columns - left) * cells.shape[1] / width - 0.5]
        heights[inside] = map_coordinates(cells, at, order=1, mode="nearest")
    return heights


def _read(raster: Any, window: Window) -> Any:
    step = math.ceil(max(window.width, window.height) / MOST_CELLS_READ)
    shape = math.ceil(window.height / step), math.ceil(window.width / step)
    cells = raster.read(1, window=window, out_shape=shape, masked=True, out_dtype="float32").filled(np.nan)
    in_feet = str(raster.units[0]).lower() in {"ft", "foot", "feet", "us survey foot", "ftus"}
    cells = (cells * raster.scales[0] + raster.offsets[0]) * (0.3048 if in_feet else 1)
    return np.where((cells >= PLAUSIBLE_M[0]) & (cells <= PLAUSIBLE_M[1]), cells, np.nan)


warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)
