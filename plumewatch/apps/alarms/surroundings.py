"""The time and place in which other alarms could be of an alarm's fire."""

import math
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import models

from plumewatch.apps.alarms.models import Alarm, Alarms
from plumewatch.apps.cameras.models import Footage, View
from plumewatch.vision.geometry.association import MASTS_OF_A_FIRE_M, SEEN_TOGETHER_S
from plumewatch.vision.geometry.earth import Place


class Area(NamedTuple):
    south: float
    north: float
    west: float
    east: float

    @classmethod
    def round(cls, place: Place, distance_m: float) -> "Area":
        (latitude, longitude), (north, east) = place, place.degrees_round(distance_m)
        sides = (longitude - east, longitude + east) if abs(longitude) + east < 180 else (-180, 180)
        return cls(latitude - north, latitude + north, *sides)

    def holds(self, path: str = "") -> models.Q:
        """For rows that have a latitude and a longitude at the end of `path`."""
        return models.Q((f"{path}latitude__range", self[:2]), (f"{path}longitude__range", self[2:]))


class Surroundings(NamedTuple):
    """A prepared query can take them as one argument."""

    alarm: int
    mast: Place
    area: Area
    east_weight: float
    seen_from: datetime
    seen_until: datetime
    heard_from: datetime | None
    heard_until: datetime | None

    def alarms(self) -> Alarms:
        """Those near enough to be the same fire, the nearest masts' first."""
        together = models.Q(last_seen_at__gte=self.seen_from, first_seen_at__lte=self.seen_until)
        if self.heard_from:
            together |= models.Q(heard_at__range=(self.heard_from, self.heard_until))
        views = View.objects.filter(self.area.holds("camera__site__"))
        others = Alarm.objects.filter(together, view__in=views, bearing__isnull=False).exclude(pk=self.alarm)
        north, east = (models.F(f"view__camera__site__{name}") - own for name, own in self.mast._asdict().items())
        return others.order_by(north * north + east * east * self.east_weight, "-heard_at")


def surroundings_of(alarm: Alarm) -> Surroundings | None:
    """None if its mast's place is unknown."""
    if not (mast := alarm.view.camera.site.place):
        return None
    margin, is_live = timedelta(seconds=SEEN_TOGETHER_S), alarm.view.camera.footage == Footage.LIVE
    return Surroundings(
        alarm.pk or 0,
        mast,
        Area.round(mast, MASTS_OF_A_FIRE_M),
        math.cos(math.radians(mast.latitude)) ** 2,
        alarm.first_seen_at - margin,
        alarm.last_seen_at + margin,
        # By arrival too, since either camera's clock may be wrong.
        *((alarm.heard_at - margin, alarm.heard_at + margin) if is_live else (None, None)),
    )
