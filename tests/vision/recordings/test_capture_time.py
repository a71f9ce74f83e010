from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from plumewatch.core.errors import InputError
from plumewatch.core.zones import find_zone
from plumewatch.vision.recordings.capture_time import capture_time

LISBON = ZoneInfo("Europe/Lisbon")


def exif_with(**tags):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base[name]: value for name, value in tags.items()})
    return exif


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("192.0.2.7_01_20260619045313183_TIMING.jpg", "2026-06-19T04:53:13.183+01:00"),
        ("SERIAL/2026-02-25/001/jpg/18/53/29[M][0@0][0].jpg", "2026-02-25T18:53:29Z"),
        ("SERIAL\\2026-02-25\\001\\jpg\\18\\53\\29[M][0@0][0].jpg", "2026-02-25T18:53:29Z"),
        ("2026/11/15/North_01_20261115233531.jpg", "2026-11-15T23:35:31Z"),
        ("MDAlarm_20260807-135928.jpg", "2026-08-07T13:59:28+01:00"),
        ("1499546263_+00000.jpg", "2017-07-08T20:37:43Z"),
        ("1499546263_%2B00060.jpg", "2017-07-08T20:37:43Z"),
        ("1499546263_-02400.jpg", "2017-07-08T20:37:43Z"),
        ("1499546263250.png", "2017-07-08T20:37:43.25Z"),
        ("cam__2026-05-29T16;02;30.jpg", "2026-05-29T16:02:30+01:00"),
        ("org_site_310_2026-09-15T08-20-57.jpg", "2026-09-15T08:20:57+01:00"),
        ("20260915T082057Z.jpg", "2026-09-15T08:20:57Z"),
        ("1234567890_20260807-135928.jpg", "2026-08-07T13:59:28+01:00"),
        ("2018-07-25 - 11.49.25-0700.mp4", "2018-07-25T18:49:25Z"),
        ("2018-07-25@185825.jpg", "2018-07-25T18:58:25+01:00"),
        ("Img_20180725/Snap_185825.jpg", "2018-07-25T18:58:25+01:00"),
        ("2018-07-25/001/dav/18/18.54.25-18.57.25[M][0@0][0].dav", "2018-07-25T18:54:25+01:00"),
        ("2018-07-25/001/jpg/18/54.25[R][0@0][0].jpg", "2018-07-25T18:54:25+01:00"),
        ("2018-07/25/18/ridge/49.25.mp4", "2018-07-25T18:49:25+01:00"),
        ("ridge/2018-07-25_18-49-25-123456.mp4", "2018-07-25T18:49:25.123456+01:00"),
        ("Camera1/2018-07-25/18-49-25.mp4", "2018-07-25T18:49:25+01:00"),
        ("2018-07-25/ch01_18-49-25.jpg", "2018-07-25T18:49:25+01:00"),
        ("events/12/18/07/05/18/49/25/7-video.mp4", "2018-07-05T18:49:25+01:00"),
        ("ridge.20180725_184925Z.mp4", "2018-07-25T18:49:25Z"),
        ("20180725AM/Ridge-20180725-114925-1532544565.mp4", "2018-07-25T18:49:25Z"),
        ("Ridge - 7-5-2018, 6.49.25pm.mp4", "2018-07-05T18:49:25+01:00"),
        ("Ridge 7-25-2018, 12.49.25am GMT-7 - 7-25-2018, 12.52.25am GMT-7.mp4", "2018-07-25T07:49:25Z"),
        ("Ridge 7-25-2018, 11.49.25 PDT.mp4", "2018-07-25T18:49:25Z"),
        ("05.07.2018 18.49.25.jpg", "2018-07-05T18:49:25+01:00"),
        ("RecM02_DST20180725_184925_185225_6D28808_1A468F9.mp4", "2018-07-25T18:49:25+01:00"),
        ("image18-07-25_18-49-25-07.jpg", "2018-07-25T18:49:25+01:00"),
        ("20180725/18/cam01_49.mp4", "2018-07-25T18:49:00+01:00"),
        ("2018Y07M25D18H/49M25S60.mp4", "2018-07-25T18:49:25+01:00"),
        ("20180725184925-0100.jpg", "2018-07-25T18:49:25+01:00"),
    ],
)
def test_each_makers_name_gives_its_time(path, expected):
    assert capture_time(Image.Exif(), path, LISBON) == datetime.fromisoformat(expected)


@pytest.mark.parametrize(
    "path",
    [
        "snapshot.jpg",
        "IMG_0042.jpg",
        "20261345-999999.jpg",
        "20160604_FIRE_rm-n/a.jpg",
        "05-07-2018_18-49-25.jpg",
        "1/2018-07-25/123456/123456-video.mp4",
    ],
)
def test_a_name_without_a_time_gives_none(path):
    assert capture_time(Image.Exif(), path, UTC) is None


@pytest.mark.parametrize(
    ("tags", "name", "expected"),
    [
        ({"DateTimeOriginal": "2026:07:14 12:00:05"}, "20260101-000000.jpg", "2026-07-14T11:00:05Z"),
        ({"DateTimeOriginal": "2026:07:14 12:00:05", "OffsetTimeOriginal": "-07:00"}, "a.jpg", "2026-07-14T19:00:05Z"),
        ({"DateTimeOriginal": "2026:07:14 12:00:05", "SubsecTimeOriginal": "25"}, "a.jpg", "2026-07-14T11:00:05.25Z"),
        ({"DateTimeOriginal": "0000:00:00 00:00:00"}, "20260101-000000.jpg", "2026-01-01T00:00:00Z"),
        ({"DateTimeOriginal": "2017:07:08 13:37:43"}, "1499546263.jpg", "2017-07-08T20:37:43Z"),
    ],
)
def test_exif_comes_first_unless_only_the_name_knows_its_zone(tags, name, expected):
    assert capture_time(exif_with(**tags), name, LISBON) == datetime.fromisoformat(expected)


@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
    st.sampled_from(
        ["%Y%m%d%H%M%S", "cam_%Y%m%d_%H%M%S", "%Y-%m-%d %H.%M.%S", "%Y/%m/%d/%H%M%S", "%Y-%m-%dT%H:%M:%SZ"]
    ),
)
def test_any_time_survives_being_a_name(time, spelling):
    assert capture_time(Image.Exif(), time.strftime(spelling) + ".jpg", UTC) == time.replace(microsecond=0)


def test_a_zone_is_found_in_any_case_or_named_as_unknown():
    assert find_zone(" america/los angeles").key == "America/Los_Angeles"
    with pytest.raises(InputError, match="'Pacific' is not a time zone"):
        find_zone("Pacific")
