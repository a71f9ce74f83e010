import os
import struct
from datetime import timedelta
from fractions import Fraction
from zoneinfo import ZoneInfo

import av
import numpy as np
import pytest
from PIL import Image

from plumewatch.core.errors import InputError
from plumewatch.vision.datasets.reader import Options, read_dataset
from plumewatch.vision.recordings.coverage import Coverage, Step
from plumewatch.vision.recordings.sources import Position, Reading, find_sources
from tests.support.footage import NOON, at, texture, write_folder, write_h264, write_labelled


def counting(frames):
    """Each frame's brightness tells its number."""
    return [np.full((64, 64, 3), 2 * number, np.uint8) for number in range(frames)]


def number_shown(frame):
    return round(float(np.mean(frame.picture.native)) / 2)


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """Writes ten-second clips, named by a format that takes their start `t`, their end `e` and their number `n`."""
    clip = write_h264(tmp_path_factory.mktemp("clip") / "clip.mp4", counting(10)).read_bytes()

    def record(root, name, seconds=range(-20, 30, 10), **fields):
        for number, second in enumerate(seconds):
            start = NOON + timedelta(seconds=second)
            times = {"t": start, "e": start + timedelta(seconds=10), "unix": int(start.timestamp())}
            (file := root / name.format(n=number + 7, **times, **fields)).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(clip)
            os.utime(file, (times["unix"] + 10,) * 2)

    return record


def read(*paths, **options):
    notices = []
    sources = find_sources(paths, Reading(notices.append, **options))
    return {source.name: list(source.frames()) for source in sources}, notices


def seconds_of(frames):
    return [round(frame.clock_s - NOON.timestamp()) for frame in frames]


RECORDERS = {
    "Frigate": "{t:%Y-%m-%d/%H}/{camera}/{t:%M.%S}.mp4",
    "older Frigate": "{t:%Y-%m/%d/%H}/{camera}/{t:%M.%S}.mp4",
    "MediaMTX": "{camera}/{t:%Y-%m-%d_%H-%M-%S-%f}.mp4",
    "Shinobi": "videos/group/{camera}/{t:%Y-%m-%dT%H-%M-%S}.mp4",
    "motionEye": "{camera}/{t:%Y-%m-%d/%H-%M-%S}.mp4",
    "Motion": "{camera}/{n:02}-{t:%Y%m%d%H%M%S}.mkv",
    "ZoneMinder": "events/{camera}/{t:%Y-%m-%d}/{n}/{n}-video.mp4",
    "ZoneMinder deep": "events/{camera}/{t:%y/%m/%d/%H/%M/%S}/{n}-video.mp4",
    "Blue Iris": "New/{camera}.{t:%Y%m%d_%H%M%S}Z.bvr",
    "Blue Iris, camera last": "{t:%Y%m}/{t:%Y%m%d_%H%M%S}.{camera}.mp4",
    "Synology": "{camera}/{t:%Y%m%d%p}/{camera}-{t:%Y%m%d-%H%M%S}-{unix}.mp4",
    "UniFi": "{camera} 7-14-2026, {t:%I.%M.%S%p} GMT+0 - 7-14-2026, {e:%I.%M.%S%p} GMT+0.mp4",
    "UniFi archiver": "{t:%Y/%m/%d}/{camera}/{camera} (a1b2) - {t:%Y-%m-%d - %H.%M.%S%z}.mp4",
    "Hikvision": "{camera}_{t:%Y%m%d%H%M%S}_{e:%Y%m%d%H%M%S}_{n}.mp4",
    "Dahua": "{camera}/{t:%Y-%m-%d}/001/dav/{t:%H/%H.%M.%S}-{e:%H.%M.%S}[M][0@0][0].dav",
    "Reolink": "{camera}/{t:%Y/%m/%d}/{camera}_00_{t:%Y%m%d%H%M%S}.mp4",
    "Reolink card": "{camera}/{t:%Y-%m-%d}/RecM02_DST{t:%Y%m%d_%H%M%S}_{e:%H%M%S}_6D28808_{n}A468F9.mp4",
    "Axis": "{camera}/20260714/11/20260714_115940_B4F5_ACCC8EE207AE/{t:%Y%m%d_%H/%Y%m%d_%H%M%S}_CB{n:02}.mkv",
    "Vivotek": "{camera}/Video_{t:%Y%m%d}/Rec_{t:%H%M%S}.mp4",
    "Unix times": "{camera}/{t:%Y-%m-%d}/{unix}.mp4",
    "a folder for each clip": "{camera}/{t:%Y-%m-%d_%H-%M-%S}/video.mp4",
}


