"""What an admin who knows Celery expects of a cluster."""

import json
import shutil
import signal
import sys
from pathlib import Path

import redis

from tests.support import footage
from tests.support.processes import PLUMEWATCH, eventually, run

FAILING_ONCE = """
from celery.worker.consumer import Consumer
from plumewatch.cli import main
ready = Consumer.on_ready
def fail(consumer):
    Consumer.on_ready = ready
    raise AttributeError("as when the broker dies during an acknowledgement")
Consumer.on_ready = fail
main()
"""


def celery(cluster, *arguments):
    env = cluster.env | {"DJANGO_SETTINGS_MODULE": "plumewatch.platform.settings"}
    return run("-A", "plumewatch.platform", *arguments, env=env, command=[sys.executable, "-m", "celery"]).stdout


def inspect(cluster, what):
    return json.loads(celery(cluster, "inspect", what, "--json", "--timeout", 3) or "{}")


def test_celery_gets_over_a_fault_carries_every_kind_of_work_and_shows_its_backlog(
    prepare, postgres, receiver, tmp_path
):
    cluster = prepare(postgres=postgres)
    cluster.launch("web", [*PLUMEWATCH, "web", "--port", str(cluster.port)])
    worker = cluster.launch("worker", [sys.executable, "-c", FAILING_ONCE, "worker"])
    admin = cluster.connect().client("--role", "admin")
    worker.wait_for("Unrecoverable error")
    [(node, queues)] = eventually(lambda: inspect(cluster, "active_queues")).items()
    assert {one["name"].partition(".")[0] for one in queues} == {"detection", "messages", "chores", "data", "training"}
    rule = {"name": "Duty", "channel": "webhook", "address": receiver.address, "events": ["raised"]}
    admin.post("rules/", json=rule).raise_for_status()

    cluster.send([-4])
    worker.signal(signal.SIGSTOP)
    cluster.send(range(-3, 0))
    assert cluster.metrics()["plumewatch_queue_length", "detection"] >= 2
    worker.signal(signal.SIGCONT)
    cluster.send(range(7))
    eventually(lambda: receiver.bodies)
    archive = Path(shutil.make_archive(tmp_path / "pictures", "zip", footage.write_folder(tmp_path / "hill", [20, 21])))
    admin.post("datasets/import/", files={"files": (archive.name, archive.read_bytes())}).raise_for_status()
    tasks = {f"plumewatch.{name}" for name in ("detect", "send_messages", "run_job", "wake_snoozed")}
    eventually(lambda: inspect(cluster, "stats")[node]["total"].keys() >= tasks)

    celery(cluster, "control", "shutdown")
    eventually(lambda: worker.has_ended)
    assert (worker.stop(), cluster.metrics()["plumewatch_processes", "worker"]) == (0, 0)
    [job] = cluster.listed("jobs")
    assert job["status"] in {"waiting", "done"}, job["outcome"]


def test_the_schedule_outlives_the_broker_and_the_process_that_kept_it(cluster):
    broker = redis.Redis.from_url(cluster.env["REDIS_URL"])

    def last_chore_due():
        return broker.zscore("redbeat::schedule", "redbeat:plumewatch.wake_snoozed")

    eventually(last_chore_due)
    cluster.launch("scheduler", [*PLUMEWATCH, "scheduler"]).wait_for("Scheduler ready")
    for name in ("worker", "redis"):
        cluster.processes[name].kill()
    cluster.processes["redis"].start()
    eventually(lambda: cluster.processes["redis"].output.count("Ready to accept") == 2)
    first = eventually(last_chore_due)
    assert eventually(lambda: last_chore_due() > first)
