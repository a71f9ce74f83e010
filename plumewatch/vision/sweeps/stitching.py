"""Joins pictures into a sector's next frame, and sectors into a panorama."""

from collections.abc import Sequence

import cv2
import numpy as np

from plumewatch.vision.geometry import earth
from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.sweeps.lens import Lens
from plumewatch.vision.sweeps.registration import Warp

LIGHTING_GRID = (48, 27)
FEATHER = 0.015
MOST_GAIN = 1.6


def stitch(before: Pixels, pieces: Sequence[tuple[Pixels, Warp]]) -> Pixels:
    """Where no piece reaches, the frame `before` shows through, in the new light. A seam would look like smoke."""
    laid = [_laid_on(before, image, warp) for image, warp in pieces]
    old, gains = _coarse(before), []
    for image, weight in laid:
        is_inside = _coarse((weight > 0).astype(np.float32)) > 0.99
        ratios = ((_coarse(image) + 8) / (old + 8))[is_inside]
        gains.append(np.median(ratios, axis=0) if len(ratios) else np.ones(3))
    common = np.average(gains, axis=0, weights=[float(weight.sum()) + 1e-6 for _, weight in laid])

    fresh, total = before, np.zeros(before.shape[:2], np.float32)
    for (image, weight), gain in zip(laid, gains, strict=True):
        evened = cv2.transform(image, np.diag((common / gain).clip(1 / MOST_GAIN, MOST_GAIN)))
        fresh, total = cv2.blendLinear(fresh, evened, total + 1e-4, weight), total + weight
    opacity = np.minimum(total / FEATHER, 1)
    return cv2.blendLinear(fresh, _relit(before, fresh, opacity), opacity, 1 - opacity)


def panorama(sectors: Sequence[tuple[float, Pixels]], lens: Lens, width: int) -> Pixels:
    """All the way round from heading 0, given each sector's heading. What none shows is black."""
    px_per_degree, (_, first) = width / 360, sectors[0]
    px_per_half_width = px_per_degree * float(lens.angle(0.01)) / 0.01
    height = max(round(px_per_degree * panorama_height(lens, first.shape[1] / first.shape[0])), 1)
    whole, total = np.zeros((height, width, 3), np.float32), np.full(width, 1e-6, np.float32)
    for heading, image in sectors:
        angles = earth.turn(heading, (np.arange(width) + 0.5) / px_per_degree)
        shown = np.flatnonzero(np.abs(angles) < lens.fov / 2)
        columns, half_width = lens.column(angles[shown]), image.shape[1] / 2
        rows = np.outer(np.arange(height) + 0.5 - height / 2, np.hypot(1, columns * lens.spread)) / px_per_half_width
        xs, ys = np.broadcast_arrays((columns + 1) * half_width - 0.5, rows * half_width + (len(image) - 1) / 2)
        if len(shown):
            places, weight = (xs.astype(np.float32), ys.astype(np.float32)), (1.05 - np.abs(columns)) ** 3
            part = cv2.remap(image, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            whole[:, shown] += part * weight[:, None]
            total[shown] += weight
    return np.asarray(whole / total[:, None], np.uint8)


def panorama_height(lens: Lens, aspect: float) -> float:
    """In degrees of its width. It is what the sides of a picture show, which is less than its middle does."""
    return float(2 * lens.angle(0.01) / 0.01 / aspect / np.hypot(1, lens.spread))


def _laid_on(sector: Pixels, image: Pixels, warp: Warp) -> tuple[Pixels, Plane]:
    """With a weight that falls to nothing at the picture's edges."""
    xs, ys = cv2.split(warp.columns_and_rows(sector.shape, image.shape))
    height, width = image.shape[:2]
    inside_x, inside_y = np.minimum(xs + 0.5, width - 0.5 - xs), np.minimum(ys + 0.5, height - 0.5 - ys)
    weight = np.minimum(inside_x, 2 * inside_y).clip(min=0) * np.float32(2 / width)
    return cv2.remap(image, xs, ys, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), weight


def _relit(before: Pixels, fresh: Pixels, opacity: Plane) -> Pixels:
    known, change = _coarse(opacity)[..., None] ** 8, _coarse(fresh) - _coarse(before)
    overall = (change * known).sum(axis=(0, 1)) / (known.sum() + 1e-6)
    nearby, support = cv2.GaussianBlur(change * known, (0, 0), 2), cv2.GaussianBlur(known, (0, 0), 2)[..., None]
    lighting = cv2.resize((nearby + 0.01 * overall) / (support + 0.01), before.shape[1::-1])
    return cv2.add(before, lighting, dtype=cv2.CV_8U)


def _coarse(image: Plane) -> Plane:
    return cv2.resize(image, LIGHTING_GRID, interpolation=cv2.INTER_AREA).astype(np.float32)
