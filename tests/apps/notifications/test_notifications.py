import base64
import io
import json
import re
from datetime import UTC, datetime, time, timedelta
from xml.etree import ElementTree

import pytest
from django.utils import timezone
from PIL import Image
from standardwebhooks import Webhook

from plumewatch.apps.cameras.models import Camera, Site
from plumewatch.apps.delivery.cap import NAMESPACE
from plumewatch.apps.notifications.addresses import describe_address
from plumewatch.apps.notifications.models import Delivery, Rule
from plumewatch.core import storage
from plumewatch.core.errors import InputError
from tests.apps.notifications.outbox import deliver, events
from tests.support.processes import free_port
from tests.support.scenes.masts import FIRE, WEST


def test_a_mail_carries_picture_bearing_position_and_link(rule, mail, west, east):
    rule(["raised"], channel="apprise", address=mail.address)
    west.sees()
    Delivery.objects.all().delete()
    alarm = east.sees(FIRE.moved(WEST.towards(FIRE)[0], 2000))
    deliver()
    [message] = mail.messages
    assert message["Subject"] == f"Alarm raised: East {alarm.bearing}°"
    assert abs(alarm.bearing - east.camera.azimuth) > 5
    text = message.get_body(["plain"]).get_content()
    for wanted in (
        f"{alarm.incident.latitude:.5f}",
        "UTM 29T",
        "West (west): bearing",
        f"http://testserver/alarms/{alarm.pk}/",
    ):
        assert wanted in text
    [picture] = [part for part in message.walk() if part.get_content_type() == "image/jpeg"]
    assert Image.open(io.BytesIO(picture.get_content())).width > 640


def test_names_stay_text_in_a_mail(rule, mail, west):
    rule(["raised"], channel="apprise", address=mail.address)
    Site.objects.filter(name="West").update(name="<img src=x>")
    west.sees()
    deliver()
    assert [part.get_content_type() for part in mail.messages[0].walk()][1:] == ["text/plain", "image/jpeg"]


def test_a_webhook_is_signed_and_says_when_it_is_no_real_fire(rule, receiver, west):
    secret = rule(["raised"], embeds_picture=True)["signing_secret"]
    Camera.objects.update(footage="simulated")
    alarm = west.sees()
    deliver()
    [(headers, body)] = receiver.posts
    payload = Webhook(secret).verify(body, headers)
    assert (payload["alarm"]["id"], payload["exercise"], payload["title"][:11]) == (alarm.pk, True, "[SIMULATED]")
    assert base64.b64decode(payload["picture"])[:2] == b"\xff\xd8"


def test_cap_keeps_its_order_times_and_points_and_cancels_what_it_sent(rule, receiver, west, east, call):
    rule(["raised", "confirmed"], channel="cap", sites=[east.camera.site_id])
    west.sees()
    alarm = east.sees()
    for path, fields in [("verdicts", {"alarm": alarm.pk, "decision": "confirmed"}), (f"alarms/{alarm.pk}/undo", {})]:
        deliver()
        call("post", path, **fields)
    deliver()
    first, update, cancel, _ = alerts = [ElementTree.fromstring(body) for _, body in receiver.posts]

    def text(alert, name):
        return alert.find(f".//{{{NAMESPACE}}}{name}").text

    def order(element):
        return " ".join(child.tag.partition("}")[2] for child in element)

    assert [(text(one, "msgType"), text(one, "certainty")) for one in alerts] == [
        ("Alert", "Possible"),
        ("Update", "Observed"),
        ("Cancel", "Unlikely"),
        ("Update", "Possible"),
    ]
    assert order(update) == "identifier sender sent status msgType scope restriction references incidents info"
    assert (
        order(update[-1])
        == "category event urgency severity certainty senderName headline description web parameter resource area"
    )
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d-00:00", text(first, "sent"))
    assert text(cancel, "references").split()[0] == ",".join(
        text(first, name) for name in ("sender", "identifier", "sent")
    )
    ring = text(first, "polygon").split()
    assert (ring[0], text(first, "category")) == (ring[-1], "Fire")
    assert [float(part) for part in text(first, "circle").split()[0].split(",")] == pytest.approx(FIRE, abs=1e-3)


def test_ten_frames_of_one_alarm_are_one_message(rule, receiver, west):
    rule(["raised"])
    for minute in range(10):
        west.sees(minute=minute)
        deliver()
    assert events(receiver) == ["raised"]


@pytest.mark.parametrize(("acknowledged", "expected"), [(False, ["unacknowledged"]), (True, [])])
def test_escalation_waits_and_is_dropped_once_someone_acknowledges(rule, receiver, west, call, acknowledged, expected):
    rule(["unacknowledged"], escalate_after_min=5)
    alarm = west.sees()
    deliver(minutes_later=4)
    assert not receiver.posts
    if acknowledged:
        call("post", f"alarms/{alarm.pk}/acknowledge")
    deliver(minutes_later=2)
    assert events(receiver) == expected


def test_a_quieted_plume_tells_nobody_until_it_rings(rule, receiver, west, call):
    rule(["raised"])
    call("post", "snoozes", view=west.view.pk, minutes=60)
    west.sees()
    assert not Delivery.objects.exists()
    west.sees(minute=10, size=0.1)
    deliver()
    assert events(receiver) == ["raised"]


