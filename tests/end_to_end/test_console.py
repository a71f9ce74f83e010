import json

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.processes import eventually

FIRE = range(-4, 7)
SELECT_ALL_AS_THE_THIRD_COMES = """() => document.addEventListener("refreshed", function select() {
  if (document.querySelectorAll("#waiting input").length < 3) return;
  document.removeEventListener("refreshed", select);
  document.querySelector("#select-all").click();
})"""
COUNT_TONES = """window.tones = 0;
const { start } = OscillatorNode.prototype;
OscillatorNode.prototype.start = function () { window.tones += 1; start.call(this); };"""


def picture(page):
    return page.locator("canvas.whole").evaluate("canvas => canvas.toDataURL()")


def flashing(page):
    return page.locator("html[data-flashing]")


def test_the_operators_path_with_a_second_browser_a_mail_and_a_webhook(either, open_page, mail, receiver):
    admin = either.client("--role", "admin")
    for channel, server in [("apprise", mail), ("webhook", receiver)]:
        rule = {"name": channel, "channel": channel, "address": server.address, "events": ["confirmed"]}
        admin.post("rules/", json=rule).raise_for_status()
    ana, ben = (open_page(either.login_link(name, "operator")) for name in ("ana", "ben"))
    expect(ana.get_by_role("heading", name="No open alarms")).to_be_visible()
    either.send(FIRE)
    for page in (ana, ben):
        expect(page.get_by_role("heading", level=1)).to_contain_text("Needs a verdict")
        expect(flashing(page)).to_be_attached()
    expect(ana).to_have_title("(1) Console · Plumewatch")

    ana.keyboard.press("a")
    expect(ben.get_by_role("heading", level=1)).to_contain_text("With ana")
    expect(flashing(ben)).not_to_be_attached()
    ana.keyboard.press("2")
    expect(ben.locator("#verdict")).to_contain_text("Rejected: Fog")
    ben.reload()
    expect(ben.locator("#verdict")).to_contain_text("Rejected: Fog")
    ana.keyboard.press("u")
    expect(ana.get_by_role("button", name="Confirm fire")).to_be_visible()

    ana.get_by_role("button", name="Drop a pin").click()
    ana.locator("fire-map").click(position={"x": 200, "y": 40})
    expect(ben.locator("#place")).to_contain_text("Pinned by hand")
    ana.keyboard.press("c")
    expect(ben.locator(".alarm-row.open")).to_have_count(0)
    eventually(lambda: mail.messages and receiver.posts)
    assert "Pinned by hand" in mail.messages[0].get_body(["plain"]).get_content()
    assert json.loads(receiver.posts[0][1])["link"] == ana.url

    ana.get_by_role("link", name="Incident 1", exact=True).click()
    ben.get_by_role("link", name="Incidents").click()
    ana.get_by_label("Dispatch reference").fill("CAD-7")
    ana.get_by_role("button", name="Dispatched").click()
    expect(ana.locator("#summary")).to_contain_text("CAD-7")
    ana.get_by_label("Owner").select_option("ben")
    expect(ana.locator("#summary")).to_contain_text("ben")
    expect(ben.locator(".incident")).to_contain_text("Dispatched")
    ana.get_by_role("link", name="Printable report").click()
    expect(ana.locator("main")).to_contain_text("Who was told")
    assert ana.pdf().startswith(b"%PDF")


def test_the_player_loops_from_before_the_smoke_and_each_lens_changes_the_picture(embedded, open_page):
    embedded.send(range(-12, 7))
    embedded.settle()
    page = open_page(embedded.login_link("ana", "operator"), timezone_id="UTC")
    page.wait_for_function("() => document.querySelector('.position').textContent.includes('11:5')", polling=20)
    page.get_by_role("slider").press("End")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".position")).to_contain_text("12:05:00")
    page.get_by_role("heading", level=1).click()
    seen = [picture(page)]
    for key in "bhd+":
        page.keyboard.press(key)
        seen.append(eventually(lambda: picture(page) not in seen and picture(page), 20))
    page.keyboard.press("f")
    page.wait_for_function("() => !document.querySelector('.before').hidden", polling=20)


def test_a_newer_alarm_never_replaces_the_one_on_screen(embedded, open_page):
    page = open_page(embedded.login_link("ana", "operator"))
    embedded.send(FIRE, preset="1")
    expect(page.locator("#summary")).to_contain_text("preset 1")
    embedded.send(FIRE, preset="2", camera=embedded.add_camera("south"))
    expect(page.locator(".alarm-row.open")).to_have_count(2)
    page.get_by_role("button", name="Cloud").click()
    expect(page.locator(".alarm-row.open")).to_have_count(1)
    assert [alarm["preset"] for alarm in embedded.listed("alarms", state="rejected")] == ["1"]
    page.keyboard.press("j")
    expect(page.locator("#summary")).to_contain_text("preset 2")
    expect(page.locator("main")).not_to_have_attribute("aria-busy", "true")
    page.keyboard.type("ac")
    expect(page.locator("#verdict")).to_contain_text("Confirmed")
    page.keyboard.press("k")
    expect(page.locator("#verdict")).to_contain_text("Rejected: Cloud")


