import ftplib
import io
import json
import os
import socket
import struct
import subprocess
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import cv2
import pytest

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import View
from plumewatch.apps.frames.models import Frame
from plumewatch.vision.imaging.pictures import encode_jpeg
from plumewatch.workers.sources import ftp
from tests.support import footage
from tests.support.devices import PASSWORD, USER
from tests.support.processes import eventually, free_port, need


class Account:
    def __init__(self, feed, port):
        self.feed, self._port, self.clients = feed, port, []

    def sign_in(self):
        self.clients.append(client := ftplib.FTP(timeout=30))
        client.connect("127.0.0.1", self._port)
        client.login(USER, PASSWORD)
        client.voidcmd("TYPE I")
        return client

    def send(self, name, content):
        self.sign_in().storbinary(f"STOR {name}", io.BytesIO(content))

    def store(self):
        """One round of the camera's thread, once the server has finished with what it was sent."""
        self.sign_in()
        rounds = count()
        self.feed.stopped.wait = lambda seconds: next(rounds) > 0
        ftp.store_uploads(self.feed)


@pytest.fixture
def account(connect, settings, tmp_path, certificate):
    settings.DATA_FOLDER, settings.FTP_PORT, settings.FTP_CERTIFICATE = tmp_path, free_port(), str(certificate)
    with closing(ftp.FtpServer("127.0.0.1")) as server:
        server.accounts.feeds = {USER: (feed := connect(source="ftp"))}
        yield (account := Account(feed, settings.FTP_PORT))
        for client in account.clients:
            client.close()


@pytest.mark.parametrize("how", ["STOR", "APPE"])
@pytest.mark.parametrize("ending", ["reset", "close", "lost session"])
def test_a_resumed_upload_is_one_frame(account, how, ending):
    jpeg, first = footage.jpeg(), account.sign_in()
    with first.transfercmd("STOR snap.jpg") as link:
        link.sendall(jpeg[:20_000])
        second = account.sign_in()
        eventually(lambda: second.size("snap.jpg") > 0)
        if ending == "reset":
            link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        if ending == "lost session":
            first.close()
            eventually(lambda: ftp.BROKE_OFF in account.feed.ftp_events)
    with suppress(*ftplib.all_errors, AttributeError):
        first.voidresp()
    sent = second.size("snap.jpg")
    second.storbinary(f"{how} snap.jpg", io.BytesIO(jpeg[sent:]), rest=sent if how == "STOR" else None)
    second.rename("snap.jpg", "20260714120000.jpg")
    account.store()
    assert (Frame.objects.get().size, account.feed.connection.error) == (len(jpeg), "")


def test_a_video_gives_its_frames_at_their_times_and_a_broken_one_says_so(account, tmp_path):
    pictures = [footage.burning().picture(tick / 10) for tick in range(10)]
    clip = footage.write_h264(tmp_path / "clip.mp4", pictures).read_bytes()
    account.send("North_01_20260714130000.mp4", clip)
    account.send("North_01_20260714130010.mp4", clip[:5000])
    account.store()
    assert [(frame.captured_at - footage.NOON).total_seconds() for frame in Frame.objects.order_by("id")] == [0, 4, 8]
    assert "130010.mp4 is cut short" in account.feed.connection.error


@pytest.mark.parametrize(
    ("address", "url", "told"),
    [("", "", None), ("192.0.2.7", "", "192.0.2.7"), (ftp.EVERY_ADDRESS, "https://localhost:8443", "127.0.0.1")],
)
def test_passive_ftp_names_the_address_that_cameras_use(settings, address, url, told):
    settings.FTP_ADDRESS, settings.PUBLIC_URL = address, url
    assert ftp.passive_address() == told


@pytest.mark.parametrize(
    ("env", "told"),
    [({}, "127.0.0.1"), ({"BIND": "192.0.2.7"}, "192.0.2.7"), ({"FTP_BIND": "0.0.0.0", "FTP_ADDRESS": "a.b"}, "a.b")],
)
def test_compose_tells_the_ftp_server_where_it_is_published(env, told):
    compose = [need("docker-compose"), "--env-file", os.devnull, "config", "--format", "json", "--no-env-resolution"]
    env = os.environ | {f"PLUMEWATCH_{name}": value for name, value in env.items()}
    config = json.loads(subprocess.check_output(compose, cwd=Path(__file__).parents[3], env=env))
    assert config["services"]["sources"]["environment"]["PLUMEWATCH_FTP_ADDRESS"] == told


def other_sensor(minute, size):
    return encode_jpeg(255 - cv2.resize(footage.quiet().picture(minute), size)[..., 1])


def test_a_thermal_channel_has_its_own_view_though_it_comes_first_and_the_fire_rings(account, watch):
    for minute in range(-4, 7):
        time = f"{footage.at(minute + 60):%Y%m%d%H%M%S}000"
        account.send(f"192.0.2.7_02_{time}_TIMING.jpg", other_sensor(minute, (384, 288)))
        account.send(f"192.0.2.7_01_{time}_TIMING.jpg", footage.jpeg(minute))
    account.store()
    watch()
    assert {(view.preset, view.heading, view.frames.count()) for view in View.objects.all()} == {
        ("", 0, 11),
        ("thermal", 0, 11),
    }
    assert Alarm.objects.get().view.preset == ""


def test_a_16_bit_tiff_by_ftp_is_the_thermal_channel(account):
    account.send("a.jpg", footage.jpeg())
    account.send("a.tiff", cv2.imencode(".tiff", footage.texture()[..., 0].astype("uint16") + 29_000)[1].tobytes())
    account.store()
    assert [frame.view.preset for frame in Frame.objects.order_by("id")] == ["", "thermal"]


WIDE, SMALL = (320, 180), (176, 144)


@pytest.mark.parametrize(
    ("files", "presets"),
    [
        ([("visible/a.jpg", WIDE), ("thermal/a.jpg", WIDE)] * 2, ["", "thermal"] * 2),
        ([("ch2_a.jpg", WIDE), ("ch1_a.jpg", WIDE)] * 2, ["channel 2", ""] * 2),
        ([(f"S/2026-07-14/00{n}/jpg/13/00/00[R][0@0][0].jpg", WIDE) for n in "12"], ["", "channel 2"]),
        ([("a.jpg", WIDE), ("a.jpg", SMALL)] * 3, ["", "", "", "176x144", "", "176x144"]),
        ([("a.jpg", SMALL), ("a.jpg", WIDE)] * 3, ["", "", "", "", "176x144", ""]),
        ([("a.jpg", WIDE), ("a.jpg", SMALL), ("a.jpg", SMALL), ("a.jpg", WIDE)], [""] * 4),
        ([(name, WIDE) for name in ("cam1.jpg", "cam2.jpg", "MDAlarm_1.jpg", "Schedule_2.jpg")], [""] * 4),
        ([("thermal.jpg", WIDE)] * 2, [""] * 2),
    ],
)
def test_channels_are_told_by_a_mark_or_by_sizes_that_take_turns_and_by_nothing_else(connect, files, presets):
    feed = connect(source="folder")
    for seed, (name, size) in enumerate(files):
        feed.store(encode_jpeg(footage.texture(*size, seed)), name=name)
    assert [frame.view.preset for frame in Frame.objects.order_by("id")] == presets
