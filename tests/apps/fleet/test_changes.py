"""A pose, a position and a time zone each have one home, whichever way they are changed."""

import csv
import io

import pytest

from plumewatch.apps.audit.models import Entry
from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.apps.fleet.columns import LAYOUT
from plumewatch.apps.fleet.imports import import_fleet
from plumewatch.apps.sources.models import Connection
from plumewatch.core.tables import read_table
from plumewatch.vision.geometry.notation import decimal
from tests.support.fleet import import_cameras

LIST = "site,camera,latitude,longitude,azimuth,fov\nRidge,north,{latitude},-8,{azimuth},60\n"


@pytest.fixture
def calibrated(camera, store, call):
    """Listed at 0°, and found to point at 7.12°."""
    store([0])
    view, landmark = View.objects.get(), {"x": 0.5, "y": 0.5, "place": decimal(camera.site.place.moved(7.123, 50_000))}
    call("post", f"views/{view.pk}/calibrate", "admin", landmarks=[landmark])
    return view


@pytest.fixture
def exported(api):
    return lambda: api("admin").get("/api/v1/fleet/csv/").content.decode("utf-8-sig")


def first_row(text):
    return next(csv.DictReader(io.StringIO(text)))


def logged():
    return "\n".join(Entry.objects.values_list("detail", flat=True))


def test_a_calibrated_azimuth_shows_everywhere_and_only_once_on_the_form(calibrated, camera, call, exported, signed_in):
    shown = call("get", f"cameras/{camera.pk}")
    assert (shown["azimuth"], shown["views"][0]["azimuth"], first_row(exported())["azimuth"]) == (7.12, 7.12, "7.12")
    page = signed_in("admin").get(f"/setup/cameras/{camera.pk}/").text
    assert (page.count('name="azimuth" value="7.12"'), 'name="azimuth" value="0' in page) == (1, False)
    assert "camera: north (calibrated; azimuth: 0 → 7.12)" in logged()


@pytest.mark.parametrize("way", ["form", "list", "cameras", "views"])
def test_a_new_azimuth_turns_the_bearings_drops_the_calibration_and_is_logged(way, west, call):
    alarm, camera, site = west.sees(), west.camera, west.camera.site
    if way == "form":
        call("post", "fleet", "admin", id=camera.pk, azimuth="100")
    elif way == "list":
        import_cameras(f"site,camera,latitude,longitude,azimuth\nWest,west,{site.latitude},{site.longitude},100")
    else:
        call("patch", f"{way}/{(camera if way == 'cameras' else west.view).pk}", "admin", azimuth=100)
    shown = call("get", f"cameras/{camera.pk}")
    assert (shown["azimuth"], shown["views"][0]["azimuth"], shown["views"][0]["pose_error"]) == (100, 100, None)
    assert call("get", f"alarms/{alarm.pk}")["bearing"] == pytest.approx(100, abs=0.1)
    assert f"camera: west (azimuth: {camera.azimuth:.6f} → 100)" in logged()


def test_neither_the_first_list_nor_an_export_undoes_a_calibration(calibrated, exported):
    report = import_fleet(read_table(LIST.format(latitude=40, azimuth=0).encode(), LAYOUT))
    assert report.notes == ["Line 2: It keeps the azimuth that it was calibrated to, 7.12."]
    assert report.counts == import_cameras(exported()) == {"unchanged": 1}
    assert View.objects.get().pose_error

    report = import_fleet(read_table(LIST.format(latitude=40, azimuth=90).encode(), LAYOUT))
    assert report.notes == ["Line 2: north is then no longer calibrated."]
    import_cameras(LIST.format(latitude=40, azimuth=0))
    assert View.objects.get().heading == 0


def test_a_preset_has_its_own_azimuth_and_may_share_the_cameras_field_of_view(camera, call):
    shares, own = (camera.views.create(preset=str(fov), azimuth=45, fov=fov, pose_error=0.1) for fov in (None, 30))
    assert call("put", f"views/{shares.pk}", "admin", azimuth=45, fov=60)["fov"] == 60
    shown = call("patch", f"cameras/{camera.pk}", "admin", azimuth=10, fov=50)["views"]
    assert {one["id"]: (one["azimuth"], one["fov"], one["pose_error"]) for one in shown} == {
        shares.pk: (45, 50, None),
        own.pk: (45, 30, 0.1),
    }
    assert call("patch", f"views/{own.pk}", "admin", fov=None)["pose_error"] is None


@pytest.mark.parametrize("way", ["form", "list", "api", "another site"])
@pytest.mark.parametrize(("latitude", "holds"), [(40.036, False), (40.00004, True)])
def test_a_calibration_does_not_outlast_a_move(way, latitude, holds, calibrated, camera, call):
    if way == "form":
        call("post", "fleet", "admin", id=camera.pk, latitude=str(latitude))
    elif way == "list":
        import_cameras(LIST.format(latitude=latitude, azimuth=""))
    elif way == "api":
        call("patch", f"sites/{camera.site_id}", "admin", latitude=latitude)
    else:
        call("post", "fleet", "admin", id=camera.pk, site="Peak", latitude=str(latitude), longitude="-8")
    view = View.objects.get()
    assert (bool(view.pose_error), view.heading, len(view.landmarks)) == (holds, 7.12, 1)
    assert ("north (site: Ridge → Peak)" if way == "another site" else f"Ridge (latitude: 40 → {latitude})") in logged()


