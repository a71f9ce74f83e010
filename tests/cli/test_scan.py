import json
import shutil
import subprocess
import sys

import cv2
import pytest
from PIL import Image, ImageOps

from plumewatch.cli.archives import Archive
from plumewatch.vision.health.image_stats import Glance
from tests.support import footage
from tests.support.processes import run


def scan(folder, *arguments):
    done = run("scan", *arguments, "--jsonl", "out.jsonl", cwd=folder)
    assert done.returncode == 0, done.stderr
    return done, [json.loads(line) for line in (folder / "out.jsonl").read_text().splitlines()]


def test_scan_prints_a_table_and_writes_lines_and_a_picture(tmp_path):
    footage.write_folder(tmp_path / "[red]ridge")
    footage.write_folder(tmp_path / "valley", fire=False)
    done, lines = scan(tmp_path, "[red]ridge", "valley")

    assert "1 alarm in 30 frames of 2 views" in done.stdout
    assert "[red]ridge" in done.stdout
    assert lines[0] == {
        "source": "[red]ridge",
        "file": "2026-07-14T11-54-00.jpg",
        "time": "2026-07-14T11:54:00Z",
        "score": pytest.approx(0, abs=0.2),
        "smoke": False,
        "detections": lines[0]["detections"],
    }
    assert {(line["source"], found["alarm"]) for line in lines for found in line["detections"] if found["alarm"]} == {
        ("[red]ridge", 1)
    }
    [picture] = tmp_path.glob("plumewatch-scans/*/*.jpg")
    assert Image.open(picture).width > footage.SIZE[0]


def test_a_line_depends_on_earlier_frames_only_and_never_on_the_offset_in_a_name(tmp_path):
    footage.write_labelled(tmp_path / "labelled", ["fire"])
    (tmp_path / "renamed").mkdir()
    for file in sorted((tmp_path / "labelled/fire").iterdir())[:13]:
        shutil.copy(file, tmp_path / "renamed" / f"{file.name[:10]}.jpg")
    whole, start = (
        [(line["time"], line["score"], line["detections"]) for line in scan(tmp_path, folder)[1]]
        for folder in ("labelled", "renamed")
    )
    assert start == whole[:13]


def test_a_video_is_scanned_and_lines_can_be_piped(tmp_path):
    footage.write_video(tmp_path / "fire.mp4", [footage.burning().picture(minute) for minute in range(-6, 9)])
    done = run("scan", "fire.mp4", "--jsonl", "-", cwd=tmp_path)
    assert len([json.loads(line) for line in done.stdout.splitlines()]) == 15
    assert "1 alarm in 15 frames" in done.stderr


def write_grey_fire(folder):
    """At noon UTC, which is night in the Pacific."""
    for file in footage.write_folder(folder, name="{:%Y-%m-%dT%H-%M-%S}Z.jpg").iterdir():
        Image.open(file).convert("L").save(file)


@pytest.mark.parametrize(
    ("listed", "options", "is_day"),
    [
        (None, [], 1),
        (None, ["--position", "20, -170"], 0),
        (None, ["--position", "40 N 8 W"], 1),
        ("site,camera,latitude,longitude\nFar,Ridge,20,-170\nNear,other,40,-8", [], 0),
        ("Our masts\n\nSITE;Camera;Lat;Lon\nFar;other;20,5;-170,5\nFar;ridge;;\nNear;x;40;-8", [], 0),
        ("site,camera,latitude,longitude\nFar,ridge,20,-170", ["--position", "40,-8"], 1),
    ],
)
def test_a_position_tells_an_infrared_night_from_a_grey_day(tmp_path, listed, options, is_day):
    write_grey_fire(tmp_path / "ridge")
    if listed:
        (tmp_path / "cameras.csv").write_text(listed)
    done, lines = scan(tmp_path, "ridge", *options)
    # By night the white plume may pass for a glow.
    assert (len(lines), any(line["smoke"] for line in lines) or not is_day) == (15, True)
    assert ("frames of night" in done.stdout) == (not is_day)