@pytest.mark.parametrize("name", RECORDERS.values(), ids=RECORDERS)
def test_each_cameras_clips_are_one_view_with_their_real_times(tmp_path, record, name):
    for camera in ("ridge", "valley"):
        record(tmp_path, name, camera=camera)
    views, notices = read(tmp_path, every_s=20)
    assert {name: seconds_of(frames) for name, frames in views.items()} == {
        "ridge": [-20, 0, 20],
        "valley": [-20, 0, 20],
    }
    assert notices == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("nvr/{t:%Y-%m-%d}/00{camera}/dav/{t:%H/%H.%M.%S}[R].dav", {"001", "002"}),
        ("nvr/{t:%Y-%m-%d}/0{camera}/{t:%H%M%S}.mp4", {"01", "02"}),
        ("nvr/NVR_ch{camera}_main_{t:%Y%m%d%H%M%S}.dav", {"NVR_ch1_main", "NVR_ch2_main"}),
    ],
)
@pytest.mark.parametrize("clips", [1, 3])
def test_a_recorders_channels_stay_apart(tmp_path, record, name, expected, clips):
    for camera in (1, 2):
        record(tmp_path, name, range(0, 10 * clips, 10), camera=camera)
    views, _ = read(tmp_path, every_s=20)
    assert len(views) == 2
    assert clips == 1 or set(views) == expected


def test_two_cameras_pictures_in_one_folder_stay_apart_but_one_cameras_triggers_do_not(tmp_path):
    for camera in ("01", "02"):
        write_folder(tmp_path, [0, 2], f"nvr_{camera}_{{:%Y%m%d%H%M%S}}_TIMING.jpg")
        write_folder(tmp_path, [1, 3], f"nvr_{camera}_{{:%Y%m%d%H%M%S}}_MOTION_DETECTION.jpg")
    assert {name: len(frames) for name, frames in read(tmp_path)[0].items()} == {"nvr_01": 4, "nvr_02": 4}


def test_frigates_folders_are_in_utc_and_other_names_in_the_cameras_zone(tmp_path, record):
    record(tmp_path / "a", RECORDERS["Frigate"], camera="ridge")
    record(tmp_path / "b", RECORDERS["motionEye"], camera="valley")
    views, _ = read(tmp_path, zone=ZoneInfo("Europe/Lisbon"))
    assert [seconds_of(frames)[0] for frames in views.values()] == [-20, -3620]


def test_a_counter_in_a_dated_folder_is_no_clock(tmp_path):
    for number in range(1, 4):
        write_folder(tmp_path / "2026-07-14", [0], f"frame_{number:06}.jpg")
    views, [notice] = read(tmp_path)
    assert ([frame.clock_s for frame in views[tmp_path.name]], "--pattern" in notice) == ([0, 60, 120], True)


def test_one_name_that_tells_day_from_month_settles_the_others(tmp_path):
    write_folder(tmp_path, [0, -9 * 24 * 60], "{:%d-%m-%Y_%H-%M-%S}.jpg")
    assert [frame.time.day for frame in read(tmp_path)[0][tmp_path.name]] == [5, 14]


