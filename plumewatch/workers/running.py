"""What each kind of process runs: everything when embedded, or one part of a cluster."""

import logging
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext

from django.conf import settings
from django.utils import timezone
from filelock import FileLock, Timeout

import plumewatch.workers.tasks  # noqa: F401
from plumewatch.apps.alarms.leases import expire_all
from plumewatch.apps.alarms.raising import wake_snoozed
from plumewatch.apps.cluster.crew import DETECTOR, crew, forget_the_dead
from plumewatch.apps.cluster.models import CHORES, DETECTION, PAGES, Kind, Process, queue_of
from plumewatch.apps.cluster.monitor import outgoing_heartbeat
from plumewatch.apps.datasets.removing import discard_abandoned
from plumewatch.apps.health.assessing import assess
from plumewatch.apps.jobs.models import Lane
from plumewatch.apps.jobs.services import clear_old_files, wake_waiting
from plumewatch.apps.maps.terrain import fetch_terrain
from plumewatch.apps.notifications.outbox import has_mail
from plumewatch.apps.registry.live import detector_fault, starting_detector
from plumewatch.apps.registry.services import keep_schedule
from plumewatch.apps.sensitivity.noting import forget_old_suspects
from plumewatch.apps.sequences.retention import tidy
from plumewatch.platform import queue
from plumewatch.platform.data_folder import last_address
from plumewatch.vision.errors import InputError
from plumewatch.vision.runtimes import usable_cores
from plumewatch.workers import launcher
from plumewatch.workers.courier import Courier
from plumewatch.workers.repeating import CLEAR_UP_EVERY_S, in_the_crew, repeating
from plumewatch.workers.rota import rota
from plumewatch.workers.sources.supervisor import RUNNERS, Supervisor

logger = logging.getLogger(__name__)

SWEEP_EVERY_S, MAIL_EVERY_S, ASSESS_EVERY_S, TIDY_EVERY_S, SUPERVISE_EVERY_S = 2.0, 1.0, 5.0, 30.0, 0.5
HEARTBEAT_EVERY_S = 30.0
QUEUES = (DETECTION, *Lane.values)
DEFAULT_THREADS = min(usable_cores(), 8)


@contextmanager
def everything(host: str) -> Iterator[None]:
    """For `up`, beside the web server. With a broker, workers elsewhere may share the work, and take the jobs."""
    starting_detector()
    duties = [PAGES, CHORES, *RUNNERS, *([DETECTION] if settings.REDIS_URL else QUEUES)]
    with (
        nullcontext() if settings.REDIS_URL else _alone(),
        in_the_crew(Kind.EMBEDDED, duties, DEFAULT_THREADS),
        _working(DEFAULT_THREADS),
        _chores(),
        _supervising(host),
    ):
        yield


def run_worker(threads: int | None, queues: list[str]) -> None:
    """Threads, not processes: they share the view memories, and the heavy work releases the GIL."""
    starting_detector()
    threads = threads or DEFAULT_THREADS
    with in_the_crew(Kind.WORKER, [*queues, CHORES], threads), _working(threads), _chores():
        listened = [queue_of(crew.name) if name == DETECTION else name for name in queues]
        unsociable = dict.fromkeys(["without_gossip", "without_mingle", "without_heartbeat"], True)
        # One more thread than may detect, so that wake-ups are taken off the broker however busy it is.
        worker = queue.app.WorkController(pool_cls="threads", concurrency=threads + 1, queues=listened, **unsociable)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, _leave)
        logger.info("Worker ready for %s", ", ".join(queues))
        worker.start()
        if rota.threads:
            raise InputError("The worker has stopped on the fault above.")


def _leave(*cause: object) -> None:
    rota.close()
    raise SystemExit


@contextmanager
def scheduling() -> Iterator[None]:
    with in_the_crew(Kind.SCHEDULER, [CHORES]), _chores():
        yield


@contextmanager
def camera_sources(host: str, kinds: list[str]) -> Iterator[None]:
    with in_the_crew(Kind.SOURCES, kinds), _supervising(host):
        yield


@contextmanager
def _alone() -> Iterator[None]:
    try:
        held = FileLock(settings.DATA_FOLDER / "up.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Plumewatch is already running here, at {last_address(settings.DATA_FOLDER)}/.") from None
    with held:
        # Whatever a process holds is therefore a dead one's.
        expire_all()
        Process.objects.all().delete()
        yield


@contextmanager
def _supervising(host: str) -> Iterator[None]:
    with closing(Supervisor(host)) as supervisor, repeating(supervisor.supervision, SUPERVISE_EVERY_S):
        yield


@contextmanager
def _working(threads: int) -> Iterator[None]:
    rota.threads, executor = threads, ThreadPoolExecutor(threads + 1, "task")
    queue.run_tasks_on(executor)

    def detector_check() -> None:
        crew.check(DETECTOR, detector_fault)

    try:
        with (
            repeating(rota.sweep, SWEEP_EVERY_S),
            repeating(detector_check, ASSESS_EVERY_S),
            repeating(fetch_terrain, TIDY_EVERY_S),
        ):
            yield
    finally:
        rota.close()
        launcher.stop_all()
        queue.run_tasks_on(None)
        executor.shutdown(cancel_futures=True)


@contextmanager
def _chores() -> Iterator[None]:
    """One process does these, but every one that could delivers mail: its own alarms then go out at once."""
    started = timezone.now()

    def assessment() -> None:
        assess(watching_since=started)

    chores: dict[Callable[[], None], float] = {
        wake_snoozed: SWEEP_EVERY_S,
        wake_waiting: SWEEP_EVERY_S,
        assessment: ASSESS_EVERY_S,
        tidy: TIDY_EVERY_S,
        outgoing_heartbeat: HEARTBEAT_EVERY_S,
        **dict.fromkeys(
            [keep_schedule, clear_old_files, discard_abandoned, forget_the_dead, forget_old_suspects], CLEAR_UP_EVERY_S
        ),
    }
    with closing(Courier()) as courier, ExitStack() as running:
        running.enter_context(repeating(courier.delivery_round, MAIL_EVERY_S, sooner=has_mail))
        for chore, every_s in chores.items():
            running.enter_context(repeating(chore, every_s, only_if=lambda: crew.leads(CHORES)))
        yield
