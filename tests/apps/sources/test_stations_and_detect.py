import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import View
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.health.monitor import health_of
from plumewatch.vision import overlap
from tests.support import footage

BASE = "/pyronear/api/v1"
BOX = "[(0.412,0.300,0.455,0.371,0.120),(0,0.500,0.100,1,0)]"


def picture(minute=0, *, fire=False):
    return SimpleUploadedFile("logo.jpg", footage.jpeg(minute, fire=fire))


@pytest.fixture
def station(api):
    return api("camera")


def report(station, minute=0, bboxes=BOX, **fields):
    fields = {
        "file": picture(minute),
        "pose_id": 7,
        "bboxes": bboxes,
        "recorded_at": footage.at(minute).isoformat(),
    } | fields
    return station.post(f"{BASE}/detections/", fields)


def send_still(station, path):
    return station.patch(f"{BASE}/{path}", encode_multipart(BOUNDARY, {"file": picture(-1)}), MULTIPART_CONTENT)


def test_each_call_of_a_station_gets_the_answer_that_it_needs(station, client, api):
    assert client.get("/pyronear/status").status_code == station.get(f"{BASE}/login/validate").status_code == 200
    assert [one.get(f"{BASE}/login/validate").status_code for one in (client, api("admin"))] == [401, 403]
    assert [send_still(station, path).status_code for path in ("cameras/image", "poses/7/image")] == [200, 200]
    assert station.get(f"{BASE}/poses/").json() == [
        {"id": 7, "camera_id": 1, "azimuth": 0, "patrol_id": 0, "active": True}
    ]
    first, retry = report(station), report(station)
    assert (first.status_code, retry.status_code, first.json()["id"]) == (201, 201, retry.json()["id"])


def test_a_stations_burst_is_one_alarm_though_our_model_sees_nothing(station, watch):
    for minute in range(6):
        report(station, minute / 2)
        watch()
        alarm = Alarm.objects.get()
    assert (alarm.model, alarm.score, alarm.detections.count()) == ("Pyronear station", 0.12, 6)


def test_our_model_raises_the_score_of_smoke_that_it_sees_too(station, watch):
    for minute in range(6):
        report(station, minute, f"[{(*footage.round_the_fire(), 0.1)}]", file=picture(minute, fire=True))
    watch()
    assert Alarm.objects.get().score > 0.3


def test_a_failing_model_and_a_bad_time_veto_nothing(station, watch, monkeypatch):
    monkeypatch.setattr(overlap, "look", lambda *args, **kwargs: 1 / 0)
    assert report(station, recorded_at="yesterday").status_code == 201
    watch()
    assert Alarm.objects.get().is_new


@pytest.mark.parametrize(
    ("bboxes", "status"), [("[]", 201), ("[(0,0.5,0.1,1,0)]", 201), ("__import__('os')", 400), ("[(1,2)]", 400)]
)
def test_no_box_and_a_carried_over_one_raise_nothing(station, watch, bboxes, status):
    assert report(station, bboxes=bboxes).status_code == status
    watch()
    assert not Alarm.objects.exists()


def test_a_stations_health_follows_its_heartbeat(station):
    send_still(station, "poses/7/image")
    View.objects.update(heard_at=footage.NOON, changed_at=footage.NOON)
    assert health_of(View.objects.get(), timezone.now()) == "offline"
    station.patch(f"{BASE}/cameras/heartbeat")
    assert health_of(View.objects.get(), timezone.now()) == "ok"


def test_a_station_gets_masks_and_never_a_snooze(station, call, watch):
    report(station)
    watch()
    call("post", f"alarms/{Alarm.objects.get().pk}/snooze", minutes=60)
    call("post", "snoozes", view=1, minutes=60)
    call("post", "masks", "admin", view=1, outline=[[0.1, 0.2], [0.3, 0.2], [0.3, 0.4]])
    assert [(mask["pose_id"], mask["mask"]) for mask in station.get(f"{BASE}/poses/7/occlusion_masks").json()] == [
        (7, "(0.100,0.200,0.300,0.400)")
    ]


def test_detect_answers_with_boxes_and_grid_and_remembers_a_view_for_its_caller_alone(station, api):
    def ask(caller, minute, **fields):
        return caller.post(
            "/api/v1/detect/",
            {"image": picture(minute, fire=True), "captured_at": footage.at(minute).isoformat()} | fields,
        ).json()

    first, *_, last = [ask(station, minute, view="gate") for minute in range(-3, 6)]
    assert (first["has_memory"], last["has_memory"], last["smoke"], last["detections"][0]["alarm"]) == (
        False,
        True,
        True,
        1,
    )
    assert (len(last["grid"]), len(last["grid"][0]), max(map(max, last["grid"])) > 0.5) == (59, 104, True)
    assert [ask(station, 6)["has_memory"], ask(api("operator"), 6, view="gate")["has_memory"]] == [False, False]
    assert not Frame.objects.exists()
    assert (
        "truncated" in station.post("/api/v1/detect/", {"image": SimpleUploadedFile("a", footage.jpeg()[:9000])}).text
    )
