import json
import re
from datetime import datetime
from fractions import Fraction

import pytest
from typer.testing import CliRunner

from plumewatch.cli import app
from tests.support import footage


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("plumewatch.core.allocator.keep_freed_memory", lambda: None)

    def command(*arguments):
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    return command


def test_a_trial_on_clips_rings_when_a_scan_does_and_its_page_needs_no_other_file(tmp_path, command):
    for start in range(-6, 6, 3):
        pictures = [footage.burning().picture(start + second // 60) for second in range(0, 180, 30)]
        name = f"season/ridge/Ridge_00_{footage.at(start):%Y%m%d%H%M%S}.mp4"
        footage.write_h264(tmp_path / name, pictures, Fraction(1, 30))
    footage.write_folder(tmp_path / "season/<b>valley", range(-2, 3), fire=False)
    log = "camera,started,called\nRidge,2026-07-14 12:00,12:15\n<b>valley,2026-07-14 12:00,\n"
    (tmp_path / "log.csv").write_text(log)

    assert "Watched 0.26 hours of footage. No file was skipped." in command("scan", "season", "--jsonl", "lines")
    lines = [json.loads(line) for line in (tmp_path / "lines").read_text().splitlines()]
    rang = next(line for line in lines if any(found["alarm"] for found in line["detections"]))
    printed = command("evaluate", "season", "--fires", "log.csv", "--json", "t.json", "--html", "t.html")
    trial, page = json.loads((tmp_path / "t.json").read_text()), (tmp_path / "t.html").read_text()

    assert "Found 1 of 2 fires. 0 false alarms" in printed
    found = trial["log"][0]
    assert footage.at(found["delay_s"] / 60) == datetime.fromisoformat(rang["time"])
    assert found["delay_s"] + found["ahead_of_call_s"] == 900
    assert {address[:15] for address in re.findall(r'(?:src|href)="([^#"]+)', page)} == {"data:image/webp"}
    assert page.count("<img") == len(trial["alarms"]) + 1
    assert ("place was not checked" in page, "<b>valley" in page) == (True, False)
    assert not list(tmp_path.glob("cache/plumewatch/scans/*/"))


def test_footage_with_no_log_gives_alarms_a_day(tmp_path, command):
    footage.write_folder(tmp_path / "season/valley", range(4), fire=False)
    printed = command("evaluate", "season", "--html", "t.html")
    assert re.search(r"valley +0.1 +0 +0.0 \(95% interval 0.0 to 1770", printed)
    assert "No log of fires was given" in (tmp_path / "t.html").read_text()


def test_an_onset_with_no_boxes_is_a_fire_whose_place_is_not_checked(tmp_path, command):
    (footage.write_labelled(tmp_path / "data", ["20260714_A_new-n"], range(-4, 6)) / "annotations.json").unlink()
    printed = command("evaluate", "data", "--html", "t.html")
    assert ("1 of 1" in printed, "place was not checked" in printed) == (True, True)
    assert "Found 1 of 1 fire," in (tmp_path / "t.html").read_text()
