"""PostgreSQL and SeaweedFS, on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import httpx
import psycopg

from plumewatch.platform.compose_secrets import write_secrets
from tests.support.processes import Process, eventually, free_port, need


class Postgres:
    def __init__(self, *settings, user="test", password=""):
        programs = Path(need("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin")))).parent
        self._folder, self.port = Path(tempfile.mkdtemp(prefix="postgres-")), free_port()
        self._address = f"postgres://{user}:{password}@127.0.0.1:{self.port}"
        # PostgreSQL refuses to run as root.
        owner = {"user": "nobody"} if os.geteuid() == 0 else {}
        if owner:
            shutil.chown(self._folder, "nobody")
        data, options = self._folder / "data", owner | {"cwd": self._folder}
        (self._folder / "password").write_text(password)
        login = ["--auth=scram-sha-256", "--pwfile=password"] if password else ["--auth=trust"]
        initdb = [programs / "initdb", *login, f"--username={user}", "--encoding=UTF8", "--no-sync", data]
        subprocess.run(initdb, check=True, capture_output=True, **options)
        server = [programs / "postgres", "-D", data, "-p", str(self.port), "-h", "127.0.0.1", "-k", "", *settings]
        self.process = Process(server, self._folder / "log", **options)
        self.process.wait_for("ready to accept connections")

    def new_database(self, name=None, template="template1"):
        name = name or f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{self._address}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"{self._address}/{name}"

    def close(self):
        self.process.stop(signal=2)
        shutil.rmtree(self._folder)


def own_ports():
    """For SeaweedFS's parts, which otherwise take fixed ones."""
    parts = ["master.port", "volume.port", "filer.port"]
    return [f"-{part}={free_port()}" for part in [*parts, *(f"{part}.grpc" for part in [*parts, "s3.port"])]]


class Seaweed:
    def __init__(self):
        self._folder, port = Path(tempfile.mkdtemp(prefix="seaweed-")), free_port()
        self._address = f"http://127.0.0.1:{port}"
        write_secrets(self._folder)
        command = [
            *[need("weed"), "server", f"-dir={self._folder}", "-ip=127.0.0.1", "-master.telemetry=false"],
            *["-master.volumeSizeLimitMB=1024", "-volume.max=200", "-volume.minFreeSpace=100MiB", *own_ports()],
            *["-s3", f"-s3.port={port}", "-s3.port.iceberg=0", f"-s3.config={self._folder / 's3.json'}"],
        ]
        self.process = Process(command, self._folder / "log")
        eventually(lambda: httpx.get(f"{self._address}/healthz").is_success)

    def new_bucket(self):
        """The settings for one."""
        return {
            "PLUMEWATCH_BUCKET": f"test-{uuid.uuid4().hex}",
            "AWS_ENDPOINT_URL": self._address,
            "AWS_ACCESS_KEY_ID": "plumewatch",
            "AWS_SECRET_ACCESS_KEY": (self._folder / "s3").read_text(),
        }

    def close(self):
        self.process.kill()
        shutil.rmtree(self._folder)
