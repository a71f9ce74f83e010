"""CAP-v1.2.xsd is OASIS's schema, unchanged."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
import xmlschema

from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.health.services import give_notice
from plumewatch.apps.notifications.models import Delivery
from tests.apps.notifications.outbox import deliver


def texts(receiver, name):
    return [ElementTree.fromstring(body).findtext(f".//{{*}}{name}") for body in receiver.bodies]


@pytest.mark.parametrize("embeds_picture", [False, True])
def test_every_kind_of_message_is_valid_by_the_standards_schema(rule, receiver, west, east, call, embeds_picture):
    events = ["raised", "confirmed", "rejected", "dispatched", "closed", "camera"]
    made = rule(events, channel="cap", embeds_picture=embeds_picture)
    alarm = west.sees()
    for step in [
        east.sees,
        lambda: call("post", "verdicts", alarm=alarm.pk, decision="confirmed"),
        lambda: call("patch", f"incidents/{alarm.incident_id}", state="dispatched", reference="<7> & 8"),
        lambda: Incident.objects.update(is_position_stale=True),
        lambda: call("patch", f"incidents/{alarm.incident_id}", state="closed"),
        lambda: call("post", f"alarms/{alarm.pk}/undo"),
        lambda: call("post", "incidents", place="40.3, -8.4", note="A caller"),
        lambda: give_notice("fault", "West is covered", view=west.view),
        lambda: call("post", f"rules/{made['id']}/test", "admin"),
    ]:
        deliver()
        step()
    deliver()
    schema = xmlschema.XMLSchema(Path(__file__).with_name("CAP-v1.2.xsd"))
    for body in receiver.bodies:
        schema.validate(body.decode())
    assert set(texts(receiver, "msgType")) == {"Alert", "Update", "Cancel"}
    assert set(texts(receiver, "status")) == {"Actual", "System", "Test"}
    assert (any(texts(receiver, "derefUri")), any(texts(receiver, "uri"))) == (embeds_picture, not embeds_picture)


def test_a_retry_is_the_same_message_though_the_fire_has_moved_on(rule, receiver, west, east):
    rule(["raised"], channel="cap", sites=[west.camera.site_id])
    receiver.status = 503
    west.sees()
    deliver()
    receiver.status = 200
    east.sees()
    deliver(minutes_later=1)
    first, second = receiver.bodies
    assert (first, Delivery.objects.get().cap_body) == (second, "")


def test_no_update_refers_to_a_message_that_never_arrived(rule, receiver, west, call):
    rule(["raised", "confirmed"], channel="cap")
    receiver.status, alarm = 503, west.sees()
    deliver()
    receiver.status = 200
    call("post", "verdicts", alarm=alarm.pk, decision="confirmed")
    deliver()
    deliver(minutes_later=1)
    assert (texts(receiver, "msgType"), texts(receiver, "references")) == (["Alert", "Alert"], [None, None])


@pytest.mark.parametrize(("status", "sent"), [(503, ["Alert"]), (None, ["Alert", "Cancel"])])
def test_a_rejection_ends_the_retries_and_cancels_only_what_may_have_arrived(rule, receiver, west, call, status, sent):
    rule(["raised", "rejected"], channel="cap")
    receiver.status, alarm = status, west.sees()
    deliver()
    receiver.status = 200
    call("post", "verdicts", alarm=alarm.pk, decision="rejected")
    deliver(minutes_later=1)
    assert texts(receiver, "msgType") == sent