def test_incident_states_and_phoned_in_fires_go_to_the_nearest_sites_rule(rule, receiver, west, east, call):
    for mast in (west, east):
        rule(["raised", "dispatched"], sites=[mast.camera.site_id])
    incident = call("post", "incidents", place="40.01, -8.11")
    call("patch", f"incidents/{incident['id']}", state="dispatched", reference="CAD-7")
    deliver()
    assert events(receiver) == ["raised", "dispatched"]
    assert "CAD-7" in json.loads(receiver.posts[1][1])["text"]


@pytest.mark.parametrize(("utc_hour", "applies"), [(20, False), (21, True), (4, True), (5, False)])
def test_night_hours_run_over_midnight_in_the_sites_zone(rule, west, utc_hour, applies):
    night = Rule.objects.get(pk=rule(["raised"], from_time=time(22), until_time=time(6))["id"])
    assert night.applies(west.camera.site, datetime(2026, 7, 14, utc_hour, 30, tzinfo=UTC)) is applies


def test_a_failure_shows_and_is_retried_under_the_same_id(rule, receiver, west, signed_in):
    rule(["raised"])
    receiver.status = 503
    west.sees()
    deliver()
    assert "1 message has not reached its receiver" in signed_in("operator").get("/").text
    assert "The receiver answered 503" in signed_in("operator").get("/messages/").text
    receiver.status = 200
    deliver(minutes_later=1)
    assert len({headers["webhook-id"] for headers, _ in receiver.posts}) == len(receiver.posts) - 1 == 1
    assert (Delivery.objects.get().status, Delivery.objects.failing().count()) == ("sent", 0)


def test_after_a_day_it_gives_up_visibly_and_can_be_tried_by_hand(rule, receiver, west, call):
    rule(["raised"])
    receiver.status = 500
    west.sees()
    Delivery.objects.update(created_at=timezone.now() - timedelta(hours=25))
    deliver()
    assert Delivery.objects.failing().get().status == "failed"
    receiver.status = 200
    call("post", f"deliveries/{Delivery.objects.get().pk}/retry")
    deliver()
    assert Delivery.objects.get().status == "sent"


def test_a_confirmation_that_was_undone_before_it_left_is_never_sent(rule, receiver, west, call):
    rule(["confirmed"])
    alarm = west.sees()
    call("post", "verdicts", alarm=alarm.pk, decision="confirmed")
    call("post", f"alarms/{alarm.pk}/undo")
    deliver()
    assert not receiver.posts


def test_a_retried_message_never_arrives_after_its_own_correction(rule, receiver, west, call):
    rule(["raised", "rejected"])
    receiver.status, alarm = 503, west.sees()
    deliver()
    receiver.status = 200
    call("post", "verdicts", alarm=alarm.pk, decision="rejected")
    deliver()
    deliver(minutes_later=1)
    assert events(receiver) == ["raised", "rejected"]


def test_a_missing_picture_does_not_stop_the_message(rule, receiver, west):
    rule(["raised"], embeds_picture=True)
    frame = west.sees().frame
    storage.store().delete([frame.file])
    deliver()
    assert json.loads(receiver.posts[0][1])["picture"] is None


def test_a_failed_test_names_its_cause_and_no_secret_shows_anywhere(rule, call, signed_in, api, caplog):
    address = f"mailto://user:s3cret@127.0.0.1:{free_port()}?from=a@example.org&to=b@example.org&mode=insecure"
    made = [rule(["raised"], channel="apprise", address=address), rule(["raised"])]
    call("post", f"rules/{made[0]['id']}/test", "admin")
    deliver()
    assert (Delivery.objects.get().status, bool(Delivery.objects.get().error)) == ("failed", True)
    pages = ["/rules/", f"/rules/{made[0]['id']}/", f"/rules/{made[1]['id']}/", "/messages/", "/log/", "/api/v1/rules/"]
    shown = [signed_in("admin").get(path).text for path in pages]
    assert "s3cret" not in str([shown, list(Rule.objects.values()), caplog.text])


@pytest.mark.parametrize(
    ("channel", "address"),
    [
        ("webhook", "ftp://example.org"),
        ("cap", "example.org"),
        ("webhook", "http://169.254.0.1/"),
        ("apprise", "duty@example.org"),
    ],
)
def test_an_address_that_cannot_work_is_refused_by_the_check_alone(channel, address):
    with pytest.raises(InputError):
        describe_address(channel, address)


def test_whoever_heard_that_it_was_over_hears_that_it_is_not(rule, receiver, west, call):
    rule(["rejected", "closed"])
    alarm = west.sees()
    for method, path, fields in [
        ("post", "verdicts", {"alarm": alarm.pk, "decision": "rejected"}),
        ("post", f"alarms/{alarm.pk}/undo", {}),
        ("patch", f"incidents/{alarm.incident_id}", {"state": "closed"}),
        ("patch", f"incidents/{alarm.incident_id}", {"state": "suspected"}),
    ]:
        call(method, path, **fields)
        deliver()
    assert events(receiver) == ["rejected", "reopened", "closed", "reopened"]


def test_rejecting_one_masts_alarm_does_not_call_off_the_fire(rule, receiver, west, east, call):
    rule(["rejected"])
    rule(["rejected"], channel="cap")
    west.sees()
    call("post", "verdicts", alarm=east.sees().pk, decision="rejected")
    deliver()
    [(_, body)] = receiver.posts
    assert "The incident stands" in json.loads(body)["text"]
