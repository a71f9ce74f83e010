"""A thermal camera's 16-bit pictures, whose whole scene may lie within one 8-bit level."""

import cv2
import numpy as np
from numpy.typing import NDArray

from plumewatch.vision.imaging.arrays import Pixels

SCENE_PERCENTILES, SCENE_LEVELS = (1, 97), (20, 150)
LEAST_SPAN_IN_NOISE, STRETCHED_FROM = 60, 2**14
SAMPLES = 256


def white_hot(counts: NDArray[np.uint16]) -> Pixels:
    """In BGR. The scene takes the darker greys, so that only what is much hotter than it is white."""
    sample = counts[:: len(counts) // SAMPLES + 1, :: counts.shape[1] // SAMPLES + 1].astype(np.float32)
    cold, warm = (float(one) for one in np.percentile(sample, SCENE_PERCENTILES))
    if warm - cold >= STRETCHED_FROM:
        # The camera has spread it over the whole range itself.
        return cv2.cvtColor(cv2.convertScaleAbs(counts, alpha=1 / 257), cv2.COLOR_GRAY2BGR)
    noise = float(np.percentile(np.abs(np.diff(sample)), 50))
    span, (darkest, knee) = max(warm - cold, min(LEAST_SPAN_IN_NOISE * noise, 4 * (warm - cold)), 16), SCENE_LEVELS
    levels = darkest + (np.arange(2**16) - cold) * (knee - darkest) / span
    above, headroom = np.maximum(levels - knee, 0), 255 - knee
    table = (levels.clip(0, knee) + headroom * above / (above + headroom)).round().astype(np.uint8)
    return np.asarray(cv2.cvtColor(table[counts], cv2.COLOR_GRAY2BGR))