def test_numbered_segments_with_no_times_are_joined_and_say_so(tmp_path, record):
    record(tmp_path / "ridge", "segment{n:03}.mp4", range(0, 70, 10))
    views, [notice] = read(tmp_path, every_s=20)
    assert [frame.clock_s for frame in views["ridge"]] == [0, 20, 40, 60]
    assert "7 clips are joined in order of name and dated from 1970" in notice


def test_a_pattern_gives_times_and_cameras_and_names_what_does_not_fit(tmp_path, record):
    for camera in ("ridge", "valley"):
        record(tmp_path, "{t:%d%m%y}/{t:%Hh%M'%S}~{camera}~{n}.mp4", camera=camera)
    record(tmp_path, "stray.mp4", [0])
    views, [notice] = read(tmp_path, every_s=20, pattern="%d%m%y/%Hh%M'%S~{camera}~*")
    assert {name: seconds_of(frames)[0] for name, frames in views.items()} == {"ridge": -20, "valley": -20}
    assert "stray.mp4: its name does not fit" in notice


@pytest.mark.parametrize(("pattern", "cause"), [("%H%M", "lacks the year"), ("{cam}", "{cam}, which"), ("a", "needs")])
def test_a_faulty_pattern_gets_its_cause(tmp_path, pattern, cause):
    with pytest.raises(InputError, match=cause):
        read(write_folder(tmp_path, [0]), pattern=pattern)


@pytest.mark.parametrize(
    ("name", "rate", "keys_every", "expected"),
    [
        ("a.mp4", 1, 7, [0, 21, 42, 63, 84]),
        ("a.ts", 1, 7, [0, 21, 42, 63, 84]),
        ("a.mkv", 1, 250, [0, 20, 40, 60, 80]),
        ("a.mp4", 1, 50, [0, 20, 40, 60, 80]),
        ("a.h264", 1, 5, [0, 20, 40, 60, 80]),
        ("a.mp4", Fraction(1, 60), 250, list(range(100))),
    ],
)
def test_a_video_gives_key_frames_or_what_lies_between_those_far_apart(tmp_path, name, rate, keys_every, expected):
    [frames] = read(write_h264(tmp_path / name, counting(100), rate, keys_every), every_s=20)[0].values()
    assert [frame.name for frame in frames] == [f"{name}#{number}" for number in expected]
    assert [frame.clock_s * rate for frame in frames] == pytest.approx(expected)
    assert [number_shown(frame) for frame in frames] == pytest.approx(expected, abs=2)


def test_reading_goes_on_after_any_frame(tmp_path, record):
    record(tmp_path / "ridge", "{t:%Y%m%d%H%M%S}.mp4", [0, 10, 20, 30, 300, 310, 320])
    write_folder(tmp_path / "valley", range(3))
    for source in find_sources([tmp_path], Reading(print, every_s=20)):
        whole = [(one.name, one.clock_s, one.unrecorded_s) for one in source.frames()]
        for done, (name, clock_s, _) in enumerate(whole, 1):
            rest = source.frames_after(Position(name, clock_s))
            assert [(one.name, one.clock_s, one.unrecorded_s) for one in rest] == whole[done:]


def test_time_between_clips_is_not_counted_as_watched_and_a_damaged_clip_is_named(tmp_path, record):
    record(tmp_path, "{t:%Y%m%d%H%M%S}.mp4", [0, 10, 20, 600, 610, 620])
    (tmp_path / f"{at(5):%Y%m%d%H%M%S}.mp4").write_bytes(b"cut short")
    (tmp_path / "index.bin").write_bytes(b"a recorder's own")
    notices, coverage = [], Coverage()
    [source] = find_sources([tmp_path], Reading(notices.append, every_s=20))
    for frame in source.frames():
        coverage.add(Step.of(source, frame, is_night=False))
    assert (coverage.watched_s, coverage.missing_s) == (50, 570)
    assert ["(.bin)" in notices[0], "20260714120500.mp4" in notices[1]] == [True, True]


