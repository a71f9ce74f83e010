"""Where in its box a plume leaves the ground. Wind carries the rest away, so bearings are taken here."""

import cv2
import numpy as np

from plumewatch.vision.channels.change import LEVEL, LumaMemory
from plumewatch.vision.imaging.boxes import Box

FAINTEST_LEVELS = 1.5
SHARE_OF_PEAK = 0.3


def find_source(luma: LumaMemory, box: Box) -> tuple[float, float]:
    """The foot of the strongest lasting change in the box; failing that, the middle of the box's lower edge."""
    box = box.clipped()
    height, width = luma.recent.plane.shape
    x0, y0, x1, y1 = box.grown(4 / width, 4 / height).clipped().pixels(width, height)
    difference = luma.recent.plane[y0:y1, x0:x1] / LEVEL - luma.settled.plane[y0:y1, x0:x1] / LEVEL
    if difference.size:
        rim = np.concatenate([difference[0], difference[-1], difference[:, 0], difference[:, -1]])
        strength = np.abs(difference - np.median(rim))
        if strength.max() >= FAINTEST_LEVELS:
            _, patches = cv2.connectedComponents((strength >= SHARE_OF_PEAK * strength.max()).astype(np.uint8))
            rows, columns = np.nonzero(patches == patches.flat[strength.argmax()])
            foot = rows >= rows.max() - max(0.15 * np.ptp(rows), 1)
            return float(x0 + columns[foot].mean() + 0.5) / width, float(y0 + rows.max()) / height
    return box.centre[0], box.y1
