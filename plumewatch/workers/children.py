"""The detection processes of `up`. They are a cluster's workers, with a pipe to their parent in place of the broker."""

import logging
import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
from django.conf import settings
from django.db import connection

from plumewatch.apps.membership.member import member
from plumewatch.apps.membership.models import Process, queue_of
from plumewatch.core import metrics
from plumewatch.core.database import DATABASE_OUTAGES, best_effort
from plumewatch.core.queue import passing_on, run_here
from plumewatch.vision.inference.runtimes import usable_cores
from plumewatch.web.events import send_to_group
from plumewatch.workers.pipe import EVENT, TASK, Pipe
from plumewatch.workers.takeover import free_work_of

logger = logging.getLogger(__name__)

MACHINE_BYTES_EACH, MOST_BY_DEFAULT = 2e9, 8
FROZEN_AFTER_S, STARTS_WITHIN_S, STOPS_WITHIN_S = 6, 120, 15
LONGEST_PAUSE_S = 30


def detection_processes() -> int:
    """With one, `up` detects by itself. With a broker, workers are the way to more."""
    by_machine = min(usable_cores(), int(psutil.virtual_memory().total / MACHINE_BYTES_EACH))
    return settings.DETECTION_PROCESSES or (1 if settings.REDIS_URL else min(max(by_machine, 1), MOST_BY_DEFAULT))


@contextmanager
def detecting_in(count: int) -> Iterator[None]:
    """Enters once each child has joined, or has failed to."""
    env = {name: value for name, value in os.environ.items() if name != "PLUMEWATCH_MEMORY_GB_FILE"}
    env["PLUMEWATCH_MEMORY_GB"] = str(settings.MEMORY_BYTES / count / 1e9)
    env["PYTHON_CPU_COUNT"] = str(math.ceil(usable_cores() / count))
    names = [f"{member.name}-{number + 1}" for number in range(count)]
    children = {queue_of(name): Child(name, env) for name in names}

    def pass_on(queue: str, task: str, *arguments: object) -> None:
        if (child := children.get(queue)) and (pipe := child.pipe):
            pipe.send(TASK, queue, task, *arguments)

    try:
        with passing_on(pass_on):
            for child in children.values():
                child.has_tried.wait()
            member.read_peers()
            yield
    finally:
        for child in children.values():
            child.stop()
        for child in children.values():
            child.keeper.join()


class Child:
    """It keeps its name when it is started again, so its views stay with it unless it is away for long."""

    def __init__(self, name: str, env: dict[str, str]) -> None:
        self._name, self._env, self._stopping = name, env, threading.Event()
        self._is_up, self._silent_s = False, 0
        self.pipe: Pipe | None = None
        self.has_tried = threading.Event()
        metrics.DETECTION_PROCESSES_DOWN.inc()
        self.keeper = threading.Thread(target=self._keep_running, name=name)
        self.keeper.start()

    def stop(self) -> None:
        self._stopping.set()

    def _keep_running(self) -> None:
        pause_s = 0
        while not self._stopping.wait(pause_s):
            started = time.monotonic()
            try:
                outcome = f"has ended with the code {self._run()}"
            except OSError as error:
                outcome = f"cannot be started: {error}"
            self._set_up(False)
            self.has_tried.set()
            if not self._stopping.is_set():
                logger.error("The detection process %s %s. Another takes its place", self._name, outcome)
                metrics.DETECTION_PROCESS_DEATHS.inc()
                self._free_its_views()
            pause_s = min(2 * pause_s + 1, LONGEST_PAUSE_S) if time.monotonic() - started < LONGEST_PAUSE_S else 0

    def _run(self) -> int:
        command = [sys.executable, "-m", "plumewatch.workers.detection_process", self._name]
        # Its own group spares it the server's Ctrl+C.
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self._env, process_group=0
        )
        assert process.stdin
        assert process.stdout
        self.pipe, self._silent_s = Pipe(process.stdout, process.stdin), 0
        (listener := threading.Thread(target=self._listen, args=[self.pipe], name=self._name)).start()
        # In steps and not by the clock, which would blame the child for a pause of the whole machine.
        while listener.is_alive() and not self._stopping.is_set():
            listener.join(1)
            self._silent_s += 1
            if self._silent_s > (FROZEN_AFTER_S if self._is_up else STARTS_WITHIN_S):
                # It may hold SQLite's write lock, which nothing else would free.
                logger.error("The detection process %s does not answer, and is killed", self._name)
                process.kill()
        self.pipe.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(STOPS_WITHIN_S)
        process.kill()
        listener.join()
        return process.wait()

    def _listen(self, pipe: Pipe) -> None:
        for kind, content in pipe:
            self._silent_s = 0
            self._set_up(True)
            self.has_tried.set()
            with best_effort(is_atomic=False):
                if kind == TASK:
                    run_here(*content)
                elif kind == EVENT:
                    send_to_group(*content)

    def _set_up(self, is_up: bool) -> None:
        metrics.DETECTION_PROCESSES_DOWN.inc(self._is_up - is_up)
        self._is_up = is_up

    def _free_its_views(self) -> None:
        """Failing that, its leases end by themselves."""
        with suppress(*DATABASE_OUTAGES):
            if process := Process.objects.filter(pk=self._name).first():
                free_work_of(process.tag)
        connection.close()
