"""Runs the tasks, the chores and the camera sources: inside the web process when embedded, or apart."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from django.conf import settings
from django.db import close_old_connections
from django.utils import timezone

import plumewatch.workers.tasks  # noqa: F401
from plumewatch.apps.alarms.detection import sweep
from plumewatch.apps.alarms.leases import release_all
from plumewatch.apps.alarms.raising import wake_snoozed
from plumewatch.apps.datasets.removing import discard_abandoned
from plumewatch.apps.health.assessing import assess
from plumewatch.apps.jobs.models import Lane
from plumewatch.apps.jobs.services import clear_old_files, wake_waiting
from plumewatch.apps.notifications.outbox import has_mail
from plumewatch.apps.registry.live import starting_detector
from plumewatch.apps.registry.services import keep_schedule
from plumewatch.apps.sequences.retention import tidy
from plumewatch.platform import queue
from plumewatch.workers import launcher
from plumewatch.workers.courier import Courier
from plumewatch.workers.sources.supervisor import Supervisor

logger = logging.getLogger(__name__)

SWEEP_EVERY_S, MAIL_EVERY_S, ASSESS_EVERY_S, TIDY_EVERY_S, SUPERVISE_EVERY_S = 3.0, 1.0, 5.0, 30.0, 0.5
CLEAR_UP_EVERY_S = 600.0
QUEUES = (queue.DETECTION, *Lane.values)
DEFAULT_THREADS = min(max(os.cpu_count() or 2, 2), 8)


@contextmanager
def embedded_workers() -> Iterator[None]:
    starting_detector()
    if not settings.REDIS_URL:
        release_all()
    executor = ThreadPoolExecutor(DEFAULT_THREADS, "task")
    queue.run_tasks_on(executor)
    try:
        with _chores():
            yield
    finally:
        queue.run_tasks_on(None)
        executor.shutdown(cancel_futures=True)


def run_celery_worker(threads: int | None, queues: list[str]) -> None:
    """Threads, not processes: they share the view memories, and the heavy work releases the GIL."""
    starting_detector()
    options = ["--pool=threads", f"--concurrency={threads or DEFAULT_THREADS}", "--loglevel=WARNING"]
    options.append(f"--queues={','.join(queues)}")
    with _chores():
        logger.info("Worker ready for %s", ", ".join(queues))
        queue.app.start(["--quiet", "worker", *options, "--without-gossip", "--without-mingle", "--without-heartbeat"])


@contextmanager
def camera_sources(host: str, kinds: list[str] | None = None) -> Iterator[None]:
    with closing(Supervisor(host, kinds)) as supervisor, _repeating(supervisor.supervision, SUPERVISE_EVERY_S):
        yield


@contextmanager
def _chores() -> Iterator[None]:
    started = timezone.now()

    def assessment() -> None:
        assess(watching_since=started)

    with (
        closing(Courier()) as courier,
        _repeating(sweep, SWEEP_EVERY_S),
        _repeating(wake_snoozed, SWEEP_EVERY_S),
        _repeating(assessment, ASSESS_EVERY_S),
        _repeating(tidy, TIDY_EVERY_S),
        _repeating(courier.delivery_round, MAIL_EVERY_S, has_mail),
        _repeating(wake_waiting, SWEEP_EVERY_S),
        _repeating(keep_schedule, CLEAR_UP_EVERY_S),
        _repeating(clear_old_files, CLEAR_UP_EVERY_S),
        _repeating(discard_abandoned, CLEAR_UP_EVERY_S),
    ):
        try:
            yield
        finally:
            launcher.stop_all()


@contextmanager
def _repeating(chore: Callable[[], None], every_s: float, sooner: threading.Event | None = None) -> Iterator[None]:
    stopped, sooner = threading.Event(), sooner or threading.Event()

    def repeat() -> None:
        while not stopped.is_set():
            close_old_connections()
            try:
                chore()
            except Exception:
                logger.exception("The %s failed, and will be tried again", chore.__name__)
            sooner.wait(every_s)
            sooner.clear()

    threading.Thread(target=repeat, name=chore.__name__, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
