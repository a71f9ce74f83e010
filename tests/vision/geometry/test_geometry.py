import math

import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st

from plumewatch.core.errors import InputError
from plumewatch.vision.geometry import notation
from plumewatch.vision.geometry.calibration import Landmark, calibrate
from plumewatch.vision.geometry.earth import Place, on_compass, turn
from plumewatch.vision.geometry.panorama import Panorama, sight_from
from plumewatch.vision.geometry.pinhole import Pose
from plumewatch.vision.geometry.relief import ground_heights, inspect_terrain
from plumewatch.vision.geometry.triangulation import Sight, triangulate
from plumewatch.vision.simulator.terrain import place_of
from tests.support import footage

places = st.builds(Place, st.floats(-79, 83), st.floats(-180, 180))
poses = st.builds(Pose, st.floats(0, 360), st.floats(5, 120), st.just(16 / 9), st.floats(-20, 20), st.floats(-10, 10))
unit = st.floats(0, 1)


@pytest.mark.parametrize(
    ("x", "azimuth", "expected"), [(0.5, 0, 0), (1, 355, 40), (0, 0, 315), (0.75, 90, 116.6), (0.5, 359.96, 0)]
)
def test_a_bearing_goes_through_a_pinhole_and_stays_on_the_compass(x, azimuth, expected):
    assert on_compass(Pose(azimuth, 90, 4 / 3).direction(x, 0.5)[0]) == pytest.approx(expected)


def test_tilt_looks_up_and_roll_dips_the_right_side():
    assert Pose(0, 90, 1, tilt=10).direction(0.5, 0.5)[1] == pytest.approx(10)
    assert Pose(0, 90, 1, roll=10).direction(1, 0.5)[1] < 0


@given(poses, unit, unit)
def test_a_point_and_its_direction_are_inverses(pose, x, y):
    assert pose.point(*pose.direction(x, y)) == pytest.approx((x, y), abs=1e-6)


@given(poses)
def test_three_landmarks_give_back_the_pose(pose):
    landmarks = [Landmark(x, y, *map(float, pose.direction(x, y))) for x, y in [(0.1, 0.4), (0.5, 0.6), (0.9, 0.45)]]
    found = calibrate(Pose(0, 60, pose.aspect), landmarks).pose
    assert (turn(pose.azimuth, found.azimuth), found.fov, found.tilt, found.roll) == pytest.approx(
        (0, pose.fov, pose.tilt, pose.roll), abs=0.02
    )


def test_one_landmark_without_a_height_sets_the_azimuth_alone():
    fit = calibrate(Pose(0, 90, 1), [Landmark(1, 0.5, 40, None)])
    assert (fit.pose.azimuth, fit.pose.fov, fit.knows_tilt) == (pytest.approx(355), 90, False)


def test_a_misplaced_landmark_is_named():
    landmarks = [Landmark(x, 0.5, bearing, None) for x, bearing in [(0, 315), (0.25, 333), (0.5, 20), (1, 45)]]
    with pytest.raises(InputError, match="number 3"):
        calibrate(Pose(0, 90, 1), landmarks)


@pytest.mark.parametrize(
    ("place", "dms", "utm"),
    [
        (Place(43.642567, -79.387139), "43°38'33\"N 79°23'14\"W", "17T 630084 4833439"),
        (Place(0, 3), "0°00'00\"N 3°00'00\"E", "31N 500000 0"),
        (Place(-33.999999, 21), "34°00'00\"S 21°00'00\"E", "34H 500000 6237844"),
    ],
)
def test_known_places_in_each_notation(place, dms, utm):
    assert (notation.dms(place), notation.utm(place)) == (dms, utm)


@given(places, st.sampled_from([(notation.decimal, 1), (notation.dms, 25), (notation.utm, 1)]))
def test_every_notation_reads_back(place, spelling):
    spell, within_m = spelling
    assert notation.parse_place(spell(place)).towards(place)[1] <= within_m


@pytest.mark.parametrize(
    "text",
    [
        "40.5 -7.25",
        "(40.5,-7.25)",
        "40,5; \u22127,25",
        "40,5, -7,25",
        "7.25W 40.5N",
        "N40 30.0 W7 15.0",
        "40°30\u2032N 7°15\u2032w",
    ],
)
def test_a_position_as_people_write_it(text):
    assert notation.parse_place(text) == (40.5, -7.25)


@pytest.mark.parametrize("text", ["", "Lisbon", "117, 33", "40N 7S", "40°75'N 7°W", "34S 500000 6237844", "nan, nan"])
def test_an_unclear_position_is_refused(text):
    with pytest.raises(InputError):
        notation.parse_place(text)


def sight_of(fire, direction, distance_m, error=0.2, off=0.0):
    mast = fire.moved(direction, distance_m)
    return Sight(mast, mast.towards(fire)[0] + off, error)


@given(places, st.floats(0, 360), st.floats(15, 165), st.floats(2000, 60_000))
def test_two_exact_bearings_meet_at_the_fire_anywhere_on_earth(fire, direction, angle, distance_m):
    fix = triangulate([sight_of(fire, direction, distance_m), sight_of(fire, direction + angle, 10_000)])
    assert fix.place.towards(fire)[1] < 2


