import os
import re

from playwright.sync_api import expect


def test_an_admin_edits_a_camera_mends_a_list_and_archives_a_camera(embedded, open_page, tmp_path):
    admin, page = embedded.client("--role", "admin"), open_page(embedded.login_link("ana", "admin"))
    page.on("dialog", lambda question: question.accept())
    site, latitude = page.get_by_label("Site", exact=True), page.get_by_label("Latitude")

    page.goto(f"{embedded.url}/setup/cameras/new/")
    site.press_sequentially("Ridge")
    expect(latitude).to_have_value("40.0")
    site.press_sequentially(" N")
    expect(latitude).to_be_empty()
    latitude.fill("41 37.2")
    site.clear()
    site.press_sequentially("Ridge North")
    expect(latitude).to_have_value("41 37.2")

    page.goto(f"{embedded.url}/setup/cameras/1/")
    admin.patch("cameras/1/", json={"azimuth": 15, "patrols_itself": True}).raise_for_status()
    admin.patch("sites/1/", json={"name": "Crest", "latitude": 40.001}).raise_for_status()
    page.get_by_label("Field of view").fill("NaN")
    page.get_by_role("button", name="Save the camera").click()
    expect(page.locator("#toast")).to_contain_text("Field of view in degrees: 'NaN' is not a number.")
    page.get_by_label("Field of view").fill("50")
    page.get_by_label("Metres above sea level").clear()
    page.get_by_role("button", name="Save the camera").click()
    expect(page.locator("#toast")).to_contain_text("The camera is saved.")
    expect(page.get_by_label("Metres above sea level")).to_be_empty()
    [camera], [mast] = embedded.listed("cameras"), embedded.listed("sites")
    assert (camera["azimuth"], camera["fov"], camera["patrols_itself"]) == (15, 50, True)
    assert (mast["name"], mast["latitude"], mast["elevation_m"]) == ("Crest", 40.001, None)

    listed = tmp_path / "list.csv"
    listed.write_text("site,camera,latitude,longitude\nPeak,west,400,-8\n")
    page.goto(f"{embedded.url}/setup/import/")
    page.get_by_label("Camera list").set_input_files(listed)
    expect(page.locator("#counts")).to_contain_text("1 faulty")
    listed.write_text("site,camera,latitude,longitude\nPeak,west,40,-8\n")
    os.utime(listed, (0, listed.stat().st_mtime + 60))
    with page.expect_file_chooser() as choosing:
        page.get_by_role("button", name="Check again").click()
    expect(page.locator("#counts")).to_contain_text("list.csv has changed")
    choosing.value.set_files(listed)
    expect(page.locator("#counts")).to_contain_text("1 to add")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#fleet tbody tr")).to_have_count(2)

    embedded.command("cameras", "archive", "NORTH")
    page.goto(f"{embedded.url}/setup/cameras/1/")
    page.get_by_role("button", name="Bring it back").click()
    expect(page.locator("#toast")).to_contain_text("in use again")
    assert re.search("kept for ever. They now take", embedded.command("retention", "--keep-rejected"))
    page.goto(f"{embedded.url}/setup/storage/")
    page.get_by_role("button", name="Agree to delete them").click()
    expect(page.get_by_role("button", name="Keep them all from now on")).to_be_visible()
