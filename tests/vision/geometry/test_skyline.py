from dataclasses import replace

import cv2
import numpy as np
import pytest

from plumewatch.vision.geometry.earth import turn
from plumewatch.vision.geometry.skyline import find_skyline
from plumewatch.vision.geometry.skyline_fit import Doubt, Horizon, Match, match_picture
from plumewatch.vision.simulator.terrain import place_of
from tests.support import footage
from tests.support.scenes.weather import Conditions


@pytest.fixture(scope="module")
def lens():
    return footage.burning().lens


@pytest.fixture(scope="module")
def horizon(lens):
    return Horizon.cast([footage.terrain_file()], place_of(lens.position), lens.position[2])


@pytest.fixture(scope="module")
def scenery(lens):
    return footage.burning().terrain.render(lens)


@pytest.mark.parametrize("cloud", [0, 0.4])
def test_the_skyline_is_found_to_within_a_pixel_or_two(cloud, scenery):
    depth = scenery[1]
    found = find_skyline(Conditions(cloud=cloud).apply(*scenery, seed=1), under_cloud=bool(cloud))
    rows = np.isinf(depth).sum(0)[(found.x * depth.shape[1]).astype(int)]
    assert (found.share > 0.8, np.quantile(np.abs(found.y * len(depth) - rows), 0.8) < 1.5) == (True, True)


@pytest.mark.parametrize(
    ("conditions", "listed_fov"),
    [
        (Conditions(), 55),
        (Conditions(roll=2), None),
        (Conditions(roll=-1, visibility_m=40_000), 60),
    ],
)
def test_a_pose_is_fitted_to_within_its_stated_error(conditions, listed_fov, lens, horizon, scenery):
    match = match_picture(conditions.apply(*scenery, seed=1), horizon, listed_fov)
    assert isinstance(match, Match), match
    pose = match.pose
    misses = [turn(lens.azimuth, pose.azimuth), (pose.fov - lens.fov) / 2, pose.tilt - lens.tilt]
    assert np.abs([*misses, (pose.roll - conditions.roll) / 2]).max() <= 2 * match.error <= 1.2
    assert (pose.fov == listed_fov) == (listed_fov == lens.fov)


@pytest.mark.parametrize(
    "conditions", [Conditions(visibility_m=800), Conditions(cloud_on_ridges=True), Conditions(trees=0.7)]
)
def test_nothing_is_offered_in_fog_under_low_cloud_or_behind_trees(conditions, horizon, scenery):
    assert isinstance(match_picture(conditions.apply(*scenery, seed=1), horizon, 55), Doubt)


def test_nothing_is_offered_at_night_over_a_plain_or_for_another_landscape(horizon, scenery):
    picture, plain = scenery[0], np.full((360, 640, 3), 220, np.uint8)
    plain[150:] = 90
    assert (match_picture(picture // 5, horizon, 55), match_picture(plain, horizon, 55)) == (Doubt.HIDDEN, Doubt.FLAT)
    assert isinstance(match_picture(picture[:, ::-1].copy(), horizon, 55), Doubt)


def test_a_skyline_that_comes_twice_or_a_roughly_placed_mast_gives_nothing(lens, horizon, scenery):
    half = np.roll(horizon.elevations, round(5 * (90 - lens.azimuth)), axis=1)[:, :900]
    assert match_picture(scenery[0], replace(horizon, elevations=np.tile(half, 2)), 55) == Doubt.AMBIGUOUS
    assert match_picture(scenery[0], replace(horizon, misplaced_m=500), 55) == Doubt.INEXACT


def test_a_real_skyline_is_found_and_matches_no_terrain_but_its_own(shared_data, horizon):
    image = cv2.imread(str(min((shared_data / "figlib/val/20170625_BBM_bm-n-mobo").glob("*.jpg"))))
    assert find_skyline(image).share > 0.8
    assert isinstance(match_picture(image, horizon, 90), Doubt)
