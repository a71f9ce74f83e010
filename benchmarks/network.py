"""Paper A's network, 230 cameras and 1,850 views, on PostgreSQL, Valkey and SeaweedFS, all on this machine.

    .venv/bin/python -m benchmarks.network [hold] [scaling] [intake] [pages]

hold     Ten minutes at the rate that detection keeps up with, then two at twice that.
scaling  A backlog searched by one worker on one core, and by two on a core each.
intake   Uploads with no worker running.
pages    With ten million frame rows, beside the same pages with a hundredth of that.

Pictures are simulated 1080p JPEGs. Needs Linux, two cores, 24 GB, and the servers that `.ci/run` installs.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import psutil
import psycopg

from benchmarks.console_speed import PAGE_MS, PAGES, page_times
from benchmarks.uploading import Cameras
from tests.support.installation import Installation
from tests.support.processes import PLUMEWATCH, eventually, run
from tests.support.servers import Postgres, Seaweed

CAMERAS, VIEWS, FRAME_ROWS = 230, 1850, 10_000_000
HOLD_MINUTES, OVERLOAD_MINUTES, KEPT_WAITING = int(os.environ.get("HOLD_MINUTES", 10)), 2, 60
WORKER_GB = 7.5
"""Room for half of the views."""
WANTED_SCALING, WANTED_INTAKE, FLAT_WITHIN = 1.7, 150, 1.05
# As docker-compose.yml has them.
DATABASE_SETTINGS = ["-c", "shared_buffers=1GB", "-c", "max_wal_size=4GB"]
WEB = ["web", "--processes", "2"]


@contextmanager
def cluster() -> Iterator[tuple[Installation, Callable[[str], float]]]:
    """With its web processes running, and a way to read one number from its database."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Postgres(*DATABASE_SETTINGS)) as postgres,
        closing(Seaweed()) as s3,
    ):
        installation = Installation(Path(folder), postgres, s3.new_bucket(), "valkey-server")
        with closing(installation), psycopg.connect(installation.env["DATABASE_URL"], autocommit=True) as database:
            installation.launch("web", [*PLUMEWATCH, *WEB, "--port", str(installation.port)])
            yield installation.connect(), lambda query: float(database.execute(query).fetchone()[0] or 0)


def frames_that_are(status: str) -> str:
    return f"SELECT count(*) FROM sequences_frame WHERE status = '{status}'"


def start_workers(installation: Installation, count: int, threads: int = 2) -> None:
    for number, core in enumerate(sorted(os.sched_getaffinity(0))[:count]):
        installation.launch(
            f"worker {number}", ["taskset", "-c", str(core), *PLUMEWATCH, "worker", f"--threads={threads}"]
        )
    eventually(lambda: installation.metrics()["plumewatch_processes", "worker"] == count)


def database_cpu_s(number: Callable[[str], float]) -> float:
    server = psutil.Process(int(number("SELECT pg_backend_pid()"))).parent()
    assert server
    return sum(sum(process.cpu_times()[:4]) for process in (server, *server.children()))


