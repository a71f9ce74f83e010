"""Prints a line of figures for a command, or for a stretch of a running process."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from tests.support.installation import Installation
from tests.support.processes import PLUMEWATCH, eventually


@contextmanager
def measuring(name: str, pid: int) -> Iterator[None]:
    """With its children. Memory is sampled every 20 ms."""
    process, stopped, sizes = psutil.Process(pid), threading.Event(), [0]

    def cpu_s() -> float:
        return sum(sum(one.cpu_times()[:4]) for one in (process, *process.children(recursive=True)))

    def sample() -> None:
        while True:
            with suppress(psutil.Error):
                sizes.append(sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
            if stopped.wait(0.02):
                return

    before_s, started = cpu_s(), time.monotonic()
    threading.Thread(target=sample, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
    print(f"{name:<36}{cpu_s() - before_s:8.2f}{time.monotonic() - started:9.1f}{max(sizes) / 1e6:10.0f}", flush=True)


def command(name: str, site: Installation, *arguments: object, may_fail: bool = False) -> None:
    process = site.launch("command", [*PLUMEWATCH, *map(str, arguments)])
    with measuring(name, process.pid):
        # Until it is waited for, an ended process still tells its times.
        eventually(lambda: psutil.Process(process.pid).status() == psutil.STATUS_ZOMBIE, 600)
    assert process.stop() == 0 or may_fail, process.output
