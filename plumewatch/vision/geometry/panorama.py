"""The ground as a mast sees it. The same rays give ranges, the distance channel, the skyline and coverage."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import shapely

from plumewatch.vision.geometry.earth import Place, apparent_elevation, rise_along, turn
from plumewatch.vision.geometry.pinhole import Pose
from plumewatch.vision.geometry.relief import ground_heights
from plumewatch.vision.geometry.triangulation import Sight
from plumewatch.vision.imaging.arrays import Plane

# The first stretch is left out: a surface model has the mast's own roof and trees there.
DISTANCES_M = np.concatenate([np.arange(150, 15_000, 20.0), np.arange(15_000, 60_001, 60.0)])
LOWEST_EYE_M = 10.0
COVERAGE_M = 25_000.0
YOUNG_PLUME_M = 50.0
RAYS_PER_VIEW = 160
SOURCE_ERROR = 0.003
"""How well a plume's source is found, as a share of the picture's width."""


@dataclass(frozen=True)
class Panorama:
    mast: Place
    eye_m: float
    bearings: Any
    ground: Plane
    """The altitude under each of `bearings` at each of DISTANCES_M; NaN off the terrain model."""

    @classmethod
    def cast(cls, files: Sequence[Path], mast: Place, altitude_m: float | None, bearings: Any) -> "Panorama | None":
        """None if the mast itself is off the terrain model."""
        bearings = np.asarray(bearings, float)
        heights = ground_heights(files, *mast.spread(bearings[:, None], np.append(0, DISTANCES_M)))
        if np.isnan(heights[0, 0]):
            return None
        eye_m = max(float(heights[0, 0]) + LOWEST_EYE_M, -math.inf if altitude_m is None else altitude_m)
        return cls(mast, eye_m, bearings, heights[:, 1:])

    @classmethod
    def of_view(cls, files: Sequence[Path], mast: Place, altitude_m: float | None, pose: Pose) -> "Panorama | None":
        corners = turn(pose.azimuth, pose.direction(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]))[0])
        return cls.cast(
            files, mast, altitude_m, pose.azimuth + np.linspace(corners.min(), corners.max(), RAYS_PER_VIEW)
        )

    @property
    def horizons(self) -> Plane:
        """The highest elevation that the ground has reached by each distance. It hides all below."""
        elevations = np.nan_to_num(apparent_elevation(self.ground - self.eye_m, DISTANCES_M), nan=-90)
        return np.maximum.accumulate(elevations, axis=1)

    def ranges(self, elevations: Any) -> Plane:
        """For each bearing, where lines of sight at `elevations` meet the ground; infinite if they clear it."""
        return np.stack([np.interp(elevations, horizon, DISTANCES_M, right=np.inf) for horizon in self.horizons])

    def range_to(self, elevation: float, error: float) -> tuple[float, float] | None:
        """The range along the middle bearing and its error. None for smoke against the sky, which has no range."""
        ranges = self.ranges([elevation - error, elevation, elevation + error])
        range_m = float(ranges[len(ranges) // 2, 1])
        if not DISTANCES_M[0] < range_m < math.inf:
            return None
        # Near a crest a slightly higher line lands far behind it, or nowhere.
        return range_m, max(min(float(np.abs(ranges - range_m).max()), range_m / 2), 0.01 * range_m, 30)

    def hidden_m(self, distance_m: float) -> tuple[float, float] | None:
        """At a distance along the first bearing: how high smoke must rise to be seen, and the elevation it shows at."""
        at = min(int(np.searchsorted(DISTANCES_M, distance_m)), len(DISTANCES_M) - 1)
        ground, horizon = float(self.ground[0, at]), float(self.horizons[0, at])
        if math.isnan(ground) or distance_m > DISTANCES_M[-1]:
            return None
        return max(self.eye_m + float(rise_along(horizon, DISTANCES_M[at])) - ground, 0), horizon

    def distance_map(self, pose: Pose, size: tuple[int, int]) -> Plane:
        """Metres to the ground at each pixel, infinite for the sky."""
        x, y = np.meshgrid(*((np.arange(side) + 0.5) / side for side in size))
        bearings, elevations = pose.direction(x, y)
        levels = np.linspace(elevations.min(), elevations.max(), 4 * size[1])
        ray = np.interp(turn(pose.azimuth, bearings), self.bearings - pose.azimuth, np.arange(len(self.bearings)))
        level = np.interp(elevations, levels, np.arange(len(levels)))
        return np.asarray(self.ranges(levels)[ray.round().astype(int), level.round().astype(int)], np.float32)

    def skyline(self, pose: Pose) -> list[list[float]]:
        """Points across the picture."""
        points = np.column_stack(pose.point(self.bearings, self.horizons[:, -1]))
        return points[(self.horizons[:, -1] > -90) & ~np.isnan(points[:, 0])].round(4).tolist()  # type: ignore[no-any-return]

    def coverage(self, pose: Pose) -> shapely.Geometry:
        """In longitude and latitude: where a young plume would show in the picture."""
        tops = apparent_elevation(self.ground + YOUNG_PLUME_M - self.eye_m, DISTANCES_M)
        x, y = pose.point(self.bearings[:, None], np.nan_to_num(tops))
        seen = (tops >= self.horizons) & (x >= 0) & (x <= 1) & (y >= 0) & (y <= 1) & (DISTANCES_M <= COVERAGE_M)
        outlines, nesting = cv2.findContours(seen.astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
        shapes: list[list[shapely.Geometry]] = [[], []]
        for outline, (*_, parent) in zip(outlines, nesting[0] if outlines else [], strict=True):
            if cv2.contourArea(outline) >= 12:
                steps, rays = outline[:, 0].T
                ring = np.column_stack(self.mast.spread(self.bearings[rays], DISTANCES_M[steps]))
                shapes[int(parent >= 0)].append(shapely.Polygon(ring).simplify(3e-4).buffer(0))
        return shapely.set_precision(shapely.union_all(shapes[0]).difference(shapely.union_all(shapes[1])), 1e-5)


def sight_from(
    files: Sequence[Path],
    mast: Place,
    altitude_m: float | None,
    pose: Pose,
    source: tuple[float, float],
    pose_error: float,
) -> Sight:
    """The line to a plume's source in a picture. Give `files` only if the pose's tilt is known."""
    bearing, elevation = map(float, pose.direction(*source))
    error = math.hypot(pose_error, SOURCE_ERROR * pose.fov)
    panorama = Panorama.cast(files, mast, altitude_m, bearing + np.array([-error, 0, error])) if files else None
    found = panorama.range_to(elevation, error) if panorama else None
    return Sight(mast, bearing, error, *(found or (None, 0.0)))
