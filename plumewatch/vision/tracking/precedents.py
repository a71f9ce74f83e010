"""What people's verdicts say of a new plume that looks like an old one. It is bounded: plain smoke always passes."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from plumewatch.vision.imaging.arrays import Vector
from plumewatch.vision.imaging.boxes import Box

ALIKE_FROM = 0.9
"""The cosine of two appearances."""
FADES_S, OUTGROWN_AT = 7 * 86_400.0, 3.0
REJECTION_LEVELS, MOST_LEVELS_DOWN, CONFIRMATION_LEVELS = 3.0, 4.0, 1.0
"""In levels of sensitivity."""


class Precedent(NamedTuple):
    """An alarm that a person has confirmed or rejected."""

    alarm: int
    is_smoke: bool
    age_s: float
    area: float
    """The largest that it was."""
    appearance: Vector | None = None
    """None if no verifier saw it."""
    spot: tuple[int, Box] | None = None
    """Its view and its box, unless the view has moved since."""


class Likeness(NamedTuple):
    levels: float = 0.0
    """How much more sensitive the detector is to this plume; below 0, how much less."""
    precedents: tuple[Precedent, ...] = ()


Verdicts = Callable[[Box, Vector | None], Likeness]
"""What they say of a plume in one view. It is asked only when that is about to ring."""


def no_verdicts(box: Box, appearance: Vector | None) -> Likeness:
    return Likeness()


class Precedents:
    def __init__(self, precedents: Sequence[Precedent]) -> None:
        self._described = [one for one in precedents if one.appearance is not None]
        self._appearances = np.array([one.appearance for one in self._described], np.float32)
        self._by_view = defaultdict[int | None, list[tuple[Precedent, Box]]](list)
        for one in precedents:
            if one.spot:
                self._by_view[one.spot[0]].append((one, one.spot[1]))

    def likeness(self, box: Box, appearance: Vector | None, view: int | None = None) -> Likeness:
        """By its look, on any camera; where there are no two to compare, by its place. One fire outweighs the rest."""
        by_place = (one for one, place in self._by_view[view] if place.overlaps(box))
        alike = [one for one in by_place if appearance is None or one.appearance is None]
        if appearance is not None and self._described:
            alike += [self._described[index] for index in np.flatnonzero(self._appearances @ appearance >= ALIKE_FROM)]
        if fires := tuple(one for one in alike if one.is_smoke):
            return Likeness(CONFIRMATION_LEVELS * max(map(_freshness, fires)), fires)
        rejected = tuple(one for one in alike if box.area < OUTGROWN_AT * one.area)
        return Likeness(-min(REJECTION_LEVELS * sum(map(_freshness, rejected)), MOST_LEVELS_DOWN), rejected)


def _freshness(precedent: Precedent) -> float:
    return math.exp(-abs(precedent.age_s) / FADES_S)
