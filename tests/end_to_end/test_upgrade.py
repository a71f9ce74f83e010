"""Installations that the first release made, opened by the present code."""

import io
import json
import re
import shutil
import subprocess
import zipfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from tests.support import footage
from tests.support.devices import PASSWORD, USER, WebCamera
from tests.support.installation import AS_A_BROWSER, Installation
from tests.support.processes import PLUMEWATCH, eventually, needs_extra, run
from tests.support.receivers import Receiver

pytestmark = needs_extra("torch")

FIRST_RELEASE = "19f8dca"
FIRE = range(-4, 7)
KINDS = "sites frames sequences alarms verdicts incidents masks rules datasets promotions terrain tokens users"
PAGES = (
    "/healthz /readyz /metrics /api/docs/ / /alarms/ /alarms/1/ /incidents/1/ /incidents/1/report/ /map/ "
    "/wall/ /views/1/ /sequences/1/labels/ /review/ /datasets/1/ /models/ /models/2/ /rules/1/ /setup/cameras/1/ "
    "/setup/storage/ /setup/system/ /quiet/ /messages/ /log/"
)


def contents(site, admin):
    """What is stored, through the API. Health, and the log's last lines, move on by themselves."""
    rows = {kind: admin.get(f"{kind}/").raise_for_status().json()["results"] for kind in KINDS.split()}
    rows["users"] = [user | {"last_login": None} for user in rows["users"]]
    archive = zipfile.ZipFile(io.BytesIO(admin.get("models/2/file/").raise_for_status().content))
    return rows | {
        "pictures": [admin.get(site.url + frame["image"]).content for frame in rows["frames"]],
        "labels": [admin.get(f"labels/{one['id']}/").json() for one in rows["sequences"]],
        "model": {name: archive.read(name) for name in archive.namelist()},
        "log": [admin.get(f"log/{number}/").json() for number in range(1, 12)],
    }


def cut_to(new, old):
    """`new` without the fields that `old` lacks."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {name: cut_to(value, old[name]) for name, value in new.items() if name in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(cut_to, new, old))
    return new


def interface(site, admin):
    """The names that users' scripts rely on."""
    paths = admin.get(f"{site.url}/api/schema/", params={"format": "json"}).json()["paths"]
    metrics = re.findall(r"# TYPE (plumewatch_\w+)", admin.get(f"{site.url}/metrics").text)
    return {*(f"{method} {path}" for path in paths for method in paths[path]), *metrics}


def commands(env):
    script = """
import json, typer
from plumewatch.cli import app
def names(command, path):
    yield from (f"{path} {name}" for one in command.params for name in one.opts if name.startswith("-"))
    for name, inner in getattr(command, "commands", {}).items():
        yield f"{path} {name}"
        yield from names(inner, f"{path} {name}")
print(json.dumps(list(names(typer.main.get_command(app), "plumewatch"))))
"""
    return set(json.loads(run("-c", script, env=env, command=PLUMEWATCH[:1]).stdout))


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The environment in which commands are the first release's."""
    folder, checkout = tmp_path_factory.mktemp("released"), Path(__file__).parents[2]
    if subprocess.run(
        ["git", "archive", "-o", folder / "code.tar", FIRST_RELEASE, "plumewatch"], cwd=checkout
    ).returncode:
        pytest.skip("This checkout lacks the first release's commit.")
    shutil.unpack_archive(folder / "code.tar", folder)
    return {"PYTHONPATH": str(folder), "PYTHONSAFEPATH": "1"}


