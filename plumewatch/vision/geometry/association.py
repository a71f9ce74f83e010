"""Which plumes are one fire.

Any two bearings may cross, and with two fires half of the crossings are ghosts. So a crossing
is believed only if nothing speaks against it and no other explains the same plume about as well.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from plumewatch.vision.geometry.earth import Place, rise_along, turn
from plumewatch.vision.geometry.triangulation import FARTHEST_M, Fix, Sight, crossing, range_find, triangulate

SEEN_TOGETHER_S = 15 * 60.0
MASTS_OF_A_FIRE_M = 2 * FARTHEST_M
"""How far apart two masts can be, and see one fire."""
ONSET_ERROR_S = 5 * 60.0
GATE = 3.0
"""Standard deviations beyond which two things are not the same."""
DECISIVE_COST = 3.0
SAME_VIEW_ERROR = 0.6
MOST_SIGHTS = 32
"""That a position is worked out from."""
PIN_SEEN_WITHIN_M, PIN_PASSED_WITHIN_M = 25_000.0, 1200.0
WIDEST_IN_A_CROWD_M = 1600.0
"""Among many plumes, a bearing that has spread wider than this passes one of them by chance."""
FIRST_SEEN_ALOFT_M = 150.0
"""One mast may see a plume's foot, and another only what clears a ridge."""


@dataclass(frozen=True)
class Sighting:
    key: int
    view: int
    sight: Sight
    first_s: float
    last_s: float
    slope: tuple[float, float] | None = None
    """For a view whose tilt is known: the eye's altitude, and the elevation of the plume's foot."""

    def gap_s(self, other: "Sighting") -> float:
        return max(self.first_s - other.last_s, other.first_s - self.last_s)


@dataclass(frozen=True)
class Group:
    sightings: tuple[Sighting, ...]
    held: int | None = None
    """Names a group that people have arranged. It may gain plumes, but loses none and joins no other such group."""
    pin: Place | None = None

    @functools.cached_property
    def sights(self) -> list[Sight]:
        return [one.sight for one in self.sightings]

    @functools.cached_property
    def masts(self) -> int:
        sights = self.sights
        return sum(not any(map(sight.shares_mast, sights[:index])) for index, sight in enumerate(sights))

    @functools.cached_property
    def fix(self) -> Fix | None:
        return triangulate(self.sights)

    def joined(self, other: "Group") -> "Group":
        return Group(self.sightings + other.sightings, self.held or other.held, self.pin or other.pin)

    def may_join(self, other: "Group") -> bool:
        pairs = list(itertools.product(self.sightings, other.sightings))
        two_plumes_in_a_view = any(a.view == b.view and a.gap_s(b) <= 0 for a, b in pairs)
        together = not pairs or any(a.gap_s(b) <= SEEN_TOGETHER_S for a, b in pairs)
        return together and not two_plumes_in_a_view and not (self.held and other.held)


def locate(sights: Sequence[Sight]) -> Fix | None:
    return triangulate(sights) or range_find(sights)


def could_be_one_fire(first: Sight, second: Sight) -> bool:
    """Generous, for letting a further mast lift a suppression and for suggesting a merge."""
    return not first.shares_mast(second) and (bool(crossing(first, second)) or _in_line(first, second))


def remoteness(sight: Sight, other: Sight) -> float:
    """The nearer to both masts that two bearings cross, the likelier they are of one fire. Infinite if they do not."""
    if sight.shares_mast(other):
        is_same = abs(turn(sight.bearing, other.bearing)) <= GATE * math.hypot(sight.error, other.error)
        return 0 if is_same else math.inf
    place = crossing(sight, other)
    return max(one.mast.towards(place)[1] for one in (sight, other)) if place else math.inf


def from_each_mast(sightings: Iterable[Sighting], most: int) -> list[Sighting]:
    """The first few, with no mast's second before every mast's first."""
    taken = Counter[Place]()

    def turn_of(sighting: Sighting) -> int:
        taken[sighting.sight.mast] += 1
        return taken[sighting.sight.mast]

    return sorted(sightings, key=turn_of)[:most]


def associate(groups: Iterable[Group], *, is_crowded: bool = False) -> list[Group]:
    """Joins the groups that are surely one fire. It `is_crowded` if there are more than these round about."""
    left, done = _bundle_by_mast(group for group in groups if group.sightings or group.pin), []
    found = _candidates(left, WIDEST_IN_A_CROWD_M if is_crowded else math.inf)
    candidates = sorted(found, key=lambda candidate: (-candidate.witnesses, candidate.cost))
    taken: set[int] = set()
    for candidate in candidates:
        if candidate.members & taken:
            continue
        rivals = [other for other in candidates if not other.members & taken and other.rivals(candidate)]
        if not rivals:
            taken |= candidate.members
            done.append(candidate.group)
    return done + [group for index, group in enumerate(left) if index not in taken]


def _bundle_by_mast(groups: Iterable[Group]) -> list[Group]:
    """Cameras on one mast that look the same way see the same plume."""

    def parting(first: Group, second: Group) -> float:
        # Within one view the pose's error is the same for both, and excuses no difference.
        angles = [
            abs(turn(a.sight.bearing, b.sight.bearing))
            / (SAME_VIEW_ERROR if a.view == b.view else math.hypot(a.sight.error, b.sight.error))
            for a, b in itertools.product(first.sightings, second.sightings)
            if a.sight.shares_mast(b.sight)
        ]
        # Two fires that each have their place may well lie in line from one mast.
        may_join = angles and min(first.masts, second.masts) == 1 and first.may_join(second)
        return min(angles) if may_join else math.inf

    bundles: list[Group] = []
    for group in groups:
        angle, index = min(((parting(one, group), at) for at, one in enumerate(bundles)), default=(math.inf, 0))
        if angle <= GATE:
            bundles[index] = bundles[index].joined(group)
        else:
            bundles.append(group)
    return bundles


