from dataclasses import replace

import pytest

from plumewatch.vision.geometry.association import Group, Sighting
from plumewatch.vision.geometry.crowds import better_groups
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.triangulation import Sight

MAST = Place(40, -8)
NEAR, FAR = MAST.moved(0, 10_000), MAST.moved(5, 28_000)
STRAY = Sighting(0, 0, Sight(MAST, 0, 3), 0, 60)


def seen_from_all_round(fire, first_key):
    masts = {first_key + count: fire.moved(30 + 90 * count, 8000) for count in range(4)}
    return tuple(Sighting(key, key, Sight(mast, mast.towards(fire)[0], 3), 0, 60) for key, mast in masts.items())


def moves(stray=STRAY, movable=range(30), **far):
    groups = [Group(seen_from_all_round(NEAR, 10)), Group((*seen_from_all_round(FAR, 20), stray), **far)]
    return better_groups(groups, movable)


def test_a_bearing_goes_to_the_fire_that_explains_it_better():
    assert moves() == {0: 0}


def test_one_that_fits_no_fire_is_left_alone():
    assert moves(replace(STRAY, sight=Sight(MAST, 40, 3))) == {0: None}


@pytest.mark.parametrize(
    "options",
    [
        {"held": 7},
        {"movable": range(1, 30)},
        {"stray": replace(STRAY, view=10)},
        {"stray": replace(STRAY, sight=Sight(MAST, 0, 3, 28_000, 500))},
        {"stray": replace(STRAY, first_s=5000, last_s=5060)},
    ],
    ids=["arranged by a person", "confirmed", "two plumes in a view", "terrain", "an hour later"],
)
def test_it_stays_if_anything_else_speaks_against_the_move(options):
    assert moves(**options) == {}
