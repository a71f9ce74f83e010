"""What `/detect/` remembers of its callers' views. Web processes share it through the broker, while that answers."""

import functools
import logging
import pickle
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from importlib.metadata import version
from typing import Any

from django.conf import settings
from django.utils.crypto import constant_time_compare, salted_hmac

from plumewatch.core.queue import broker, through_broker
from plumewatch.vision.pipeline import ViewState

logger = logging.getLogger(__name__)

VIEWS_REMEMBERED, SHARED_FOR = 64, timedelta(hours=1)
SHARED = f"plumewatch:detect:{version('plumewatch')}"
"""A sorted set of the views' keys, by when each changed. Another release's memories may have another form."""


@dataclass
class CallersView:
    state: ViewState = field(default_factory=ViewState)
    changed_at: float = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


@contextmanager
def remembered(caller: str, name: str) -> Iterator[CallersView]:
    """A view with no name is forgotten again."""
    if not name:
        yield CallersView()
        return
    view = _view(key := f"{SHARED}:{caller}:{name}")
    with view.lock:
        if settings.REDIS_URL:
            through_broker(lambda: _fetch(key, view))
        yield view
        # Later than before, even if the last change was on a machine whose clock is ahead.
        view.changed_at = max(time.time(), view.changed_at + 0.001)
        if settings.REDIS_URL:
            through_broker(lambda: _share(key, view))


@functools.lru_cache(maxsize=VIEWS_REMEMBERED)
def _view(key: str) -> CallersView:
    return CallersView()


def _fetch(key: str, view: CallersView) -> None:
    """It is megabytes, so only if another process has changed it."""
    redis: Any = broker()
    if (changed_at := redis.zscore(SHARED, key) or 0) > view.changed_at and (stored := redis.hgetall(key)):
        # Unpickling runs code, which whoever can write to the broker must not get to do.
        if constant_time_compare(stored.get(b"signature", b""), _signature(key, stored.get(b"state", b""))):
            view.state, view.changed_at = pickle.loads(stored[b"state"]), changed_at
        else:
            logger.warning("A view's memory in the broker is ignored, since another secret key signed it")


def _share(key: str, view: CallersView) -> None:
    pickled, oldest = pickle.dumps(view.state), (0, -VIEWS_REMEMBERED - 1)
    with broker().pipeline() as commands:
        commands.hset(key, mapping={"state": pickled, "signature": _signature(key, pickled)})
        commands.expire(key, SHARED_FOR)
        commands.zadd(SHARED, {key: view.changed_at})
        commands.zrange(SHARED, *oldest)
        commands.zremrangebyrank(SHARED, *oldest)
        *_, forgotten, _ = commands.execute()
    if forgotten:
        broker().delete(*forgotten)


def _signature(key: str, pickled: bytes) -> bytes:
    return salted_hmac(key, pickled, algorithm="sha256").digest()
