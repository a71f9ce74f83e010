"""Detection locks only the squares of latitude and longitude round its mast, so that far alarms do not wait."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from plumewatch.apps.cameras.models import Site
from plumewatch.core.database import alarms_lock
from plumewatch.vision.geometry.association import MASTS_OF_A_FIRE_M
from plumewatch.vision.geometry.earth import Place

_locked = ContextVar[frozenset[int] | None]("locked squares", default=None)


@contextmanager
def alarms_lock_near(site: Site) -> Iterator[None]:
    """It covers every mast that could see the same fire. Take one in a transaction: a second could deadlock."""
    squares = squares_near(site.place) if site.place else frozenset([-site.pk])
    with alarms_lock(squares):
        before = _locked.set(squares)
        try:
            yield
        finally:
            _locked.reset(before)


def is_locked(mast: Place) -> bool:
    """Whether the lock in hand covers that mast's alarms."""
    return (squares := _locked.get()) is None or square_of(*mast) in squares


def square_of(latitude: float, longitude: float) -> int:
    return math.floor(latitude + 90) * 360 + math.floor(longitude) % 360


def squares_near(place: Place) -> frozenset[int]:
    rows, columns = (
        range(math.floor(middle - reach), math.floor(middle + reach) + 1)
        for middle, reach in zip(place, place.degrees_round(MASTS_OF_A_FIRE_M), strict=True)
    )
    return frozenset(square_of(row, column) for row in rows if abs(row) <= 90 for column in columns)
