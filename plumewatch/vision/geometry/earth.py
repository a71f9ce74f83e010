"""Places on the WGS 84 ellipsoid, and how its curve hides distant ground."""

import math
from typing import Any, NamedTuple

import numpy as np
from pyproj import Geod

GEOD = Geod(ellps="WGS84")
REFRACTION = 0.13
"""Air bends a line of sight back towards the ground by this share of the Earth's curvature."""
APPARENT_RADIUS_M = 6_371_000 / (1 - REFRACTION)
DEGREE_M = 111_200
"""Of latitude, near enough for a bounding box."""


class Place(NamedTuple):
    latitude: float
    longitude: float

    def towards(self, other: "Place") -> tuple[float, float]:
        """The bearing and the distance."""
        bearing, _, distance_m = GEOD.inv(self.longitude, self.latitude, other.longitude, other.latitude)
        return bearing % 360, distance_m

    def moved(self, bearing: float, distance_m: float) -> "Place":
        longitude, latitude, _ = GEOD.fwd(self.longitude, self.latitude, bearing, distance_m)
        return Place(latitude, longitude)

    def degrees_round(self, distance_m: float) -> tuple[float, float]:
        """How far a bounding box must reach, in latitude and in longitude, to hold all within that distance."""
        north = distance_m / DEGREE_M
        poleward = math.radians(min(abs(self.latitude) + north, 90))
        return north, min(north / math.cos(poleward), 180)

    def spread(self, bearings: Any, distances_m: Any) -> tuple[Any, Any]:
        """`moved` for arrays: longitudes and latitudes, in GeoJSON's order."""
        arrays: Any = np.array(np.broadcast_arrays(self.longitude, self.latitude, bearings, distances_m), float)
        longitudes, latitudes, _ = GEOD.fwd(*arrays)
        return longitudes, latitudes


def turn(start: Any, end: Any) -> Any:
    """The shorter way from one bearing to another, in [-180, 180)."""
    return (end - start + 180) % 360 - 180


def on_compass(bearing: float) -> float:
    """To a tenth of a degree, and never 360."""
    return round(float(bearing) % 360, 1) % 360


def apparent_elevation(rise_m: Any, distance_m: Any) -> Any:
    """The angle above level at which something `rise_m` higher than the eye is seen."""
    return np.degrees(np.arctan2(rise_m - distance_m**2 / (2 * APPARENT_RADIUS_M), distance_m))


def rise_along(elevation: Any, distance_m: Any) -> Any:
    """The inverse: how much higher than the eye a line of sight is at a distance."""
    return distance_m * np.tan(np.radians(elevation)) + distance_m**2 / (2 * APPARENT_RADIUS_M)
