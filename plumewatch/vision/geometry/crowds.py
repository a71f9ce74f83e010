"""Corrects guesses among many plumes, where a bearing passes several fires and the first to take it may be wrong."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from plumewatch.vision.geometry.association import GATE, MOST_SIGHTS, Group, Sighting, could_join, from_each_mast
from plumewatch.vision.geometry.earth import Place, turn
from plumewatch.vision.geometry.triangulation import FARTHEST_M, NEAREST_M, SIGMAS_95, Fix, triangulate

SEEN_LESS_EVERY_M = 15_000.0
"""With each such distance, a mast is e times less likely to see a fire."""
DECISIVE_COST, UNEXPLAINED_COST, SECOND_BEARING_COST = 0.5, 1.0, 1.0
"""The margin for a move; a bearing that belongs to no known fire; and one from a mast that sees the fire already."""
MOST_LEVERAGE = 0.9


def better_groups(groups: Sequence[Group], movable: Collection[int]) -> dict[int, int | None]:
    """For each of those sightings that another group explains better, that one's index. None if it fits none."""
    fires = {index: fire for index, group in enumerate(groups) if (fire := _Fire.of(group))}
    grown, moves = list(groups), dict[int, int | None]()
    for own, group in enumerate(groups):
        for one in group.sightings:
            if group.held or one.key not in movable:
                continue
            costs = {index: fire.cost(one, is_own=index == own) for index, fire in fires.items()}
            to_beat = min(costs.get(own, math.inf), UNEXPLAINED_COST) - DECISIVE_COST
            better = sorted((index for index, cost in costs.items() if cost < to_beat), key=costs.__getitem__)
            if fitting := [index for index in better if could_join(one, grown[index], fires[index].fix)]:
                moves[one.key], grown[fitting[0]] = fitting[0], grown[fitting[0]].joined(Group((one,)))
            elif own in fires and one.sight.miss(fires[own].fix.place) > GATE:
                moves[one.key] = None
    return moves


@dataclass(frozen=True)
class _Fire:
    fix: Fix
    bearings: Counter[Place]
    """From each mast."""

    @classmethod
    def of(cls, group: Group) -> "_Fire | None":
        """None unless bearings place it. A pin draws in plumes by its own rule."""
        tried = from_each_mast(sorted(group.sightings, key=lambda one: one.key), MOST_SIGHTS)
        fix = None if group.pin else triangulate([one.sight for one in tried])
        return cls(fix, Counter(one.sight.mast for one in group.sightings)) if fix else None

    def cost(self, sighting: Sighting, *, is_own: bool) -> float:
        """Minus the log-likelihood that it is of this fire, by the fire's other bearings."""
        sight, fix = sighting.sight, self.fix
        bearing, distance_m = sight.mast.towards(fix.place)
        if not NEAREST_M < distance_m < FARTHEST_M:
            return math.inf
        off, slant = math.radians(turn(sight.bearing, bearing)), math.radians(bearing - fix.heading)
        across_m = math.hypot(fix.major_m * math.sin(slant), fix.minor_m * math.cos(slant)) / SIGMAS_95
        of_fix, variance = (across_m / distance_m) ** 2, (sight.width_m(distance_m) / distance_m) ** 2
        if is_own:
            # It has pulled the position towards itself.
            rest = 1 - min(of_fix / variance, MOST_LEVERAGE)
            off, variance = off / rest, variance / rest
        else:
            variance += of_fix
        is_second = self.bearings[sight.mast] > is_own
        other_masts = len(self.bearings) - (sight.mast in self.bearings)
        prior = distance_m / SEEN_LESS_EVERY_M - math.log(other_masts) + SECOND_BEARING_COST * is_second
        return (off**2 / variance + math.log(variance)) / 2 + prior
