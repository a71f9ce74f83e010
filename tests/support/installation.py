"""Plumewatch's own commands, running on loopback."""

import functools
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support import footage
from tests.support.processes import PLUMEWATCH, Process, eventually, free_port, need, run

AS_A_BROWSER = {"Sec-Fetch-Mode": "navigate"}
CAMERAS = "site,camera,latitude,longitude,elevation_m,azimuth,fov,timezone\nRidge,north,40,-8,900,0,60,Europe/Lisbon\n"


@functools.cache
def migrated_sqlite():
    folder = Path(os.environ["PLUMEWATCH_DATA"]) / "migrated"
    assert run("user", "list", env={"PLUMEWATCH_DATA": str(folder)}).returncode == 0
    # Through SQLite, which takes in what is still in the journal.
    with closing(sqlite3.connect(folder / "plumewatch.sqlite3")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return folder / "plumewatch.sqlite3"


@functools.cache
def migrated_postgres(postgres):
    assert run("user", "list", env={"DATABASE_URL": postgres.new_database("migrated")}).returncode == 0
    return "migrated"


class Installation:
    """A data folder with one camera, `north`, and the processes that serve it."""

    def __init__(self, folder, postgres=None, env=None, broker="redis-server", cameras=CAMERAS):
        self.folder, self.port, self.processes = folder, free_port(), {}
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {"PLUMEWATCH_DATA": str(folder / "data"), "PLUMEWATCH_FTP_PORT": str(free_port())} | (env or {})
        folder.mkdir(exist_ok=True)
        # Migrating takes several seconds, which only a test that brings no cameras, or other code, is about.
        is_migrated = cameras and "PYTHONPATH" not in self.env
        if is_migrated and not postgres and not (folder / "data").exists():
            (folder / "data").mkdir(0o700)
            shutil.copy(migrated_sqlite(), folder / "data")
        if postgres:
            port, template = str(free_port()), migrated_postgres(postgres) if is_migrated else "template1"
            redis = [need(broker), "--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", folder]
            self.launch("redis", redis).wait_for("Ready to accept")
            self.env |= {
                "DATABASE_URL": postgres.new_database(template=template),
                "REDIS_URL": f"redis://127.0.0.1:{port}/0",
            }
        if cameras:
            (folder / "cameras.csv").write_text(cameras)
            self.command("cameras", "import", folder / "cameras.csv")

    def start(self):
        is_cluster = "REDIS_URL" in self.env
        self.launch("web", [*PLUMEWATCH, "web" if is_cluster else "up", "--port", str(self.port)])
        if is_cluster:
            self.launch("worker", [*PLUMEWATCH, "worker"])
        return self.connect()

    def connect(self):
        self.camera, self.operator = self.client("--camera", "north"), self.client("--role", "operator")
        self.wait_until_up()
        return self

    def launch(self, name, command, **env):
        self.processes[name] = Process(command, self.folder / f"{name}.log", self.env | env)
        return self.processes[name]

    def command(self, *arguments):
        done = run(*arguments, env=self.env)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def client(self, *holder):
        headers = {"Authorization": f"Bearer {self.command('token', 'create', *holder)}"}
        return httpx.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=60)

    def login_link(self, name, role):
        return self.command("user", "create", name, "--role", role, "--url", self.url)

    def wait_until_up(self):
        eventually(lambda: httpx.get(f"{self.url}/readyz", timeout=30).status_code == 200)

    def add_camera(self, name):
        """On a mast of its own. One camera that showed one scene at two presets would be stuck."""
        (listed := self.folder / "more.csv").write_text(f"site,camera,latitude,longitude\n{name},{name},{len(name)},0")
        self.command("cameras", "import", listed)
        return self.client("--camera", name)

    def upload(self, minute, *, fire=True, camera=None, **fields):
        fields = {"captured_at": footage.at(minute).isoformat()} | fields
        return (camera or self.camera).post(
            "frames/", files={"image": ("frame.jpg", footage.jpeg(minute, fire=fire))}, data=fields
        )

    def send(self, minutes, **fields):
        assert {self.upload(minute, **fields).status_code for minute in minutes} == {201}

    def listed(self, what, **filters):
        return self.operator.get(f"{what}/", params=filters).raise_for_status().json()["results"]

    def metrics(self):
        """Each sample's value, by its name and the values of its labels."""
        text = self.operator.get(f"{self.url}/metrics").raise_for_status().text
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return {(sample.name, *sample.labels.values()): sample.value for sample in samples}

    def settle(self):
        eventually(lambda: not self.listed("frames", status="pending"))

    def close(self):
        for process in reversed(self.processes.values()):
            process.kill()