@dataclass(frozen=True)
class _Candidate:
    members: frozenset[int]
    group: Group
    fix: Fix
    cost: float
    witnesses: int

    def rivals(self, other: "_Candidate") -> bool:
        is_as_good = self.witnesses == other.witnesses and self.cost < other.cost + DECISIVE_COST
        return is_as_good and self.members != other.members and bool(self.members & other.members)


def _candidates(groups: list[Group], widest_m: float) -> list[_Candidate]:
    found: dict[frozenset[int], _Candidate] = {}

    @functools.cache
    def fitted(members: frozenset[int]) -> _Candidate | None:
        parts = [groups[index] for index in sorted(members)]
        joined, witnesses = functools.reduce(Group.joined, parts), sum(one.masts or 1 for one in parts)
        if not (fit := _fit(joined)):
            return None
        alone = [sight for one in parts if one.masts == 1 for sight in one.sights]
        is_vague = any(sight.width_m(sight.mast.towards(fit[0].place)[1]) > widest_m for sight in alone)
        return None if is_vague else _Candidate(members, joined, *fit, witnesses)

    for (first_at, first), (second_at, second) in itertools.combinations(enumerate(groups), 2):
        is_in_sight = first.pin or second.pin or (_passes(first, second.fix) and _passes(second, first.fix))
        may_fit = is_in_sight and _are_apart(first, second)
        if not (candidate := fitted(frozenset({first_at, second_at})) if may_fit else None):
            continue
        # Two bearings always meet, so they also need to have appeared together. A pin or a third mast is proof enough.
        both = itertools.product(first.sightings, second.sightings)
        late = min((abs(a.first_s - b.first_s) for a, b in both), default=0) / ONSET_ERROR_S
        if late <= GATE or any(one.pin or one.fix for one in (first, second)):
            found[candidate.members] = replace(candidate, cost=candidate.cost + late**2)
        for index, other in enumerate(groups):
            may_fit = index not in candidate.members and _passes(other, candidate.fix)
            if may_fit and _are_apart(candidate.group, other) and (grown := fitted(candidate.members | {index})):
                found[grown.members] = candidate = grown
    return list(found.values())


def _passes(group: Group, fix: Fix | None) -> bool:
    return not fix or all(sight.miss(fix.place, fix.major_m) <= GATE for sight in group.sights)


def _are_apart(first: Group, second: Group) -> bool:
    shares_a_mast = any(a.shares_mast(b) for a, b in itertools.product(first.sights, second.sights))
    return (not shares_a_mast or min(first.masts, second.masts) > 1) and first.may_join(second)


def _fit(group: Group) -> tuple[Fix, float] | None:
    """The group's place and how badly its evidence fits that; None if any of it rules the place out."""
    fix = Fix(group.pin, 500, 500, 0) if group.pin else group.fix
    if not fix and all(sight.range_m for sight in group.sights):
        fix = range_find(group.sights)
    if not fix:
        return None
    if group.pin and not all(points_at(sight, group.pin) for sight in group.sights):
        return None
    misses = [sight.miss(fix.place, fix.major_m if group.pin else 0) for sight in group.sights]
    misses += [_range_miss(sight, fix) for sight in group.sights]
    misses.append(_height_miss(group, fix))
    return (fix, sum(miss**2 for miss in misses)) if max(misses) <= GATE else None


def could_join(sighting: Sighting, group: Group, fix: Fix) -> bool:
    """Whether nothing rules out that it is of the fire that the group sees there."""
    sight, alone = sighting.sight, Group((sighting,))
    misses = sight.miss(fix.place), _range_miss(sight, fix), _height_miss(group.joined(alone), fix)
    return max(misses) <= GATE and group.may_join(alone)


def points_at(sight: Sight, pin: Place) -> bool:
    """Far away, a vague bearing sweeps so much ground that passing a pin means nothing."""
    return sight.mast.towards(pin)[1] <= PIN_SEEN_WITHIN_M and sight.miss(pin, PIN_PASSED_WITHIN_M) == 0


def _range_miss(sight: Sight, fix: Fix) -> float:
    """Smoke seen against a slope may stand before it, and smoke on a crest may rise from behind it."""
    return sight.range_miss(fix.place, slack_m=fix.major_m + 0.1 * (sight.range_m or 0))


def _height_miss(group: Group, fix: Fix) -> float:
    """At a ghost, one line of sight passes well above the other."""
    heights, errors = [], []
    for one in group.sightings:
        if one.slope:
            distance_m = one.sight.mast.towards(fix.place)[1]
            heights.append(one.slope[0] + float(rise_along(one.slope[1], distance_m)))
            errors.append(math.hypot(one.sight.width_m(distance_m), FIRST_SEEN_ALOFT_M / 2))
    return (max(heights) - min(heights)) / math.hypot(*errors) if len(heights) > 1 else 0.0


def _in_line(first: Sight, second: Sight) -> bool:
    """Masts in line with a fire have no crossing, yet see the same plume."""
    return min(first.miss(second.mast), second.miss(first.mast)) <= GATE + 2 and abs(
        math.sin(math.radians(first.bearing - second.bearing))
    ) < math.sin(math.radians(10))
