"""From a network's raw output to detections."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from plumewatch.vision.imaging.arrays import Plane
from plumewatch.vision.imaging.boxes import Box, Detection

MOST_YOLO_BOXES = 100


def mosaic_detections(grid: Plane, threshold: float) -> list[Detection]:
    """One detection for each patch of firing cells, boxed round its stronger half, the best first."""
    rows, columns = grid.shape
    count, labels, bounds, _ = cv2.connectedComponentsWithStats((grid >= threshold).astype(np.uint8))
    detections = []
    for label in range(1, count):
        left, top, width, height = bounds[label, :4].tolist()
        area = np.s_[top : top + height, left : left + width]
        patch = np.where(labels[area] == label, grid[area], 0)
        peak = float(patch.max())
        x, y, width, height = cv2.boundingRect((patch >= peak / 2).astype(np.uint8))
        box = Box.of_pixels(left + x, top + y, width, height, columns, rows)
        detections.append(Detection(box, peak))
    return sorted(detections, key=lambda detection: -detection.score)


def yolo_detections(output: Plane, width: int, height: int, threshold: float) -> Iterator[Detection]:
    """From rows of centre x, centre y, width, height (pixels) and score. Overlaps are left in, the best first."""
    scores = output[4]
    best = np.argsort(-scores)[:MOST_YOLO_BOXES]
    return (
        Detection(Box(x, y, x, y).grown(across / 2, down / 2).scaled(1 / width, 1 / height).clipped(), score)
        for x, y, across, down, score in output[:5, best[scores[best] >= threshold]].T.tolist()
    )


def distinct(detections: Iterable[Detection]) -> list[Detection]:
    """The best of each group that lies mostly within one another. Smoke has no firm edge, so IoU will not do."""
    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda detection: -detection.score):
        box = detection.box
        if all(box.shared_area(other.box) <= 0.5 * min(box.area, other.box.area) for other in kept):
            kept.append(detection)
    return kept
