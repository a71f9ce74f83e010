"""A view's pose from landmarks whose directions are known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from plumewatch.core.errors import InputError
from plumewatch.vision.geometry.earth import turn
from plumewatch.vision.geometry.pinhole import Pose

LEAST_SPREAD = 0.15
WORST_FIT = 2.0
UNCHECKED_ERROR = 0.5
LEAST_ERROR = 0.05
BOUNDS = {"azimuth": (-720, 720), "fov": (0.1, 179), "tilt": (-80, 80), "roll": (-45, 45)}


@dataclass(frozen=True)
class Landmark:
    x: float
    y: float
    bearing: float
    elevation: float | None


@dataclass(frozen=True)
class Calibration:
    pose: Pose
    knows_tilt: bool
    misses: tuple[float, ...]
    """How far the fitted pose points from each landmark."""
    error: float


def calibrate(guess: Pose, landmarks: Sequence[Landmark]) -> Calibration:
    """Fits the azimuth; the field of view too if landmarks are spread out; tilt and roll if they have heights."""
    with_height = [one for one in landmarks if one.elevation is not None]
    free = (
        ["azimuth"]
        + ["fov"] * _is_spread(landmarks)
        + ["tilt"] * bool(with_height)
        + ["roll"] * _is_spread(with_height)
    )
    x, y, bearings = np.array([(one.x, one.y, one.bearing) for one in landmarks]).T
    elevations = np.array([one.elevation for one in landmarks], float)

    def misses(values: Any) -> Any:
        bearing, elevation = replace(guess, **dict(zip(free, values, strict=True))).direction(x, y)
        return np.concatenate([turn(bearings, bearing), np.nan_to_num(elevation - elevations)])

    guess = replace(guess, azimuth=guess.azimuth + float(turn(guess.direction(x[0], y[0])[0], bearings[0])))
    low, high = np.array([BOUNDS[name] for name in free]).T
    fit = scipy.optimize.least_squares(
        misses, np.clip([getattr(guess, name) for name in free], low, high), bounds=(low, high)
    )
    each = np.hypot(*fit.fun.reshape(2, -1))
    if each.max() > WORST_FIT:
        raise InputError(
            f"The landmarks do not agree: number {each.argmax() + 1} is {each.max():.1f}° off. "
            "Check each one's place on the picture and on the map."
        )
    pose = replace(guess, **dict(zip(free, fit.x.tolist(), strict=True)))
    # With no equation to spare a fit is always perfect, and proves nothing.
    spare = len(landmarks) + len(with_height) - len(free)
    error = float(np.sqrt((fit.fun**2).sum() / spare)) if spare > 0 and "fov" in free else UNCHECKED_ERROR
    return Calibration(
        replace(pose, azimuth=pose.azimuth % 360), bool(with_height), tuple(each.tolist()), max(error, LEAST_ERROR)
    )


def _is_spread(landmarks: Sequence[Landmark]) -> bool:
    return bool(landmarks) and float(np.ptp([one.x for one in landmarks])) >= LEAST_SPREAD
