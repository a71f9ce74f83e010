"""Finds where a picture lies on a sector, from the ground that both show.

A homography holds for any tilt and field of view, and for crops of a ready-made panorama too, so the lens
need not be known. Points are measured from a picture's centre, in half widths: the sides are at -1 and 1.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
import scipy

from plumewatch.vision.imaging.arrays import Pixels, Plane

FINE_WIDTH, COARSE_WIDTH = 960, 400
MOST_KEYPOINTS, MOST_CORNERS = 600, 400
FEWEST_POINTS, SURE_FROM_POINTS, DETAILED_FROM_POINTS = 10, 25, 60
LEAST_OVERLAP = 0.08
SAME_ZOOM, SAME_TILT = 1.2, 0.15
ACROSS = np.stack([np.linspace(-1, 1, 201), np.zeros(201)], axis=1)


@dataclass(frozen=True)
class Warp:
    """Takes a sector's points to a picture's."""

    homography: tuple[float, ...]
    distortion: float = 0.0
    """Of the lens, in the division model."""
    support: int = 0
    """How many keypoints agreed on it."""

    def __call__(self, points: Plane) -> Plane:
        straight = points / (1 + self.distortion * (points**2).sum(-1, keepdims=True))
        matrix = np.reshape(self.homography, (3, 3))
        turned = straight @ matrix[:, :2].T + matrix[:, 2]
        # What lies behind the camera is sent far outside its picture.
        moved = (turned[..., :2] / turned[..., 2:].clip(min=1e-3)).clip(-3, 3)
        root = np.sqrt((1 - 4 * self.distortion * (moved**2).sum(-1, keepdims=True)).clip(min=0))
        return np.asarray(2 * moved / (1 + root))

    @cached_property
    def overlap(self) -> tuple[Plane, Plane]:
        """The columns that both show: in the sector, and in the picture."""
        columns = self(ACROSS)[:, 0]
        is_shared = np.abs(columns) <= 1.001
        return ACROSS[is_shared, 0], columns[is_shared]

    @property
    def share(self) -> float:
        return len(self.overlap[0]) / len(ACROSS)

    @property
    def shift(self) -> float:
        """How far the head has turned to the right."""
        return float(np.mean(np.subtract(*self.overlap)))

    @property
    def is_a_turn(self) -> bool:
        """And neither a zoom, a tilt nor a chance match."""
        if self.share < LEAST_OVERLAP:
            return False
        middle, step = float(np.median(self.overlap[0])), 0.05
        here, right, below = self(np.array([[middle, 0], [middle + step, 0], [middle, step]]))
        scales = (right - here)[0] / step, (below - here)[1] / step
        return abs(here[1]) < SAME_TILT and all(1 / SAME_ZOOM < scale < SAME_ZOOM for scale in scales)

    def columns_and_rows(self, target: tuple[int, ...], source: tuple[int, ...]) -> Plane:
        """For `cv2.remap`, from one array's shape to another's. Worked out on a grid, which is far quicker."""
        cell = 8
        xs, ys = ((np.arange(-1, side // cell + 2) + 0.5) * cell - 0.5 for side in (target[1], target[0]))
        grid = _in_pixels(self(_in_half_widths(np.stack(np.meshgrid(xs, ys), -1), target)), source)
        return cv2.resize(grid.astype(np.float32), None, fx=cell, fy=cell)[cell:, cell:][: target[0], : target[1]]


class Features:
    def __init__(self, image: Pixels) -> None:
        self.grey = within(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), FINE_WIDTH)
        small = within(self.grey, COARSE_WIDTH)
        keypoints, descriptors = cv2.SIFT.create(MOST_KEYPOINTS, contrastThreshold=0.012).detectAndCompute(small, None)
        self.points = _in_half_widths(np.reshape([one.pt for one in keypoints], (-1, 2)), small.shape)
        self.descriptors = descriptors

    @property
    def is_detailed(self) -> bool:
        return len(self.points) >= DETAILED_FROM_POINTS

    @cached_property
    def relief(self) -> Pixels:
        """The detail without the lighting, since each picture has its own exposure."""
        light = np.log(cv2.GaussianBlur(self.grey.astype(np.float32), (3, 3), 0) + 16)
        return np.asarray(128 + 127 * np.tanh(8 * (light - cv2.blur(light, (15, 15)))), np.uint8)

    @cached_property
    def corners(self) -> Plane:
        corners = cv2.goodFeaturesToTrack(self.relief, MOST_CORNERS, 0.02, self.grey.shape[1] / 50, blockSize=7)
        return np.reshape([] if corners is None else corners, (-1, 2)).astype(np.float32)


def register(sector: Features, picture: Features) -> Warp | None:
    if min(len(sector.points), len(picture.points)) < FEWEST_POINTS:
        return None
    pairs = cv2.BFMatcher().knnMatch(sector.descriptors, picture.descriptors, k=2)
    matches = {best.trainIdx: best.queryIdx for best, second in pairs if best.distance < 0.75 * second.distance}
    if len(matches) < FEWEST_POINTS:
        return None
    here, there = sector.points[list(matches.values())], picture.points[list(matches)]
    matrix, agrees = cv2.findHomography(here, there, cv2.RANSAC, 4 / COARSE_WIDTH, maxIters=500)
    if matrix is None or len(agreeing := here[agrees.ravel() == 1]) < FEWEST_POINTS:
        return None
    # A line of text or a logo is in the same place in every picture.
    if agreeing.std(axis=0).min() < 0.02:
        return None
    rough = Warp(tuple((matrix * np.sign(np.linalg.det(matrix))).ravel().tolist()))
    if not rough.is_a_turn:
        return None
    warp = refine(sector, picture, rough) or (rough if len(agreeing) >= SURE_FROM_POINTS else None)
    return replace(warp, support=len(agreeing)) if warp else None


def refine(sector: Features, picture: Features, rough: Warp) -> Warp | None:
    """To a fraction of a pixel, or every ridge would show as a change. Clouds and smoke are outvoted by the land."""
    shape, pixel = sector.grey.shape, 2 / sector.grey.shape[1]
    reach = np.array([1, picture.grey.shape[0] / picture.grey.shape[1]]) - 8 * pixel
    corners = sector.corners[(np.abs(rough(_in_half_widths(sector.corners, shape))) < reach).all(axis=1)]
    if len(corners) < FEWEST_POINTS:
        return None
    places = rough.columns_and_rows(shape, picture.grey.shape)
    laid_over = cv2.remap(picture.relief, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderValue=(128,))
    found, status, _ = cv2.calcOpticalFlowPyrLK(
        sector.relief, laid_over, corners, corners.copy(), winSize=(15, 15), maxLevel=2
    )
    if (is_tracked := status.ravel() == 1).sum() < FEWEST_POINTS:
        return None
    here, there = _in_half_widths(corners[is_tracked], shape), rough(_in_half_widths(found[is_tracked], shape))

    def warp_of(values: Plane) -> Warp:
        return Warp((*values[:8].tolist(), rough.homography[8]), float(values[8]))

    def misses(values: Plane) -> Plane:
        return np.append((warp_of(values)(here) - there).ravel() / pixel, 5 * values[8])

    start = np.array([*rough.homography[:8], 0])
    warp = warp_of(scipy.optimize.least_squares(misses, start, loss="cauchy", f_scale=0.4, ftol=1e-3, max_nfev=20).x)
    agreeing = (np.linalg.norm(warp(here) - there, axis=1) < pixel).sum()
    return warp if agreeing >= max(FEWEST_POINTS, 0.35 * len(corners)) and warp.is_a_turn else None


def within(image: Pixels, width: int) -> Pixels:
    if image.shape[1] <= width:
        return image
    return cv2.resize(image, (width, round(len(image) * width / image.shape[1])), interpolation=cv2.INTER_AREA)


def _in_half_widths(pixels: Plane, shape: tuple[int, ...]) -> Plane:
    return np.asarray((2 * pixels + 1 - np.array(shape[1::-1])) / shape[1])


def _in_pixels(points: Plane, shape: tuple[int, ...]) -> Plane:
    return np.asarray((points * shape[1] - 1 + np.array(shape[1::-1])) / 2)
