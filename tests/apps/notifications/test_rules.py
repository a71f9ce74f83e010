from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from plumewatch.apps.accounts.models import User
from plumewatch.apps.notifications.models import Delivery, Rule
from tests.apps.notifications.outbox import deliver, events


def test_a_rule_for_a_disabled_person_says_so_and_fails_its_test(rule, call, user, signed_in, receiver):
    ana = user("operator", "ana")
    path = f"rules/{rule(['raised'], user=ana.pk)['id']}"
    assert call("get", path, "admin")["fault"] == ""
    User.objects.filter(pk=ana.pk).update(is_active=False)
    assert "ana is disabled" in call("post", f"{path}/test", "admin", 400)["detail"]
    deliver()
    assert not receiver.posts
    for page in ("/rules/", f"/{path}/"):
        assert "eaches nobody" in signed_in("admin").get(page).text


def test_other_rules_that_can_reach_nobody_say_why(rule, call, user, west, east, settings):
    (ana := user("operator", "ana")).sites.set([west.camera.site])
    assert "ana may see none" in rule(["raised"], user=ana.pk, sites=[east.camera.site_id])["fault"]
    assert "cancels an earlier message" in rule(["rejected"], channel="cap")["fault"]
    path = f"rules/{rule(['raised'])['id']}"
    settings.SECRET_KEY = "another"
    assert "secret key has changed" in call("post", f"{path}/test", "admin", 400)["detail"]


def test_a_rule_posted_as_a_form_is_switched_on(api, receiver):
    form = {"name": "Duty", "channel": "webhook", "address": receiver.address, "events": "raised"}
    assert api("admin").post("/api/v1/rules/", form).json()["enabled"] is True


def test_removing_a_rule_keeps_its_messages_and_warns_of_those_undelivered(rule, call, receiver, west, east, signed_in):
    path = f"rules/{rule(['raised', 'unacknowledged'], sites=[west.camera.site_id, east.camera.site_id])['id']}"
    west.sees()
    deliver()
    receiver.status, missed = 503, east.sees()
    deliver()
    call("delete", path, "admin")
    call("get", path, "admin", 404)
    listed = call("get", "deliveries")["results"]
    assert sorted(one["status"] for one in listed) == ["dropped", "dropped", "failed", "sent"]
    assert {one["rule_name"] for one in listed} == {"Duty"}
    assert "The rule was removed before" in signed_in("operator").get("/messages/").text
    failed, removed = Delivery.objects.failing().get(), Rule.objects.get()
    assert (failed.alarm, removed.enabled, removed.encrypted_address, removed.sites.count()) == (missed, False, "", 0)

    call("post", f"deliveries/{failed.pk}/retry", status=409)
    call("post", f"deliveries/{failed.pk}/dismiss")
    deliver(minutes_later=10)
    assert (Delivery.objects.failing().count(), len(receiver.posts)) == (0, 2)


def test_a_message_whose_rule_was_switched_off_while_it_waited_stays_on_the_page(rule, call, receiver, west, signed_in):
    path = f"rules/{rule(['raised'])['id']}"
    west.sees()
    call("patch", path, "admin", enabled=False)
    deliver()
    assert events(receiver) == []
    assert "the rule was switched off" in signed_in("operator").get("/messages/").text


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"address": "ftp://example.org"}, "address"),
        ({"channel": "apprise", "address": "mailto://127.0.0.1?from=a@example.org&to=b@example.org,c"}, "address"),
        ({"until_time": "06:00"}, "from_time"),
        ({"events": []}, "events"),
        ({"headers": "Bearer s3cret"}, "headers"),
        ({"headers": {"X-Key": "s3cret\r\nX-More: 1"}}, "headers"),
        ({"headers": {"Webhook-Signature": "s3cret"}}, "headers"),
        ({"headers": ["s3cret"]}, "headers"),
        ({"body_template": "{{ titel }}"}, "body_template"),
        ({"channel": "cap", "body_template": "{}"}, "body_template"),
    ],
)
def test_each_fault_in_a_rule_names_its_field_and_repeats_no_secret(call, receiver, fields, field):
    given = {"name": "Duty", "channel": "webhook", "address": receiver.address, "events": ["raised"]} | fields
    answer = call("post", "rules", "admin", 400, **given)
    assert (list(answer), "s3cret" in str(answer)) == ([field], False)


def test_a_form_that_sends_only_its_changes_leaves_the_rest(rule, api, west):
    made = rule(["raised"], sites=[west.camera.site_id], headers={"X-Key": "s3cret"}, embeds_picture=True)

    def patch(**form):
        return api("admin").patch(f"/api/v1/rules/{made['id']}/", encode_multipart(BOUNDARY, form), MULTIPART_CONTENT)

    assert patch(name="Night", headers="").json() == made | {"name": "Night"}
    assert patch(events="").json() == {"events": ["Choose at least one event."]}
    assert patch(sites="", headers=["", "{}"]).json() == made | {"name": "Night", "sites": [], "header_names": []}


def test_stored_headers_are_not_sent_to_another_server(rule, call, receiver):
    path = f"rules/{rule(['raised'], headers={'X-Key': 's3cret'})['id']}"
    assert call("patch", path, "admin", address=f"{receiver.address}/2")["header_names"] == ["X-Key"]
    assert list(call("patch", path, "admin", 400, address="https://other.example.org/")) == ["headers"]


def test_an_upgrade_keeps_rules_bodies_and_takes_secrets_out_of_stored_errors(rule):
    old = Rule.objects.get(pk=rule(["raised"])["id"])
    for error in [
        "Failed to send ntfy notification to topic 's3cret': Forbidden, error=403.",
        "A Connection error occurred sending ntfy:https://ntfy.example.org/s3cret notification.",
        "",
    ]:
        old.deliveries.create(event="raised", error=error)
    migration = import_module("plumewatch.apps.notifications.migrations.0004_pictures_and_errors").Migration
    for operation in migration.operations:
        operation.code(apps, SimpleNamespace(connection=connection))
    assert Rule.objects.get().embeds_picture
    errors = [one.error for one in Delivery.objects.order_by("id")]
    assert errors == ["The receiver answered 403.", "The message could not be delivered.", ""]
