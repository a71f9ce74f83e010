"""What a process runs beside its main thread, by its duties: all of them when embedded, or a cluster's share."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from datetime import timedelta
from functools import partial
from importlib import import_module
from typing import Any

from celery import beat, signals
from celery.worker import state
from django.conf import settings
from django.db import close_old_connections
from django.utils import timezone
from filelock import FileLock, Timeout
from kombu.asynchronous import set_event_loop
from redbeat import RedBeatScheduler
from redis import RedisError

from plumewatch.apps.detection.models import ViewLease
from plumewatch.apps.frames.storage_check import check_storage
from plumewatch.apps.jobs.models import JobQueue
from plumewatch.apps.jobs.services import clear_old_checkpoints
from plumewatch.apps.maps.terrain import fetch_terrain
from plumewatch.apps.membership.member import DETECTOR, member
from plumewatch.apps.membership.models import HEARTBEAT_EVERY_S, PAGES, STORING_KINDS, Kind, Process, queue_of
from plumewatch.apps.registry.detectors import detector_fault, starting_detector
from plumewatch.core.allocator import keep_freed_memory, trim_heap
from plumewatch.core.data_folder import last_address
from plumewatch.core.errors import InputError
from plumewatch.core.queue import CHORES, DETECTION, MESSAGES, broker_fault, check_broker, run_here, serving_here
from plumewatch.core.storage import OUTAGES, forget_old_copies
from plumewatch.platform.celery import app
from plumewatch.vision.inference.runtimes import usable_cores
from plumewatch.workers import tasks
from plumewatch.workers.children import detecting_in, detection_processes
from plumewatch.workers.sources.supervisor import RUNNERS, Supervisor
from plumewatch.workers.takeover import Takeover

logger = logging.getLogger(__name__)

WORKER_QUEUES = (DETECTION, *JobQueue.values)
DEFAULT_THREADS = min(usable_cores(), 8)
THREADS = {MESSAGES: 16, CHORES: 4, **dict.fromkeys(JobQueue.values, 1)}


def everything(host: str) -> AbstractContextManager[None]:
    """For `up`, beside the web server. With a broker, workers elsewhere may share the work, and take the jobs."""
    duties, processes = (
        [PAGES, CHORES, *RUNNERS, *([] if settings.REDIS_URL else JobQueue.values)],
        detection_processes(),
    )
    keep_freed_memory()
    if processes > 1:
        return running(Kind.EMBEDDED, duties, host=host, children=processes)
    return running(Kind.EMBEDDED, [*duties, DETECTION], host=host)


@contextmanager
def running(
    kind: Kind, duties: list[str], *, threads: int | None = None, host: str = "", children: int = 0, name: str = ""
) -> Iterator[None]:
    """`children` are the detection processes that it is to start, and `name` is given to one of those."""
    threads = (threads or DEFAULT_THREADS) if DETECTION in duties else 1
    storage_check = partial(check_storage, stores_frames=kind in STORING_KINDS)
    if DETECTION in duties or children:
        starting_detector()
    with ExitStack() as parts:

        def repeat(every_s: float, work: Callable[[], None]) -> None:
            parts.enter_context(repeating(work, every_s))

        if kind == Kind.EMBEDDED and not settings.REDIS_URL:
            parts.enter_context(_alone())
        member.join(kind, duties, threads, name)
        with suppress(*OUTAGES):
            storage_check()
            member.heartbeat()
        parts.callback(_leave)
        repeat(HEARTBEAT_EVERY_S, member.heartbeat)
        if settings.REDIS_URL:
            repeat(2, check_broker)
        repeat(2, storage_check)
        repeat(600, forget_old_copies)
        repeat(600, clear_old_checkpoints)
        if DETECTION in duties:
            # An alarm's links need the routes, which take half a second to import.
            import_module(settings.ROOT_URLCONF)
            threading.Thread(target=starting_detector().warm_up, name="warm-up").start()
            tasks.detection_slots.release(threads)
            repeat(5, partial(member.check, DETECTOR, detector_fault))
            repeat(60, trim_heap)
            repeat(30, fetch_terrain)
        if queues := _queues_for(duties, threads):
            parts.enter_context(serving_here(queues))
            if settings.REDIS_URL:
                parts.enter_context(_celery_worker(queues))
            parts.callback(tasks.stopping.set)
            if children:
                parts.enter_context(detecting_in(children))
            repeat(1, partial(tasks.sweep, duties))
        if CHORES in duties:
            repeat(0.2, Takeover().take_over)
            if settings.REDIS_URL:
                repeat(2, _celery_beat)
            for chore, entry in app.conf.beat_schedule.items():
                repeat(entry["schedule"], partial(_chore_without_broker, chore))
        if RUNNERS.keys() & duties:
            repeat(0.5, parts.enter_context(closing(Supervisor(host))).supervise)
        yield


def _queues_for(duties: list[str], detection_threads: int) -> dict[str, int]:
    """With their threads. Whoever may do the chores sends messages too. Detection's extra one gathers views."""
    queues = {name: THREADS[name] for name in [*duties, MESSAGES] if name in THREADS and CHORES in duties}
    return queues | ({queue_of(member.name): detection_threads + 1} if DETECTION in duties else {})


