import io
from datetime import UTC, datetime, timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from django.utils import timezone
from PIL import ExifTags, Image

from plumewatch.apps.frames.models import Frame
from tests.support.footage import encoded, jpeg, texture


def test_a_frame_is_stored_as_sent(upload, api):
    response = upload(captured_at="2026-07-14T12:00:00Z")
    frame = response.json()
    assert (response.status_code, frame["camera"], frame["status"]) == (201, "north", "pending")
    assert api("operator").get(frame["image"], headers={"Accept": "image/jpeg"}).content == jpeg()


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ({}, {}, 200),
        ({"captured_at": "2026-07-14T12:00:00Z"}, {"captured_at": "2026-07-14T14:00:00+02:00"}, 200),
        ({"preset": "3"}, {"preset": "03"}, 200),
        ({"captured_at": "2026-07-14T12:00:00Z"}, {"captured_at": "2026-07-14T12:01:00Z"}, 201),
        ({}, {"preset": "0"}, 201),
        ({}, {"content": jpeg(-4)}, 201),
    ],
)
def test_a_repeat_is_the_same_bytes_view_and_time(upload, tmp_path, first, second, status):
    assert (upload(**first).status_code, upload(**second).status_code) == (201, status)
    assert Frame.objects.count() == len(list(tmp_path.rglob("*.jpg"))) == (1 if status == 200 else 2)


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"content": b""}, 400, "empty"),
        ({"content": jpeg()[:9000]}, 400, "truncated"),
        ({"content": b"%PDF-1.7"}, 400, "not a JPEG or PNG"),
        ({"content": encoded(Image.new("1", (12_000, 11_000)), "PNG")}, 413, "120 megapixels"),
        ({"captured_at": "14/07/2026 12:00"}, 400, "ISO 8601"),
        ({"captured_at": "2026-07-14"}, 400, "ISO 8601"),
        ({"preset": "x" * 65}, 400, "64 characters"),
        ({"camera": "south"}, 403, "belongs to north"),
        ({"image": "frame.jpg"}, 400, "not a file"),
        ({"image": [SimpleUploadedFile("a.jpg", jpeg()), SimpleUploadedFile("b.jpg", jpeg(1))]}, 400, "one picture"),
    ],
)
def test_a_bad_upload_gets_its_cause_and_the_next_one_works(upload, tmp_path, fields, status, cause):
    response = upload(**fields)
    assert (response.status_code, cause in response.text) == (status, True), response.text
    assert not list(tmp_path.rglob("*.*"))
    assert upload().status_code == 201


def test_a_fifty_megapixel_photo_is_judged_and_shown_small(upload, watch, api):
    frame = upload(encoded(Image.fromarray(texture()).resize((8688, 5792)))).json()
    watch()
    assert Frame.objects.get().status == "judged"
    assert Image.open(io.BytesIO(api("operator").get(frame["image"], {"size": "small"}).content)).width < 700


def with_exif_time(stamp):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = stamp
    return encoded(Image.fromarray(texture()), exif=exif)


@pytest.mark.parametrize(
    "fields",
    [
        {"captured_at": "2026-07-14T13:00:00"},
        {"captured_at": "2026-07-14 12:00:00z"},
        {"captured_at": "1784030400"},
        {"captured_at": "1784030400000"},
        {"captured_at": "20260714130000"},
        {"captured_at": "", "name": "MDAlarm_20260714-130000.jpg"},
        {"content": with_exif_time("2026:07:14 13:00:00")},
    ],
)
def test_a_time_without_a_zone_is_the_sites(upload, fields):
    assert upload(**fields).json()["captured_at"] == "2026-07-14T12:00:00Z"


@pytest.mark.parametrize("hour", [0, 1])
def test_the_repeated_autumn_hour_is_read_by_when_the_frame_arrives(upload, monkeypatch, hour):
    monkeypatch.setattr(timezone, "now", lambda: datetime(2026, 10, 25, hour, 30, 4, tzinfo=UTC))
    assert upload(captured_at="2026-10-25T01:30:00").json()["captured_at"] == f"2026-10-25T0{hour}:30:00Z"


def test_a_clock_that_stands_still_gives_way_to_the_time_of_arrival(upload):
    upload(jpeg(1), name="20000101-000000.jpg")
    Frame.objects.update(received_at=F("received_at") - timedelta(minutes=1))
    upload(jpeg(2), name="20000101-000000.jpg")
    assert timezone.now() - Frame.objects.latest("id").captured_at < timedelta(minutes=1)


@pytest.mark.parametrize("stamp", ["3600", "1969-12-31T16:05:00-08:00", "0001-01-01T00:00:00+05:00"])
def test_a_frame_from_a_clock_that_was_reset_is_taken_as_new(upload, stamp):
    assert upload(captured_at=stamp).status_code == 201
    assert timezone.now() - Frame.objects.get().captured_at < timedelta(minutes=1)


def test_a_patrols_stops_become_series(upload):
    times = ["12:00:00", "12:00:01", "12:02:00"]
    assert [upload(preset="0", captured_at=f"2026-07-14T{time}Z").json()["series"] for time in times] == [0, 0, 1]


def test_an_admin_uploads_for_a_named_camera(upload):
    assert upload(role="admin").status_code == 400
    assert upload(role="admin", camera="North").status_code == 201


def test_a_missing_slash_is_forgiven_and_a_bare_body_is_explained(api):
    assert api("camera").post("/api/v1/frames", {"image": SimpleUploadedFile("a.jpg", jpeg())}).status_code == 201
    assert "multipart" in api("camera").post("/api/v1/frames/", jpeg(), content_type="image/jpeg").text
