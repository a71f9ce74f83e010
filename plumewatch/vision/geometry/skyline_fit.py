"""A view's pose from how the skyline in its picture matches the terrain's. A wrong bearing is worse than none.

The listed azimuth plays no part. The whole circle is searched, and one direction must fit far better than any other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy

from plumewatch.vision.geometry.earth import DEGREE_M, Place, turn
from plumewatch.vision.geometry.panorama import DISTANCES_M, Panorama
from plumewatch.vision.geometry.pinhole import Pose
from plumewatch.vision.geometry.skyline import WIDTH, Skyline, find_skyline
from plumewatch.vision.imaging.arrays import Pixels

BEARINGS = np.arange(0, 360, 0.2)
VISIBILITIES_M = np.geomspace(2500, DISTANCES_M[-1], 15)
"""Haze hides far ridges, and a nearer one then stands against the sky. So the skyline is tried for each."""
NARROWEST_FOV, WIDEST_FOV = 12.0, 115.0
FOV_DOUBT = 1.15
"""A listed field of view is often the catalogue's, and may be out by this factor."""
USUAL_DISTORTION = 0.05
CANDIDATES, POINTS, STRETCHES = 10, 160, 8
LEAST_SHARE, LEAST_AGREEMENT = 0.5, 0.75
ON_THE_LINE_PX, LEAST_RELIEF_PX = 1.5, 1.0
LEAST_LEAD = 2.0
"""How many times worse the next best direction must fit."""
MISPLACED_M = 20.0
"""How far a ridge in the terrain model may be from where the camera has it, with the error in the mast's position."""
LEAST_ERROR, WORST_ERROR = 0.1, 0.6
ANOTHER_DIRECTION = 2.0


class Doubt(StrEnum):
    HIDDEN = "hidden"
    FLAT = "flat"
    UNLIKE = "unlike"
    AMBIGUOUS = "ambiguous"
    INEXACT = "inexact"


@dataclass(frozen=True)
class Horizon:
    """The terrain's skyline all round a mast: a row for each of VISIBILITIES_M, a column for each of BEARINGS."""

    elevations: Any
    distances_m: Any
    misplaced_m: float
    """More than MISPLACED_M for a mast whose position was rounded."""

    @classmethod
    def cast(cls, files: Sequence[Path], mast: Place, altitude_m: float | None) -> "Horizon | None":
        """None if the mast is off the terrain model."""
        reach, parts = np.searchsorted(DISTANCES_M, VISIBILITIES_M, side="right") - 1, []
        # A sector at a time, to spare memory and to read the terrain at its full detail.
        for bearings in np.split(BEARINGS, 12):
            if not (panorama := Panorama.cast(files, mast, altitude_m, bearings)):
                return None
            horizons = panorama.horizons
            crests = [DISTANCES_M[horizons[:, : last + 1].argmax(1)] for last in reach]
            parts.append(np.array([horizons[:, reach].T, crests], np.float32))
        decimals = next((n for n in range(6) if all(round(part, n) == part for part in mast)), 6)
        elevations, distances_m = np.concatenate(parts, axis=2)
        return cls(elevations, distances_m, float(np.hypot(MISPLACED_M, DEGREE_M / 10**decimals / np.sqrt(12))))

    def along(self, visibility: int, bearings: Any) -> Any:
        row = self.elevations[visibility]
        return np.interp(bearings % 360, np.append(BEARINGS, 360), np.append(row, row[0]))


@dataclass(frozen=True)
class Match:
    pose: Pose
    error: float
    """In degrees, of a bearing anywhere along the skyline; one standard deviation."""
    agreement: float
    """The share of the picture's skyline that lies on the terrain's."""
    line: list[list[float]]
    """The terrain's skyline in the picture, under that pose."""


class _Fit(NamedTuple):
    values: Any
    """The azimuth, the field of view, the tilt, the roll, and the lens's barrel distortion."""
    visibility: int
    misses_px: Any

    @property
    def miss_px(self) -> float:
        """A tree or a mast across the skyline counts no more than a near miss."""
        return float(np.minimum(np.abs(self.misses_px), 2 * ON_THE_LINE_PX).mean())


