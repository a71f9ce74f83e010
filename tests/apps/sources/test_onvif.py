import threading
from contextlib import closing
from itertools import pairwise
from types import SimpleNamespace

import pytest

from plumewatch.apps.sources import http, onvif
from plumewatch.apps.sources.onvif import Head
from plumewatch.apps.sources.pan import Pan, pan_at
from plumewatch.vision.geometry.earth import turn
from plumewatch.workers.sources import sweep
from tests.support.onvif_camera import DEGREES, GENERIC, INSIDE, Media2Camera, OnvifCamera, SweepingCamera


def test_a_camera_with_only_media2_gives_its_presets_and_a_picture(try_out):
    with closing(Media2Camera()) as camera:
        tried = try_out(camera.url, "onvif")
        assert "refused the user name" in try_out(camera.url, "onvif", "wrong")["detail"]
    assert (tried["width"], list(tried["presets"]), camera.schema_faults) == (640, ["001", "002"], [])


@pytest.mark.parametrize("kind", [OnvifCamera, Media2Camera])
def test_a_camera_with_no_snapshots_is_read_from_its_stream(try_out, rtsp, kind):
    with closing(kind()) as camera:
        camera.snapshot, camera.stream = "", rtsp.url.replace("127.0.0.1", "camera.invalid")
        assert (try_out(camera.url, "onvif")["width"], camera.schema_faults) == (128, [])


def test_a_snapshot_keeps_its_own_port_when_the_camera_is_given_by_name(try_out, device):
    with closing(OnvifCamera()) as camera:
        camera.snapshot = f"{device.url}/still"
        assert try_out(camera.url.replace("127.0.0.1", "localhost"), "onvif")["width"] == 640
        device.routes["/still"] = lambda handler: handler.reply(404)
        camera.snapshot = f"{INSIDE}:{device.url.rpartition(':')[2]}/still"
        assert try_out(camera.url, "onvif")["width"] == 640
    assert [request[0] for request in device.requests] == ["/still"] * 2


def test_a_head_is_waited_for_while_it_says_that_it_moves_unless_it_always_does(connect, monkeypatch):
    monkeypatch.setattr(onvif, "STATUS_EVERY_S", 0)
    with closing(OnvifCamera()) as camera:
        connection = connect(camera.url).connection
        head = Head(connection, http.CameraClient(connection))

        def unread_of(statuses, longest_s=60):
            monkeypatch.setattr(onvif, "LONGEST_MOVE_S", longest_s)
            camera.statuses = statuses
            head.wait_until_still(threading.Event())
            return len(camera.statuses)

        old_position = [(0.1, "MOVING")] * 5 + [(0.5, "IDLE")] * 3
        assert unread_of([*old_position]) == unread_of([(0.1, "IDLE"), (0.3, "IDLE"), *old_position[5:]]) == 1
        unread_of([(0.5, "MOVING")] * 10_000, longest_s=0.5)
        assert unread_of([(0.5, "MOVING")] * 5) == 3
        camera.statuses = []
        head.go_to("002")
        assert unread_of(old_position) == 1


@pytest.mark.parametrize(
    ("space", "widths", "step"),
    [(GENERIC, {GENERIC: 2}, 9), (GENERIC, {GENERIC: 2, DEGREES: 340}, -5), (DEGREES, {DEGREES: 360}, 9)],
)
def test_a_sweeps_pictures_overlap_and_have_the_heading_of_their_moment(connect, monkeypatch, space, widths, step):
    monkeypatch.setattr(sweep, "STATUS_EVERY_S", 0)
    with closing(SweepingCamera(space, widths, step)) as camera:
        # Its clock runs with the head, which turns a step at each request.
        monkeypatch.setattr(http, "time", SimpleNamespace(monotonic=lambda: camera.steps / 10))
        feed, pans = connect(camera.url, source="sweep"), []
        feed.connection.camera.azimuth, camera.degrees = 350, 130
        feed.store = lambda content, pan, **fields: pans.append(pan) or (len(pans) == 5 and feed.stopped.set())
        sweep.follow_sweep(feed)
    assert pans == pytest.approx([(degrees + 350) % 360 for degrees in camera.pictured], abs=0.01)
    assert all(20 < abs(turn(*pair)) < 40 for pair in pairwise(pans))
    assert (camera.moves, camera.schema_faults) == ([], [])


def test_after_a_slow_download_the_head_is_taken_to_have_kept_its_speed():
    assert pan_at(11, Pan(173, 9), Pan(179, 10), Pan(100, 57)) == 185
