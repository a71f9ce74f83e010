"""Each source over its real protocol, to an alarm.

A live picture is stamped as it arrives, and an alarm takes a couple of minutes of such time. So all run at once.
"""

import ftplib
import io
import ssl
import threading
from contextlib import ExitStack, closing

import httpx
import pytest
from playwright.sync_api import expect

from tests.support import footage
from tests.support.devices import PASSWORD, USER, WebCamera, publish_h264
from tests.support.onvif_camera import OnvifCamera
from tests.support.processes import PLUMEWATCH, eventually, free_port, need

FIRE = range(-4, 7)


def add(installation, name, **fields):
    fields = {
        "site": name,
        "camera": name,
        "latitude": 40,
        "longitude": -8,
        "username": USER,
        "password": PASSWORD,
    } | fields
    installation.admin.post("fleet/", json=fields).raise_for_status()


def sign_in(installation, kind, user):
    # The server's certificate is its own.
    client = kind(context=ssl._create_unverified_context(), timeout=30) if kind is ftplib.FTP_TLS else kind(timeout=30)

    def connected():
        try:
            return client.connect("127.0.0.1", int(installation.env["PLUMEWATCH_FTP_PORT"])) and client.login(
                user, PASSWORD
            )
        except (ConnectionError, ftplib.error_perm):
            return False

    eventually(connected)
    if kind is ftplib.FTP_TLS:
        client.prot_p()
    return client


def start_rtsp(installation, stack):
    port, config = free_port(), installation.folder / "mediamtx.yml"
    config.write_text(
        f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\nrtspAuthMethods: [digest]\n"
        "rtmp: no\nhls: no\nwebrtc: no\nsrt: no\npaths: {all_others: {}}\n"
        "authInternalUsers: [{user: any, permissions: [{action: publish}]},"
        f" {{user: {USER}, pass: 's3cret@#', permissions: [{{action: read}}]}}]\n"
    )
    program = need("mediamtx")
    installation.launch("mediamtx", [program, config]).wait_for("RTSP.* (opened|started)")
    url, stopped = f"rtsp://127.0.0.1:{port}/tower", threading.Event()
    publisher = threading.Thread(target=publish_h264, args=[url, stopped])
    publisher.start()
    stack.callback(publisher.join)
    stack.callback(stopped.set)
    return url


def test_snapshots_streams_and_a_patrol_each_reach_an_alarm_and_an_operator_aims(cluster, open_page):
    cluster.admin = cluster.client("--role", "admin")
    cluster.launch("sources", [*PLUMEWATCH, "sources"]).wait_for("Running")
    with ExitStack() as stack:
        digest, basic, head = (
            stack.enter_context(closing(one)) for one in (WebCamera("Digest"), WebCamera("Basic"), OnvifCamera())
        )
        digest.routes["/hang"] = lambda handler: digest.closed.wait()
        add(cluster, "hanging", url=f"{digest.url}/hang", interval_s=1)
        add(cluster, "snapshot", url=f"{digest.url}/snap", interval_s=4)
        add(cluster, "mjpeg", source="mjpeg", url=f"{basic.url}/video", interval_s=2)
        add(cluster, "onvif", source="onvif", url=head.url, settle_s=1, series_frames=2)
        add(cluster, "rtsp", url=start_rtsp(cluster, stack), interval_s=2, password="s3cret@#")
        wanted = {("snapshot", ""), ("mjpeg", ""), ("rtsp", ""), ("onvif", "2")}
        eventually(lambda: {(one["camera"], one["preset"]) for one in cluster.listed("alarms")} >= wanted, 420)
        assert "did not answer in time" in cluster.command("cameras", "list")

        page = open_page(cluster.login_link("ana", "operator"))
        page.goto(f"{cluster.url}/alarms/{cluster.listed('alarms', camera='onvif')[0]['id']}/")
        page.get_by_role("button", name="Aim and zoom").click()
        eventually(lambda: head.moves[-1] == ("Zoom", 0.15))
        preset, (_, right, _) = head.moves[-3:-1]
        assert (preset, right) == ("002", pytest.approx(2 * footage.round_the_fire().centre[0] - 1, abs=0.15))
        expect(page.locator("#player")).not_to_have_attribute("data-frame", "")
        page.get_by_role("button", name="Resume the patrol").click()
        eventually(lambda: head.moves[-1] == "001")
    assert head.schema_faults == []
    assert "s3cret" not in "".join(cluster.processes[name].output for name in ("web", "worker", "sources"))