def test_the_ellipse_holds_about_95_in_100_fires():
    rng, fire, inside = np.random.default_rng(1), Place(40, -8), 0
    for first, second in rng.normal(0, 1, (400, 2)):
        fix = triangulate([sight_of(fire, 200, 10_000, 1, first), sight_of(fire, 240, 20_000, 1, second)])
        inside += shapely.Polygon(fix.outline()).contains(shapely.Point(fire[::-1]))
    assert 0.91 <= inside / 400 <= 0.99


@pytest.mark.parametrize(
    "other",
    [
        Sight(Place(40, -8.0001), 30, 1),
        Sight(Place(40, -7.9), 100, 1),
        Sight(Place(40, -7.9), 10, 1),
        Sight(Place(40, -7.9), 190, 1),
    ],
)
def test_one_mast_and_bearings_that_never_meet_place_nothing(other):
    assert triangulate([Sight(Place(40, -8), 10, 1), other]) is None


def write_terrain(path, heights, crs="EPSG:4326", cell=(0.001, 0.002), **profile):
    """With its top left at 1 N, 0 E. Its cells are not square."""
    corner = rasterio.Affine(cell[0], 0, 0, 0, -cell[1], 1)
    with rasterio.open(path, "w", "GTiff", *heights.shape[::-1], 1, crs, corner, heights.dtype, **profile) as raster:
        raster.write(heights, 1)
    return path


def test_over_a_plain_the_horizon_lies_where_curvature_and_refraction_put_it(tmp_path):
    plain = write_terrain(tmp_path / "plain.tif", np.zeros((500, 1000), np.float32))
    panorama = Panorama.cast([plain], Place(0.5, 0.1), 100, [90])
    dip = math.degrees(math.sqrt(2 * 100 / (6_371_000 / 0.87)))
    assert panorama.horizons[0, -1] == pytest.approx(-dip, rel=1e-3)
    assert panorama.range_to(-dip + 0.01, 0.01) is None
    # On a flat Earth this line would land at 17.2 km.
    assert panorama.range_to(-math.degrees(100 / 17_200), 0.001)[0] == pytest.approx(23_900, rel=0.01)
    assert panorama.hidden_m(58_270)[0] == pytest.approx(20_000**2 / (2 * 7_323_000), rel=0.03)


def test_heights_come_from_the_right_cell_and_gaps_from_the_next_file(tmp_path):
    heights = np.arange(100, dtype=np.int16).reshape(10, 10)
    heights[5:] = -32768
    files = [
        write_terrain(tmp_path / "a.tif", heights, nodata=-32768),
        write_terrain(tmp_path / "b.tif", heights * 0 + 7),
    ]
    found = ground_heights(files, np.array([0.0035, 0.0035, 5]), np.array([0.995, 0.983, 5]))
    np.testing.assert_allclose(found, [23, 7, np.nan], atol=1e-3)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_text("<VRTDataset/>"), "not a GeoTIFF"),
        (lambda path: write_terrain(path, np.zeros((9, 9), np.float32), crs=None), "no coordinate system"),
        (lambda path: write_terrain(path, np.zeros((9, 9), np.uint8)), "map or a photograph"),
        (lambda path: write_terrain(path, np.full((9, 9), -9999, np.float32)), "no heights"),
        (lambda path: path.write_bytes(footage.terrain_file().read_bytes()[:99_999]), "to its end"),
    ],
)
def test_a_file_that_is_no_terrain_says_why(tmp_path, write, cause):
    write(tmp_path / "terrain.tif")
    with pytest.raises(InputError, match=cause):
        inspect_terrain(tmp_path / "terrain.tif")


def test_rays_agree_with_the_simulators_own_renderer():
    view = footage.burning()
    lens, files, mast = view.lens, [footage.terrain_file()], place_of(view.lens.position)
    pose = Pose(lens.azimuth, lens.fov, 16 / 9, lens.tilt)
    panorama = Panorama.of_view(files, mast, lens.position[2], pose)
    rendered = view.terrain.render(lens)[1] * np.hypot(1, lens.rays()[0])
    cast = panorama.distance_map(pose, lens.size)
    land = rendered < 20_000
    assert np.median(np.abs(cast[land] / rendered[land] - 1)) < 0.02
    assert np.isinf(cast[np.isinf(rendered)]).mean() > 0.99
    skyline = np.array(panorama.skyline(pose))[10:-10]
    rows = np.isfinite(rendered).argmax(axis=0)[(skyline[:, 0] * lens.size[0]).astype(int)]
    assert np.median(np.abs(skyline[:, 1] * lens.size[1] - rows)) < 1.5

    fire = place_of(view.fire)
    assert panorama.coverage(pose).contains(shapely.Point(fire[::-1]))
    assert not panorama.coverage(pose).contains(shapely.Point(mast.moved(lens.azimuth + 60, 3000)[::-1]))
    x, y, _ = lens.project(view.fire)
    sight = sight_from(files, mast, lens.position[2], pose, (x / lens.size[0], (y + 1) / lens.size[1]), 0.05)
    assert sight.range_m == pytest.approx(mast.towards(fire)[1], rel=0.05)
