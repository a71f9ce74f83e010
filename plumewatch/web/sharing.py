"""Makes an answer once for all the open pages that ask for it after the same change."""

import threading
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

from django.http import HttpRequest
from rest_framework.request import Request

from plumewatch.web.site_filter import scope_of

Value = TypeVar("Value")
CHANGE = "Plumewatch-Change"
MOST_SHARED = 128


class MadeOnce:
    """Keeps the latest values. Whoever asks for one while it is being made waits, and does not make it too."""

    def __init__(self, most: int) -> None:
        self._slot: Callable[[Hashable], tuple[threading.Lock, list[Any]]]
        self._slot = lru_cache(most)(lambda key: (threading.Lock(), []))

    def __call__(self, key: Hashable, make: Callable[[], Value]) -> Value:
        lock, made = self._slot(key)
        with lock:
            if not made:
                made.append(make())
        value: Value = made[0]
        return value


_answers = MadeOnce(MOST_SHARED)


def shared(request: HttpRequest | Request, name: Hashable, make: Callable[[], Value]) -> Value:
    """Made once for all with the same sites who were told of the same change, and so after that change."""
    change = request.headers.get(CHANGE)
    return _answers((change, scope_of(request), name), make) if change else make()
