"""docker-compose.yml without Docker: its own commands and settings, as processes on loopback."""

import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from tests.support.installation import CAMERAS
from tests.support.processes import eventually, free_port, need, run
from tests.support.servers import Postgres, own_ports

ROOT = Path(__file__).parents[2]
FIRE = range(-4, 7)


@pytest.fixture(scope="module")
def services():
    compose = [need("docker-compose"), "--env-file", os.devnull, "--profile", "gpu"]
    done = run("config", "--format", "json", "--no-env-resolution", cwd=ROOT, command=compose)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def test_only_the_console_and_ftp_are_published_and_only_on_loopback(services):
    published = {(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", ())}
    assert published == {("web", "127.0.0.1"), ("sources", "127.0.0.1")}
    assert all(list(services[name]["networks"]) == ["inner"] for name in ("postgres", "valkey", "seaweedfs"))


def test_its_commands_make_a_cluster_whose_workers_come_and_go(services, prepare, receiver, tmp_path):
    cluster = prepare(cameras=None, env={"PLUMEWATCH_HEARTBEAT_URL": receiver.address})
    for folder in ("secrets", "frames"):
        (tmp_path / folder).mkdir()
    local = {
        "/secrets": f"{tmp_path}/secrets",
        "/frames": f"{tmp_path}/frames",
        "-dir=/data": f"-dir={tmp_path}/frames",
        "0.0.0.0": "127.0.0.1",
    }
    local |= {"6379": str(free_port()), "8333": str(free_port()), "8000": str(cluster.port)}
    local |= {
        f"{before}{host}:": f"{before}127.0.0.1:"
        for before, host in [("@", "postgres"), ("/", "valkey"), ("/", "seaweedfs")]
    }

    def here(text):
        for there, replacement in local.items():
            text = text.replace(there, replacement) if not text.startswith(str(tmp_path)) else text
        return text

    def command_of(name):
        program, *arguments = map(here, services[name]["command"])
        return [need(program, Path(sys.executable).parent) if name != "seaweedfs" else program, *arguments]

    assert run(*command_of("secrets")[1:], command=[sys.executable]).returncode == 0
    is_refused = subprocess.run(command_of("sync-frames"), capture_output=True, check=True).stderr
    role = services["postgres"]["environment"]
    password = Path(here(role["POSTGRES_PASSWORD_FILE"])).read_text()
    with closing(
        Postgres(*services["postgres"]["command"][1:], user=role["POSTGRES_USER"], password=password)
    ) as postgres:
        postgres.new_database(role["POSTGRES_USER"])
        local["5432"] = str(postgres.port)
        cluster.launch("valkey", [*command_of("valkey"), "--bind", "127.0.0.1"])
        cluster.launch("seaweedfs", [need("weed"), *command_of("seaweedfs"), *own_ports()])
        cluster.env = {name: here(value) for name, value in services["web"]["environment"].items()} | cluster.env

        def start(name, service):
            # A data folder each: nothing may pass between them but through the services.
            wants_gpu = services[service]["environment"].get("PLUMEWATCH_RUNTIME") == "cuda"
            own = {
                "PLUMEWATCH_DATA": str(tmp_path / name),
                "PLUMEWATCH_RUNTIME": "onnxruntime" if wants_gpu else "auto",
            }
            return cluster.launch(name, command_of(service), **own)

        for name in ("web", "worker", "scheduler", "sources"):
            start(name, name)
        (tmp_path / "cameras.csv").write_text(CAMERAS)
        cluster.command("cameras", "import", tmp_path / "cameras.csv")
        cluster.connect()
        eventually(lambda: run("doctor", env=cluster.env).stdout.count("Fault:") == 1)

        cluster.send(FIRE[:4])
        cluster.settle()
        start("gpu-worker", "gpu-worker").wait_for("Worker ready")
        cluster.send(FIRE[4:6])
        assert cluster.processes["worker"].stop() == 0
        cluster.send(FIRE[6:])
        cluster.settle()
        [alarm] = cluster.listed("alarms")
        assert httpx.get(cluster.url + alarm["image"], headers=cluster.operator.headers).is_success

        def total(name):
            return sum(value for key, value in cluster.metrics().items() if key[0] == name)

        eventually(lambda: total("plumewatch_frames_stored_total") == len(FIRE))
        counts = {key[1]: value for key, value in cluster.metrics().items() if key[0] == "plumewatch_processes"}
        assert counts == {"up": 0, "web": 2, "worker": 1, "scheduler": 1, "sources": 1}
        assert (total("plumewatch_alarms_open"), cluster.command("doctor").splitlines()[-1]) == (1, "No faults.")
        assert eventually(lambda: receiver.gets)
        volumes = run(*(tmp_path / "frames").glob("plumewatch_*.dat"), command=[need("lsattr")]).stdout.splitlines()
        assert is_refused or {"S" in line.split()[0] for line in volumes} == {True}
        ours = ("web", "worker", "gpu-worker", "scheduler", "sources")
        lines = [json.loads(line) for name in ours for line in cluster.processes[name].output.splitlines()]
        assert [line["view"] for line in lines if line.get("alarm") == alarm["id"]] == [alarm["view"]]
        assert not [line for line in lines if line["level"] == "ERROR" and "heartbeat" not in line["message"]]
