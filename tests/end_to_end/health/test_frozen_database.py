"""A PostgreSQL whose processes are stopped closes no connection, and its kernel still acknowledges what is sent."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import psutil

from tests.support.processes import PLUMEWATCH, eventually, run
from tests.support.receivers import Receiver

HEARTBEAT_FOR_EACH_LINE = """
import sys
from plumewatch.platform.startup import start_django
start_django()
from django.db import close_old_connections
from plumewatch.apps.operations.heartbeat import outgoing_heartbeat
for line in sys.stdin:
    outgoing_heartbeat()
    close_old_connections()
    print("done", flush=True)
"""
SLOW_QUERY = """
from plumewatch.platform.startup import load_settings
load_settings()
from django.db import connection
from plumewatch.platform.postgresql import base
base.SILENCE_DOUBTED_AFTER_S = 0.2
print(connection.cursor().execute("SELECT 'answered' FROM pg_sleep(1)").fetchone()[0])
"""


@contextmanager
def frozen(postgres):
    (server := psutil.Process(postgres.process.pid)).suspend()
    stopped = [server]
    try:
        for backend in server.children():
            backend.suspend()
            stopped.append(backend)
        yield
    finally:
        for process in reversed(stopped):
            process.resume()


def test_nothing_is_green_or_hangs_while_the_database_is_frozen_and_all_goes_on_after(prepare, postgres):
    cluster = prepare(postgres=postgres)
    cluster.launch("web", [*PLUMEWATCH, "web", "--port", str(cluster.port)], PLUMEWATCH_DATABASE_POOL="true")
    cluster.launch("worker", [*PLUMEWATCH, "worker"])
    cluster.connect().send([-4])
    cluster.settle()
    with closing(Receiver()) as monitor, ThreadPoolExecutor() as threads:
        env = os.environ | cluster.env | {"PLUMEWATCH_HEARTBEAT_URL": monitor.address}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-c", HEARTBEAT_FOR_EACH_LINE], env=env, **pipes) as chore:

            def has_heartbeat():
                monitor.gets.clear()
                print(file=chore.stdin, flush=True)
                assert chore.stdout.readline() == "done\n"
                return bool(monitor.gets)

            def signals():
                asked = [
                    threads.submit(has_heartbeat),
                    threads.submit(lambda: httpx.get(f"{cluster.url}/healthz", timeout=60).status_code),
                    threads.submit(lambda: cluster.upload(-3).status_code),
                    threads.submit(lambda: "database cannot be used" in run("doctor", env=cluster.env).stdout),
                ]
                return [one.result(60) for one in asked]

            eventually(has_heartbeat)
            with frozen(postgres):
                assert signals() == [False, 503, 503, True]
            eventually(has_heartbeat)
    cluster.wait_until_up()
    cluster.send(range(-3, 7))
    assert len(eventually(lambda: cluster.listed("alarms"))) == 1


def test_a_slow_query_is_not_taken_for_a_frozen_database(postgres, tmp_path):
    env = {"PLUMEWATCH_DATA": str(tmp_path), "DATABASE_URL": postgres.new_database()}
    done = run("-c", SLOW_QUERY, env=env, command=[sys.executable])
    assert done.stdout == "answered\n", done.stderr
