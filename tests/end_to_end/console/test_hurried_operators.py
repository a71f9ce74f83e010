"""What every form and every live page does, whoever else is at work."""

from playwright.sync_api import expect

FIRE = range(-4, 7)


def writes_of(page):
    sent = []
    page.on("request", lambda request: request.method != "GET" and sent.append(request))
    return sent


def test_forms_send_only_changes_keep_what_is_typed_act_once_and_say_what_happened(embedded, open_page):
    embedded.login_link("ben", "operator")
    page = open_page(embedded.login_link("ana", "admin"))
    sent, toast = writes_of(page), page.locator("#toast")

    page.goto(f"{embedded.url}/map/?place=40.05,-8")
    page.get_by_role("button", name="Report a fire here").dblclick(delay=40)
    expect(page.get_by_role("heading", level=1)).to_contain_text("Incident 1")
    expect(toast).to_have_class("done")
    assert len(sent) == 1

    reference, owner = page.get_by_label("Dispatch reference"), page.get_by_label("Owner")
    reference.press_sequentially("CAD7")
    reference.press("ArrowLeft")
    embedded.operator.patch("incidents/1/", json={"owner": "ben"}).raise_for_status()
    expect(owner).to_have_value("ben")
    page.keyboard.type("-")
    page.keyboard.press("Enter")
    expect(page.locator("#summary")).to_contain_text("CAD-7")
    assert 'name="owner"' not in sent[-1].post_data

    reference.fill("CAD-8")
    embedded.operator.patch("incidents/1/", json={"reference": "CAD-9"}).raise_for_status()
    expect(toast).to_contain_text("Dispatch reference: someone has just changed this")
    page.route("**/api/v1/incidents/1/", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"), times=1)
    reference.press("Enter")
    expect(toast).to_contain_text("The server failed (error 502)")
    expect(reference).to_have_value("CAD-8")
    reference.evaluate("field => field.value = 'x'.repeat(101)")
    reference.evaluate("field => field.form.requestSubmit()")
    expect(toast).to_contain_text("Dispatch reference: ")
    expect(reference).to_have_attribute("aria-invalid", "true")

    page.reload()
    sent.clear()
    owner.focus()
    for key in ("ArrowUp", "ArrowUp", "Escape", "a"):
        page.keyboard.press(key)
    expect(toast).to_contain_text("Press Enter")
    owner.press("Tab")
    expect(owner).to_have_value("ben")
    assert not sent
    owner.click()
    for key in ("ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#summary")).to_contain_text("ana")
    assert 'name="reference"' not in sent.pop().post_data

    # The answer comes between the two clicks, and the second meets another button.
    page.get_by_role("button", name="Dispatched").click()
    expect(page.locator("#summary")).to_contain_text("Dispatched")
    page.get_by_role("button", name="Contained").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.goto(f"{embedded.url}/setup/people/")
    assert len(sent) == 1

    page.get_by_label("Name").fill("left behind")
    page.goto(f"{embedded.url}/incidents/")
    page.go_back()
    expect(page.get_by_label("Name")).to_be_empty()
    assert page.evaluate("performance.getEntriesByType('navigation')[0].type") == "reload"


def test_open_pages_follow_a_change_of_sites_and_role_and_a_scrolled_phone_shows_a_lost_server(embedded, open_page):
    admin = embedded.client("--role", "admin")
    embedded.send(FIRE)
    embedded.send(FIRE, camera=embedded.add_camera("south"))
    embedded.settle()
    console = open_page(embedded.login_link("ana", "operator"))
    console.goto(f"{embedded.url}/alarms/1/")
    view = console.context.new_page()
    view.goto(f"{embedded.url}/views/1/")
    expect(console.locator(".alarm-row.open")).to_have_count(2)

    [ana] = [f"users/{one['id']}/" for one in admin.get("users/").json()["results"] if one["username"] == "ana"]
    admin.put(f"{ana}sites/", json={"sites": [2]}).raise_for_status()
    expect(console.get_by_role("heading", level=1)).to_contain_text("south")
    expect(console.locator(".alarm-row.open")).to_have_count(1)
    expect(view.get_by_text("This page is no longer available.")).to_be_visible()
    expect(view.locator("main")).to_be_hidden()
    expect(view.locator("#open-count")).to_have_text("1")
    for page in (console, view):
        expect(page.locator("html[data-link=live]")).to_be_attached()

    admin.put(f"{ana}sites/", json={"sites": []}).raise_for_status()
    admin.patch(ana, json={"role": "viewer"}).raise_for_status()
    expect(view.locator("#menu")).to_contain_text("Viewer")
    expect(view.locator("main")).to_be_visible()
    expect(console.locator(".alarm-row.open")).to_have_count(2)
    for page in (console, view):
        expect(page.locator("form[data-api]")).to_have_count(0)

    console.emulate_media(media="print")
    expect(console.get_by_text("Set a password")).to_be_hidden()
    console.emulate_media(media="screen")
    console.set_viewport_size({"width": 360, "height": 400})
    console.goto(f"{embedded.url}/wall/")
    expect(console.locator(".wall-alarms li").last).to_be_visible()
    console.locator(".wall-views li").last.scroll_into_view_if_needed()
    expect(console.locator(".bar")).not_to_be_in_viewport()
    embedded.processes["web"].kill()
    expect(console.get_by_text("Connection lost.")).to_be_in_viewport()
