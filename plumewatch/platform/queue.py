"""Wakes a task: on a Celery worker, or on a thread of this process."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress

from celery import Celery
from django.conf import settings
from django.db import transaction
from kombu.exceptions import OperationalError
from redis import RedisError

logger = logging.getLogger(__name__)

WAKE_UP_LASTS_S, BROKER_RESTS_S = 60, 15

# Its fix-up for Django would close the database connection after every task.
app = Celery("plumewatch", broker=settings.REDIS_URL or "memory://", fixups=set())
app.conf.update(
    task_ignore_result=True,
    task_publish_retry=False,
    broker_connection_max_retries=None,
    broker_channel_error_retry=True,
    broker_connection_retry_on_startup=True,
    broker_transport_options={"socket_connect_timeout": 1, "socket_timeout": 3, "max_retries": 0},
    worker_enable_remote_control=False,
)
_local: Executor | None = None
_broker_rests_until = 0.0


def run_tasks_on(executor: Executor | None) -> None:
    global _local
    _local = executor


def wake(task: str, *arguments: object, queue: str | None) -> None:
    """Once the transaction commits; with no `queue`, in this process. A sweep makes up for a wake-up that is lost."""
    transaction.on_commit(lambda: _send(task, arguments, queue), robust=True)


def broker_fault() -> str:
    try:
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
    except (OperationalError, RedisError) as error:
        return str(error)
    return ""


def delete_queue(name: str) -> None:
    if settings.REDIS_URL:
        with suppress(OperationalError, RedisError), app.connection_for_write() as broker:
            broker.default_channel.client.delete(name, f"_kombu.binding.{name}")


def through_broker(send: Callable[[], object]) -> None:
    """After a failure the broker is left alone for a while, or each upload would wait for its own time-out."""
    global _broker_rests_until
    if time.monotonic() >= _broker_rests_until:
        try:
            send()
        except (OperationalError, RedisError) as error:
            _broker_rests_until = time.monotonic() + BROKER_RESTS_S
            logger.warning("The broker is unreachable, so workers and consoles go by the database: %s", error)


def _send(task: str, arguments: tuple[object, ...], queue: str | None) -> None:
    if queue and settings.REDIS_URL:
        through_broker(
            lambda: app.send_task(task, arguments, queue=str(queue), expires=WAKE_UP_LASTS_S, ignore_result=True)
        )
    elif _local:
        _local.submit(_run_here, task, arguments)


def _run_here(task: str, arguments: tuple[object, ...]) -> None:
    try:
        app.tasks[task](*arguments)
    except Exception:
        logger.exception("%s%r failed", task, arguments)