@pytest.mark.parametrize("suffix", ["webp", "avif", "tiff", "bmp", "gif", "jp2", "ppm"])
def test_pictures_of_other_formats_are_scanned_and_imported(tmp_path, suffix):
    (tmp_path / "ridge").mkdir()
    Image.fromarray(texture(96, 64)[..., ::-1]).save(tmp_path / f"ridge/{NOON:%Y%m%d%H%M%S}.{suffix}", quality=95)
    [frame] = read(tmp_path)[0]["ridge"]
    assert (frame.time, np.abs(frame.picture.native.astype(int) - texture(96, 64)).mean() < 10) == (NOON, True)
    [sequence] = read_dataset(tmp_path / "ridge", tmp_path / "scratch")
    assert Image.open(sequence.frames[0].file).format == "PNG"


def test_a_picture_under_the_name_of_another_format_is_read(tmp_path):
    Image.fromarray(texture(96, 64)[..., ::-1]).save(tmp_path / f"{NOON:%Y%m%d%H%M%S}.jpg", "BMP")
    [[frame]] = read(tmp_path)[0].values()
    np.testing.assert_array_equal(frame.picture.native, texture(96, 64))


def test_an_import_reads_an_archive_as_a_scan_does(tmp_path, record):
    for camera in ("ridge", "valley"):
        record(tmp_path / "nvr", RECORDERS["Frigate"], camera=camera)
    sequences = read_dataset(tmp_path / "nvr", tmp_path / "scratch", Options(every=20))
    assert {one.name: [frame.time_s - NOON.timestamp() for frame in one.frames] for one in sequences} == {
        "nvr/ridge": [-20, 0, 20],
        "nvr/valley": [-20, 0, 20],
    }


def test_only_figlibs_folders_give_a_site_and_a_zone_by_their_name(tmp_path):
    write_labelled(tmp_path / "season", ["20260714_Oak_aa-n"], [0])
    write_folder(tmp_path / "season/20260714_drill_north-tower", [0])
    assert [(one.site, one.zone) for one in read_dataset(tmp_path / "season", tmp_path / "scratch")] == [
        ("aa", "America/Los_Angeles"),
        ("season", "UTC"),
    ]


def write_dahua(path, raw_h264):
    """Each packet between a header and a trailer, as FFmpeg's dhav reader takes them, at a frame a second."""
    with av.open(raw_h264) as source, path.open("wb") as written:
        for number, packet in enumerate(one for one in source.demux() if one.size):
            time = NOON + timedelta(seconds=number)
            stamp = (time.year - 2000) << 26 | time.month << 22 | time.day << 17
            stamp |= time.hour << 12 | time.minute << 6 | time.second
            extension, kind = bytes([0x80, 0, 8, 8, 0x81, 0, 0x08, 1]), 0xFD if packet.is_keyframe else 0xFC
            length = 24 + len(extension) + packet.size + 8
            header = struct.pack("<4sB3xIIIHBx", b"DHAV", kind, number, length, stamp, number * 1000 % 2**16, 8)
            written.write(header + extension + bytes(packet) + struct.pack("<4sI", b"dhav", length))


def test_dahuas_own_container_is_read_from_the_time_in_its_name(tmp_path):
    (folder := tmp_path / "ridge/2026-07-14/001/dav/12").mkdir(parents=True)
    write_dahua(folder / "12.00.00-12.01.40[M][0@0][0].dav", write_h264(tmp_path / "a.h264", counting(100), 1, 2))
    views, notices = read(tmp_path / "ridge", every_s=20)
    assert (seconds_of(views["ridge"]), notices) == ([0, 20, 40, 60, 80], [])
    assert [number_shown(frame) for frame in views["ridge"]] == pytest.approx([0, 20, 40, 60, 80], abs=2)
