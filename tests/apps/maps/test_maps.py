import json

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from plumewatch.apps.cameras.models import Site, View
from plumewatch.apps.maps.layers import clean_layer
from plumewatch.apps.maps.terrain import distance_map
from plumewatch.core.errors import InputError
from plumewatch.vision.geometry.notation import decimal, utm
from plumewatch.vision.simulator.terrain import place_of
from tests.support import footage
from tests.support.scenes.masts import FIRE

POINT = {"type": "Point", "coordinates": [-8, 40, 512]}


@pytest.fixture
def hillside(camera, api, store):
    """The simulated view, with its terrain uploaded and only a rough idea of where it points."""
    lens = footage.burning().lens
    Site.objects.update(elevation_m=lens.position[2], **place_of(lens.position)._asdict())
    camera.azimuth = lens.azimuth + 8
    camera.save()
    store([-5])
    for _ in range(2):
        upload = SimpleUploadedFile("hills.tif", footage.terrain_file().read_bytes())
        assert api("admin").post("/api/v1/terrain/", {"file": upload}).json()["id"] == 1
    return View.objects.get()


def landmarks():
    view, found = footage.burning(), []
    for east, north in [(0, 0), (-1000, -2500), (2000, -1500)]:
        summit = view.terrain.summit_near(east, north, 500)
        x, y, _ = view.lens.project(summit)
        found.append({"x": x / view.lens.size[0], "y": y / view.lens.size[1], "place": utm(place_of(summit))})
    return found


def test_calibration_finds_the_pose_and_moves_open_alarms_onto_the_fire(hillside, watch, call):
    simulated = footage.burning()
    watch(range(-4, 7))
    assert (call("get", "incidents/1")["method"], distance_map(hillside)) == ("", None)

    view = call("post", f"views/{hillside.pk}/calibrate", "admin", landmarks=landmarks())
    lens = simulated.lens
    assert [view[name] for name in ("azimuth", "fov", "tilt", "roll")] == pytest.approx(
        [lens.azimuth, lens.fov, lens.tilt, 0], abs=0.1
    )
    incident, fire = call("get", "incidents/1"), place_of(simulated.fire)
    assert incident["method"] == "terrain"
    assert (incident["latitude"], incident["longitude"]) == pytest.approx(fire, abs=0.003)
    metres = distance_map(View.objects.get())
    assert (np.isinf(metres[0]).all(), (metres[-1] < 3000).all()) == (True, True)

    [cover] = call("get", "map/covering", place=decimal(fire))
    x, y, _ = lens.project(simulated.fire)
    assert (cover["x"], cover["y"], cover["hidden_m"]) == (
        pytest.approx(x / 640, abs=0.005),
        pytest.approx(y / 360, abs=0.01),
        pytest.approx(0, abs=15),
    )
    assert [one["properties"]["kind"] for one in call("get", "sites/1/coverage")["features"]] == ["wedge", "coverage"]


def test_turning_a_view_by_hand_forgets_that_it_was_calibrated(west, call):
    assert call("patch", f"views/{west.view.pk}", "admin", azimuth=10)["pose_error"] is None


def test_relief_tiles_show_the_land_and_nothing_beyond_it(hillside, signed_in):
    land, sea = (signed_in("operator").get(f"/map/relief/10/{tile}.png").content for tile in ("489/387", "100/100"))
    assert len(land) > 20 * len(sea)


def test_a_lost_terrain_file_costs_the_range_and_never_the_alarm(hillside, watch, tmp_path, call):
    View.objects.update(tilt=-4.5)
    next(tmp_path.glob("terrain/*")).unlink()
    watch(range(-4, 7))
    [alarm] = call("get", "alarms")["results"]
    assert (alarm["range_m"], alarm["bearing"] is None) == (None, False)


def test_without_terrain_the_views_that_face_a_place_cover_it(west, east, call):
    assert [cover["camera"] for cover in call("get", "map/covering", place=decimal(FIRE))] == ["west", "east"]
    assert call("get", "map/covering", place="39.9, -8") == []


@pytest.mark.parametrize(
    "document",
    [
        {
            "type": "FeatureCollection",
            "features": [{"geometry": None}, {"geometry": POINT, "properties": {"id": "7", "NAME": "Tank"}}],
        },
        {"type": "Feature", "geometry": POINT, "properties": {"nome": "Tank"}},
        {
            "type": "Feature",
            "crs": {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32629"}},
            "geometry": {"type": "Point", "coordinates": [585360.46, 4428236.06]},
            "properties": {"name": "Tank"},
        },
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_layer_as_gis_programs_save_it(document, encoding):
    [feature] = clean_layer(json.dumps(document).encode(encoding))
    assert (feature["properties"], feature["geometry"]["coordinates"]) == (
        {"label": "Tank"},
        pytest.approx((-8, 40), abs=1e-5),
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("roads", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[1]", "not GeoJSON"),
        ('{"type": "Point", "coordinates": [585360, 4428236]}', "not in longitude and latitude"),
        ('{"type": "Point", "coordinates": [NaN, 1]}', "not in longitude and latitude"),
        (
            '{"type": "FeatureCollection", "features": [{"geometry": {"type": "Blob"}}]}',
            "Feature 1 has no valid geometry",
        ),
        ('{"type": "FeatureCollection", "features": []}', "nothing to draw"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_layer_names_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        clean_layer(content.encode())


def test_a_burns_hours_are_the_browsers(signed_in):
    browser, year = signed_in("operator"), timezone.now().year + 1
    browser.cookies["plumewatch_zone"] = "Asia%2FTokyo"
    fields = {"place": "40, -8", "starts_at": f"{year}-07-14T09:00", "ends_at": f"{year}-07-14T12:00"}
    assert browser.post("/api/v1/burns/", fields).json()["starts_at"] == f"{year}-07-14T09:00:00+09:00"


def test_one_stray_landmark_cannot_replace_a_calibration(west, call):
    west.sees()
    stray = [{"x": 0.5, "y": 0.5, "place": "40, -8"}]
    assert "three landmarks" in call("post", f"views/{west.view.pk}/calibrate", "admin", 400, landmarks=stray)["detail"]