@pytest.fixture(scope="module")
def first(released, tmp_path_factory):
    """An embedded installation with something of every kind, stopped, and its backup."""
    folder = tmp_path_factory.mktemp("first")
    with closing(Receiver()) as receiver, closing(WebCamera("Basic")) as device:
        with closing(Installation(folder, env=released).start()) as site:
            admin = site.client("--role", "admin")

            def post(path, **body):
                return admin.post(f"{path}/", json=body).raise_for_status().json()

            site.command("terrain", "add", footage.terrain_file())
            site.send(FIRE, camera=site.add_camera("south"))
            site.settle()
            site.send(FIRE)
            site.settle()
            post("verdicts", alarm=1, decision="rejected", reason="dust")
            post("incidents/2/notes", text="Engine 4 is on its way")
            post("masks", view=2, outline=[[0, 0], [0.1, 0], [0.1, 0.1]])
            labels = admin.get("labels/1/").json()
            first_at = labels["frames"][0]["at"]
            labels["sheet"]["stretches"] = [{"first": first_at, "last": first_at, "says": "clear"}]
            admin.put("labels/1/", json=labels).raise_for_status()
            post("datasets")
            job = post("models/tune", steps=1)
            eventually(lambda: admin.get(f"jobs/{job['id']}/").json()["finished_at"], 600)
            post("promotions", model=2, cameras=[2], insist=True)
            post("rules", name="Duty", channel="webhook", address=receiver.address, events=["confirmed"])
            site.command("user", "create", "lena", "--role", "operator", "--site", "Ridge")
            # It answers with an error for now, so that it adds no frames.
            device.routes["/picture"] = lambda request: request.reply(503)
            post("fleet", site="Ridge", camera="polled", url=f"{device.url}/picture", username=USER, password=PASSWORD)
            post("fleet", site="Ridge", camera="polled", interval_s="1")
            site.command("backup", folder / "backup")
            stored, names = contents(site, admin), interface(site, admin)
            assert site.processes["web"].stop() == 0
        yield SimpleNamespace(site=site, admin=admin, stored=stored, interface=names, receiver=receiver, device=device)


def assert_whole_and_working(site, first):
    """With the tokens that the first release issued."""
    site.camera, site.operator, admin = first.site.camera, first.site.operator, first.admin
    for client in (site.camera, site.operator, admin):
        client.base_url = f"{site.url}/api/v1/"
    first.device.routes["/picture"] = lambda request: request.reply(503)
    for command in ["web", "worker", "sources"] if "REDIS_URL" in site.env else ["up"]:
        site.launch(command, [*PLUMEWATCH, command, *["--port", str(site.port)] * (command in {"web", "up"})])
    site.wait_until_up()
    assert cut_to(contents(site, admin), first.stored) == first.stored
    assert interface(site, admin) >= first.interface
    with httpx.Client(base_url=site.url, timeout=60) as browser:
        browser.get(site.login_link("ana", "admin"), headers=AS_A_BROWSER)
        assert not [path for path in PAGES.split() if browser.get(path).status_code != 200]

    # The plume that was burning stays one alarm, under the tuned model.
    [burning] = site.listed("alarms", state="open")
    site.send(range(7, 10))
    site.settle()
    [followed] = site.listed("alarms", state="open")
    assert (followed["id"], followed["last_seen_at"] > burning["last_seen_at"]) == (burning["id"], True)
    assert not site.listed("notices", topic="model")

    # The rule's address and the camera's password still decrypt.
    told = len(first.receiver.bodies)
    site.operator.post("verdicts/", json={"alarm": burning["id"], "decision": "confirmed"}).raise_for_status()
    assert json.loads(eventually(lambda: first.receiver.bodies[told:])[0])["alarm"]["id"] == burning["id"]
    first.device.routes.clear()
    assert eventually(lambda: site.listed("frames", camera="polled"))


def test_an_embedded_one_is_copied_first_and_the_copy_is_the_way_back(first, released, prepare):
    site = prepare(cameras=None)
    shutil.copytree(first.site.folder / "data", data := site.folder / "data")
    assert_whole_and_working(site, first)
    [copy] = data.glob("before-upgrade-*.sqlite3")
    assert f"A copy of it as it was is {copy}" in site.processes["up"].output

    assert site.processes["up"].stop() == 0
    assert "newer release" in run("cameras", "list", env=site.env | released).stderr
    for file in data.glob("plumewatch.sqlite3*"):
        file.unlink()
    copy.rename(data / "plumewatch.sqlite3")
    assert "polled" in run("cameras", "list", env=site.env | released).stdout


def test_one_on_postgresql_opens_whole(first, released, prepare, postgres):
    site = prepare(cameras=None, postgres=postgres)
    assert run("restore", first.site.folder / "backup", env=site.env | released).returncode == 0
    assert_whole_and_working(site, first)


def test_its_backup_restores_whole(first, prepare):
    site = prepare(cameras=None)
    site.command("restore", first.site.folder / "backup")
    assert_whole_and_working(site, first)


def test_its_commands_and_options_are_all_still_there(released):
    assert commands({}) >= commands(released) > {"plumewatch scan --jsonl"}
