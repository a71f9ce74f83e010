"""Queues a Celery task: through the broker or, where there is none to be had, on this process's own threads."""

import functools
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from celery import current_app
from django.conf import settings
from django.db import transaction
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

logger = logging.getLogger(__name__)

DETECTION, MESSAGES, CHORES = "detection", "messages", "chores"
BROKER_RESTS_S = 15

_pools: dict[str, ThreadPoolExecutor] = {}
_waiting_here: set[tuple[object, ...]] = set()
_pass_on: Callable[..., None] | None = None
_broker_rests_until = 0.0


def enqueue(queue: str, task: str, *arguments: object, **options: Any) -> None:
    """Once the transaction commits. The database holds the work, so the sweep makes up for a task that is lost."""

    def send() -> None:
        publish = functools.partial(
            current_app.send_task, task, arguments, queue=str(queue), ignore_result=True, **options
        )
        if not (settings.REDIS_URL and through_broker(publish)):
            run_here(queue, task, *arguments)

    transaction.on_commit(send, robust=True)


def run_here(queue: str, task: str, *arguments: object) -> None:
    """Unless the task is waiting already for the same first argument. One for another's queue is passed on, or lost."""
    key = task, *arguments[:1]

    def run() -> None:
        _waiting_here.discard(key)
        current_app.tasks[task].apply(arguments)

    if (pool := _pools.get(queue)) and key not in _waiting_here:
        _waiting_here.add(key)
        pool.submit(run)
    elif not pool and _pass_on:
        _pass_on(queue, task, *arguments)


@contextmanager
def serving_here(threads_by_queue: Mapping[str, int]) -> Iterator[None]:
    _pools.update({queue: ThreadPoolExecutor(threads, queue) for queue, threads in threads_by_queue.items()})
    try:
        yield
    finally:
        while _pools:
            _pools.popitem()[1].shutdown(cancel_futures=True)


@contextmanager
def passing_on(send: Callable[..., None]) -> Iterator[None]:
    """`send` is given what `run_here` is, for the queues that this process does not serve."""
    global _pass_on
    _pass_on = send
    try:
        yield
    finally:
        _pass_on = None


def through_broker(send: Callable[[], object]) -> bool:
    """After a failure the broker is left alone for a while, or each upload would wait for its own time-out."""
    if time.monotonic() >= _broker_rests_until:
        try:
            send()
            return True
        except (OperationalError, RedisError) as error:
            _rest_broker(error)
    return False


def check_broker() -> None:
    """Repeated on a thread of its own, so that no upload or frame has to find out whether the broker is back."""
    global _broker_rests_until
    if fault := broker_fault():
        _rest_broker(fault)
    else:
        _broker_rests_until = 0


def _rest_broker(cause: object) -> None:
    global _broker_rests_until
    if time.monotonic() >= _broker_rests_until:
        logger.warning("The broker is unreachable, so workers and consoles go by the database: %s", cause)
    _broker_rests_until = time.monotonic() + BROKER_RESTS_S


@functools.cache
def broker() -> Redis:
    return Redis.from_url(settings.REDIS_URL, **settings.REDIS_TIMEOUTS)


def broker_fault() -> str:
    try:
        broker().ping()
    except RedisError as error:
        return str(error)
    return ""


def delete_queue(name: str) -> None:
    if settings.REDIS_URL:
        with suppress(RedisError):
            broker().delete(name, f"_kombu.binding.{name}")
