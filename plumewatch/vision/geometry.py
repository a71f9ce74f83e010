"""Directions in a level pinhole camera's picture."""

import math


def bearing_at(x: float, azimuth: float, fov: float) -> float:
    """The compass bearing, in [0, 360) and to a tenth of a degree, of what lies at `x` (0..1) across the frame."""
    off_axis = math.degrees(math.atan((2 * x - 1) * math.tan(math.radians(fov / 2))))
    return round((azimuth + off_axis) % 360, 1) % 360
