"""SRTM tiles: bare grids of heights, whose names give their south-west corners."""

import gzip
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rasterio
import rasterio.shutil
from rasterio.errors import RasterioError

from plumewatch.core.errors import InputError

ENDINGS = (".hgt", ".hgt.gz", ".zip")
CORNER = re.compile(r"[NS][0-8]\d[EW](0\d\d|1[0-7]\d)(?!\d)|[NS][0-8]\dW180")
MOST_BYTES = 2 * 7201**2


def tile_of(name: str) -> str:
    """Such as `N33W117`. Empty for a file that is not named as a tile."""
    corner = CORNER.search(name.upper()) if name.lower().endswith(ENDINGS) else None
    return corner[0] if corner else ""


@contextmanager
def as_geotiff(path: Path, name: str) -> Iterator[Path]:
    """A tile is converted for the while; any other file is given as it is. `name` is the one that the user gave it."""
    if not name.lower().endswith(ENDINGS):
        yield path
        return
    if not (tile := tile_of(name)):
        raise InputError("An SRTM tile's name must say where it lies, as N33W117.hgt does. Unpack any other zip first.")
    with tempfile.TemporaryDirectory() as folder:
        bare, geotiff = Path(folder, f"{tile}.hgt"), Path(folder, "heights.tif")
        bare.write_bytes(_unpacked(path, name.lower()))
        try:
            with rasterio.open(bare, driver="SRTMHGT") as raster:
                rasterio.shutil.copy(raster, geotiff, driver="GTiff", tiled=True, compress="deflate", predictor=2)
        except RasterioError as error:
            raise InputError("The file is not a whole SRTM tile, which has 1201 or 3601 rows of heights.") from error
        yield geotiff


def _unpacked(path: Path, name: str) -> bytes:
    try:
        if not name.endswith(".zip"):
            with gzip.open(path) if name.endswith(".gz") else path.open("rb") as content:
                return content.read(MOST_BYTES + 1)
        with zipfile.ZipFile(path) as archive:
            tiles = [one for one in archive.namelist() if re.fullmatch(r"(?!__MACOSX).*\.hgt", one, re.IGNORECASE)]
            if len(tiles) != 1:
                raise InputError("A zip must hold exactly one .hgt file. Unpack it, and add the files themselves.")
            with archive.open(tiles[0]) as member:
                return member.read(MOST_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError("The file is damaged, and cannot be unpacked.") from error
