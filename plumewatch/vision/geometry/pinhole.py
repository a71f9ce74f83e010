"""Which direction each point of a picture shows. Points run 0..1 from the top left."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Pose:
    azimuth: float
    fov: float
    """Horizontal."""
    aspect: float
    tilt: float = 0.0
    """Positive upwards."""
    roll: float = 0.0
    """Positive when the camera's right side dips."""

    def direction(self, x: Any, y: Any) -> tuple[Any, Any]:
        """The bearing and elevation of a point, or of arrays of them."""
        right, up = np.broadcast_arrays((2 * x - 1) * self._half_width, (1 - 2 * y) * self._half_width / self.aspect)
        east, north, above = np.tensordot(self._axes, [right, np.ones_like(right), up], 1)
        return np.degrees(np.arctan2(east, north)) % 360, np.degrees(np.arctan2(above, np.hypot(east, north)))

    def point(self, bearing: Any, elevation: Any) -> tuple[Any, Any]:
        """The inverse. It may lie outside 0..1, and is NaN for what is behind the camera."""
        across, slope = np.broadcast_arrays(np.radians(bearing), np.tan(np.radians(elevation)))
        right, ahead, up = np.tensordot(self._axes.T, [np.sin(across), np.cos(across), slope], 1)
        scale = 0.5 / np.where(ahead > 1e-9, ahead, np.nan) / self._half_width
        return 0.5 + right * scale, 0.5 - up * scale * self.aspect

    @property
    def _half_width(self) -> float:
        return math.tan(math.radians(self.fov / 2))

    @property
    def _axes(self) -> Any:
        """Takes the camera's right, ahead and up to east, north and up."""
        # SciPy's Rotation gives the same, but importing it would add a quarter to every command's start.
        angles = np.radians([self.azimuth, self.tilt, self.roll])
        (sin_a, sin_t, sin_r), (cos_a, cos_t, cos_r) = np.sin(angles), np.cos(angles)
        pan = np.array([[cos_a, sin_a, 0], [-sin_a, cos_a, 0], [0, 0, 1]])
        tilt = np.array([[1, 0, 0], [0, cos_t, -sin_t], [0, sin_t, cos_t]])
        roll = np.array([[cos_r, 0, sin_r], [0, 1, 0], [-sin_r, 0, cos_r]])
        return pan @ tilt @ roll
