"""What the server makes of a box's frames and reports."""

import json
from datetime import timedelta

import pytest
from django.template.loader import render_to_string
from django.utils import timezone

from plumewatch.apps.accounts.models import Token
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.alarms.suppression.services import add_mask
from plumewatch.apps.cameras.services import view_of
from plumewatch.apps.edge.models import EdgeBox, EdgeCamera
from plumewatch.apps.edge.protocol import FIRST_TRACK
from plumewatch.apps.fleet.services import accept_view, archive_camera
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.frames.services import pending_frames
from plumewatch.apps.health.monitor import assess
from plumewatch.apps.sources.models import Connection
from plumewatch.core.encryption import encrypt
from tests.support import footage
from tests.support.scenes.masts import FIRE, Mast

SMALL, LARGE = [0.49, 0.45, 0.51, 0.5], [0.4, 0.2, 0.7, 0.5]


@pytest.fixture
def send(box, tower):
    """The picture shows no smoke, so only the box's word can raise an alarm."""

    def sent(minute, plume=SMALL, **changes):
        seen = {"track": FIRST_TRACK, "box": plume, "score": 0.83, "source": [0.5, 0.5], "model": "tuned"}
        plumes = [seen | {"first_seen_at": footage.at(0).isoformat()}] if plume else []
        facts = {"camera": tower.pk, "captured_at": footage.at(minute).isoformat(), "score": 0.83, "plumes": plumes}
        picture = footage.jpeg(-5, fire=False)
        return box.post("frames/", data={"facts": json.dumps(facts | changes)}, files={"image": ("f.jpg", picture)})

    return sent


@pytest.fixture
def report(box, tower):
    def reported(revision="", fault="", error="", **view):
        camera = {"id": tower.pk, "error": error, "views": [{"silent_s": 10, "unchanged_s": 10} | view]}
        answer = box.post("report/", json={"revision": revision, "fault": fault, "cameras": [camera]})
        return answer.raise_for_status().json()

    return reported


@pytest.fixture
def banner(rf, user):
    def shown(person=None):
        request = rf.get("/")
        request.user = person or user("operator")
        return render_to_string("edge/_banner.html", request=request).strip()

    return shown


def test_a_boxs_alarm_rings_with_its_score_its_model_and_a_bearing(send):
    assert send(3).json() == {"ringing": [FIRST_TRACK]}
    alarm = Alarm.objects.get()
    assert (alarm.state, alarm.score, alarm.model, round(alarm.bearing)) == ("open", 0.83, "tuned", 90)
    assert (alarm.first_seen_at, alarm.opened_at) == (footage.at(0), footage.at(3))
    assert not pending_frames().exists()


def test_a_view_that_the_box_made_comes_with_its_direction(send):
    send(3, preset="sector 2", azimuth=200, fov=50, is_night=True)
    assert (round(Alarm.objects.get().bearing), Frame.objects.get().status) == (200, "night")


def test_frames_that_come_backwards_or_twice_make_one_alarm_that_shows_the_latest(send):
    for minute in (3, 3, 6, 5, 5, 4):
        send(minute)
    send(-2, plume=None)
    alarm = Alarm.objects.get()
    assert (alarm.last_seen_at, alarm.detections.count(), alarm.sequence.frames.count()) == (footage.at(6), 4, 5)
    assert alarm.view.latest_frame.captured_at == footage.at(6)


def test_a_mask_quiets_a_boxs_alarm_until_the_plume_spreads(send, tower, user):
    add_mask(
        view=view_of(tower, ""), outline=[[0.45, 0.4], [0.55, 0.4], [0.55, 0.55], [0.45, 0.55]], user=user("admin")
    )
    assert send(3).json() == {"ringing": []}
    assert send(7, LARGE).json() == {"ringing": [FIRST_TRACK]}
    assert Alarm.objects.get().gave_way == "grew"


def test_a_snooze_gives_way_to_growth(send, call):
    send(3)
    call("post", f"alarms/{Alarm.objects.get().pk}/snooze", minutes=30)
    assert send(4).json() == {"ringing": []}
    assert send(5, LARGE).json() == {"ringing": [FIRST_TRACK]}


