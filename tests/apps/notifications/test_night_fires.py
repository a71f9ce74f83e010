import json

import pytest

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.alarms.precedents import standing_precedents
from plumewatch.apps.cameras.models import View
from plumewatch.apps.curation.queue import waiting
from plumewatch.apps.datasets.versions import labelled_sequences
from plumewatch.apps.detection import timelines
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.frames.models import Frame
from plumewatch.vision.imaging.pictures import encode_jpeg
from plumewatch.vision.recordings.sources import Source
from plumewatch.vision.scan import scan_sources
from tests.apps.notifications.outbox import deliver
from tests.support import footage
from tests.support.scenes import nights

NIGHT = 14 * 60


@pytest.fixture
def burn(camera, watch):
    def burnt(after_each=lambda: None):
        scene, fire = nights.valley(), nights.Fire(480, 200)
        for minute in range(-3, 6):
            content = encode_jpeg(nights.filmed(scene, fire, minute))
            store_frame(camera=camera, content=content, captured_at=footage.at(NIGHT + minute))
            watch()
            after_each()
        return Alarm.objects.get()

    return burnt


def test_a_night_fire_has_a_bearing_and_an_incident_and_each_rule_hears_once(burn, rule, receiver):
    for events in (["raised"], ["glow"], ["raised", "glow"], ["camera"]):
        rule(events)
    alarm = burn()
    deliver()
    assert (alarm.state, alarm.bearing, bool(alarm.incident)) == ("open", pytest.approx(16.1, abs=0.3), True)
    bodies = [json.loads(body) for _, body in receiver.posts]
    assert sorted(body["type"] for body in bodies) == ["glow", "raised", "raised"]
    assert all(body["alarm"]["is_glow"] and "glow or its heat" in body["text"] for body in bodies)


def test_a_rule_for_glows_does_not_hear_of_smoke(rule, receiver, west):
    rule(["glow"])
    west.sees()
    deliver()
    assert receiver.posts == []


def test_a_confirmed_night_fire_teaches_nothing_about_smoke(burn, call):
    alarm = burn()
    call("post", "verdicts", alarm=alarm.pk, decision="confirmed")
    alarm.refresh_from_db()
    assert (alarm.state, alarm.lesson, list(waiting()), list(labelled_sequences())) == ("confirmed", "", [], [])
    assert standing_precedents().likeness(alarm.box, None, alarm.view_id).precedents == ()


def test_workers_that_remember_nothing_decide_as_a_scan_does(burn, camera, detector, monkeypatch):
    burn(after_each=lambda: monkeypatch.setattr(timelines, "memories", timelines.Memories()))
    stored = list(Frame.objects.order_by("captured_at"))
    source = Source("north", 0, lambda: (one.for_detection() for one in stored), camera.site.place)
    scanned = scan_sources(detector, [source], print, lambda source, frame, made: made.score)
    assert list(scanned) == pytest.approx([one.score for one in stored])
    assert {one.status for one in stored} == {"night"}


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_a_thermal_camera_is_not_covered_and_rings_at_noon(upload, watch, api, suffix):
    for minute in range(-3, 6):
        content = nights.thermal(nights.Fire(200, 180), minute, suffix)
        assert upload(content, f"frame{suffix}", captured_at=footage.at(minute).isoformat()).status_code < 300
        watch()
    alarm = Alarm.objects.get()
    assert (alarm.model, View.objects.get().looks_like) == ("Heat on a thermal camera", "")
    assert api("operator").get(f"/api/v1/frames/{alarm.frame_id}/image/?size=large")["Content-Type"] == "image/jpeg"