@contextmanager
def _celery_worker(threads_by_queue: dict[str, int]) -> Iterator[None]:
    """Threads, not processes: they share the views' memories, and the heavy work releases the GIL."""

    def work() -> None:
        options = dict.fromkeys(["without_gossip", "without_mingle", "without_heartbeat"], True)
        queues, threads = list(threads_by_queue), sum(threads_by_queue.values())
        while not tasks.stopping.is_set():
            set_event_loop(None)
            worker = app.WorkController(
                hostname=f"plumewatch@{member.name}", pool_cls="threads", concurrency=threads, queues=queues, **options
            )
            # It has logged its fault. A broker that dies at a bad moment can cause one, and must not end this process.
            with suppress(Exception):
                worker.start()
            if worker.exitcode == 0 and not tasks.stopping.is_set():
                # `celery control shutdown` asked for it.
                os.kill(os.getpid(), signal.SIGTERM)
            tasks.stopping.wait(2)

    (thread := threading.Thread(target=work, name="celery")).start()
    try:
        yield
    finally:
        # A warm shutdown: running tasks are finished, and the others go back to the broker.
        state.should_stop = 0
        thread.join()


def _celery_beat() -> None:
    """Every process stands by. RedBeat's lock lets one at a time send the chores."""
    if not broker_fault():
        with suppress(RedisError):
            beat.Service(app, scheduler_cls=RedBeatScheduler).start()


@signals.beat_init.connect
def _restore_schedule(sender: beat.Service, **details: Any) -> None:
    """It runs once RedBeat has the lock. The broker may have restarted, empty, while this process stood by."""
    sender.scheduler.setup_schedule()


def _chore_without_broker(name: str) -> None:
    if member.leads(CHORES) and (not settings.REDIS_URL or broker_fault()):
        run_here(CHORES, name)


def _leave() -> None:
    with suppress(*OUTAGES):
        member.leave()


@contextmanager
def _alone() -> Iterator[None]:
    try:
        held = FileLock(settings.DATA_FOLDER / "up.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Plumewatch is already running here, at {last_address(settings.DATA_FOLDER)}/.") from None
    with held:
        # Whatever a process holds is therefore a dead one's.
        ViewLease.objects.exclude(holder=None).update(leased_until=timezone.now() - timedelta(seconds=1))
        Process.objects.all().delete()
        yield


@contextmanager
def repeating(work: Callable[[], None], every_s: float) -> Iterator[None]:
    """For what each process must do for itself, which no queue can carry."""
    stopped, name = threading.Event(), getattr(work, "func", work).__name__

    def repeat() -> None:
        is_held_up = False
        while not stopped.is_set():
            try:
                work()
                is_held_up = False
            except OUTAGES as error:
                if not is_held_up:
                    logger.warning("%s waits for the database or storage: %s", name, error)
                is_held_up = True
            except Exception:
                logger.exception("%s failed, and will be tried again", name)
            close_old_connections()
            stopped.wait(every_s)

    threading.Thread(target=repeat, name=name, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