def test_ftp_ftps_a_folder_and_a_station_each_reach_an_alarm(embedded):
    embedded.admin, folder = embedded.client("--role", "admin"), embedded.folder / "watched"
    folder.mkdir()
    for name in ("ftp", "ftps"):
        add(embedded, name, source="ftp", username=name)
    add(embedded, "folder", url=str(folder))

    plain, secure = sign_in(embedded, ftplib.FTP, "ftp"), sign_in(embedded, ftplib.FTP_TLS, "ftps")
    for minute in FIRE:
        time = footage.at(minute)
        plain.storbinary("STOR upload.tmp", io.BytesIO(footage.jpeg(minute)))
        plain.rename("upload.tmp", f"North_01_{time:%Y%m%d%H%M%S}.jpg")
        secure.storbinary(
            f"STOR {secure.mkd(f'{time:%Y-%m-%d-%H%M}')}/MDAlarm_{time:%Y%m%d-%H%M%S}.jpg",
            io.BytesIO(footage.jpeg(minute)),
        )
        footage.write_folder(folder / f"{time:%Y-%m-%d/001/jpg/%H/%M}", [minute], "00[M][0@0][0].jpg")
    burst = {"pose_id": 1, "bboxes": "[(0.4,0.3,0.45,0.37,0.62)]"}
    httpx.post(
        f"{embedded.url}/pyronear/api/v1/detections/",
        headers=embedded.camera.headers,
        data=burst,
        files={"file": footage.jpeg()},
    )
    eventually(lambda: {alarm["camera"] for alarm in embedded.listed("alarms")} == {"ftp", "ftps", "folder", "north"})
    assert len(list(folder.rglob("*.jpg"))) == len(FIRE)


def test_ftp_keeps_every_picture_of_one_name_through_a_crash_and_guards_its_accounts(embedded):
    embedded.admin = embedded.client("--role", "admin")
    add(embedded, "ftp", source="ftp")
    client = sign_in(embedded, ftplib.FTP, USER)
    with pytest.raises(ftplib.all_errors):
        client.storbinary("STOR huge.jpg", io.BytesIO(bytes(80 * 2**20)))
    client = sign_in(embedded, ftplib.FTP, USER)
    client.storbinary("STOR snap.jpg", io.BytesIO(b"not a picture"))
    for minute in FIRE:
        client.storbinary("STOR ../../snap.jpg", io.BytesIO(footage.jpeg(minute)))
    for refused in (lambda: client.retrbinary("RETR snap.jpg", print), lambda: client.login("anonymous")):
        with pytest.raises(ftplib.error_perm):
            refused()
    client = sign_in(embedded, ftplib.FTP, USER)
    client.storbinary("STOR snap.jpg", io.BytesIO(footage.jpeg(7)))
    embedded.processes["web"].kill()
    embedded.processes["web"].start()
    eventually(lambda: len(embedded.listed("frames", camera="ftp")) == len(FIRE) + 1)


def test_an_admin_adds_a_camera_imports_a_fleet_and_adds_a_person_in_the_browser(embedded, open_page):
    page = open_page(embedded.login_link("ana", "admin"))
    with closing(WebCamera("Digest")) as device:
        page.goto(f"{embedded.url}/setup/cameras/new/")
        for label, text in {
            "Camera’s name": "west",
            "Address": f"{device.url}/snap",
            "User name": USER,
            "Password": "wrong",
            "Site": "Peak",
        }.items():
            page.locator("#camera").get_by_label(label, exact=True).fill(text)
        page.get_by_role("button", name="Test and preview").click()
        expect(page.locator("#tested")).to_contain_text("refused the user name or password")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Test and preview").click()
        expect(page.locator("#tested")).to_contain_text("640")
        expect(page.locator("#preview")).to_be_visible()
        page.locator("fire-map").click(position={"x": 200, "y": 60})
        page.get_by_role("button", name="Save the camera").click()
        expect(page.locator("#views")).to_contain_text("west OK")

    page.goto(f"{embedded.url}/setup/import/")
    for latitude, summary in [(400, "1 faulty"), (40, "2 to add")]:
        text = f"site;camera;latitude;longitude\nA;one;41;-8\nB;two;{latitude};-8\n"
        page.get_by_label("Camera list").set_input_files(
            {"name": f"{latitude}.csv", "mimeType": "", "buffer": text.encode()}
        )
        expect(page.locator("#counts")).to_contain_text(summary)
        assert len(embedded.listed("cameras")) == 2
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#fleet tbody tr")).to_have_count(4)

    page.goto(f"{embedded.url}/setup/people/")
    page.get_by_label("Name").fill("ben")
    page.get_by_role("button", name="Add a person").click()
    expect(page.locator("#secret pre")).to_contain_text("/login/")
    expect(open_page(page.locator("#secret pre").inner_text()).get_by_role("heading", level=1)).to_be_visible()
