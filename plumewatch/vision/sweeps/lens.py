"""The angle at which a column of a picture lies. Columns run from -1 to 1."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from plumewatch.vision.sweeps.registration import Warp

ASSUMED_FOV = 60.0


@dataclass(frozen=True)
class Lens:
    fov: float
    spread: float
    """The tangent of half the field of view for a pinhole; near 0 if columns are even in angle, as a panorama's are."""

    @classmethod
    def of(cls, fov: float | None, perspective: float | None) -> "Lens":
        """From whichever is known: the stated field of view, and what `perspective_of` has measured."""
        if perspective is None:
            return cls(fov or ASSUMED_FOV, math.tan(math.radians(fov or ASSUMED_FOV) / 2))
        spread = math.sqrt(max(perspective, 1e-4))
        return cls(fov or (2 * math.degrees(math.atan(spread)) if spread > 0.15 else ASSUMED_FOV), spread)

    @property
    def is_panoramic(self) -> bool:
        return self.spread < 0.6 * math.tan(math.radians(self.fov / 2))

    def angle(self, column: Any) -> Any:
        return np.arctan(column * self.spread) * self._degrees

    def column(self, angle: Any) -> Any:
        return np.tan(angle / self._degrees) / self.spread

    def turn(self, warp: Warp) -> float:
        """In degrees, from a sector's centre to a picture's."""
        in_sector, in_picture = warp.overlap
        return float(np.mean(self.angle(in_sector) - self.angle(in_picture)))

    def warp(self, turn: float) -> Warp:
        """The inverse, for a level camera."""
        sine, cosine = math.sin(turn / self._degrees), math.cos(turn / self._degrees)
        return Warp((cosine, 0, -sine / self.spread, 0, 1, 0, sine * self.spread, 0, cosine))

    @property
    def _degrees(self) -> float:
        return self.fov / 2 / math.atan(self.spread)


def perspective_of(warp: Warp) -> float | None:
    """The square of the lens's spread. It takes a fair turn and a fair overlap to tell."""
    return -warp.homography[6] / warp.homography[2] if 0.2 < warp.share < 0.8 else None
