import socket
import threading
from contextlib import closing

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumewatch.apps.sources import http
from plumewatch.apps.sources.errors import SourceError
from plumewatch.apps.sources.models import Connection
from plumewatch.apps.sources.onvif import Head
from plumewatch.core import addresses
from plumewatch.core.addresses import check_url, redacted
from plumewatch.core.encryption import encrypt
from plumewatch.core.errors import InputError
from plumewatch.workers.sources import patrol
from plumewatch.workers.sources.feed import CameraFeed
from plumewatch.workers.sources.patrol import choose_presets
from plumewatch.workers.sources.schedule import next_turn
from tests.support import footage
from tests.support.devices import PASSWORD, USER
from tests.support.onvif_camera import OnvifCamera, schema
from tests.support.processes import free_port

LINK_LOCAL = ["169.254.7.7", "2851997447", "0xa9.0xfe.7.7", "[fe80::7]", "[::ffff:169.254.7.7]", "[64:ff9b::a9fe:707]"]


@pytest.fixture
def no_connections(monkeypatch):
    """The checks below are tested alone: any attempt to connect fails the test."""
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("It tried to connect."))


@pytest.mark.parametrize(
    "url",
    [
        *(f"http://{host}/" for host in LINK_LOCAL),
        "http://0.0.0.0/",
        "file:///etc/hosts",
        "gopher://camera/",
        "concat:a|b",
        "http://",
        "http://a:b/",
        "http://a/b\r\nc",
    ],
)
def test_only_camera_schemes_and_no_link_local_addresses(no_connections, url):
    with pytest.raises(InputError):
        check_url(url, ["http", "rtsp"])


def test_a_name_that_resolves_to_a_link_local_address_is_refused(no_connections, monkeypatch):
    answers = [(socket.AF_INET, 1, 6, "", (address, 0)) for address in ("192.0.2.7", "169.254.7.7")]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **kwargs: answers)
    with pytest.raises(InputError, match="Link-local"):
        addresses.resolve("camera.example")


@pytest.mark.parametrize("target", [f"http://{LINK_LOCAL[0]}/", "ftp://192.0.2.7/"])
def test_a_redirect_is_checked_like_the_first_address(no_connections, monkeypatch, target):
    asked = []

    def answer(transport, request):
        asked.append(request.url.host)
        return httpx.Response(302, headers={"Location": target})

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", answer)
    with pytest.raises(InputError, match=r"Link-local|must be whole"):
        http.CameraClient(Connection(encrypted_url=encrypt("http://192.0.2.7/"))).fetch("http://192.0.2.7/")
    assert asked == ["192.0.2.7"]


def test_an_rtsp_redirect_is_checked_too(try_out):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def redirect():
            with server.accept()[0] as link:
                link.recv(4096)
                link.sendall(b"RTSP/1.0 302 Moved\r\nCSeq: 1\r\nLocation: file:///nothing\r\n\r\n")

        threading.Thread(target=redirect).start()
        assert "start with rtsp://" in try_out(f"rtsp://127.0.0.1:{server.getsockname()[1]}/", "stream")["detail"]


@pytest.mark.parametrize(
    "url",
    [
        "http://cam/cgi-bin/CGIProxy.fcgi?cmd=snapPicture2&usr=admin&pwd=s3cret",
        "http://cam/api.cgi?cmd=Snap&user=admin&password=s3cret&channel=0",
        "http://cam/snapshot.cgi?loginuse=admin&loginpas=s3cret",
        "rtsp://cam/user=admin_password=s3cret_channel=1_stream=0.sdp",
        "http://cam/snap?u=admin&p=s3cret",
        "http://cam/snap?password1=a;s3cret",
        "http://cam/snap?x=a&s3cret",
        "https://cam/live?access_token=s3cret",
    ],
)
def test_a_secret_in_a_url_is_hidden(url):
    assert "s3cret" not in redacted(url)


@pytest.mark.parametrize(("path", "source"), [("/snap", "snapshot"), ("/video", "stream")])
@pytest.mark.parametrize("scheme", [None, "Basic", "Digest"])
def test_a_connection_test_logs_in_as_the_camera_asks(device, try_out, scheme, path, source):
    device.scheme = scheme
    assert try_out(device.url + path, source)["width"] == 640
    assert device.requests[0][2] is None


def test_a_login_follows_a_redirect_to_the_same_host_only(device, try_out):
    device.scheme = "Basic"
    device.routes["/here"] = lambda handler: handler.is_let_in("Basic") and handler.reply(302, Location="/snap")
    device.routes["/away"] = lambda handler: (
        handler.is_let_in("Basic") and handler.reply(302, Location=device.url.replace("127.0.0.1", "localhost"))
    )
    assert try_out(device.url + "/here")["width"] == 640
    assert "refused the user name" in try_out(device.url + "/away")["detail"]
    assert device.requests[-1][2] is None


