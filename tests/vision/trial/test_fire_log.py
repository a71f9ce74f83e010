from datetime import datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from plumewatch.core.errors import InputError
from plumewatch.vision.recordings.sources import Source
from plumewatch.vision.trial.cameras import camera_names
from plumewatch.vision.trial.fire_log import read_fires

LISBON = ZoneInfo("Europe/Lisbon")
STARTED = datetime(2026, 7, 4, 13, 5, tzinfo=LISBON)


def view(name, *folders, day=0):
    start_s = STARTED.timestamp() + 86_400 * day
    files, span_s = (Path("a.jpg"),), (start_s - 600, start_s + 600)
    return Source(name, 0, list, zone=LISBON, files=files, folders=folders or (name,), span_s=span_s)


def read(tmp_path, text, views=None):
    (tmp_path / "log.csv").write_text(text)
    notices = []
    return read_fires(tmp_path / "log.csv", views or [view("São-João"), view("valley")], notices.append), notices


@pytest.mark.parametrize(
    "log",
    [
        "camera,started,called\nSão-João,2026-07-04 13:05,2026-07-04 13:17",
        "camera,started,called\nsao joao,2026-07-04T12:05:00Z,2026-07-04T05:17:00.000-07:00",
        "camera,started,called\nsao joao,2026-07-04 12:05 UTC,2026-07-04 14:17:00 +0200",
        "Season 2026\n\nCamera;Start time;Called in;Crew\nSAO JOAO;04/07/2026 13:05;13h17;B",
        "camera,started,called\nsao joao,7/4/26 1:05 PM,1:17 p.m.\nTotal: 1 fire,,",
        'camera,started,called\nsao joao,"Saturday, July 4th, 2026 at 13:05",4-Jul-26 13:17',
        "date,camera,started,called\n04.07.2026,sao joao,13.05,1317",
        "camera,Started (UTC),called\nsao joao,2026-07-04 12:05,13:17",
        f"camera,started,called\nsao joao,{STARTED.timestamp():.0f},46207.553472",
    ],
)
def test_a_log_is_read_as_people_keep_it(tmp_path, log):
    [fire], _ = read(tmp_path, log)
    assert (fire.views, fire.started, fire.called) == (("São-João",), STARTED, STARTED + timedelta(minutes=12))


def test_a_workbook_with_a_call_after_midnight_is_read(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Camera", "Started", "Called"])
    book.active.append(["valley", STARTED.replace(hour=23, minute=55, tzinfo=None), time(0, 10)])
    book.active.append(["valley", STARTED.replace(tzinfo=None), "unknown"])
    book.save(tmp_path / "log.xlsx")
    first, second = read_fires(tmp_path / "log.xlsx", [view("valley")], print)
    assert (first.called, second.called - second.started) == (None, timedelta(minutes=15))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("valley,2026-07-04", "line 2, started is '2026-07-04'. It needs a date and a time"),
        ("valley,13:05", "line 2, started is '13:05'"),
        ("valley,", "Line 2 does not say when"),
        (",2026-07-04 13:05", "Line 2 names no camera"),
        ("valley,01/02/2026 13:05", "line 2, the day cannot be told from the month"),
        ("valley,2026-07-04 13:05,2026-07-01 13:05", "line 2, called is .* before the fire started"),
        ("vallye,2026-07-04 13:05", "names 'vallye', but the footage's cameras are 'São-João', 'valley'"),
    ],
)
def test_a_faulty_log_names_its_line_and_cause(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, f"camera,started,called\n{rows}")


def test_rows_of_one_fire_are_joined_and_an_unknown_camera_is_named(tmp_path):
    rows = "".join(
        f"{fire},{camera},2026-07-04 13:05\n" for fire, camera in [("A", "valley"), ("A", "sao joao"), ("B", "x")]
    )
    fires, [notice] = read(tmp_path, f"fire,camera,started\n{rows}")
    assert ([one.views for one in fires], "names 'x'" in notice) == ([("valley", "São-João"), ()], True)


def test_a_folder_is_one_camera_unless_its_views_were_filmed_at_once():
    views = [
        view("may", "ridge", "may"),
        view("june", "ridge", "june", day=30),
        view("a", "nvr", "a"),
        view("b", "nvr"),
    ]
    assert camera_names(views) == {"may": "ridge", "june": "ridge", "a": "a", "b": "b"}
