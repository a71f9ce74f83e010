"""Turns an ONVIF head's reports into degrees, at the moment of a picture."""

import math
from typing import NamedTuple

from plumewatch.vision.geometry.earth import turn

NEAR_S = 2.0


class Pan(NamedTuple):
    degrees: float
    """Clockwise from the head's own zero."""
    at: float
    """By `time.monotonic`."""


def degrees_per_unit(space: str, widths: dict[str, float]) -> float:
    """`widths` has the head's whole range of pan in each space that it lists.

    The generic space spreads -1..1 over that range. It is taken as a full circle unless a space in degrees tells.
    """
    widths = {name: width for name, width in widths.items() if 0 < width < math.inf}
    in_degrees = {name: width for name, width in widths.items() if _is_spherical(name) and width > math.tau + 1}
    space = space.strip()
    if space in in_degrees or (_is_spherical(space) and space not in widths):
        return 1
    return min(max(in_degrees.values(), default=360), 360) / widths.get(space, 2)


def _is_spherical(space: str) -> bool:
    return "spherical" in space.lower() or "degrees" in space.lower()


def pan_at(moment: float, earlier: Pan | None, before: Pan, after: Pan | None) -> float:
    """Between the readings on each side.

    During a slow download the head may go right round, so then it is taken to have kept the speed that it had.
    """
    other = after if after and (after.at - moment < NEAR_S or not earlier) else earlier
    if not other or other.at == before.at:
        return before.degrees
    speed: float = turn(before.degrees, other.degrees) / (other.at - before.at)
    return before.degrees + speed * (moment - before.at)
