import io
import json
from datetime import timedelta

import pytest
from django.test import Client
from PIL import Image
from standardwebhooks import Webhook

from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.cameras.models import Site
from plumewatch.apps.notifications import example
from plumewatch.apps.notifications.models import Rule
from plumewatch.core import storage
from tests.apps.notifications.outbox import deliver


def test_a_webhook_has_its_own_headers_which_show_nowhere(rule, receiver, west, signed_in):
    made = rule(["raised"], headers="Authorization: Bearer hush\r\ncontent-type: application/vnd.cad+json")
    west.sees()
    deliver()
    [(headers, body)] = receiver.posts
    assert {name.lower(): value for name, value in headers.items()}.items() >= {
        ("authorization", "Bearer hush"),
        ("content-type", "application/vnd.cad+json"),
    }
    assert Webhook(made["signing_secret"]).verify(body, headers)["type"] == "raised"
    shown = [signed_in("admin").get(path).text for path in (f"/rules/{made['id']}/", "/api/v1/rules/", "/log/")]
    assert "hush" not in str([shown, list(Rule.objects.values())])


def test_a_templates_body_is_signed_and_has_every_value_that_the_form_offers(rule, receiver, west, east):
    west.sees()
    made = rule(["raised"], body_template='{"at": "{{ alarm.site }}", "alarm": {{ alarm }}, "fire": {{ incident }}}')
    rule(["raised"], body_template="{" + ",".join(f'"{name}": {{{{ {name} }}}}' for name in example.MESSAGE) + "}")
    Site.objects.filter(name="East").update(name='São "Bento"')
    east.sees()
    deliver()
    [(headers, body), (_, whole)] = receiver.posts
    sent = Webhook(made["signing_secret"]).verify(body, headers)
    assert sent["at"] == 'São "Bento"'
    assert (example.ALARM.keys() - sent["alarm"].keys(), example.INCIDENT.keys() - sent["fire"].keys()) == (
        set(),
        set(),
    )
    assert None not in json.loads(whole).values()


def test_a_new_rule_links_to_the_picture_until_the_link_expires(rule, receiver, west, monkeypatch):
    rule(["raised"])
    west.sees()
    deliver()
    sent = json.loads(receiver.bodies[0])
    assert (sent["picture"], len(receiver.bodies[0]) < 4000) == (None, True)
    assert Image.open(io.BytesIO(Client().get(sent["picture_url"]).content)).width > 640
    assert Client().get(sent["picture_url"].replace("signature=W", "signature=X")).status_code == 403
    monkeypatch.setattr("plumewatch.apps.delivery.pictures.LINK_LASTS", timedelta(seconds=-1))
    assert "has expired" in Client().get(sent["picture_url"]).text


def test_a_link_to_a_picture_that_is_gone_says_so(rule, receiver, west):
    rule(["raised"])
    storage.store().delete([west.sees().frame.file])
    deliver()
    assert Client().get(json.loads(receiver.bodies[0])["picture_url"]).status_code == 404


def test_a_rule_that_embeds_the_picture_has_the_body_of_the_first_release(rule, receiver, west):
    rule(["raised"], embeds_picture=True)
    west.sees()
    deliver()
    assert " ".join(json.loads(receiver.bodies[0])) == "type timestamp title text link exercise alarm incident picture"


@pytest.mark.parametrize("channel", ["webhook", "cap"])
def test_a_message_says_when_its_position_is_only_the_last_known(rule, receiver, west, east, call, channel):
    rule(["dispatched", "contained"], channel=channel)
    west.sees()
    path = f"incidents/{east.sees().incident_id}"
    call("patch", path, state="dispatched")
    deliver()
    call("patch", path, state="contained")
    Incident.objects.update(is_position_stale=True)
    deliver()
    assert [b"Last known position" in body for body in receiver.bodies] == [False, True]
