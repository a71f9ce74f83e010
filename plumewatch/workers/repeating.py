"""Threads that do one thing over and over, and the heartbeat that every process keeps on them."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.db import close_old_connections

from plumewatch.apps.cluster.crew import crew
from plumewatch.apps.cluster.models import Kind
from plumewatch.apps.jobs.services import clear_old_checkpoints
from plumewatch.platform.errors import DATABASE_AWAY
from plumewatch.platform.storage import StorageError, forget_old_copies

logger = logging.getLogger(__name__)

BEAT_EVERY_S, CLEAR_UP_EVERY_S = 2.0, 600.0
OUTAGES = (*DATABASE_AWAY, StorageError)


@contextmanager
def in_the_crew(kind: Kind, duties: list[str], threads: int = 1) -> Iterator[None]:
    crew.join(kind, duties, threads)
    try:
        with (
            repeating(crew.heartbeat, BEAT_EVERY_S),
            repeating(crew.storage_check, BEAT_EVERY_S),
            repeating(forget_old_copies, CLEAR_UP_EVERY_S),
            repeating(clear_old_checkpoints, CLEAR_UP_EVERY_S),
        ):
            yield
    finally:
        with suppress(*OUTAGES):
            crew.leave()


@contextmanager
def repeating(
    chore: Callable[[], None],
    every_s: float,
    *,
    sooner: threading.Event | None = None,
    only_if: Callable[[], bool] = lambda: True,
) -> Iterator[None]:
    stopped, sooner = threading.Event(), sooner or threading.Event()

    def repeat() -> None:
        is_held_up = False
        while not stopped.is_set():
            pause_s = BEAT_EVERY_S
            try:
                if only_if():
                    pause_s = every_s
                    chore()
                is_held_up = False
            except OUTAGES as error:
                if not is_held_up:
                    logger.warning("%s waits for the database or storage: %s", chore.__name__, error)
                is_held_up = True
            except Exception:
                logger.exception("%s failed, and will be tried again", chore.__name__)
            close_old_connections()
            sooner.wait(pause_s)
            sooner.clear()

    threading.Thread(target=repeat, name=chore.__name__, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
