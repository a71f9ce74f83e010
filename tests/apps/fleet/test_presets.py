"""A camera list with a row for each preset, with positions in any notation, or with another system's headings."""

import csv
import io
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from plumewatch.apps.accounts.models import Token
from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.apps.fleet.columns import LAYOUT
from plumewatch.apps.fleet.exports import fleet_rows
from plumewatch.apps.fleet.imports import import_fleet
from plumewatch.apps.fleet.services import archive_camera, unarchive_camera
from plumewatch.apps.operations.status import current_status
from plumewatch.apps.sources.models import Connection
from plumewatch.core.errors import InputError
from plumewatch.core.tables import read_table
from plumewatch.vision.geometry.notation import decimal
from tests.support.fleet import import_cameras

HEADER = "site,camera,latitude,longitude,preset,azimuth,fov\n"
PRESETS = HEADER + "Peak,dome,41.5,-7.5,0,0,58\nPeak,dome,41.5,-7.5,1,45,58\nPeak,dome,41.5,-7.5,2,90,58\n"
AIMS = [("0", 0, 58), ("1", 45, 58), ("2", 90, 58)]


def aims():
    return [(view.preset, view.heading, view.field_of_view) for view in View.objects.order_by("preset")]


def exported():
    text = io.StringIO()
    csv.writer(text).writerows(fleet_rows())
    return text.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        PRESETS,
        PRESETS.replace(",1,", ",01,").replace(",2,", ",2.0,"),
        PRESETS.replace("preset,azimuth,fov", "Pose ID,Heading,Angle of view"),
        HEADER + "Peak,dome,41.5,-7.5,0,0,58\n,dome,,,1,45,58\n,DOME,,,2,90,58\n",
        HEADER + "Peak,dome,41.5,-7.5,0,0,\nPeak,dome,,,1,45,\nPeak,dome,,,2,90,\nPeak,dome,41.5,-7.5,,,58\n",
    ],
)
def test_a_row_for_each_preset_gives_one_camera_with_aimed_views(text):
    assert (import_cameras(text), aims()) == ({"added": 1}, AIMS)
    assert Camera.objects.values_list("azimuth", "fov").get() == (None, 58)
    assert import_cameras(text) == {"unchanged": 1}


@pytest.mark.parametrize("more", ["", "Peak,dome,,,3,,20\n", "Peak,dome,,,,180,70\nPeak,dome,,,=west,270,\n"])
def test_an_export_with_presets_imports_back_unchanged_and_makes_the_same_fleet_elsewhere(more):
    import_cameras(PRESETS + more)
    text, before = exported(), aims()
    assert import_cameras(text) == {"unchanged": 1}
    Camera.objects.all().delete()
    import_cameras(text)
    assert (aims(), exported()) == (before, text)


def test_presets_of_known_cameras_need_no_site_or_position():
    import_cameras(PRESETS)
    report = import_fleet(read_table(b"camera,preset,azimuth\ndome,0,0\ndome,1,50\ndome,3,135", LAYOUT))
    assert report.summary == "Cameras: 0 added, 1 changed, 0 unchanged. Presets: 1 added, 1 changed, 1 unchanged."
    assert aims()[1:] == [("1", 50, 58), ("2", 90, 58), ("3", 135, 58)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("Peak,dome,,,01,46,", "Line 5: dome, preset 1 has another azimuth on line 3"),
        ("Peak,dome,,,3,361,", "Line 5: azimuth: 361.0 is refused"),
        ("Peak,dome,,,steered,10,", "Line 5: preset: That name is kept"),
        (f"Peak,dome,,,{'p' * 65},10,", "Line 5: preset: .* at most 64"),
        ("Peak,b,,,,10,\nPeak,b,,,,20,", "Line 6: b has another azimuth on line 5. If these rows are its presets"),
        (",b,41,-7,,,", "Line 5: site: It is empty"),
    ],
)
def test_a_faulty_preset_is_named_and_nothing_is_imported(rows, cause):
    with pytest.raises(InputError, match=cause):
        import_cameras(PRESETS + rows)
    assert aims() == []


def test_a_view_without_a_picture_is_not_counted_as_watched_and_every_page_opens(signed_in):
    import_cameras(PRESETS)
    view, admin, status = View.objects.first(), signed_in("admin"), current_status()
    assert (status.views, status.watched_views) == (3, 0)
    for path in ["/setup/", f"/setup/cameras/{view.camera_id}/", f"/views/{view.pk}/calibration/", "/cameras/"]:
        assert "No picture yet" in admin.get(path).text, path
    for path in ["/", "/wall/", "/map/", f"/views/{view.pk}/masks/", "/api/v1/views/"]:
        assert admin.get(path).status_code == 200, path
    assert "No picture yet" in admin.get(f"/views/{view.pk}/").text
    station = Client(headers={"Authorization": f"Bearer {Token.issue(camera=view.camera)}"})
    poses = station.get("/pyronear/api/v1/poses/").json()
    assert [(pose["id"], pose["azimuth"], pose["active"]) for pose in poses] == [(n, 45 * n, True) for n in range(3)]


