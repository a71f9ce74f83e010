import json

import httpx
from playwright.sync_api import expect

from plumewatch.apps.delivery.sender import SENT_AT_ONCE
from tests.support.processes import eventually


def test_21_alarms_go_side_by_side_to_a_slow_receiver_and_hold_up_no_other_rule(embedded, receiver, mail):
    admin = embedded.client("--role", "admin")
    rule = {"name": "Dispatch", "channel": "webhook", "address": receiver.address, "events": ["raised"]}
    admin.post("rules/", json=rule).raise_for_status()
    other = admin.post("rules/", json=rule | {"channel": "apprise", "address": mail.address, "events": ["closed"]})
    frame = embedded.upload(0, fire=False).json()["id"]
    receiver.may_answer.clear()
    for number in range(21):
        admin.post("alarms/", json={"frame": frame, "x": 0.02 + 0.047 * number, "y": 0.5}).raise_for_status()
    admin.post(f"rules/{other.json()['id']}/test/").raise_for_status()
    eventually(lambda: len(receiver.posts) >= SENT_AT_ONCE and mail.messages)
    # They all wait for an answer together, none of them having timed out to make room.
    assert {(one["status"], one["error"]) for one in embedded.listed("deliveries", rule=1)} == {("waiting", "")}
    receiver.may_answer.set()
    eventually(lambda: not embedded.listed("deliveries", status="waiting"))
    assert sorted(json.loads(body)["alarm"]["id"] for body in receiver.bodies) == list(range(1, 22))


def test_an_admin_connects_dispatch_and_a_map_without_writing_code(embedded, open_page, receiver):
    page = open_page(embedded.login_link("ana", "admin"))
    page.goto(f"{embedded.url}/rules/new/")
    page.get_by_label("Name").fill("Dispatch")
    page.get_by_label("Sent by").select_option("webhook")
    page.get_by_label("Address").fill(receiver.address)
    page.get_by_label("Headers").fill("hush")
    page.get_by_text("Write the body yourself").click()
    page.get_by_label("Template").fill('{"kind": ')
    page.get_by_role("button", name="type", exact=True).click()
    expect(page.locator("#preview")).to_contain_text("not valid JSON")
    page.keyboard.type("}")
    expect(page.locator("#preview")).to_have_text('{"kind": "confirmed"}')
    page.get_by_role("button", name="Save the rule").click()
    expect(page.locator("#toast")).to_contain_text("Headers: Header 1 is not in the form")
    page.get_by_label("Headers").fill("X-Key: hush")
    page.get_by_role("button", name="Save the rule").click()

    page.get_by_role("link", name="Dispatch").click()
    page.get_by_label("Name").fill("Control room")
    embedded.client("--role", "admin").patch("rules/1/", json={"events": ["closed"]}).raise_for_status()
    page.get_by_role("button", name="Save the rule").click()
    page.get_by_role("button", name="Send a test").click()
    expect(page.locator("#rules")).to_contain_text("Test message: Sent")
    expect(page.locator("#rules")).to_contain_text("Incident closed")
    [(headers, body)] = receiver.posts
    assert (headers["X-Key"], json.loads(body)) == ("hush", {"kind": "test"})

    page.get_by_role("link", name="Map feed").last.click()
    page.get_by_label("Who will read it").fill("District GIS")
    page.get_by_role("button", name="Make a token").click()
    expect(page.locator("#feed-tokens")).to_contain_text("District GIS")
    assert httpx.get(page.get_by_label("Fires, as points").input_value()).json()["type"] == "FeatureCollection"