def test_a_page_asks_before_it_moves_a_site_far_or_drops_a_calibration(calibrated, camera, call):
    question = call("post", "fleet", "admin", 409, id=camera.pk, latitude="40.036", ask_first=True)["detail"]
    assert "Ridge by 4.0 km, with all its cameras. north will no longer be calibrated." in question
    assert call("patch", f"views/{calibrated.pk}", "admin", 409, azimuth=9, ask_first=True)["needs_confirmation"]
    call("patch", f"sites/{camera.site_id}", "admin", name="Crest", ask_first=True)
    assert Site.objects.values_list("name", "latitude").get() == ("Crest", 40)
    assert View.objects.get().pose_error


def test_a_site_takes_its_zone_from_its_position_until_one_is_stated(call, exported):
    site = call("post", "sites", "admin", name="Peak", latitude=33.3, longitude=-116.8)
    assert site["timezone"] == "America/Los_Angeles"
    call("post", "fleet", "admin", site="Peak", camera="west")
    assert first_row(exported())["timezone"] == "America/Los_Angeles"
    assert import_cameras(exported()).keys() == {"unchanged"}
    address = f"sites/{site['id']}"
    assert call("patch", address, "admin", longitude=-111)["timezone"] == "America/Phoenix"
    call("patch", address, "admin", timezone="utc")
    assert call("patch", address, "admin", longitude=-116.8)["timezone"] == "UTC"
    assert call("patch", address, "admin", timezone="")["timezone"] == "America/Los_Angeles"


def test_a_listed_site_gets_its_zone_even_if_a_dataset_made_it_first():
    Site.objects.create(name="Old", timezone="UTC")
    import_cameras("site,camera,latitude,longitude,clock_timezone\nOld,a,-33.9,151.2,\nNew,b,40,-8,utc")
    zones = [(one.site.zone.key, one.clock_zone.key) for one in Camera.objects.order_by("name")]
    assert zones == [("Australia/Sydney", "Australia/Sydney"), ("Europe/Lisbon", "UTC")]


def test_an_emptied_field_stays_empty_and_one_that_is_left_out_stays_as_it_is(camera, call):
    call("post", "fleet", "admin", id=camera.pk, elevation_m="900", timezone="Asia/Tokyo", presets="1, 2")
    call("post", "fleet", "admin", id=camera.pk, elevation_m="", timezone="", presets=" ")
    stored = Camera.objects.values_list("site__elevation_m", "site__timezone", "connection__presets", "azimuth", "fov")
    assert stored.get() == (None, "", "", 0, 60)
    assert "elevation m: 900 → not set" in logged()


def test_a_renamed_ftp_camera_keeps_its_account_and_no_password_is_logged(camera, call):
    call("post", "fleet", "admin", id=camera.pk, source="ftp", password="s3cret")
    before = Connection.objects.get().revision
    call("post", "fleet", "admin", id=camera.pk, camera="Summit")
    connection = Connection.objects.get()
    assert (connection.camera.name, connection.ftp_account, connection.revision) == ("Summit", "north", before + 1)
    assert "name: north → Summit" in logged()
    assert "camera: north (source: upload → ftp; password changed)" in logged()


def test_a_camera_cannot_take_anothers_name(camera, west, call):
    assert "already a camera" in call("post", "fleet", "admin", 409, id=camera.pk, camera="WEST")["detail"]
    call("post", "fleet", "admin", id=camera.pk, camera="NORTH")
    assert Camera.objects.get(pk=camera.pk).name == "NORTH"


@pytest.mark.parametrize(
    ("fields", "field", "cause"),
    [
        ({"latitude": "NaN"}, "latitude", "'NaN' is not a number"),
        ({"azimuth": "400"}, "azimuth", "360"),
        ({"timezone": "Lisbon"}, "timezone", "not a time zone"),
        ({"source": "stream", "url": "camera"}, "url", "rtsp://"),
        ({"source": "ftp"}, "password", "needs a password"),
        ({"site": "Peak", "latitude": "40"}, "longitude", "Peak needs"),
        ({"camera": "x" * 101}, "camera", "100 characters"),
    ],
)
def test_the_forms_errors_name_their_fields(fields, field, cause, camera, call):
    assert cause in call("post", "fleet", "admin", 400, id=camera.pk, **fields)[field][0]


def test_the_site_form_reads_numbers_as_the_list_does(camera, call):
    address = f"sites/{camera.site_id}"
    assert call("patch", address, "admin", 400, latitude="NaN") == {"latitude": ["'NaN' is not a number."]}
    site = call("patch", address, "admin", latitude="30 03.468", longitude="-7,5")
    assert (site["latitude"], site["longitude"]) == (30.0578, -7.5)
