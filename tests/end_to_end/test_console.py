from playwright.sync_api import expect

FIRE = range(-4, 7)
COUNT_BOX_PIXELS = """canvas => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((red, at) => at % 4 == 0 && red == 255 && data[at + 1] == 77 && data[at + 2] == 38).length;
}"""


def test_an_alarm_arrives_live_and_a_verdict_clears_it_everywhere(either, open_page):
    ana, ben = (open_page(either.login_link(name, "operator")) for name in ("ana", "ben"))
    expect(ana.get_by_role("heading", name="No open alarms")).to_be_visible()
    either.send(FIRE)
    for page in (ana, ben):
        expect(page.get_by_role("heading", level=1)).to_contain_text("north Needs a verdict")
    expect(ana).to_have_title("(1) Console · Plumewatch")
    ana.wait_for_function(f"() => ({COUNT_BOX_PIXELS})(document.querySelector('canvas.whole')) > 20")

    ana.get_by_role("button", name="Confirm fire").click()
    expect(ben.locator("#verdict")).to_contain_text("Confirmed ana")
    expect(ben.locator(".alarm-row.open")).to_have_count(0)


def test_a_newer_alarm_never_takes_the_stage_from_the_one_being_judged(embedded, open_page):
    page = open_page(embedded.login_link("ana", "operator"))
    embedded.send(FIRE, preset="1")
    expect(page.get_by_role("heading", level=1)).to_contain_text("preset 1")
    embedded.send(FIRE, preset="2")
    expect(page.locator(".alarm-row.open")).to_have_count(2)
    page.get_by_role("button", name="Cloud").click()
    expect(page.locator(".alarm-row.open")).to_have_count(1)
    assert [alarm["preset"] for alarm in embedded.listed("alarms", state="rejected")] == ["1"]


def test_a_lost_server_is_unmistakable_and_the_console_catches_up(embedded, open_page):
    page = open_page(embedded.login_link("ana", "operator"))
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    embedded.processes["web"].kill()
    expect(page.get_by_text("Connection lost.")).to_be_visible()
    embedded.processes["web"].start()
    embedded.wait_until_up()
    embedded.send(FIRE)
    expect(page.locator(".alarm-row.open")).to_have_count(1)
    expect(page.get_by_text("Connection lost.")).to_be_hidden()


def test_cameras_and_sequences_play_on_a_phone_in_its_own_time_zone(embedded, open_page):
    embedded.send(FIRE)
    embedded.settle()
    phone = {"viewport": {"width": 375, "height": 740}, "timezone_id": "Asia/Tokyo"}
    page = open_page(embedded.login_link("ana", "curator"), **phone)
    page.get_by_role("link", name="Cameras").click()
    page.locator("a.tile").click()
    expect(page.locator(".position")).to_contain_text("21:06:00")
    page.get_by_role("button", name="Previous frame").click()
    expect(page.locator(".position")).to_contain_text("21:05:00")

    page.get_by_role("link", name="Sequences").click()
    page.locator("a.tile").click()
    expect(page.locator(".position")).to_contain_text("21:06:00")
    for path in ("/", "/cameras/", "/alarms/", "/sequences/1/", "/views/1/", "/password/"):
        page.goto(embedded.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path


def test_the_api_reference_loads_from_our_own_server(embedded, open_page):
    page = open_page(embedded.login_link("ana", "operator"))
    page.goto(f"{embedded.url}/api/docs/")
    expect(page.get_by_text("/api/v1/verdicts/", exact=True).first).to_be_visible()
