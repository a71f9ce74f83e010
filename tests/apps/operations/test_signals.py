from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from plumewatch.apps.cameras.models import Camera, View
from plumewatch.apps.delivery.sender import deliver_for
from plumewatch.apps.health.models import Notice, Topic
from plumewatch.apps.health.monitor import assess
from plumewatch.apps.health.services import give_notice
from plumewatch.apps.notifications.models import Delivery, Event, Rule
from plumewatch.apps.notifications.services import notify, post
from plumewatch.apps.sources.models import Connection
from plumewatch.vision.imaging.pictures import encode_jpeg
from tests.support import footage


@pytest.fixture
def rule(call, receiver):
    events = ["raised", "unacknowledged", "camera"]
    call("post", "rules", "admin", name="Duty", channel="webhook", address=receiver.address, events=events)
    return Rule.objects.get()


def wait(seconds):
    Delivery.objects.update(due_at=F("due_at") - timedelta(seconds=seconds))


def test_news_of_an_alarm_that_is_late_or_given_up_is_red_until_its_rule_works(signals, rule, alarm):
    assert signals().are_green, "One message is only just due, and the escalation is not."
    wait(25)
    now = signals()
    assert ("1 message has not reached" in now.red, now.has_heartbeat, now.is_ready) == (True, False, True)
    assert "for 'Duty'. It has waited 2" in now.doctor
    deliver_for(rule.pk)
    assert signals().are_green

    notify(Event.RAISED, alarm)
    Delivery.objects.filter(status="waiting", event="raised").update(status="failed", error="It answered 500.")
    Delivery.objects.exclude(status="failed").delete()
    wait(3 * 86_400)
    now = signals()
    assert ("It answered 500." in now.doctor, bool(now.red), now.has_heartbeat) == (True, True, False)
    post(rule, Event.TEST)
    deliver_for(rule.pk)
    assert signals().are_green


def test_a_late_notice_about_a_camera_stops_no_heartbeat(signals, rule, watch, camera):
    watch([0])
    give_notice(Topic.FAULT, "north: Blurred", site=camera.site)
    wait(60)
    assert signals().are_green


def test_a_frozen_stream_is_red_named_and_told_of_and_alone_it_stops_the_heartbeat(signals, upload, watch, camera):
    for minute in range(11):
        upload(encode_jpeg(footage.quiet().picture(0), 92 + minute % 3), captured_at=footage.at(minute).isoformat())
        watch()
    assess()
    now = signals()
    assert ("covered or frozen" in now.red, "north (frozen)" in now.doctor, now.has_heartbeat) == (True, True, False)
    assert Notice.objects.get().text == "north (Ridge): Frozen"
    watch([0], camera=camera.site.cameras.create(name="south"))
    assert signals().has_heartbeat


def test_cameras_that_no_process_fetches_are_red_at_once(signals, watch, camera):
    watch([0])
    Connection.objects.create(camera=camera, source="stream")
    now = signals()
    assert ("not being watched" in now.red, "camera: stream" in now.doctor, now.has_heartbeat) == (True, True, False)


def test_the_notice_of_a_silent_camera_gives_the_cause(watch, camera):
    watch([0])
    Connection.objects.create(camera=camera, source="snapshot", error="The camera answered 404.")
    View.objects.update(heard_at=footage.NOON)
    assess()
    assert Notice.objects.get().text == "north (Ridge): Offline. The camera answered 404."


def test_an_archived_camera_is_refused_and_counts_nowhere(signals, watch, upload, api, camera):
    watch([0])
    watch([0], camera=camera.site.cameras.create(name="south"))
    camera.views.update(heard_at=footage.NOON, picture_fault="covered", fresh_starts=9)
    for one in (camera, camera.site.cameras.create(name="never", added_at=footage.NOON)):
        Connection.objects.create(camera=one, source="stream", error="Refused.", is_login_refused=True)
    Camera.objects.exclude(name="south").update(archived_at=timezone.now())
    for refusal in (upload(), api("camera").patch("/pyronear/api/v1/cameras/heartbeat")):
        assert (refusal.status_code, "north is archived" in refusal.text) == (403, True)
    assess()
    assert (signals().are_green, Notice.objects.count()) == (True, 0)
    metrics = api("operator").get("/metrics").text
    assert ('plumewatch_views{health="ok"} 1.0' in metrics, "plumewatch_views_silent 0.0" in metrics) == (True, True)
