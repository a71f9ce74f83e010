"""Wakes a task: on a Celery worker in a cluster, or on a thread of this process when embedded."""

import logging
from concurrent.futures import Executor

from celery import Celery
from django.conf import settings
from django.db import close_old_connections, transaction
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)

WAKE_UP_LASTS_S = 60
DETECTION = "detection"

app = Celery("plumewatch", broker=settings.REDIS_URL or "memory://")
app.conf.update(
    task_ignore_result=True,
    task_publish_retry=False,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    broker_transport_options={"socket_connect_timeout": 1, "socket_timeout": 5, "max_retries": 0},
    worker_hijack_root_logger=False,
    worker_enable_remote_control=False,
)
_local: Executor | None = None


def run_tasks_on(executor: Executor | None) -> None:
    global _local
    _local = executor


def wake(task: str, *arguments: object, queue: str = DETECTION) -> None:
    """Once the transaction commits. The database is the truth: the sweep makes up for a wake-up that is lost."""
    transaction.on_commit(lambda: _send(task, arguments, queue), robust=True)


def _send(task: str, arguments: tuple[object, ...], queue: str) -> None:
    if _local:
        _local.submit(_run_here, task, arguments)
    elif settings.REDIS_URL:
        try:
            app.send_task(task, arguments, queue=str(queue), expires=WAKE_UP_LASTS_S, ignore_result=True)
        except OperationalError as error:
            logger.warning("Redis is unreachable, so %s waits for the sweep: %s", task, error)


def _run_here(task: str, arguments: tuple[object, ...]) -> None:
    close_old_connections()
    try:
        app.tasks[task](*arguments)
    except Exception:
        logger.exception("%s%r failed", task, arguments)
