"""Real servers on loopback: Plumewatch's own commands, PostgreSQL and Redis."""

import importlib.util
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.support import footage

PLUMEWATCH = [sys.executable, "-m", "plumewatch"]
CAMERAS = "site,camera,latitude,longitude,elevation_m,azimuth,fov,timezone\nRidge,north,40,-8,900,0,60,Europe/Lisbon\n"


def need(program, *also_in):
    """A program's path. Where it is missing the test is skipped, except in CI."""
    if found := shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *map(str, also_in)])):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=90):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError):
            if result := check():
                return result
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.1)


def run(*arguments, env=None, cwd=None, command=PLUMEWATCH):
    environment = os.environ | (env or {})
    return subprocess.run([*command, *map(str, arguments)], env=environment, cwd=cwd, capture_output=True, text=True)


class Process:
    def __init__(self, command, log, env=None, **options):
        self._command, self._log, self._options = command, log, {"env": os.environ | (env or {})} | options
        self.start()

    def start(self):
        with self._log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._options)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def stop(self, signal=15):
        self._process.send_signal(signal)
        try:
            return self._process.wait(20)
        finally:
            self.kill()

    @property
    def pid(self):
        return self._process.pid

    @property
    def megabytes(self):
        return int(Path(f"/proc/{self._process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6

    @property
    def output(self):
        return self._log.read_text()

    def wait_for(self, pattern):
        def found():
            assert self._process.poll() is None, self.output
            return re.search(pattern, self.output)

        return eventually(found)[0]


class Postgres:
    def __init__(self):
        programs = Path(need("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin")))).parent
        self._folder, self._port, self._databases = Path(tempfile.mkdtemp(prefix="postgres-")), free_port(), 0
        # PostgreSQL refuses to run as root.
        owner = {"user": "nobody"} if os.geteuid() == 0 else {}
        if owner:
            shutil.chown(self._folder, "nobody")
        data, options = self._folder / "data", owner | {"cwd": self._folder}
        initdb = [programs / "initdb", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-sync", data]
        subprocess.run(initdb, check=True, capture_output=True, **options)
        server = [programs / "postgres", "-D", data, "-p", str(self._port), "-h", "127.0.0.1", "-k", ""]
        self.process = Process(server, self._folder / "log", **options)
        self.process.wait_for("ready to accept connections")

    def new_database(self):
        import psycopg

        self._databases += 1
        address = f"postgres://test@127.0.0.1:{self._port}"
        with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE test{self._databases}")
        return f"{address}/test{self._databases}"

    def close(self):
        self.process.stop(signal=2)
        shutil.rmtree(self._folder)


class Installation:
    """A data folder with one camera, `north`, and the processes that serve it."""

    def __init__(self, folder, postgres=None, env=None):
        self.folder, self.port, self.processes = folder, free_port(), {}
        self.url, self.env = (
            f"http://127.0.0.1:{self.port}",
            {"PLUMEWATCH_DATA": str(folder / "data"), "PLUMEWATCH_FTP_PORT": str(free_port())} | (env or {}),
        )
        if postgres:
            port = str(free_port())
            redis = [need("redis-server"), "--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", folder]
            self.launch("redis", redis).wait_for("Ready to accept")
            self.env |= {"DATABASE_URL": postgres.new_database(), "REDIS_URL": f"redis://127.0.0.1:{port}/0"}
        (folder / "cameras.csv").write_text(CAMERAS)
        self.command("cameras", "import", folder / "cameras.csv")

    def start(self):
        is_cluster = "REDIS_URL" in self.env
        self.launch("web", [*PLUMEWATCH, "web" if is_cluster else "up", "--port", str(self.port)])
        if is_cluster:
            self.launch("worker", [*PLUMEWATCH, "worker"])
        self.camera, self.operator = self.client("--camera", "north"), self.client("--role", "operator")
        self.wait_until_up()
        return self

    def launch(self, name, command):
        self.processes[name] = Process(command, self.folder / f"{name}.log", self.env)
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
        eventually(lambda: httpx.get(f"{self.url}/healthz", timeout=30).status_code == 200)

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

    def settle(self):
        eventually(lambda: not self.listed("frames", status="pending"))

    def close(self):
        for process in reversed(self.processes.values()):
            process.kill()


def needs_extra(module):
    """Skips where an extra is not installed, except in CI."""
    is_missing = not (os.environ.get("CI") or importlib.util.find_spec(module))
    return pytest.mark.skipif(is_missing, reason=f"{module} is not installed.")
