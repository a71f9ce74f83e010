"""`plumewatch up` with one detection process and with several, and what would limit it on more cores.

    .venv/bin/python -m benchmarks.processes.detection [PROCESSES...]

The frames are simulated 1080p JPEGs with no smoke. The first process's CPU time and the time for which SQLite's write
lock is held cannot be shared out, so the larger of the two bounds the rate. The lock is sampled from Linux's list.
"""

import re
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.uploading import Cameras
from plumewatch.core.data_folder import DATABASE_FILE
from plumewatch.vision.inference.runtimes import usable_cores
from tests.support.installation import Installation
from tests.support.processes import eventually

VIEWS, ROUNDS, MOST_WAITING, ROUND_LASTS_S = 48, 16, 48, 30
SAMPLER = """
import re, sys, time
while True:
    print(int(bool(re.search(sys.argv[1], open("/proc/locks").read()))), flush=True)
    time.sleep(0.005)
"""


def measure(processes: int, folder: Path) -> str:
    with (
        closing(Installation(folder, env={"PLUMEWATCH_DETECTION_PROCESSES": str(processes)})) as up,
        closing(sqlite3.connect(file := folder / "data" / DATABASE_FILE)) as database,
    ):
        cameras, parent = Cameras(up.start(), VIEWS, VIEWS), psutil.Process(up.processes["web"].pid)

        def waiting() -> int:
            return database.execute("SELECT count(*) FROM sequences_frame WHERE status = 'pending'").fetchone()[0]

        def send(rounds: int) -> None:
            for _ in range(rounds):
                eventually(lambda: waiting() <= MOST_WAITING)
                cameras.send(VIEWS, ROUND_LASTS_S)
            eventually(lambda: not waiting())

        def cpu_s() -> list[float]:
            return [sum(process.cpu_times()[:2]) for process in [parent, *parent.children()]]

        send(2)
        # SQLite's writer holds byte 120 of this file.
        held = rf"WRITE \d+ \w+:\w+:{Path(f'{file}-shm').stat().st_ino} 120 "
        sampler, before, started = (
            up.launch("sampler", [sys.executable, "-c", SAMPLER, held]),
            cpu_s(),
            time.monotonic(),
        )
        send(ROUNDS)
        seconds, frames, samples = time.monotonic() - started, ROUNDS * VIEWS, re.findall("[01]", sampler.output)
        first, *others = (1000 * (now - then) / frames for now, then in zip(cpu_s(), before, strict=True))
        locked_ms = 1000 * seconds / frames * samples.count("1") / len(samples)
        figures = frames / seconds, first, sum(others), locked_ms, up.processes["web"].megabytes
        return f"{processes:9}" + "".join(f"{figure:12.1f}" for figure in figures)


def main() -> None:
    print(f"{'':21}{'For each frame, in ms:':>36}")
    print(
        "processes" + "".join(f"{name:>12}" for name in ("frames/s", "first's CPU", "children's", "write lock", "MB"))
    )
    for processes in map(int, sys.argv[1:] or [1, max(usable_cores() // 2, 2)]):
        with tempfile.TemporaryDirectory() as scratch:
            print(measure(processes, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
