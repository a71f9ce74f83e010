import ssl
import time
from contextlib import closing
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.sources import http, usage
from plumewatch.apps.sources.errors import SourceError
from plumewatch.apps.sources.mjpeg import split_jpegs
from plumewatch.apps.sources.models import Connection
from plumewatch.apps.sources.streams import stream_pictures
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg
from plumewatch.workers.sources import poller
from plumewatch.workers.sources.schedule import interval_now
from tests.support import footage
from tests.support.devices import WebCamera

PLAIN = encode_jpeg(footage.texture(64, 64))
WITH_THUMBNAIL = PLAIN[:2] + b"\xff\xe2" + (len(PLAIN) + 2).to_bytes(2) + PLAIN + PLAIN[2:]
HEADERS = b"Content-Type: image/jpeg\r\nContent-Length: 7\r\n\r\n"


def stop_after(feed, pictures):
    report, seen = feed.report, []

    def counted(error):
        report(error)
        seen.append(error)
        if len(seen) == pictures:
            feed.stopped.set()

    feed.report = counted
    return seen


def test_a_slow_picture_is_stored_with_the_time_at_which_it_began_and_is_counted(device, connect, monkeypatch):
    monkeypatch.setattr(http, "WHOLE_REPLY_S", 0.5)
    jpeg, halfway = footage.jpeg(), []

    def trickle(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(jpeg))
        for start in range(0, len(jpeg), step := len(jpeg) // 10):
            handler.wfile.write(jpeg[start : start + step])
            halfway.append(timezone.now())
            time.sleep(0.08)

    device.routes["/slow"] = trickle
    feed = connect(f"{device.url}/slow")
    errors = stop_after(feed, 1)
    poller.poll_snapshots(feed)
    assert (errors, Frame.objects.get().captured_at < halfway[-1]) == ([""], True)
    assert Connection.objects.get().traffic_bytes == len(jpeg) + http.EXCHANGE_BYTES


def test_a_camera_that_takes_12_s_to_wake_is_waited_for(device, try_out, monkeypatch):
    """Twenty times as fast."""
    monkeypatch.setattr(http, "SILENCE_S", http.SILENCE_S / 20)
    jpeg = footage.jpeg()
    device.routes["/asleep"] = lambda handler: device.closed.wait(12 / 20) or handler.reply(200, jpeg)
    assert try_out(f"{device.url}/asleep")["width"] == 640


def test_https_with_only_rsa_key_exchange_is_read_once_it_is_trusted(try_out, certificate):
    old = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    old.load_cert_chain(certificate)
    old.maximum_version = ssl.TLSVersion.TLSv1_2
    old.set_ciphers("AES128-SHA")
    with closing(WebCamera(tls=old)) as camera:
        assert try_out(camera.url, trust_certificate="yes")["width"] == 640
        assert "cannot be reached" in try_out(camera.url)["detail"]


@given(st.sampled_from([b"", HEADERS, b"--other\r\n" + HEADERS]), st.integers(1, 5000))
def test_mjpeg_is_cut_into_its_pictures_whatever_lies_between(opening, step):
    pictures = [WITH_THUMBNAIL, PLAIN[:-2], PLAIN]
    body = opening + (b"\r\n--frame\r\n" + HEADERS).join(pictures)
    assert list(split_jpegs(body[at : at + step] for at in range(0, len(body), step))) == pictures


def test_mjpeg_whose_first_part_has_no_boundary_gives_a_picture(device, try_out):
    kind = "multipart/x-mixed-replace; boundary=frame"
    device.routes["/bare"] = lambda handler: handler.reply(200, HEADERS + footage.jpeg(), Content_Type=kind)
    assert try_out(f"{device.url}/bare", "stream")["width"] == 640


def test_a_stream_is_closed_between_pictures_that_are_far_apart(device, connect, monkeypatch):
    monkeypatch.setattr(poller, "HANG_UP_FROM_S", 0.1)
    feed = connect(f"{device.url}/video", interval_s=0.1)
    stop_after(feed, 2)
    poller.sample_stream(feed)
    assert (len(device.requests), Frame.objects.count()) == (2, 2)


def test_rtsps_is_read_if_its_certificate_is_trusted(rtsp, try_out):
    assert try_out(rtsp.secure_url, "stream", trust_certificate="yes")["width"] == 128
    assert "set it to be trusted" in try_out(rtsp.secure_url, "stream")["detail"]


def test_rtsps_checks_the_name_in_a_certificate_from_a_known_authority(rtsp, try_out, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setattr(http, "tls", http.tls.__wrapped__)
    assert try_out(rtsp.secure_url, "stream")["width"] == 128
    assert "mismatch" in try_out(rtsp.secure_url.replace("localhost", "127.0.0.1"), "stream")["detail"]


def test_a_key_frame_among_b_frames_is_offered_before_the_next_is_read(rtsp, connect):
    """In this stream a key frame is about every tenth packet."""
    packets, levels = [], []
    with closing(stream_pictures(connect(rtsp.url).connection, packets.append)) as offers:
        for _ in range(2):
            level = Picture.from_bytes(next(offers)()).native.mean()
            levels.append((len(packets), level))
    assert levels[0][0] <= rtsp.KEYS_EVERY
    assert (levels[1][1] - levels[0][1]) % 220 == pytest.approx(10, abs=3)


def test_an_endless_stream_of_no_picture_is_cut_off(device, connect, monkeypatch):
    monkeypatch.setattr("plumewatch.apps.sources.streams.MAX_BYTES", 1000)
    device.routes["/junk"] = lambda handler: handler.reply(200, bytes(2000), Content_Type="multipart/x-mixed-replace")
    with pytest.raises(SourceError, match="too large"):
        next(stream_pictures(connect(f"{device.url}/junk").connection))


@pytest.mark.parametrize(("hour", "night_s", "interval_s"), [(0, 120, 30), (12, 120, 120), (12, None, 30)])
def test_the_night_interval_goes_by_the_sun_at_the_site(connect, monkeypatch, hour, night_s, interval_s):
    connection = connect(night_interval_s=night_s).connection
    monkeypatch.setattr(timezone, "now", lambda: footage.at(60 * hour))
    assert interval_now(connection) == interval_s


def test_data_use_is_the_recent_rate_and_starts_again_with_new_settings(connect, camera, monkeypatch):
    def used(day, size):
        monkeypatch.setattr(timezone, "now", lambda: footage.NOON + timedelta(day))
        usage.count(camera.pk, size)
        return usage.bytes_per_month(Camera.objects.get())

    connect()
    assert [used(0, 0), used(1, 1000), used(10, 9000), used(20, 10_000)] == [
        None,
        30_000,
        30_000,
        pytest.approx(30_000),
    ]
    Connection.objects.update(revision=1)
    assert [used(21, 0), used(22, 10)] == [None, 300]