def test_a_selection_is_rejected_by_mouse_and_keys_but_never_an_alarm_that_came_or_changed_since(embedded, open_page):
    for name in ("east", "south"):
        embedded.send(FIRE, camera=embedded.add_camera(name))
    embedded.settle()
    page = open_page(embedded.login_link("ana", "operator"))
    bar, waiting = page.locator("#selection"), page.locator(".alarm-row.open")
    page.get_by_label("Select all").check()
    expect(bar).to_contain_text("Fires selected: 2")
    embedded.send(FIRE)
    embedded.operator.post("alarms/2/acknowledge/").raise_for_status()
    expect(waiting).to_have_count(3)
    expect(bar).to_contain_text("Fires selected: 1")
    bar.get_by_role("button", name="Fog").click()
    expect(waiting).to_have_count(2)
    assert [(one["id"], one["reason"]) for one in embedded.listed("alarms", state="rejected")] == [(1, "fog")]
    page.evaluate(SELECT_ALL_AS_THE_THIRD_COMES)
    page.keyboard.press("u")
    expect(waiting).to_have_count(3)
    expect(page.locator("#select-2")).to_be_checked()
    expect(page.locator("#select-1")).not_to_be_checked()
    page.keyboard.press("Escape")

    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("button", name="Grid").click()
    page.wait_for_timeout(1000)
    for key in ("c", "Shift+X"):
        page.keyboard.press(key)
    expect(bar.get_by_role("button", name="Cloud")).to_be_in_viewport()
    assert [one["id"] for one in Axe().run(page).response["violations"]] == []
    page.keyboard.press("1")
    expect(page.locator("#rejected")).to_contain_text("Rejected: 3")
    assert [one["reason"] for one in embedded.listed("alarms")] == ["cloud"] * 3


def test_one_alarm_is_one_sound_and_a_mute_outlasts_a_reload(embedded, open_page):
    page = open_page(embedded.login_link("ana", "operator"))
    page.add_init_script(COUNT_TONES)
    page.reload()
    page.get_by_role("heading", level=1).click()
    expect(page.get_by_role("button", name="Sound on")).to_be_visible()
    embedded.send(range(-4, 14))
    embedded.settle()
    expect(page.locator(".alarm-row")).to_have_count(1)
    assert page.evaluate("tones") == 1

    page.keyboard.press("m")
    page.reload()
    page.get_by_role("heading", level=1).click()
    embedded.send(FIRE, preset="2", camera=embedded.add_camera("south"))
    expect(page.locator(".alarm-row")).to_have_count(2)
    expect(page.get_by_role("button", name="Muted")).to_be_visible()
    assert page.evaluate("tones") == 0


def test_a_small_wall_shows_a_lost_server_and_still_flashes_after_the_restart(embedded, open_page):
    page = open_page(embedded.login_link("wall", "operator"), viewport={"width": 420, "height": 320})
    page.goto(f"{embedded.url}/wall/")
    expect(page.locator("html[data-link=live]")).to_be_attached()
    embedded.processes["web"].kill()
    expect(page.get_by_text("Connection lost.")).to_be_in_viewport()
    embedded.processes["web"].start()
    embedded.wait_until_up()
    embedded.send(FIRE)
    expect(page.get_by_role("heading", name="1 open alarm")).to_be_in_viewport()
    expect(page.get_by_text("Connection lost.")).to_be_hidden()
    assert page.evaluate("document.getAnimations().map(one => [one.animationName, one.playState])") == [
        ["flash", "running"]
    ]


def test_a_phoned_in_fire_from_the_map_to_an_alarm_raised_by_hand(embedded, open_page):
    embedded.send([-5])
    page = open_page(embedded.login_link("ana", "operator"))
    page.get_by_role("link", name="Map").click()
    expect(page.locator(".map-mast")).to_be_attached()
    page.get_by_label("Position").fill("somewhere")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That is no position")).to_be_visible()
    page.get_by_label("Position").fill("40°03'N 8°00'W")
    page.keyboard.press("Enter")
    expect(page.locator("#found")).to_contain_text("Ridge 0.0° · 5.6 km")
    page.locator("fire-map").click(position={"x": 440, "y": 250})
    expect(page.locator("#found-place")).not_to_contain_text("40.05000")
    page.locator("#found a.tile").click()

    expect(page.locator("#player")).to_have_attribute("data-frame", "1")
    page.get_by_role("button", name="Raise an alarm").click()
    for key in ["Shift+ArrowRight"] * 10 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("heading", level=1)).to_contain_text("Ridge 30.0°")


def test_a_rejection_shows_on_a_look_alike_in_another_browser_until_it_is_undone(embedded, open_page):
    embedded.send(FIRE)
    embedded.send(FIRE, camera=embedded.add_camera("south"))
    embedded.settle()
    second, first = embedded.listed("alarms")
    ana, ben = (open_page(embedded.login_link(name, "operator")) for name in ("ana", "ben"))
    ana.goto(f"{embedded.url}/alarms/{first['id']}/")
    ben.goto(f"{embedded.url}/alarms/{second['id']}/")
    ana.get_by_role("button", name="Glare").click()
    expect(ben.locator(".look-alikes")).to_contain_text("Like 1 that was rejected as glare")
    expect(ben.locator(".look-alikes .picture")).to_be_visible()
    ana.get_by_role("button", name="Undo").click()
    expect(ben.locator(".look-alikes")).not_to_be_attached()