def test_another_mast_lifts_a_boxs_masked_alarm_and_the_box_hears_of_it(send, report, tower, user):
    tower.site.latitude, tower.site.longitude = FIRE.moved(270, 6000)
    tower.site.save()
    add_mask(
        view=view_of(tower, ""), outline=[[0.45, 0.4], [0.55, 0.4], [0.55, 0.55], [0.45, 0.55]], user=user("admin")
    )
    send(3)
    assert "ringing" not in report()
    Mast("South", FIRE.moved(180, 6000)).sees()
    assert report()["ringing"] == [FIRST_TRACK]


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"plume": [0.6, 0.2, 0.4, 0.5]}, "plumes.0.box"),
        ({"captured_at": "noon"}, "captured_at"),
        ({"captured_at": "0001-01-01T00:00Z"}, "captured_at"),
        ({"score": float("nan")}, "score"),
        ({"preset": "\0"}, "preset"),
    ],
)
def test_bad_facts_are_refused_by_name(send, changes, named):
    answer = send(3, **changes)
    assert (answer.status_code, answer.json()["detail"].partition(":")[0]) == (400, named)
    assert not Frame.objects.exists()


def test_a_box_can_touch_only_its_own_cameras(box, send, camera, tower):
    view_of(camera, "")
    assert send(3, camera=camera.pk).status_code == 409
    assert box.get(f"cameras/{camera.pk}/model/").status_code == 404
    box.post("report/", json={"cameras": [{"id": camera.pk, "views": [{"silent_s": 0, "unchanged_s": 0}]}]})
    assert camera.views.get().heard_at is None
    archive_camera(camera=tower)
    assert send(3).status_code == 409


def test_only_a_token_made_for_a_box_gets_the_cameras_password(api, camera, tower, report):
    secrets = {"encrypted_url": encrypt("http://cam.example/a.jpg"), "encrypted_password": encrypt("hunter2")}
    for one in (camera, tower):
        Connection.objects.update_or_create({"source": "snapshot", **secrets}, camera=one)
    assert api("camera").post("/edge/v1/report/", {}, "application/json").status_code == 403
    orders = report()
    assert [one["connection"]["password"] for one in orders["cameras"]] == ["hunter2"]
    assert report(orders["revision"]) == {"revision": orders["revision"]}

    Connection.objects.filter(camera=camera).update(source="edge")
    answer = api("camera").post("/edge/v1/report/", {}, "application/json")
    assert [(one["name"], one.get("connection")) for one in answer.json()["cameras"]] == [("north", None)]


def test_a_view_with_no_picture_for_an_hour_is_well_while_its_box_says_so(send, report, tower, banner):
    send(0, plume=None)
    hour_ago = timezone.now() - timedelta(hours=1)
    Frame.objects.update(received_at=hour_ago)
    tower.views.update(heard_at=hour_ago, changed_at=hour_ago)
    for view, health in [({}, "ok"), ({"picture_fault": "covered"}, "covered"), ({"silent_s": 900}, "offline")]:
        report(**view)
        assert not banner()
        assess()
        assert tower.views.get().health == health


def test_a_box_that_is_silent_or_cannot_detect_shows_in_red_to_those_who_see_its_site(report, banner, user, west):
    report(fault="Its detector fails.")
    assert all(words in banner() for words in ("danger", "at Ridge says: Its detector fails."))
    report()
    assert not banner()
    EdgeBox.objects.update(heard_at=timezone.now() - timedelta(minutes=3))
    assert "at Ridge is silent" in banner()
    (elsewhere := user("operator", "elsewhere")).sites.add(west.camera.site)
    assert not banner(elsewhere)
    Token.objects.update(revoked_at=timezone.now())
    assert not EdgeCamera.objects.in_use().exists()


def test_an_accepted_scene_reaches_the_box(report, tower, user):
    assert "accepted" not in report(picture_fault="moved")
    accept_view(view=tower.views.get(), user=user("admin"))
    assert report(picture_fault="moved")["accepted"] == [[tower.pk, ""]]
    assert not tower.views.get().picture_fault
    report()
    assert "accepted" not in report(picture_fault="moved")


def test_an_operator_asks_for_live_pictures(report, call, tower, camera):
    assert "live" not in report()
    call("post", f"views/{tower.views.get().pk}/live")
    assert report()["live"] == [[tower.pk, ""]]
    call("post", f"views/{view_of(camera, '').pk}/live", status=400)
