import io
import json
import sqlite3
import zipfile
from contextlib import closing

import httpx
import pytest

from tests.support import footage
from tests.support.installation import AS_A_BROWSER
from tests.support.processes import eventually, run

FIRE = range(-4, 7)
KINDS = "sites cameras frames sequences alarms verdicts incidents rules datasets models promotions terrain log"


def contents(installation, admin):
    rows = {kind: admin.get(f"{kind}/").raise_for_status().json()["results"] for kind in KINDS.split()}
    for camera in rows["cameras"]:
        camera["views"] = [view["latest_frame"] for view in camera["views"]]
    rows["log"] = [entry for entry in rows["log"] if not entry["detail"].startswith("token")]
    pictures = [admin.get(installation.url + frame["image"]).content for frame in rows["frames"]]
    archive = zipfile.ZipFile(io.BytesIO(admin.get("models/1/file/").content))
    return rows | {"pictures": pictures, "model": {name: archive.read(name) for name in archive.namelist()}}


def moved_to(installation, admin):
    installation.start()
    admin.base_url = f"{installation.url}/api/v1/"
    return installation


def finished(admin, started):
    def over():
        job = admin.get(f"jobs/{started.raise_for_status().json()['id']}/").json()
        return job["finished_at"] and job

    job = eventually(over)
    assert job["status"] == "done", job
    return job


def test_an_embedded_install_moves_to_a_cluster_and_back(prepare, postgres, seaweed, receiver, tmp_path):
    embedded = prepare("embedded").start()
    admin = embedded.client("--role", "admin")
    embedded.command("terrain", "add", footage.terrain_file())
    rule = {"name": "Duty", "channel": "webhook", "address": receiver.address, "events": ["raised"]}
    embedded.send([-200, *FIRE])
    embedded.settle()
    admin.post("verdicts/", json={"alarm": 1, "decision": "confirmed"}).raise_for_status()
    admin.post("datasets/").raise_for_status()
    admin.post("rules/", json=rule).raise_for_status()
    admin.get("models/").raise_for_status()
    with httpx.Client(headers=AS_A_BROWSER) as browser:
        browser.get(embedded.login_link("ana", "operator"))
    before = contents(embedded, admin)
    assert "12 frames" in embedded.command("backup", tmp_path / "first")
    file = tmp_path / "first" / "plumewatch.sqlite3"
    assert browser.cookies["plumewatch_session"].encode() not in file.read_bytes()
    with closing(sqlite3.connect(file)) as database:
        assert not database.execute("SELECT * FROM cluster_process").fetchall()

    cluster = prepare("cluster", postgres=postgres, env=seaweed.new_bucket(), cameras=None)
    assert "12 frames" in cluster.command("restore", tmp_path / "first")
    assert contents(moved_to(cluster, admin), admin) == before
    assert "in use" in run("restore", tmp_path / "first", env=cluster.env).stderr

    # It goes on working: new rows get new ids, and sealed addresses open under its own key.
    cluster.send(FIRE, camera=cluster.add_camera("south"))
    assert json.loads(eventually(lambda: receiver.bodies)[0])["alarm"]["id"] == 2
    cluster.settle()
    export = finished(admin, admin.post("datasets/1/export/", json={"format": "coco"}))
    archive = admin.get(cluster.url + export["file"]).content
    again = finished(admin, admin.post("datasets/import/", files={"files": ("again.zip", archive)}))
    assert (again["result"]["frames"], again["result"]["unchanged"] > 0) == (0, True)
    assert not list((cluster.folder / "data").glob("frames"))

    assert "22 frames" in cluster.command("backup", tmp_path / "second", "--held-only")
    held = contents(cluster, admin)
    back = prepare("back", cameras=None)
    back.command("restore", tmp_path / "second")
    assert contents(moved_to(back, admin), admin) == held | {key: held[key][:-1] for key in ("frames", "pictures")}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "has no plumewatch.sqlite3"),
        ({"unfinished.sqlite3": ""}, "never finished"),
        ({"plumewatch.sqlite3": "not a database at all", "secret-key": "key"}, "is damaged"),
    ],
)
def test_what_is_no_backup_is_refused_by_its_cause(tmp_path, files, cause):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    done = run("restore", tmp_path, env={"PLUMEWATCH_DATA": str(tmp_path / "data")})
    assert (done.returncode, cause in done.stderr) == (1, True)


def test_backup_and_doctor_say_so_where_there_is_no_installation(tmp_path):
    for command in (["backup", tmp_path / "backup"], ["doctor"]):
        done = run(*command, env={"PLUMEWATCH_DATA": str(tmp_path / "mistyped")})
        assert (done.returncode, f"no installation in {tmp_path}" in done.stdout + done.stderr) == (1, True)


def test_a_backup_overwrites_nothing_but_one_that_was_cut_short(prepare, tmp_path):
    embedded, folder = prepare(), tmp_path / "backup"
    folder.mkdir()
    (folder / "unfinished.sqlite3").write_text("half a database")
    embedded.command("backup", folder)
    assert "not empty" in run("backup", folder, env=embedded.env).stderr


def test_a_backup_fails_loudly_on_a_lost_picture_or_the_wrong_key(embedded, receiver, tmp_path):
    embedded.send([0])
    rule = {"name": "Duty", "channel": "webhook", "address": receiver.address, "events": ["raised"]}
    embedded.client("--role", "admin").post("rules/", json=rule).raise_for_status()
    assert "secret key" in run("backup", tmp_path / "a", env=embedded.env | {"PLUMEWATCH_SECRET_KEY": "other"}).stderr
    next(embedded.folder.rglob("*.jpg")).unlink()
    done = run("backup", tmp_path / "b", env=embedded.env)
    assert (done.returncode, "Missing: 1 file" in done.stderr) == (1, True)
