import json

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.processes import eventually

PAGES = [
    *["/", "/alarms/", "/incidents/", "/incidents/1/", "/incidents/1/report/", "/map/?place=40.05,-8", "/map/data/"],
    *["/cameras/", "/wall/", "/views/1/", "/views/1/masks/", "/views/1/calibration/", "/sequences/", "/sequences/1/"],
    *["/setup/", "/setup/cameras/1/", "/setup/import/", "/setup/people/", "/setup/storage/"],
    *["/setup/sensitivity/", "/setup/cameras/1/sensitivity/"],
    *["/review/", "/find/?view=1&time=2026-07-14T12:00", "/spot-checks/", "/sequences/1/labels/", "/datasets/"],
    *["/datasets/1/", "/datasets/1/since/1/", "/models/", "/models/1/"],
    *[
        "/quiet/",
        "/notices/",
        "/incidents/history/",
        "/setup/sites/",
        "/setup/sites/1/",
        "/feed/",
        "/messages/",
        "/rules/",
        "/rules/1/",
        "/log/",
        "/password/",
        "/two-step/",
        "/setup/system/",
        "/setup/people/1/sites/",
        "/login/",
        "/no-such-page/",
    ],
]


def test_every_page_is_clean_under_axe_light_at_a_desk_and_dark_on_a_phone(embedded, open_page, receiver):
    admin = embedded.client("--role", "admin")
    admin.post("rules/", json={"name": "Duty", "channel": "webhook", "address": receiver.address, "events": ["raised"]})
    receiver.status = 500
    embedded.send(range(-4, 7))
    embedded.settle()
    embedded.operator.post("verdicts/", json={"alarm": 1, "decision": "confirmed"})
    admin.post("datasets/").raise_for_status()
    admin.post("snoozes/", json={"view": 1, "minutes": 60}).raise_for_status()
    page, faults = open_page(embedded.login_link("ana", "admin")), []
    for scheme, width in [("light", 1366), ("dark", 360)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 768})
        for path in PAGES:
            page.goto(embedded.url + path)
            if page.locator("fire-map").count():
                expect(page.locator(".map-mast")).to_be_attached()
            violations = Axe().run(page).response["violations"]
            faults += [(scheme, path, one["id"], one["nodes"][0]["html"][:120]) for one in violations]
            if page.evaluate("document.documentElement.scrollWidth") > width:
                faults.append((scheme, path, "wider than the screen"))
    assert faults == []


def test_cameras_and_sequences_play_in_the_viewers_time_zone(embedded, open_page):
    embedded.send(range(-4, 7))
    embedded.settle()
    page = open_page(embedded.login_link("ana", "curator"), timezone_id="Asia/Tokyo")
    page.get_by_role("link", name="Cameras").click()
    page.locator("a.tile").click()
    expect(page.locator(".position")).to_contain_text("21:06:00")
    page.get_by_role("button", name="Previous frame").click()
    expect(page.locator(".position")).to_contain_text("21:05:00")
    page.goto(f"{embedded.url}/sequences/")
    page.locator("a.tile").click()
    expect(page.locator(".position")).to_contain_text("21:06:00")
    page.goto(f"{embedded.url}/api/docs/")
    expect(page.get_by_text("/api/v1/alarms/", exact=True).first).to_be_visible()


def test_an_admin_draws_a_mask_calibrates_adds_a_layer_and_tests_a_rule(embedded, open_page, mail):
    embedded.send([-5])
    page = open_page(embedded.login_link("ana", "admin"))

    def click_picture(x, y):
        expect(page.locator("#player")).to_have_attribute("data-frame", "1")
        size = page.locator("canvas.whole").bounding_box()
        page.locator("canvas.whole").click(position={"x": x * size["width"], "y": y * size["height"]})

    page.goto(f"{embedded.url}/views/1/masks/")
    corners = [(0.2, 0.4), (0.4, 0.4), (0.3, 0.6)]
    for corner in corners:
        click_picture(*corner)
    page.get_by_role("button", name="Save the mask").click()
    [mask] = eventually(lambda: embedded.listed("masks"))
    assert [(round(x, 1), round(y, 1)) for x, y in mask["outline"]] == corners

    page.goto(f"{embedded.url}/views/1/calibration/")
    click_picture(0.5, 0.5)
    page.locator("fire-map").click(position={"x": 200, "y": 60})
    expect(page.get_by_label("Position")).not_to_be_empty()
    page.get_by_label("Position").fill("40, -7.9")
    page.get_by_role("button", name="Fit and save").click()
    expect(page.locator("#summary")).to_contain_text("90.0°")

    name = "<img src=x onerror=alert(1)>"
    layer = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [-8, 40.01]}, "properties": {"name": name}}
    page.goto(f"{embedded.url}/map/data/")
    page.get_by_label("Name").fill(name)
    page.get_by_label("GeoJSON file").set_input_files(
        {"name": "a.json", "mimeType": "", "buffer": json.dumps(layer).encode()}
    )
    page.get_by_role("button", name="Add layer").click()
    expect(page.locator("#layers")).to_contain_text("1 feature")
    page.goto(f"{embedded.url}/map/")
    expect(page.locator(".leaflet-control-layers-overlays")).to_contain_text(name)

    page.goto(f"{embedded.url}/rules/new/")
    page.get_by_label("Name").fill("Duty officer")
    page.get_by_label("Address").fill("duty@example.org")
    page.get_by_role("button", name="Save the rule").click()
    expect(page.locator("#toast")).to_contain_text("one Apprise address")
    page.get_by_label("Address").fill(mail.address)
    page.get_by_role("button", name="Save the rule").click()
    page.get_by_role("button", name="Send a test").click()
    expect(page.locator("#rules")).to_contain_text("Test message: Sent")
    assert "There is no fire" in mail.messages[0].get_body(["plain"]).get_content()


def test_a_form_sent_before_the_scripts_have_loaded_still_reaches_the_api(embedded, open_page):
    page, held = open_page(embedded.login_link("ana", "admin")), []
    page.route("**/js/main.js", lambda route: held.append(route))
    page.goto(f"{embedded.url}/setup/people/", wait_until="commit")
    page.get_by_label("Name").fill("bob")
    page.get_by_role("button", name="Add a person").click()
    held[0].continue_()
    expect(page.locator("#people")).to_contain_text("bob")
