"""Finds fire by its light or its heat. A small network weighs the signs of each new bright spot."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from plumewatch.vision.health.lights import Lights
from plumewatch.vision.health.spots import LEAST_FRAMES, Signs, Spot, find_spots
from plumewatch.vision.imaging.arrays import Pixels, Plane, Vector
from plumewatch.vision.imaging.boxes import Box

WEIGHTS = Path(__file__).parents[2] / "weights" / "glow.npz"
"""`python -m benchmarks.simulated.night fit` writes them."""
RINGS_FROM, WEAKEST = 3.0, -1.5
"""In log-odds: the network's own, and then counted from that."""
FITTED_PACE_S, DOUBT_OF_SLOW_PACE = 120.0, 2.0
EDGE, DOUBT_AT_EDGE = 0.02, 2.5
FLAME_LEVELS, FLICKER_LEVELS = 30, 8


class Glow(NamedTuple):
    box: Box
    source: tuple[float, float]
    since_s: float
    odds: float
    """Log-odds, such that it rings from 0 at the standard sensitivity."""


def find_glows(lights: Lights, image: Pixels, burning: Sequence[Box] = ()) -> tuple[Glow, ...]:
    """In the boxes of alarms that are open, any new or flickering light counts: a fire need not grow for ever."""
    glows: list[Glow] = []
    for glow in sorted((_weighed(one, lights) for one in find_spots(lights, image)), key=lambda one: -one.odds):
        is_wanted = glow.odds >= WEAKEST or any(box.holds(*glow.source) for box in burning)
        if is_wanted and not any(glow.box.overlaps(other.box) for other in glows):
            glows.append(glow)
    for box in burning:
        if not any(box.overlaps(one.box) for one in glows) and _flickers(lights, box):
            glows.append(Glow(box, box.centre, lights.latest.time_s, 2 * WEAKEST))
    return tuple(glows)


def odds_of_fire(signs: Plane, weights: dict[str, Plane]) -> Vector:
    """For a row of signs each."""
    hidden = np.tanh((signs - weights["mean"]) / weights["spread"] @ weights["hidden"] + weights["bias"])
    return np.asarray(hidden @ weights["output"] + weights["offset"])


def _weighed(spot: Spot, lights: Lights) -> Glow:
    # The longer between frames, the more a town or a cloud changes between them too.
    pace_s = abs(lights.latest.time_s - spot.since_s) / (spot.signs.frames - 1)
    doubt = DOUBT_OF_SLOW_PACE * math.log(max(pace_s / FITTED_PACE_S, 1))
    # What spills in over the edge of the picture may be anything.
    doubt += DOUBT_AT_EDGE * (not Box(0, 0, 1, 1).grown(-EDGE, -EDGE).holds(*spot.source))
    return Glow(spot.box, spot.source, spot.since_s, _odds(spot.signs) - RINGS_FROM - doubt)


def _odds(signs: Signs) -> float:
    return float(odds_of_fire(np.array(signs, float), _weights()))


@functools.cache
def _weights() -> dict[str, Plane]:
    with np.load(WEIGHTS) as stored:
        return dict(stored)


def _flickers(lights: Lights, box: Box) -> bool:
    """Whether something in the box outshines what is round it in every late frame, and not steadily."""
    if len(lights.recent) < LEAST_FRAMES:
        return False
    height, width = lights.latest.plane.shape
    x0, y0, x1, y1 = box.grown(box.width / 2 + 0.01, box.height / 2 + 0.01).clipped().pixels(width, height)
    left, top, right, bottom = box.clipped().pixels(width, height)
    if left >= right or top >= bottom:
        return False
    stack = np.stack([cv2.blur(one.plane[y0:y1, x0:x1], (3, 3)) for one in lights.recent[-LEAST_FRAMES:]])
    above = (stack - np.median(stack, axis=(1, 2), keepdims=True))[:, top - y0 : bottom - y0, left - x0 : right - x0]
    is_flame = above.min(axis=0) >= FLAME_LEVELS
    return bool(is_flame.any() and np.median(np.ptp(above[:, is_flame], axis=0)) >= FLICKER_LEVELS)
