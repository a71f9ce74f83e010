from playwright.sync_api import expect


def test_the_map_follows_back_and_a_far_merge_is_questioned_and_undone(embedded, open_page):
    embedded.send([-5])
    page, questions = open_page(embedded.login_link("ana", "operator")), []
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
    handover = page.context.new_page()
    handover.goto(f"{embedded.url}/incidents/")
    embedded.operator.post("snoozes/", json={"view": 1, "minutes": 60}).raise_for_status()
    expect(handover.locator("#suppressions")).to_contain_text("The whole view")
    handover.close()

    page.goto(f"{embedded.url}/map/")
    for place in ("40.05, -8", "41.7, -8"):
        page.get_by_label("Position").fill(place)
        page.keyboard.press("Enter")
        expect(page.locator("#found")).to_have_attribute("data-version", place)
    page.go_back()
    expect(page.get_by_label("Position")).to_have_value("40.05, -8")
    expect(page.locator("fire-map")).to_have_attribute("place", "40.05,-8.0")
    expect(page.locator(".map-mark")).to_be_in_viewport()
    embedded.send([-4])
    expect(page.locator("#covers img")).to_have_attribute("src", "/api/v1/frames/2/image/?size=small")

    embedded.operator.post("incidents/", json={"place": "41.7, -8"}).raise_for_status()
    page.get_by_role("button", name="Report a fire here").click()
    expect(page.locator("#place")).to_contain_text("40.05000")
    page.get_by_label("The same fire as").select_option("1")
    page.get_by_role("button", name="Merge", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Incident 1")
    assert questions == ["Incident 1 and Incident 2 are 183.2 km apart. Merge them anyway?"]
    page.get_by_role("button", name="Undo the merge with Incident 2").click()
    expect(page.locator("#toast")).to_contain_text("separate again")
    page.get_by_role("button", name="Remove the pin").click()
    expect(page.locator("#place")).to_contain_text("No position yet")
    page.get_by_role("button", name="Put the pin back").click()
    expect(page.locator("#place")).to_contain_text("41.70000")
