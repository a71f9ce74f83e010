"""Plumewatch's own commands, running on loopback."""

import atexit
import functools
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support import footage
from tests.support.processes import PLUMEWATCH, Process, eventually, free_port, need, run

AS_A_BROWSER = {"Sec-Fetch-Mode": "navigate"}
CAMERAS = "site,camera,latitude,longitude,elevation_m,azimuth,fov,timezone\nRidge,north,40,-8,900,0,60,Europe/Lisbon\n"
CAMERA, OPERATOR = ("--camera", "north"), ("--role", "operator")


@functools.cache
def template(postgres, has_north):
    """A migrated database to copy, and its tokens. Making one anew takes several seconds."""
    folder = Path(tempfile.mkdtemp(prefix="plumewatch-template-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    env, file, tokens = {"PLUMEWATCH_DATA": str(folder)}, folder / "plumewatch.sqlite3", {}
    bare = template(postgres, False)[0] if has_north else None
    if postgres:
        env["DATABASE_URL"] = postgres.new_database(template=bare or "template1")
    elif bare:
        shutil.copy(bare, file)
    if has_north:
        (folder / "cameras.csv").write_text(CAMERAS)
        succeed(env, "cameras", "import", folder / "cameras.csv")
        tokens = {holder: succeed(env, "token", "create", *holder) for holder in (CAMERA, OPERATOR)}
    else:
        succeed(env, "user", "list")
    if postgres:
        return env["DATABASE_URL"].rpartition("/")[2], tokens
    # Through SQLite, which takes in what is still in the journal.
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return file, tokens


def succeed(env, *arguments):
    done = run(*arguments, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Installation:
    """A data folder with one camera, `north`, and the processes that serve it."""

    def __init__(self, folder, postgres=None, env=None, broker="redis-server", cameras=CAMERAS):
        self.folder, self.port, self.processes = folder, free_port(), {}
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {"PLUMEWATCH_DATA": str(folder / "data"), "PLUMEWATCH_FTP_PORT": str(free_port())} | (env or {})
        folder.mkdir(exist_ok=True)
        # Only a test that brings no cameras, other code or its own data is about setting up.
        is_copied = cameras and "PYTHONPATH" not in self.env and not (folder / "data").exists()
        database, self._tokens = template(postgres, cameras == CAMERAS) if is_copied else ("template1", {})
        if is_copied and not postgres:
            (folder / "data").mkdir(0o700)
            shutil.copy(database, folder / "data")
        if postgres:
            port = str(free_port())
            redis = [need(broker), "--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", folder]
            self.launch("redis", redis).wait_for("Ready to accept")
            self.env |= {
                "DATABASE_URL": postgres.new_database(template=database),
                "REDIS_URL": f"redis://127.0.0.1:{port}/0",
            }
        if cameras and not self._tokens:
            (folder / "cameras.csv").write_text(cameras)
            self.command("cameras", "import", folder / "cameras.csv")

    def start(self):
        is_cluster = "REDIS_URL" in self.env
        self.launch("web", [*PLUMEWATCH, "web" if is_cluster else "up", "--port", str(self.port)])
        if is_cluster:
            self.launch("worker", [*PLUMEWATCH, "worker"])
        return self.connect()

    def connect(self):
        self.camera, self.operator = (self.client(*one, token=self._tokens.get(one)) for one in (CAMERA, OPERATOR))
        self.wait_until_up()
        return self

    def launch(self, name, command, **env):
        self.processes[name] = Process(command, self.folder / f"{name}.log", self.env | env)
        return self.processes[name]

    def command(self, *arguments):
        return succeed(self.env, *arguments)

    def client(self, *holder, token=None):
        headers = {"Authorization": f"Bearer {token or self.command('token', 'create', *holder)}"}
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
