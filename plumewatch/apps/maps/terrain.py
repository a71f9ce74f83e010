"""The installation's terrain files, and what follows from them for a view."""

import functools
import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import shapely

from plumewatch.apps.cameras.models import View
from plumewatch.apps.maps.models import TerrainFile
from plumewatch.core.storage import store
from plumewatch.vision.geometry.earth import DEGREE_M, Place
from plumewatch.vision.geometry.panorama import DISTANCES_M, Panorama
from plumewatch.vision.geometry.pinhole import Pose
from plumewatch.vision.geometry.relief import inspect_terrain
from plumewatch.vision.geometry.srtm import as_geotiff, tile_of
from plumewatch.vision.imaging.arrays import Plane

DISTANCE_MAP_WIDTH = 320


def add_terrain(path: Path, name: str) -> TerrainFile:
    """A copy is kept. Adding the same file again changes nothing."""
    with path.open("rb") as content:
        # Only its name says where an SRTM tile lies.
        digest = hashlib.file_digest(content, lambda: hashlib.sha256(tile_of(name).encode())).hexdigest()
    if known := TerrainFile.objects.filter(digest=digest).first():
        return known
    with as_geotiff(path, name) as geotiff:
        extent = inspect_terrain(geotiff)
        stored = store().write(f"terrain/{digest[:32]}.tif", geotiff)
    return TerrainFile.objects.create(name=name[:255], digest=digest, file=stored, **vars(extent))


def fetch_terrain() -> None:
    """Ahead of need, since an alarm is placed while all others wait."""
    store().fetch(TerrainFile.objects.values_list("file", flat=True))


def terrain_within(west: float, south: float, east: float, north: float) -> list[Path]:
    """The finest first."""
    files = TerrainFile.objects.filter(south__lte=north, north__gte=south).order_by("cell_m", "-id")
    # A file that spans the 180th meridian has its west edge east of its east one.
    return [store().path(one.file) for one in files if one.west > one.east or (one.west <= east and one.east >= west)]


def terrain_near(place: Place) -> list[Path]:
    north = DISTANCES_M[-1] / DEGREE_M
    east = north / max(math.cos(math.radians(place.latitude)), 0.01)
    return terrain_within(
        place.longitude - east, place.latitude - north, place.longitude + east, place.latitude + north
    )


@dataclass(frozen=True)
class Survey:
    coverage: Any
    """GeoJSON."""
    skyline: list[list[float]]
    distance_m: Plane


def survey(view: View) -> Survey | None:
    """None without a pose, or without terrain under the mast."""
    site, pose = view.camera.site, view.pose()
    return _survey(tuple(terrain_near(site.place)), site.place, site.elevation_m, pose) if site.place and pose else None


def distance_map(view: View) -> Plane | None:
    found = survey(view) if view.tilt is not None else None
    return found.distance_m if found else None


@functools.lru_cache(maxsize=2048)
def _survey(files: tuple[Path, ...], mast: Place, altitude_m: float | None, pose: Pose) -> Survey | None:
    if not files or not (panorama := Panorama.of_view(files, mast, altitude_m, pose)):
        return None
    distances = panorama.distance_map(pose, (DISTANCE_MAP_WIDTH, max(round(DISTANCE_MAP_WIDTH / pose.aspect), 1)))
    return Survey(shapely.geometry.mapping(panorama.coverage(pose)), panorama.skyline(pose), distances)
