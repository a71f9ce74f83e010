"""Where lines of sight put a fire, and how surely."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plumewatch.vision.geometry.earth import DEGREE_M, Place, turn

FARTHEST_M = 90_000.0
NEAREST_M = 50.0
SAME_MAST_M = 300.0
LEAST_CROSSING = 4.0
SOURCE_SIZE_M = 40.0
MOST_STARTS = 10
SIGMAS_95 = 2.448
"""The radius, in standard deviations, that holds 95% of a two-dimensional normal."""


class Sight(NamedTuple):
    """Each error is one standard deviation."""

    mast: Place
    bearing: float
    error: float
    range_m: float | None = None
    range_error_m: float = 0.0

    def shares_mast(self, other: "Sight") -> bool:
        is_level = abs(self.mast.latitude - other.mast.latitude) * DEGREE_M < 2 * SAME_MAST_M
        return is_level and self.mast.towards(other.mast)[1] < SAME_MAST_M

    def width_m(self, distance_m: float) -> float:
        return math.hypot(math.radians(self.error) * distance_m, SOURCE_SIZE_M)

    def miss(self, place: Place, slack_m: float = 0.0) -> float:
        """By how many standard deviations the bearing passes a place; infinite if that is behind or too far."""
        bearing, distance_m = self.mast.towards(place)
        off = abs(turn(self.bearing, bearing))
        if distance_m <= slack_m:
            return 0.0
        if off >= 90 or distance_m > FARTHEST_M:
            return math.inf
        return max(distance_m * math.sin(math.radians(off)) - slack_m, 0) / self.width_m(distance_m)

    def range_miss(self, place: Place, slack_m: float = 0.0) -> float:
        """The same for the terrain's range, if there is one."""
        if self.range_m is None:
            return 0.0
        return max(abs(self.mast.towards(place)[1] - self.range_m) - slack_m, 0) / self.range_error_m


@dataclass(frozen=True)
class Fix:
    """A place with its 95% error ellipse."""

    place: Place
    major_m: float
    minor_m: float
    heading: float
    """Of the major axis."""

    def outline(self) -> list[list[float]]:
        """A closed ring of longitudes and latitudes, anticlockwise."""
        angles = np.linspace(2 * np.pi, 0, 49)
        along, across = self.major_m * np.cos(angles), self.minor_m * np.sin(angles)
        ring = self.place.spread(self.heading + np.degrees(np.arctan2(across, along)), np.hypot(along, across))
        return np.column_stack(ring).round(6).tolist()  # type: ignore[no-any-return]


def crossing(first: Sight, second: Sight) -> Place | None:
    """Where two bearings meet, if that is ahead of both, in sight, and at an angle that tells a place."""
    to_second, baseline_m = first.mast.towards(second.mast)
    if baseline_m < SAME_MAST_M:
        return None
    at_first, at_second = turn(to_second, first.bearing), turn(second.bearing, second.mast.towards(first.mast)[0])
    at_fire = 180 - abs(at_first) - abs(at_second)
    if at_first * at_second <= 0 or not LEAST_CROSSING <= at_fire <= 180 - LEAST_CROSSING:
        return None
    scale = baseline_m / math.sin(math.radians(at_fire))
    ranges = [scale * math.sin(math.radians(abs(angle))) for angle in (at_second, at_first)]
    return first.mast.moved(first.bearing, ranges[0]) if NEAREST_M <= min(ranges) <= max(ranges) <= FARTHEST_M else None


def triangulate(sights: Sequence[Sight]) -> Fix | None:
    """From bearings alone. Cameras on one mast have no baseline, so they never place a fire between them."""
    return _triangulate(tuple(sights))


@functools.lru_cache(maxsize=4096)
def _triangulate(sights: tuple[Sight, ...]) -> Fix | None:
    """Remembered, since each new alarm has its neighbours' bearings tried again."""
    # Neighbours in the list first, so that no one bad bearing is in every pair that is tried.
    pairs = (pair for apart in range(1, len(sights)) for pair in zip(sights, sights[apart:], strict=False))
    places = list(itertools.islice(filter(None, itertools.starmap(crossing, pairs)), MOST_STARTS))
    if not places:
        return None
    start = min(places, key=lambda place: sum(min(sight.miss(place), 10) ** 2 for sight in sights))
    return _refine(start, sights, use_ranges=False)


def range_find(sights: Sequence[Sight]) -> Fix | None:
    """From where lines of sight meet the terrain."""
    if not (ranged := [sight for sight in sights if sight.range_m]):
        return None
    surest = min(ranged, key=lambda sight: sight.range_error_m)
    return _refine(surest.mast.moved(surest.bearing, surest.range_m or 0), ranged, use_ranges=True)


def _refine(place: Place, sights: Sequence[Sight], *, use_ranges: bool) -> Fix:
    """Weighted least squares on the ellipsoid, a step east and north at a time. NumPy is slower on a 2 x 2 matrix."""
    for _ in range(5):
        rows = [row for sight in sights for row in _equations(sight, place, use_ranges=use_ranges)]
        ee = nn = 1 / FARTHEST_M**2
        en = em = nm = mm = 0.0
        for e, n, m in rows:
            ee, nn, en, em, nm, mm = ee + e * e, nn + n * n, en + e * n, em + e * m, nm + n * m, mm + m * m
        determinant = ee * nn - en**2
        east, north = (en * nm - nn * em) / determinant, (en * em - ee * nm) / determinant
        place = place.moved(math.degrees(math.atan2(east, north)), math.hypot(east, north))
        if math.hypot(east, north) < 1:
            break
    # Sights that disagree by more than their errors allow widen the ellipse.
    disagreement = max(mm / (len(rows) - 2), 1) if len(rows) > 2 else 1
    surest = (ee + nn) / 2 + math.hypot((ee - nn) / 2, en)
    major_m, minor_m = (SIGMAS_95 * math.sqrt(disagreement / weight) for weight in (determinant / surest, surest))
    return Fix(place, major_m, minor_m, math.degrees(math.atan2(-2 * en, ee - nn)) / 2 % 180)


def _equations(sight: Sight, place: Place, *, use_ranges: bool) -> Iterator[tuple[float, float, float]]:
    """Rows of: change per metre east, per metre north, and the present miss; all in standard deviations."""
    bearing, distance_m = sight.mast.towards(place)
    away = math.radians(place.towards(sight.mast)[0] + 180)
    aside_m, width_m = math.radians(turn(sight.bearing, bearing)) * distance_m, sight.width_m(distance_m)
    yield math.cos(away) / width_m, -math.sin(away) / width_m, aside_m / width_m
    if use_ranges and sight.range_m:
        error_m = sight.range_error_m
        yield math.sin(away) / error_m, math.cos(away) / error_m, (distance_m - sight.range_m) / error_m