def hold() -> bool:
    with cluster() as (installation, number):
        cameras = Cameras(installation, CAMERAS, VIEWS)
        installation.launch("scheduler", [*PLUMEWATCH, "scheduler"])
        installation.env["PLUMEWATCH_MEMORY_GB"] = str(WORKER_GB)
        start_workers(installation, 2)
        ours = [process for name, process in installation.processes.items() if name != "redis"]
        lag = "SELECT extract(epoch FROM now() - min(received_at)) FROM sequences_frame WHERE status = 'pending'"

        def minute(name: str, due_now: Callable[[], float]) -> tuple[float, float]:
            started, sent, processed, lags = time.monotonic(), cameras.sent, number(frames_that_are("judged")), []
            while time.monotonic() - started < 60:
                cameras.send(int(due_now()))
                lags.append(number(lag))
                time.sleep(0.25)
            seconds, gigabytes = time.monotonic() - started, sum(process.megabytes for process in ours) / 1000
            rate = (number(frames_that_are("judged")) - processed) / seconds
            print(
                f"{name}: {(cameras.sent - sent) / seconds:4.1f} sent and {rate:4.1f} searched a second, longest wait "
                f"{max(lags):3.0f} s, {number(frames_that_are('skipped')):.0f} skipped so far, {gigabytes:.2f} GB",
                flush=True,
            )
            return rate, gigabytes

        database_s = database_cpu_s(number)
        rates, sizes = zip(
            *(
                minute(f"minute {n + 1:2}", lambda: KEPT_WAITING - number(frames_that_are("pending")))
                for n in range(HOLD_MINUTES)
            ),
            strict=True,
        )
        database_ms = 1000 * (database_cpu_s(number) - database_s) / cameras.sent
        lost = number("SELECT count(*) FROM sequences_frame WHERE status IN ('skipped', 'failed')")
        seen = number("SELECT count(DISTINCT view_id) FROM sequences_frame WHERE status = 'judged'")
        # A view's memory grows until it has each of its past pictures, which takes seven minutes.
        full = 2 * len(rates) // 3
        rate, growth = statistics.mean(rates[len(rates) // 3 :]), sizes[-1] / sizes[full]
        print(f"{seen:.0f} views at {rate:.1f} frames/s. Memory ends at {growth:.3f} of minute {full + 1}'s.")
        print(f"PostgreSQL took {database_ms:.1f} ms of CPU a frame, with this benchmark's own counting.")
        began, before = time.monotonic(), cameras.sent
        for _ in range(OVERLOAD_MINUTES):
            minute("overloaded", lambda: min(before + 2 * rate * (time.monotonic() - began) - cameras.sent, 100))
        return (seen, lost) == (VIEWS, 0) and growth < FLAT_WITHIN


def scaling() -> bool:
    """On one core a worker takes one thread by default. Two are shown beside that."""
    rates = {}
    with cluster() as (installation, number):
        for count, threads in [(1, 1), (2, 1), (1, 2), (2, 2)]:
            cameras = Cameras(installation, 20 * count, 160 * count, f"run-{len(rates)}")
            # Minutes apart by their own clocks, so that none is skipped.
            cameras.send(4 * 160 * count, round_lasts_s=240)
            backlog = number(frames_that_are("pending"))
            start_workers(installation, count, threads)
            marks = []
            for share in (0.85, 0.2):
                while (left := number(frames_that_are("pending"))) > share * backlog:
                    time.sleep(0.25)
                marks.append((left, time.monotonic()))
            rates[count, threads] = (marks[0][0] - marks[1][0]) / (marks[1][1] - marks[0][1])
            installation.settle()
            for index in range(count):
                installation.processes[f"worker {index}"].stop()
        assert not number(frames_that_are("skipped"))
    for threads in (1, 2):
        one, two = rates[1, threads], rates[2, threads]
        print(f"--threads {threads}: one worker {one:.1f} frames/s, and two {two:.1f}: {two / one:.2f}x.")
    return rates[2, 1] / rates[1, 1] >= WANTED_SCALING


def intake() -> bool:
    with cluster() as (installation, number):
        cameras = Cameras(installation, CAMERAS, VIEWS)
        cameras.send(VIEWS)
        started = time.monotonic()
        waits = cameras.send(2 * VIEWS)
        rate = 2 * VIEWS / (time.monotonic() - started)
        assert number(frames_that_are("pending")) == 3 * VIEWS
    print(f"{rate:.0f} uploads/s of {cameras.kilobytes:.0f} kB, p95 {1000 * np.percentile(waits, 95):.0f} ms.")
    return rate >= WANTED_INTAKE


def pages() -> bool:
    times = []
    for views, rows in [(VIEWS // 100, FRAME_ROWS // 100), (VIEWS, FRAME_ROWS)]:
        with cluster() as (installation, _):
            filled = run(views, rows, env=installation.env, command=[sys.executable, "-m", "benchmarks.season"])
            assert not filled.returncode, filled.stderr
            admin = installation.login_link("reader", "admin")
            limited = installation.command(
                "user", "create", "local", "--role", "curator", "--site", "Mast 0", "--url", installation.url
            )
            own = [path for path in PAGES if not any(part in path for part in ("/400/", "/datasets/"))]
            times.append(
                page_times(installation, admin, [*PAGES, "/metrics", "/setup/system/", "/setup/storage/", "/setup/"])
                | {f"{path} for one site": taken for path, taken in page_times(installation, limited, own).items()}
            )
    small, large = times
    for path in sorted(large, key=large.__getitem__)[-12:]:
        print(f"{path:54}{small[path]:6.0f} ms{large[path]:6.0f} ms{large[path] / small[path]:6.1f}x")
    print(f"The console {large['/']:.0f} ms; the median of {len(large)} is {statistics.median(large.values()):.0f} ms.")
    return max(large.values()) <= PAGE_MS


if __name__ == "__main__":
    parts = {part.__name__: part for part in (hold, scaling, intake, pages)}
    sys.exit(not all([parts[name]() for name in sys.argv[1:] or parts]))  # noqa: C419  (Every part runs.)