@pytest.mark.parametrize(
    ("listed", "position", "zone", "hour"),
    [
        (None, "", "", 12),
        (None, "33,-117", "", 19),
        (None, "33,-117", "Europe/Lisbon", 11),
        ("site,camera,latitude,longitude\nFar,ridge,33,-117", "", "", 19),
        ("site,camera,latitude,longitude,timezone\nFar,ridge,33,-117,Pacific/Midway", "", "", 23),
        ("site,camera,latitude,longitude,clock_timezone\nFar,ridge,33,-117,UTC", "", "", 12),
    ],
)
def test_names_are_read_in_the_zone_that_is_given_or_else_that_of_the_position(tmp_path, listed, position, zone, hour):
    if listed:
        (tmp_path / "cameras.csv").write_text(listed)
    [source] = Archive([footage.write_folder(tmp_path / "ridge", [0])], position, zone).sources()
    assert next(source.frames()).time.hour == hour


def test_a_faulty_camera_list_names_its_line(tmp_path):
    footage.write_folder(tmp_path / "ridge", [0])
    (tmp_path / "cameras.csv").write_text("site,camera,latitude,longitude\nFar,ridge,north,8")
    done = run("scan", "ridge", cwd=tmp_path)
    assert (done.returncode, "cameras.csv, line 2: latitude: 'north'" in done.stderr) == (1, True)


def test_evaluate_takes_a_position_too(tmp_path):
    for file in footage.write_labelled(tmp_path / "data", ["20260714_A_new-n"]).rglob("*.jpg"):
        # A dark plume, which is no glow.
        ImageOps.invert(Image.open(file).convert("L")).save(file)
    assert "MISSED" in run("evaluate", "data", "--position", "20,-170", cwd=tmp_path).stdout
    assert "MISSED" not in run("evaluate", "data", cwd=tmp_path).stdout


@pytest.mark.parametrize("camera", ["train/de-bilt", "train/night-storm", "measure/lake-garda"])
def test_real_nights_do_not_ring_with_no_position(tmp_path, shared_data, camera):
    _, lines = scan(tmp_path, shared_data / "clear" / camera)
    looks = (Glance.at(cv2.imread(shared_data / "clear" / camera / line["file"])) for line in lines)
    nights = [line for line, look in zip(lines, looks, strict=True) if look.is_grey or look.brightness < 45]
    assert len(nights) > 30
    assert not any(line["smoke"] for line in nights)


def test_a_truncated_frame_is_named_and_skipped(tmp_path):
    footage.write_folder(tmp_path / "cam", range(3))
    (tmp_path / "cam/2026-07-14T12-01-00.jpg").write_bytes(footage.jpeg()[:5000])
    done, lines = scan(tmp_path, "cam")
    assert len(lines) == 2
    assert "12-01-00.jpg: The JPEG file is truncated" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["typo"], "typo does not exist"),
        (["cam", "--model", "typo"], "neither a path nor a shipped model"),
        (["cam", "--timezone", "Mars"], "not a time zone"),
        (["cam", "--jsonl", "cam"], "would overwrite"),
        (["notes.txt"], "No frame could be read"),
    ],
)
def test_a_mistake_gets_its_cause_and_no_traceback(tmp_path, arguments, cause):
    footage.write_folder(tmp_path / "cam", [0])
    (tmp_path / "notes.txt").write_text("not a picture")
    done = run("scan", *arguments, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (1, True, False), done.stderr


def test_help_loads_nothing_heavy():
    probe = "import sys, plumewatch.cli; print({'numpy', 'cv2', 'django', 'torch', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"


def test_evaluate_reports_fires_and_flags_training_sites(tmp_path):
    footage.write_labelled(tmp_path / "data", ["20260714_A_new-n", "20260714_B_lp-n"])
    done = run("evaluate", "data", "--json", "report.json", cwd=tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["fires"]["found"], report["false_alarms"]["count"]) == (2, 0)
    assert report["false_alarms"]["interval"][1] > 0
    assert "The model trained on lp. These figures show adaptation" in done.stdout


def test_evaluate_knows_training_footage_under_another_name(tmp_path, shared_data):
    (folder := tmp_path / "data/hill").mkdir(parents=True)
    for minute, file in enumerate(sorted(min((shared_data / "figlib/val").glob("*/")).rglob("*.jpg"))[:3]):
        (folder / f"2026-07-14T12-0{minute}-00.jpg").write_bytes(file.read_bytes())
    assert "The model trained on some of these sites" in run("evaluate", "data", cwd=tmp_path).stderr


def test_the_real_time_lapse_raises_an_alarm(tmp_path, shared_data):
    _, lines = scan(tmp_path, shared_data / "far_away_smoke.mov")
    assert len(lines) == 80
    assert any(found["alarm"] for line in lines for found in line["detections"])