def match_picture(image: Pixels, horizon: Horizon, fov: float | None) -> Match | Doubt:
    """`fov` is the listed one. It is kept unless the skyline shows it to be wrong."""
    first = _match(find_skyline(image), horizon, fov)
    if first not in (Doubt.HIDDEN, Doubt.UNLIKE):
        return first
    second = _match(find_skyline(image, under_cloud=True), horizon, fov)
    return first if second == Doubt.HIDDEN else second


def _match(skyline: Skyline, horizon: Horizon, fov: float | None) -> Match | Doubt:
    if skyline.share < LEAST_SHARE:
        return Doubt.HIDDEN
    every = max(len(skyline.x) // POINTS, 1)
    skyline = replace(skyline, x=skyline.x[::every], y=skyline.y[::every])
    # A slope is only roll, and a bow may be only the lens.
    relief = skyline.y - np.polyval(np.polyfit(skyline.x, skyline.y, 2), skyline.x)
    if relief.std() * WIDTH / skyline.aspect < LEAST_RELIEF_PX:
        return Doubt.FLAT
    if fov and not NARROWEST_FOV <= fov <= WIDEST_FOV:
        return Doubt.INEXACT
    fovs = np.geomspace(fov / FOV_DOUBT, fov * FOV_DOUBT, 11) if fov else np.geomspace(NARROWEST_FOV, WIDEST_FOV, 70)
    fits = [_refine(skyline, horizon, *start) for start in _candidates(skyline, horizon, fovs)]
    best = min(fits, key=lambda fit: fit.miss_px)
    is_on_line = np.abs(best.misses_px) <= ON_THE_LINE_PX
    if is_on_line.mean() < LEAST_AGREEMENT or not fovs[0] / 1.03 <= best.values[1] <= fovs[-1] * 1.03:
        return Doubt.UNLIKE
    across = np.linspace(0, 1, 21), np.interp(np.linspace(0, 1, 21), skyline.x, skyline.y)
    bearings, elevations = _directions(best.values, skyline.aspect, *across)

    def apart(values: Any) -> Any:
        return turn(bearings, _directions(values, skyline.aspect, *across)[0])

    rivals = [fit.miss_px for fit in fits if np.abs(apart(fit.values)).max() > ANOTHER_DIRECTION]
    if min(rivals, default=np.inf) < LEAST_LEAD * best.miss_px:
        return Doubt.AMBIGUOUS

    # Neighbouring points err alike, so the error is taken from how far the fit moves without each stretch of them.
    spread = np.array([apart(fit.values) for fit in _without_each_stretch(skyline, horizon, best)])
    fit_error = np.sqrt((STRETCHES - 1) * spread.var(0).mean())
    distances_m = np.interp(bearings, BEARINGS, horizon.distances_m[best.visibility])
    terrain_error = np.degrees(horizon.misplaced_m / np.median(distances_m))
    error = float(np.linalg.norm([fit_error, terrain_error, LEAST_ERROR]))
    is_fov_right = fov and abs(best.values[1] - fov) <= 2 * error
    pose, lens_error = _pinhole(
        best.values, skyline.aspect, across, (bearings, elevations), fov if is_fov_right else None
    )
    if (error := float(np.hypot(error, lens_error))) > WORST_ERROR:
        return Doubt.INEXACT
    shown = pose.azimuth + np.linspace(-0.55, 0.55, POINTS) * pose.fov
    line = np.column_stack(pose.point(shown, horizon.along(best.visibility, shown)))
    return Match(pose, error, float(is_on_line.mean()), line[np.isfinite(line).all(1)].round(4).tolist())


def _directions(values: Any, aspect: float, x: Any, y: Any) -> tuple[Any, Any]:
    azimuth, fov, tilt, roll, distortion = values
    stretch = (1 + distortion * ((2 * x - 1) ** 2 + ((2 * y - 1) / aspect) ** 2)) / (1 + distortion)
    return Pose(azimuth, fov, aspect, tilt, roll).direction(0.5 + (x - 0.5) * stretch, 0.5 + (y - 0.5) * stretch)


def _candidates(skyline: Skyline, horizon: Horizon, fovs: Any) -> Iterator[tuple[Any, int]]:
    """The best few directions that are well apart.

    Slopes are compared, not heights: tilt does not change them, roll changes all alike, and a tree spoils only a few.
    """
    x, y, lag = skyline.x[::2], skyline.y[::2], max(len(skyline.x) // 24, 1)
    runs = x[lag:] - x[:-lag]
    starts = np.flatnonzero(runs <= 1.2 * np.median(runs))
    level = float(np.median(horizon.elevations[-1]))
    costs, tilts = np.empty((len(fovs), len(VISIBILITIES_M), len(BEARINGS)), np.float32), []
    for at, fov in enumerate(fovs):
        tilts.append(level - float(Pose(0, fov, skyline.aspect).direction(0.5, np.median(y))[1]))
        bearings, elevations = Pose(0, fov, skyline.aspect, tilts[-1]).direction(x, y)
        rays = (np.arange(len(BEARINGS))[:, None] + np.rint(bearings / BEARINGS[1]).astype(int)) % len(BEARINGS)
        misses = (horizon.elevations[:, rays.T] - elevations.astype(np.float32)[:, None]) * float(WIDTH / fov)
        slopes = misses[:, starts + lag] - misses[:, starts]
        for most in (6, 2):
            slopes -= slopes.clip(-most, most).mean(1, keepdims=True)
        costs[at] = np.minimum(np.abs(slopes), 2 * ON_THE_LINE_PX).mean(1)
    lowest = costs.min((0, 1))
    for _ in range(CANDIDATES):
        ray = lowest.argmin()
        at_fov, visibility = np.unravel_index(costs[..., ray].argmin(), costs.shape[:2])
        yield np.array([BEARINGS[ray], fovs[at_fov], tilts[at_fov], 0, 0]), int(visibility)
        lowest[np.abs(turn(BEARINGS[ray], BEARINGS)) <= ANOTHER_DIRECTION + 0.5] = np.inf


def _refine(skyline: Skyline, horizon: Horizon, start: Any, visibility: int) -> _Fit:
    def misses(values: Any) -> Any:
        bearings, elevations = _directions(values, skyline.aspect, skyline.x, skyline.y)
        in_px = (elevations - horizon.along(visibility, bearings)) * WIDTH / values[1]
        return np.append(in_px, values[4] / USUAL_DISTORTION)

    # Tilt and roll first, or the azimuth would wander off to make up for them.
    start, bearings = start.copy(), np.radians(_directions(start, skyline.aspect, skyline.x, skyline.y)[0] - start[0])
    line = scipy.stats.siegelslopes(
        (misses(start)[:-1] * start[1] / WIDTH / np.cos(bearings))[::4], np.tan(bearings)[::4]
    )
    start[2:4] += -line.intercept, line.slope
    low, high = np.array([(-360, 720), (NARROWEST_FOV / 2, 150), (-45, 45), (-15, 15), (-0.1, 0.4)]).T
    scale = [1, 1, 0.1, 0.1, 0.03]
    fit = scipy.optimize.least_squares(
        misses, np.clip(start, low, high), bounds=(low, high), loss="cauchy", x_scale=scale, ftol=1e-4, max_nfev=30
    )
    return _Fit(fit.x, visibility, fit.fun[:-1])


def _without_each_stretch(skyline: Skyline, horizon: Horizon, best: _Fit) -> Iterator[_Fit]:
    for stretch in np.array_split(np.arange(len(skyline.x)), STRETCHES):
        rest = replace(skyline, x=np.delete(skyline.x, stretch), y=np.delete(skyline.y, stretch))
        yield _refine(rest, horizon, best.values, best.visibility)


def _pinhole(values: Any, aspect: float, points: Any, directions: Any, fov: float | None) -> tuple[Pose, float]:
    """Bearings are worked out with no lens distortion: the pose that comes nearest, and how far off it stays."""

    def pose(angles: Any) -> Pose:
        return Pose(float(angles[0] % 360), float(fov or angles[3]), aspect, float(angles[1]), float(angles[2]))

    def misses(angles: Any) -> Any:
        return turn(np.array(directions), np.array(pose(angles).direction(*points))).ravel()

    fit = scipy.optimize.least_squares(misses, values[[0, 2, 3] if fov else [0, 2, 3, 1]])
    return pose(fit.x), float(np.sqrt(2 * (fit.fun**2).mean()))
