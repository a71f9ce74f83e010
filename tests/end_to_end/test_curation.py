import sys
import zipfile
from contextlib import contextmanager

import httpx
from playwright.sync_api import expect

from plumewatch.vision.imaging.boxes import Box
from tests.support import footage
from tests.support.editor import Editor
from tests.support.processes import eventually, needs_extra, run

STOCK_TRAINING = """
import sys
from ultralytics import YOLO
model = YOLO("yolov8n.yaml")
model.train(data=sys.argv[1], epochs=1, imgsz=160, batch=4, workers=0, plots=False, project=sys.argv[2])
print("channels", model.model.yaml["channels"], "pictures", len(model.trainer.train_loader.dataset))
"""


@needs_extra("ultralytics")
def test_from_a_rejected_alarm_and_a_traced_plume_to_a_version_that_ultralytics_trains_on(
    embedded, open_page, tmp_path
):
    embedded.send(range(-4, 7), camera=embedded.add_camera("south"))
    embedded.settle()
    embedded.operator.post("verdicts/", json={"alarm": 1, "decision": "rejected", "reason": "dust"})
    embedded.send([-9, -7, -5, 2.5, 4.5])
    page = open_page(embedded.login_link("ana", "curator"))

    page.get_by_role("link", name="Curate").click()
    expect(page.locator(".loops li")).to_have_count(1)
    page.wait_for_load_state()
    page.keyboard.press("a")
    expect(page.get_by_text("Nothing waits for review")).to_be_visible()

    page.get_by_role("link", name="Missed fire").click()
    page.get_by_label("View").select_option(label="north")
    page.get_by_label("About when").fill("2026-07-14T12:00")
    page.get_by_role("button", name="Show").click()
    expect(page.locator(".position")).not_to_be_empty()
    page.get_by_role("button", name="Keep and label").click()
    editor = Editor(page)
    editor.press("End")
    editor.drag(footage.round_the_fire())
    editor.press("t")
    expect(page.locator("#here")).to_contain_text("Frame 4 of 5 · Smoke · by a model")
    editor.press("ArrowLeft", "c")
    assert [frame["truth"] for frame in editor.labels()["frames"]] == ["clear"] * 3 + ["smoke"] * 2

    page.goto(f"{embedded.url}/datasets/")
    page.get_by_text("Choose each site's split").click()
    page.get_by_label("south").select_option("val")
    page.get_by_role("button", name="Cut a version").click()
    expect(page.locator(".causes", has_text="Dust")).to_be_visible()
    page.get_by_label("Data model").select_option("rgb-temporal")
    page.get_by_role("button", name="Export").click()
    with page.expect_download(timeout=90_000) as download:
        page.get_by_role("link", name="Download").click(timeout=90_000)
    zipfile.ZipFile(download.value.path()).extractall(tmp_path / "export")

    (config := tmp_path / "ultralytics/Ultralytics").mkdir(parents=True)
    (config / "Arial.ttf").touch()
    env = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(config.parent)}
    done = run(
        "-c", STOCK_TRAINING, tmp_path / "export/data.yaml", tmp_path, command=[sys.executable], env=env, cwd=tmp_path
    )
    assert "channels 5 pictures 5" in done.stdout, done.stdout + done.stderr
    assert " 0 corrupt" in done.stdout


