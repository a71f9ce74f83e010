"""NumPy's own `median` and `quantile` take several times as long on arrays as small as a frame's samples."""

import numpy as np

from plumewatch.vision.imaging.arrays import Plane


def quantile(values: Plane, share: float) -> float:
    """Interpolated, as NumPy's is."""
    place = share * (values.size - 1)
    parted = np.partition(values, below := int(place), axis=None)
    low, high = float(parted[below]), float(parted[min(below + 1, values.size - 1) :].min())
    return low + (high - low) * (place - below)
