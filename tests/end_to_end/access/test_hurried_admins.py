from playwright.sync_api import expect

from tests.support.networks import constant_network, yolo_rows


def test_a_slip_of_an_admins_hand_changes_no_role_model_or_sensitivity(embedded, open_page, tmp_path):
    network = constant_network(tmp_path / "needy.onnx", yolo_rows((9, 9, 9, 9, 0)), (1, 4, 64, 64))
    embedded.command("models", "import", network, "--data-model", "rgb-distance")
    admin = embedded.client("--role", "admin")
    ben = admin.post("users/", json={"name": "ben", "role": "operator"}).json()["id"]
    admin.post("cameras/", json={"name": "south", "site": 1}).raise_for_status()
    admin.post("sensitivity/", json={"camera": 1, "sensitivity": 2}).raise_for_status()
    models = {model["name"]: model["id"] for model in admin.get("models/").json()["results"]}
    page = open_page(embedded.login_link("ana", "admin"))

    page.goto(f"{embedded.url}/setup/people/")
    page.get_by_label("Role of ben").press("ArrowDown")
    page.get_by_role("button", name="New login link").last.click()
    page.get_by_role("button", name="Done").click()
    assert admin.get(f"users/{ben}/").json()["role"] == "operator"
    page.get_by_role("button", name="Save role").last.click()
    expect(page.locator("#toast")).to_contain_text("The role of ben is saved.")
    assert admin.get(f"users/{ben}/").json()["role"] == "curator"

    page.goto(f"{embedded.url}/setup/sensitivity/")
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog") as asked:
        page.get_by_role("button", name="Use: Lowest").click()
    assert "north (Highest)" in asked.value.message
    assert admin.get("cameras/1/").json()["sensitivity"] == 2

    page.goto(f"{embedded.url}/models/{models['needy']}/")
    page.get_by_label("I insist").check()
    page.get_by_label("For some cameras only").check()
    page.get_by_role("button", name="Promote").click()
    expect(page.locator("#toast")).to_contain_text("Choose at least one")
    page.get_by_role("checkbox", name="north").check()
    page.get_by_role("button", name="Promote").click()
    expect(page.locator("#live")).to_contain_text("needy cannot watch 1 of its cameras")

    admin.post("promotions/", json={"model": models["needy"], "insist": True}).raise_for_status()
    page.reload()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Roll back").first.dblclick(delay=150)
    expect(page.get_by_text("Rolled back", exact=True)).to_be_visible()
    assert [bool(one["rolled_back_at"]) for one in admin.get("promotions/").json()["results"]] == [True, False]