def test_the_editor_draws_interpolates_undoes_and_merges_two_curators_work(embedded, open_page):
    embedded.send(range(-4, 7))
    embedded.settle()
    ana, ben = (open_page(embedded.login_link(name, "curator")) for name in ("ana", "ben"))
    for page in (ana, ben):
        page.goto(f"{embedded.url}/sequences/1/labels/")
    editor, other = Editor(ana), Editor(ben)

    def boxes():
        return [
            [round(part, 1) for mark in frame["marks"] for part in mark["outline"]]
            for frame in editor.labels()["frames"]
        ]

    editor.press("Home")
    editor.drag(Box(0.1, 0.1, 0.3, 0.3))
    editor.press("ArrowRight", "ArrowRight")
    editor.drag(Box(0.1, 0.1, 0.5, 0.5))
    assert boxes()[:4] == [[0.1, 0.1, 0.3, 0.3], [0.1, 0.1, 0.4, 0.4], [0.1, 0.1, 0.5, 0.5], []]
    editor.drag(Box(0.5, 0.5, 0.7, 0.6))
    assert boxes()[2] == [0.1, 0.1, 0.7, 0.6]
    editor.press("u", "End", "g")
    for corner in [(0.8, 0.8), (0.9, 0.8), (0.9, 0.6)]:
        ana.mouse.click(*editor.place(*corner))
    editor.press("g")
    assert (boxes()[2], boxes()[-1]) == ([0.1, 0.1, 0.5, 0.5], [0.8, 0.8, 0.9, 0.8, 0.9, 0.6])
    editor.press("o", "a")
    expect(ana.locator("#plumes button")).to_have_count(3)
    expect(ben.locator("#plumes button")).to_have_count(3)
    expect(ben.locator("#saving")).to_have_text("Now showing the changes by ana")
    outlined = [bool(frame["marks"]) for frame in editor.labels()["frames"]]

    @contextmanager
    def ben_cut_off():
        ben.route("**/api/v1/labels/1/", lambda route: route.abort())
        yield
        expect(ben.locator("#saving")).to_contain_text("Not saved yet")
        ben.unroute("**/api/v1/labels/1/")

    with ben_cut_off():
        for key in ("End", "c"):
            ben.keyboard.press(key)
        editor.press("x")
    expect(ben.locator("#saving")).to_contain_text("together with another curator")
    expect(ben.locator("#plumes button")).to_have_count(2)
    # Her deleted plume's frames were outlined when he marked the rest clear.
    assert [frame["truth"] != "clear" for frame in other.labels()["frames"]] == outlined

    expect(ana.locator("#saving")).to_have_text("Now showing the changes by ben")
    with ben_cut_off():
        ben.get_by_role("button", name="Plume 1").click()
        ben.keyboard.press("x")
        ben.get_by_label("The fire's name").press_sequentially("Oak")
        ana.get_by_role("button", name="Plume 1").click()
        editor.press("Control+ArrowDown")
    expect(ben.locator("#conflict")).to_contain_text("ana has changed the same plume")
    ben.get_by_role("button", name="Keep theirs").click()
    expect(ben.locator("#plumes button")).to_have_count(2)
    expect(ana.get_by_label("The fire's name")).to_have_value("Oak")

    traces = []
    ana.route("**/trace/", lambda route: traces.append(route))
    editor.press("End", "n")
    editor.drag(footage.round_the_fire())
    editor.press("ArrowLeft", "[")
    ana.keyboard.press("t")
    expect(ana.locator("#saving")).to_have_text("Working…")
    ben.get_by_label("The fire's name").fill("Oak Hill")
    expect(ana.get_by_label("The fire's name")).to_have_value("Oak Hill")
    expect(ana.locator("#saving")).to_have_text("Working…")
    with ana.expect_request(lambda request: request.method == "PUT"):
        traces[0].continue_()
    assert [key["starts"] for key in editor.labels()["sheet"]["plumes"][-1]["keys"]] == [True, False]


def test_review_goes_on_after_another_curator_answered_first(embedded, open_page):
    embedded.send(range(-4, 7))
    embedded.settle()
    embedded.operator.post("verdicts/", json={"alarm": 1, "decision": "rejected", "reason": "dust"})
    page = open_page(embedded.login_link("ana", "curator"))
    page.goto(f"{embedded.url}/review/")
    other = embedded.client("--role", "curator")

    def overtake(route):
        other.post("reviews/", json={"alarms": [1], "answer": "unsure"}).raise_for_status()
        route.continue_()

    page.route("**/api/v1/reviews/", overtake, times=1)
    page.keyboard.press("a")
    expect(page.locator(".overtaken")).to_contain_text("Unsure")
    page.get_by_role("link", name="Change their answer").click()
    page.get_by_role("button", name="Agree").click()
    page.get_by_role("link", name="Change the last answer").click()
    page.get_by_role("button", name="Smoke").click()
    expect(page.get_by_text("Nothing waits for review")).to_be_visible()
    assert embedded.listed("alarms")[0]["lesson"] == "smoke"


def test_a_large_archive_is_taken_from_a_curator_and_from_no_stranger(embedded, tmp_path):
    with zipfile.ZipFile(tmp_path / "large.zip", "w") as archive:
        archive.writestr("a.jpg", footage.jpeg())
        archive.writestr("padding", bytes(70 * 2**20))
    curator, files = (
        embedded.client("--role", "curator"),
        {"files": ("large.zip", (tmp_path / "large.zip").read_bytes())},
    )
    assert httpx.post(f"{embedded.url}/api/v1/datasets/import/", files=files).status_code == 413
    job = curator.post("datasets/import/", files=files).raise_for_status().json()
    assert "Frames added: 1." in eventually(lambda: curator.get(f"jobs/{job['id']}/").json()["outcome"])