def test_the_map_shows_where_a_fixed_camera_looks_before_its_first_picture(camera, call):
    assert [one["properties"]["kind"] for one in call("get", f"sites/{camera.site_id}/coverage")["features"]] == [
        "wedge"
    ]


def test_the_first_list_does_not_undo_a_presets_calibration(store, call):
    import_cameras(PRESETS)
    dome = Camera.objects.get(name="dome")
    store([0], camera=dome, preset="01")
    landmark = {"x": 0.5, "y": 0.5, "place": decimal(dome.site.place.moved(47.5, 50_000)), "miss": 0.1}
    call("post", f"views/{dome.views.get(preset='1').pk}/calibrate", "admin", landmarks=[landmark])
    report = import_fleet(read_table(PRESETS.encode(), LAYOUT))
    assert (report.counts, report.notes) == (
        {"unchanged": 1},
        ["Line 3: It keeps the azimuth that it was calibrated to, 47.5."],
    )
    report = import_fleet(read_table(PRESETS.replace(",45,", ",60,").encode(), LAYOUT))
    assert (report.notes, aims()[1]) == (["Line 3: dome, preset 1 is then no longer calibrated."], ("1", 60, 58))


def test_a_preset_added_to_an_archived_camera_is_watched_once_that_is_back(camera, call):
    archive_camera(camera=camera)
    call("post", "fleet", "admin", id=camera.pk, preset="4", azimuth="200")
    assert not View.objects.watched()
    unarchive_camera(camera=camera)
    assert (View.objects.watched().count(), aims(), Camera.objects.get().azimuth) == (1, [("4", 200, 60)], 0)


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("position", '"40.05442, -7.95367"'),
        ("Coordinates", "40º03\u203215.9\u2033N 7º57\u203213.2\u2033W"),
        ("UTM", "29T 589244 4434322"),
        ("zone,easting,northing", "29T,589244.2,4434322.4"),
        ("easting,northing", "29T 589244,4434322"),
        ("latitude,longitude", "29T 589244,4434322"),
        ("latitude,longitude", "N40 03.265 W7 57.220,"),
        ("latitude,longitude", "40º03'15.9N,7º57'13.2W"),
        ("lat,long,location,name,zone,tower", "40.05442,-7.95367,On the roof,Old dome,North,Steel"),
    ],
)
def test_a_position_is_read_in_any_notation_that_the_map_takes(headings, cells):
    import_cameras(f"site,camera,{headings}\nPeak,dome,{cells}")
    assert Camera.objects.get(name="dome", site__name="Peak").site.place == pytest.approx(
        (40.05442, -7.95367), abs=2e-5
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("position\nA,a,by the lake", "position: That is no position"),
        ("zone,easting,northing\nA,a,29,589244,4434322", "utm_zone: .* latitude band"),
        ("utm\nA,a,29N 589244 4434322", "not in latitude band N"),
    ],
)
def test_a_position_that_could_be_anywhere_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        import_cameras(f"site,camera,{text}")


def test_in_pyronears_list_cameras_in_one_spot_share_a_site(camera):
    text = (
        "id,organization_id,name,angle_of_view,elevation,lat,lon,is_trustable\n"
        "1,1,col-01,87,700,44.5,4.25,True\n2,1,col-02,54.2,702,44.50001,4.25,True\n3,1,ridge-02,54.2,90,40,-8,True\n"
    )
    assert import_cameras(text) == {"added": 3}
    listed = Camera.objects.exclude(pk=camera.pk).order_by("name").values_list("name", "fov", "site__name")
    assert list(listed) == [("col-01", 87, "col-01"), ("col-02", 54.2, "col-01"), ("ridge-02", 54.2, "Ridge")]
    assert (import_cameras(text), Site.objects.get(name="col-01").elevation_m) == ({"unchanged": 3}, 700)


def test_a_list_and_the_form_set_the_night_interval_and_the_pages_show_the_data_use(call, signed_in):
    import_cameras(
        "site,camera,latitude,longitude,source,url,night_interval_s\n"
        "A,still,40,-8,,http://192.0.2.7/snap,120\nA,turns,,,sweep,http://192.0.2.8,\nA,far,,,edge,,\n"
    )
    stored = Connection.objects.order_by("pk").values_list("source", "night_interval_s")
    assert list(stored) == [("snapshot", 120), ("sweep", None), ("edge", None)]
    assert import_cameras(exported()).keys() == {"unchanged"}
    still = Camera.objects.get(name="still").pk
    Connection.objects.filter(pk=still).update(traffic_bytes=10**8, traffic_since=timezone.now() - timedelta(days=1))
    assert all("3.0 GB" in signed_in("admin").get(path).text for path in ("/setup/", f"/setup/cameras/{still}/"))
    call("post", "fleet", "admin", id=still, night_interval_s="")
    assert stored.all()[0] == ("snapshot", None)
