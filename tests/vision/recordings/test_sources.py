from zoneinfo import ZoneInfo

import numpy as np
import pytest

from plumewatch.core.errors import InputError
from plumewatch.vision.recordings.sources import Reading, find_sources
from tests.support.footage import NOON, at, jpeg, texture, write_folder, write_video


def read(*paths, **options):
    notices = []
    sources = find_sources(paths, Reading(notices.append, **options))
    return {source.name: list(source.frames()) for source in sources}, notices


def test_frames_come_in_capture_order_whatever_their_names(tmp_path):
    write_folder(tmp_path / "cam", [2], "a_{:%Y%m%d%H%M%S}.JPG")
    write_folder(tmp_path / "cam", [0, 1], "b_{:%Y%m%d%H%M%S}.jpeg")
    (tmp_path / "cam" / "._a.jpg").write_bytes(b"Finder's notes")
    views, notices = read(tmp_path / "cam")
    assert ([frame.time for frame in views["cam"]], notices) == ([at(0), at(1), at(2)], [])


def test_each_folder_is_a_view_and_namesakes_stay_apart(tmp_path):
    for folder in ("east/cam", "west/cam", "roof"):
        write_folder(tmp_path / folder, [0])
    assert set(read(tmp_path)[0]) == {"east/cam", "west/cam", "roof"}


def test_a_cameras_dated_folders_are_one_view(tmp_path):
    for minute in range(3):
        write_folder(tmp_path / f"SERIAL/2026-07-14/001/jpg/12/{minute:02}", [minute], "00[M][0@0][0].jpg")
    views, _ = read(tmp_path, zone=ZoneInfo("Europe/Lisbon"))
    assert [frame.time for frame in views["SERIAL"]] == [at(-60), at(-59), at(-58)]


def test_untimed_pictures_go_by_number_and_say_so(tmp_path):
    for number in (10, 9, 100):
        (tmp_path / f"frame{number}.jpg").write_bytes(jpeg())
    views, [notice] = read(tmp_path)
    assert [(frame.name, frame.clock_s) for frame in views[tmp_path.name]] == [
        ("frame9.jpg", 0),
        ("frame10.jpg", 60),
        ("frame100.jpg", 120),
    ]
    assert "no capture times" in notice


def test_a_bad_file_is_named_and_the_rest_are_read(tmp_path):
    write_folder(tmp_path, [0, 2])
    (tmp_path / "2026-07-14T12-01-00.jpg").write_bytes(b"")
    views, [notice] = read(tmp_path)
    assert len(views[tmp_path.name]) == 2
    assert "12-01-00.jpg: The file is empty" in notice


def test_a_missing_or_empty_path_is_an_error(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read(tmp_path / "typo")
    with pytest.raises(InputError, match="holds no pictures"):
        read(tmp_path)


def test_a_video_keeps_its_own_clock(tmp_path):
    video = write_video(tmp_path / "clip.mp4", [texture()] * 70, rate=1, creation_time="2026-07-14T12:00:00Z")
    views, notices = read(video)
    assert [frame.clock_s - NOON.timestamp() for frame in views["clip.mp4"]] == list(range(70))
    assert not notices


@pytest.mark.parametrize(("interval_s", "expected"), [(None, [0, 60, 120]), (10, [0, 10, 20])])
def test_a_short_video_is_a_time_lapse(tmp_path, interval_s, expected):
    views, _ = read(write_video(tmp_path / "20260714-120000.mp4", [texture()] * 3), interval_s=interval_s)
    assert [frame.clock_s - NOON.timestamp() for frame in views["20260714-120000.mp4"]] == pytest.approx(expected)


def test_a_rotated_video_is_upright(tmp_path):
    views, _ = read(write_video(tmp_path / "phone.mp4", [texture()], rotation=90))
    assert np.abs(views["phone.mp4"][0].picture.native.astype(int) - np.rot90(texture())).mean() < 8
