import itertools
from dataclasses import replace

import pytest

from plumewatch.vision.geometry.association import Group, Sighting, associate
from plumewatch.vision.geometry.earth import Place, apparent_elevation
from plumewatch.vision.geometry.triangulation import Sight

WEST, EAST, NORTH = Place(40, -8.1), Place(40, -7.9), Place(40.2, -8.03)
FIRE, OTHER_FIRE = Place(40.06, -8.03), Place(40.09, -7.97)


def seen(key, mast, fire, first_s=0, *, view=None, ranged=False, altitude_m=None):
    bearing, distance_m = mast.towards(fire)
    sight = Sight(mast, bearing, 0.3, *((distance_m, 0.02 * distance_m) if ranged else ()))
    slope = None if altitude_m is None else (1000, apparent_elevation(altitude_m - 1000, distance_m))
    return Sighting(key, hash(mast) if view is None else view, sight, first_s, first_s + 3600, slope)


def groups_in_any_order(*sightings):
    found = {
        frozenset(frozenset(one.key for one in group.sightings) for group in associate(Group((one,)) for one in order))
        for order in itertools.permutations(sightings)
    }
    [groups] = found
    return sorted(sorted(group) for group in groups)


def test_two_cameras_on_a_mast_and_a_far_one_are_one_fire():
    assert groups_in_any_order(seen(1, WEST, FIRE), seen(2, WEST, FIRE, 17, view=2), seen(3, EAST, FIRE, 34)) == [
        [1, 2, 3]
    ]


def test_two_plumes_in_one_view_never_join_however_close():
    assert groups_in_any_order(seen(1, WEST, FIRE), seen(2, WEST, FIRE.moved(90, 30))) == [[1], [2]]


def two_fires(second_starts_s=0, **options):
    return [
        *(seen(key, mast, FIRE, **options) for key, mast in [(1, WEST), (2, EAST)]),
        *(seen(key, mast, OTHER_FIRE, second_starts_s, **options) for key, mast in [(3, WEST), (4, EAST)]),
    ]


def test_two_fires_that_cannot_be_told_apart_are_left_to_a_person():
    assert groups_in_any_order(*two_fires()) == [[1], [2], [3], [4]]


@pytest.mark.parametrize("options", [{"second_starts_s": 600}, {"ranged": True}])
def test_their_onsets_or_the_terrain_tell_two_fires_from_their_ghosts(options):
    assert groups_in_any_order(*two_fires(**options)) == [[1, 2], [3, 4]]


def test_a_third_mast_tells_two_fires_from_their_ghosts():
    assert groups_in_any_order(*two_fires(), seen(5, NORTH, FIRE)) == [[1, 2, 5], [3, 4]]


@pytest.mark.parametrize(
    ("first", "second"),
    [({"ranged": True}, {}), ({}, {"first_s": 1500}), ({"altitude_m": 100}, {"altitude_m": 900})],
    ids=["terrain", "onset", "height"],
)
def test_one_crossing_is_not_believed_against_other_evidence(first, second):
    assert groups_in_any_order(seen(1, WEST, OTHER_FIRE, **first), seen(2, EAST, FIRE, **second)) == [[1], [2]]


def test_bearings_hours_apart_are_not_one_fire():
    assert groups_in_any_order(seen(1, WEST, FIRE), seen(2, EAST, FIRE, 5 * 3600)) == [[1], [2]]


def test_a_late_third_mast_joins_a_placed_fire():
    assert groups_in_any_order(seen(1, WEST, FIRE), seen(2, EAST, FIRE), seen(3, NORTH, FIRE, 2400)) == [[1, 2, 3]]


def test_a_pin_draws_in_the_bearings_that_pass_it_and_held_groups_stay_apart():
    pinned, towards, away = (
        Group((), held=7, pin=FIRE),
        Group((seen(1, WEST, FIRE),)),
        Group((seen(2, EAST, NORTH.moved(90, 30_000)),)),
    )
    assert {group.held: len(group.sightings) for group in associate([pinned, towards, away])} == {7: 1, None: 1}
    assert len(associate([replace(towards, held=1), Group((seen(2, EAST, FIRE),), held=2)])) == 2


@pytest.mark.parametrize(("turned", "expected"), [(1, [[1, 2]]), (7, [[1], [2]])])
def test_a_later_plume_in_an_uncalibrated_view_is_the_same_only_on_the_same_bearing(turned, expected):
    first, later = Sighting(1, 1, Sight(WEST, 10, 3), 0, 60), Sighting(2, 1, Sight(WEST, 10 + turned, 3), 300, 360)
    assert groups_in_any_order(first, later) == expected


@pytest.mark.parametrize(("north_m", "error", "incidents"), [(15_000, 3, 1), (50_000, 3, 2), (50_000, 0.3, 1)])
def test_in_a_crowd_a_vague_bearing_counts_only_near_its_mast(north_m, error, incidents):
    fire = FIRE.moved(0, north_m)
    sightings = [
        replace(seen(key, mast, fire), sight=Sight(mast, mast.towards(fire)[0], error))
        for key, mast in enumerate([WEST, EAST])
    ]
    groups = [Group((one,)) for one in sightings]
    assert (len(associate(groups)), len(associate(groups, is_crowded=True))) == (1, incidents)
