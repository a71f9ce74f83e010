from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.apps.frames.models import Frame
from plumewatch.core import storage

LISTS = [
    "/",
    "/alarms/",
    "/cameras/",
    "/sequences/",
    "/incidents/",
    "/map/",
    "/wall/",
    "/notices/",
    "/log/",
    "/quiet/",
    "/messages/",
    "/review/",
    "/datasets/",
    "/find/",
    "/models/",
    "/setup/",
]
API_LISTS = [
    f"/api/v1/{name}/"
    for name in ("alarms", "frames", "cameras", "sequences", "incidents", "log", "snoozes", "alarms/csv")
]


def test_lists_make_as_many_queries_for_three_cameras_as_for_one(signed_in, alarm, watch):
    browser = signed_in("admin")

    def count(path):
        with CaptureQueriesContext(connection) as queries:
            assert browser.get(path).status_code == 200
        return len(queries)

    count("/models/")
    for_one = {path: count(path) for path in LISTS + API_LISTS}
    for name in ("second", "third"):
        watch(
            range(-4, 7),
            camera=Site.objects.create(name=name, latitude=len(name), longitude=0).cameras.create(
                name=name, azimuth=0, fov=60
            ),
        )
    assert Alarm.objects.count() == 3
    assert {path: count(path) for path in LISTS + API_LISTS} == for_one


def test_names_stay_text(signed_in, alarm):
    for model in (Camera, Site):
        model.objects.update(name="</script><script>alert(1)</script>")
    for path in [*LISTS, f"/views/{alarm.view_id}/", f"/sequences/{alarm.sequence_id}/"]:
        page = signed_in("admin").get(path).text
        assert "<script>alert" not in page, path
    assert "&lt;script&gt;alert" in page


def test_a_missing_picture_breaks_no_page(signed_in, alarm):
    storage.store().delete([alarm.frame.file])
    browser = signed_in("admin")
    assert {browser.get(path).status_code for path in LISTS} == {200}
    assert browser.get(f"/api/v1/frames/{alarm.frame_id}/image/").status_code == 404


def test_a_camera_that_dies_keeps_its_alarm_and_is_shown_as_silent(signed_in, alarm):
    View.objects.update(heard_at=F("heard_at") - timedelta(minutes=11))
    page = signed_in("operator").get("/").text
    assert "Confirm fire" in page
    assert "1 view is not sending pictures" in page


def test_frames_that_nobody_judges_are_announced(signed_in, store):
    store([0])
    Frame.objects.update(received_at=F("received_at") - timedelta(minutes=1))
    assert "Detection has stopped" in signed_in("operator").get("/cameras/").text


@pytest.mark.parametrize("path", ["/", "/cameras/"])
def test_a_new_installation_says_how_to_begin(signed_in, path):
    assert "Import a spreadsheet" in signed_in("admin").get(path).text


def test_confirmed_and_phoned_in_fires_stay_on_the_console_the_wall_and_the_handover(signed_in, alarm, call):
    call("post", "verdicts", alarm=alarm.pk, decision="confirmed")
    call("post", "incidents", place="41, -7", note="Caller on the N17")
    browser = signed_in("operator")
    for path in ("/", "/wall/"):
        assert [f'id="fire-{pk}"' in browser.get(path).text for pk in (1, 2)] == [True, True], path
    assert "Caller on the N17" in browser.get("/incidents/").text
