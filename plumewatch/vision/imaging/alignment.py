"""How a frame sits against what its view showed before: swayed, shifted, or another scene."""

import math

import cv2
import numpy as np

from plumewatch.vision.imaging.arrays import Pixels, Plane, Vector

POINTS = np.array([[(x, y)] for y in np.linspace(0.2, 0.94, 6) for x in np.linspace(0.06, 0.94, 10)])
"""Those that are tracked, as fractions of the frame."""
MIN_AGREEING_POINTS = 10
STILL_BELOW_PX = 0.15
THUMBNAIL = (160, 90)
MIN_SCENE_LIKENESS = 0.25
MIN_RELATIVE_DETAIL = 0.5


def find_motion(before: Pixels, after: Pixels) -> tuple[Plane, bool]:
    """The 2x3 similarity that takes a point of `before` to its place in `after`, and whether it holds all over.

    Both are grey. Tracked patches vote, so clouds and smoke are outvoted by the land. With no clear
    majority the camera is taken to have stood still.
    """
    points = (POINTS * before.shape[::-1]).astype(np.float32)
    relit = cv2.convertScaleAbs(before, alpha=cv2.mean(after)[0] / max(cv2.mean(before)[0], 1))
    found, status, _ = cv2.calcOpticalFlowPyrLK(
        relit, after, points, points.copy(), winSize=(17, 17), maxLevel=3, minEigThreshold=5e-4
    )
    tracked = status.ravel() == 1
    if tracked.sum() >= MIN_AGREEING_POINTS:
        motion, agreeing = cv2.estimateAffinePartial2D(
            points[tracked], found[tracked], ransacReprojThreshold=0.4, maxIters=200
        )
        if motion is not None and agreeing.sum() >= MIN_AGREEING_POINTS:
            return np.asarray(motion), bool(agreeing.sum() > len(points) / 2)
    return np.eye(2, 3), False


def displacement(motion: Plane, x: float, y: float) -> tuple[float, float]:
    (a, b, c), (d, e, f) = motion.tolist()
    return a * x + b * y + c - x, d * x + e * y + f - y


def shift_over(plane: Plane, dx: int, dy: int, filler: Plane) -> Plane:
    """`plane` moved by whole pixels, which blurs nothing; `filler` shows where it no longer reaches."""
    height, width = plane.shape[:2]
    shifted = filler.copy()
    shifted[max(dy, 0) : height + min(dy, 0), max(dx, 0) : width + min(dx, 0)] = plane[
        max(-dy, 0) : height + min(-dy, 0), max(-dx, 0) : width + min(-dx, 0)
    ]
    return shifted


def is_still(motion: Plane, width: int, height: int) -> bool:
    corners = [(0, 0), (width, 0), (0, height), (width, height)]
    return max(math.hypot(*displacement(motion, *corner)) for corner in corners) < STILL_BELOW_PX


def undo_motion(grey: Pixels, motion: Plane, blur: Vector) -> Plane:
    """In floats, and blurred by that kernel across and down.

    A linear warp blurs too, most where a pixel falls half way between two. Sharpened by as much, it is about as true
    as a cubic one, in a third of the time.
    """
    size, flags = grey.shape[::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    points = POINTS[:, 0] * size
    between = (points @ motion[:, :2].T + motion[:, 2] - points) % 1
    variances = (between * (1 - between)).mean(axis=0)
    across, down = (np.convolve(blur, [-one / 2, 1 + one, -one / 2]) for one in variances)
    sharpened = cv2.sepFilter2D(grey, cv2.CV_32F, across, down)
    return cv2.warpAffine(sharpened, motion, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def shows_another_scene(before: Plane, after: Plane, level: float) -> bool:
    """Whether the edges of two aligned frames are unrelated. `level` is what they count one grey level as.

    A frame that has merely lost its detail is not another scene: thick smoke looks like that.
    """
    old, new = _edges(before, level), _edges(after, level)
    old_detail, new_detail = float(np.linalg.norm(old)), float(np.linalg.norm(new))
    if new_detail <= MIN_RELATIVE_DETAIL * old_detail:
        return False
    return float(np.vdot(old, new)) <= MIN_SCENE_LIKENESS * old_detail * new_detail


def _edges(plane: Plane, level: float) -> Plane:
    small = cv2.resize(plane, (2 * THUMBNAIL[0], 2 * THUMBNAIL[1]), interpolation=cv2.INTER_LINEAR)
    # Clipped, so that a few strong edges fixed to the camera (a caption, a hood) cannot carry the vote.
    return np.clip(cv2.Laplacian(cv2.pyrDown(small.astype(np.float32)), cv2.CV_32F, scale=1 / level), -8, 8)
