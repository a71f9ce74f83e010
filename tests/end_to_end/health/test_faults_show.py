"""What only a running server shows: its FTP accounts, and a database that another process has locked."""

import ftplib
import io
import re
import signal
import subprocess
import sys

import httpx
import pytest

from tests.support import footage
from tests.support.installation import AS_A_BROWSER
from tests.support.processes import eventually, run

CAMERAS = (
    "site,camera,latitude,longitude,source,password\nRidge,north,40,-8,upload,\nRidge,south,40,-8,ftp,right-password\n"
)
SUSPENDED_WRITER = """
import os, signal, sqlite3, sys
database = sqlite3.connect(sys.argv[1], timeout=60)
database.execute("BEGIN IMMEDIATE")
os.kill(os.getpid(), signal.SIGSTOP)
"""


def test_a_wrong_ftp_password_and_a_locked_database_each_show_with_their_cause(install):
    site = install(cameras=CAMERAS)
    admin, browser = site.client("--role", "admin"), httpx.Client(base_url=site.url, headers=AS_A_BROWSER, timeout=30)
    browser.get(site.login_link("ana", "admin"), follow_redirects=True)

    def tested(**fields):
        return admin.post("fleet/test/", json={"camera": "south", "source": "ftp"} | fields).json()

    def signed_in(password):
        client = ftplib.FTP(timeout=30)
        client.connect("127.0.0.1", int(site.env["PLUMEWATCH_FTP_PORT"]))
        client.login("south", password)
        return client

    assert "Save the camera first" in tested(password="another")["detail"]
    assert "has not signed in" in tested()["detail"]
    with pytest.raises(ftplib.error_perm):
        signed_in("wrong")
    assert "wrong password" in eventually(lambda: site.listed("notices"))[0]["text"]
    assert "wrong password" in tested()["detail"]
    assert "its user name or password is wrong" in browser.get("/").text
    client = signed_in("right-password")
    eventually(lambda: "has signed in, but no picture" in tested()["detail"])
    client.storbinary("STOR snap.jpg", io.BytesIO(footage.jpeg()))
    assert eventually(lambda: tested().get("width")) == 640

    database = site.folder / "data" / "plumewatch.sqlite3"
    with subprocess.Popen([sys.executable, "-c", SUSPENDED_WRITER, database]) as writer:
        try:
            eventually(lambda: browser.get("/readyz").status_code == 503)
            assert "The database is locked" in browser.get("/").text
            doctor = run("doctor", env=site.env).stdout
        finally:
            writer.send_signal(signal.SIGCONT)
    assert re.search(rf"the suspended process {writer.pid} holds its\s+write lock", doctor)
    assert "not running" not in doctor
    site.wait_until_up()
    assert "database is locked" not in browser.get("/").text
