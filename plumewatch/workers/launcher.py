"""Gives each job a process of its own, so that it holds no task thread and its crash harms nothing else."""

import subprocess
import sys
import threading

from django.db import connection

from plumewatch.apps.jobs.models import Job
from plumewatch.apps.jobs.services import claim, give_back, wake_waiting

_running: dict[subprocess.Popen[bytes], threading.Thread] = {}
_closing = threading.Event()


def launch_next(lane: str) -> None:
    if _closing.is_set() or not (job := claim(lane)):
        return
    command = [sys.executable, "-m", "plumewatch.workers.job_process", str(job.pk), str(job.holder)]
    # Its own group spares it the server's Ctrl+C. Its own session would also undo its low priority, on Linux.
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
    _running[process] = watcher = threading.Thread(target=_see_out, args=[process, job], daemon=True)
    watcher.start()


def stop_all() -> None:
    """Their jobs go back to waiting, and go on when a worker next runs."""
    _closing.set()
    for process, watcher in list(_running.items()):
        process.kill()
        watcher.join()


def _see_out(process: subprocess.Popen[bytes], job: Job) -> None:
    process.wait()
    try:
        give_back(job, crashed=not _closing.is_set())
        wake_waiting()
    finally:
        connection.close()
        del _running[process]