def drip(handler, start=b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n"):
    handler.wfile.write(start)
    while not handler.server.device.closed.wait(0.05):
        handler.wfile.write(b"x")


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        (lambda handler: handler.server.device.closed.wait(), "did not answer in time"),
        (drip, "took too long"),
        (lambda handler: drip(handler, b"HTTP/1.1 200 OK\r\nServer: "), "took too long"),
        (lambda handler: handler.reply(200, bytes(65 * 2**20)), "too large"),
        (lambda handler: handler.reply(200, b"<html>Log in</html>"), "not a JPEG or PNG"),
        (lambda handler: handler.reply(404), "answered 404"),
        (lambda handler: handler.reply(302, Location="/bad"), "redirects too often"),
        (lambda handler: handler.stream(), "is an MJPEG stream"),
    ],
)
def test_a_misbehaving_camera_is_cut_off_with_the_cause(device, try_out, monkeypatch, route, cause):
    if "time" in cause or "long" in cause:
        monkeypatch.setattr(http, "SILENCE_S", 0.5)
        monkeypatch.setattr(http, "WHOLE_REPLY_S", 1.5)
    device.routes["/bad"] = route
    assert cause in try_out(device.url + "/bad")["detail"]


@pytest.mark.parametrize(
    ("scheme", "source"), [("http", "snapshot"), ("http", "stream"), ("rtsp", "stream"), ("http", "onvif")]
)
def test_a_camera_that_is_not_there_is_named_without_its_password(try_out, scheme, source):
    detail = try_out(f"{scheme}://127.0.0.1:{free_port()}/snap?pwd=s3cret", source)["detail"]
    assert ("cannot be reached" in detail, "s3cret" in detail) == (True, False)


def test_onvif_logs_in_despite_the_cameras_clock_and_keeps_to_the_wsdl(try_out):
    with closing(OnvifCamera()) as camera:
        assert try_out(camera.url, "onvif")["presets"] == {"001": "Valley", "002": "Ridge"}
        assert "refused the user name or password" in try_out(camera.url, "onvif", "wrong")["detail"]
    assert camera.schema_faults == []
    assert not schema("ptz.wsdl").is_valid('<GotoPreset xmlns="http://www.onvif.org/ver20/ptz/wsdl"/>')


@pytest.mark.parametrize(("knows_fov_space", "move"), [(True, ("PanTilt", 1, 0)), (False, ("PanTilt", 0.17, 0))])
def test_a_head_turns_in_the_space_that_it_knows(knows_fov_space, move):
    with closing(OnvifCamera(knows_fov_space=knows_fov_space)) as camera:
        connection = Connection(encrypted_url=encrypt(camera.url), username=USER, encrypted_password=encrypt(PASSWORD))
        head = Head(connection, http.CameraClient(connection))
        head.turn(1, 0, fov=60, aspect=16 / 9)
        head.wait_until_still(threading.Event())
    assert (camera.moves, camera.schema_faults) == ([move], [])


def test_one_failing_preset_keeps_the_head_from_no_other(monkeypatch):
    monkeypatch.setattr(patrol, "with_database", lambda work: None)
    monkeypatch.setattr(patrol, "FRAME_EVERY_S", 0)
    with closing(OnvifCamera()) as camera:
        camera.routes["/snapshot"] = lambda handler: handler.reply(
            503 if camera.preset == "001" else 200, footage.jpeg()
        )
        login = {"encrypted_url": encrypt(camera.url), "username": USER, "encrypted_password": encrypt(PASSWORD)}
        feed, seen = CameraFeed(Connection(settle_s=0, series_frames=1, **login)), []
        feed.report = seen.append
        feed.store = lambda content, preset, is_live: (seen.append(preset), feed.stopped.set())
        patrol.patrol(feed)
    assert seen == ["The camera answered 503.", "002"]


def test_emptying_a_field_of_the_form_clears_it(call, camera):
    call("post", "fleet", "admin", site="Ridge", camera="north", azimuth="")
    camera.refresh_from_db()
    assert (camera.azimuth, camera.fov) == (None, 60)


def test_a_patrol_never_guesses_among_many_presets():
    offered = {f"{number:03}": f"Preset {number}" for number in range(1, 256)}
    assert choose_presets(offered, "2, preset 7, 001") == ["002", "007", "001"]
    with pytest.raises(SourceError, match="255 presets"):
        choose_presets(offered, "")


@given(st.floats(1e9, 2e9), st.floats(0.5, 300), st.integers(1, 10**6), st.floats(0.01, 0.99))
def test_a_slow_answer_does_not_shift_the_schedule(now, interval_s, camera_id, slowness):
    due = next_turn(now, interval_s, camera_id)
    assert now <= due <= now + interval_s + 1e-3
    assert next_turn(due + slowness * interval_s, interval_s, camera_id) == pytest.approx(due + interval_s, abs=1e-3)
