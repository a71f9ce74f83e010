"""Finds where the sky meets the land in a picture."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import binary_closing, binary_opening, maximum_filter1d, uniform_filter1d

from plumewatch.vision.imaging.arrays import Pixels, Plane

WIDTH = 640
"""Every picture is searched at this width, and lengths in pixels are at this width."""
FAINTEST_STEP, CLEAR_STEP = 0.02, 0.06
"""Shares by which the land is darker than the sky just above it."""
DARKEST_SKY = 90
ROUGHEST_SKY = 0.012
SHORTEST_STRETCH = 24
STEEPEST, COST_OF_A_ROW = 4, 0.12
MARGIN = 0.04
"""Of the height, at the top and the bottom, where cameras write their captions."""


@dataclass(frozen=True)
class Skyline:
    x: Any
    y: Any
    """From 0 to 1, for the columns in which it is clear."""
    aspect: float

    @property
    def share(self) -> float:
        """Of the picture's width."""
        return len(self.x) / WIDTH


def find_skyline(image: Pixels, *, under_cloud: bool = False) -> Skyline:
    """The highest line with smooth, bright sky above it, and below it land that stays darker.

    The edge is looked for in brightness, which a JPEG keeps sharp. That it lasts is told by blue, of which both a clear
    sky and cloud have much, and land little.

    Blue sky under white cloud looks much like a blue ridge under white haze. `under_cloud` takes both for sky.
    """
    aspect = image.shape[1] / image.shape[0]
    height = int(np.clip(round(WIDTH / aspect), 32, 2 * WIDTH))
    small = cv2.resize(image, (WIDTH, height), interpolation=cv2.INTER_AREA).astype(np.float32)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    light, blue = (np.log(cv2.GaussianBlur(plane, (5, 1), 1) + 8) for plane in (grey, small[..., 0]))
    across = _shifted(light, -1) - _shifted(light, 1)
    is_crest = (across >= _shifted(across, -1)) & (across > _shifted(across, 1))
    # Less the shading of the sky, which is as steep a few rows higher.
    step = 1.4 * (across - np.maximum(_shifted(uniform_filter1d(across, 4, axis=0), -4), 0))
    deep = height // 10
    bluest_below = _shifted(maximum_filter1d(uniform_filter1d(blue, 3, axis=0), deep, axis=0), deep // 2 + 4)
    # Under a cloud's edge the sky comes back.
    step = np.minimum(step, 2 * (_shifted(blue, -3) - bluest_below))
    step[: round(MARGIN * height) + 2] = step[-round(MARGIN * height) - 2 :] = 0
    step *= is_crest & (_shifted(small[..., 0], -3) >= DARKEST_SKY)
    if under_cloud:
        blueness = cv2.blur(1 - (small[..., 2] + 1) / (small[..., 0] + 1), (5, 3))
        is_bluer = _shifted(blueness, 4) - _shifted(blueness, -4) > 0.02
        step *= ~(is_bluer & (_shifted(blue, -4) - _shifted(blue, 4) < 0.25))
    evidence = np.clip((step - FAINTEST_STEP / 2) / CLEAR_STEP, 0, 1)
    passed = _shifted(np.cumsum(evidence * (step >= 1.5 * FAINTEST_STEP), axis=0), -3)
    rows, columns = _best_path(evidence - (0.3 if under_cloud else 0.7) * np.minimum(passed, 2)), np.arange(WIDTH)

    roughness = uniform_filter1d(np.abs(light - cv2.blur(light, (5, 5))), 8, axis=0)
    is_clear = (step[rows, columns] >= FAINTEST_STEP) & (_shifted(roughness, -8)[rows, columns] <= ROUGHEST_SKY)
    # Land runs on, where noise and wisps of cloud give scraps.
    is_clear &= binary_opening(binary_closing(is_clear, np.ones(4)), np.ones(SHORTEST_STRETCH))
    # Between rows: the middle of the drop.
    offsets = np.arange(-2, 2)[:, None]
    drops = np.maximum(grey - _shifted(grey, 1), 0)[np.clip(rows + offsets, 0, height - 1), columns] ** 2 + 1e-6
    y = (rows + 1 + (drops * offsets).sum(0) / drops.sum(0)) / height
    return Skyline((columns[is_clear] + 0.5) / WIDTH, y[is_clear], aspect)


def _shifted(plane: Plane, rows: int) -> Plane:
    """Each pixel takes the value that many rows below it."""
    return plane[np.clip(np.arange(len(plane)) + rows, 0, len(plane) - 1)]


def _best_path(gain: Plane) -> Any:
    """The row in each column of the line from left to right that gains most, at a cost for climbing and falling."""
    height, width = gain.shape
    moves = np.arange(-STEEPEST, STEEPEST + 1)[:, None]
    origins, rows = np.clip(np.arange(height) + moves, 0, height - 1), np.arange(height)
    total, came_from = gain[:, 0], np.zeros((width, height), int)
    for column in range(1, width):
        options = total[origins] - COST_OF_A_ROW * np.abs(moves)
        best = options.argmax(0)
        came_from[column], total = origins[best, rows], options[best, rows] + gain[:, column]
    path = [int(total.argmax())]
    for column in range(width - 1, 0, -1):
        path.append(came_from[column, path[-1]])
    return np.array(path[::-1])
