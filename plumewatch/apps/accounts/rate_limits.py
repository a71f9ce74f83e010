"""Rate limits. Web processes count together in the broker, and each by itself too, for when the broker is away."""

import functools
import math
import threading
import time
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _
from limits import RateLimitItem, RateLimitItemPerMinute
from limits.storage import MemoryStorage, RedisStorage
from limits.strategies import FixedWindowRateLimiter
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from plumewatch.apps.accounts.models import Token
from plumewatch.core.queue import broker, through_broker

RATES: dict[str, RateLimitItem] = {
    "camera": RateLimitItemPerMinute(3000),
    "user": RateLimitItemPerMinute(30_000),
    "export": RateLimitItemPerMinute(30),
    "stranger": RateLimitItemPerMinute(1200),
    "unknown token": RateLimitItemPerMinute(1200),
    "sign-in": RateLimitItemPerMinute(60),
}
SWEPT_EVERY_S = 60


class _Counts(MemoryStorage):
    """The stock one starts a thread to sweep all its keys at nearly every request."""

    _counting, _swept_at = threading.Lock(), 0.0

    def incr(self, key: str, expiry: float, amount: int = 1) -> int:
        with self._counting:
            now = time.time()
            if now - self._swept_at > SWEPT_EVERY_S:
                self._swept_at = now
                # Reading a key drops it if its window has ended.
                for known in list(self.expirations):
                    self.get(known)
            if not self.get(key):
                self.expirations[key] = now + expiry
            self.storage[key] += amount
            return self.storage[key]


counts = _Counts()
_limiter = FixedWindowRateLimiter(counts)


def wait_s(kind: str, who: object) -> int:
    """Counts a request. Past the limit, gives the seconds until the next one will pass; otherwise 0."""
    waits = [_count(_limiter, kind, str(who))]
    if settings.REDIS_URL and not any(waits):
        through_broker(lambda: waits.append(_count(_shared_limiter(), kind, str(who))))
    return max(waits)


def _count(limiter: FixedWindowRateLimiter, kind: str, who: str) -> int:
    if limiter.hit(RATES[kind], kind, who):
        return 0
    return max(math.ceil(limiter.get_window_stats(RATES[kind], kind, who).reset_time - time.time()), 1)


@functools.cache
def _shared_limiter() -> FixedWindowRateLimiter:
    return FixedWindowRateLimiter(RedisStorage(settings.REDIS_URL, broker().connection_pool, key_prefix="plumewatch"))


class ApiLimits(BaseThrottle):
    """By token or person, and never by address: a faulty camera must not shut out its neighbours."""

    def allow_request(self, request: Request, view: Any) -> bool:
        token = request.auth if isinstance(request.auth, Token) else None
        kind = "camera" if token and token.camera_id else getattr(view, "rate", "user")
        self._wait_s = wait_s(kind, token.digest if token else request.user.pk)
        return not self._wait_s

    def wait(self) -> int:
        return self._wait_s


class PageLimits(MiddlewareMixin):
    sync_capable, async_capable = True, False

    def process_view(self, request: HttpRequest, view: Any, *arguments: object) -> HttpResponse | None:
        if hasattr(view, "cls"):
            return None
        if request.user.is_authenticated:
            pause_s = wait_s("user", request.user.pk)
        else:
            is_attempt = request.path.startswith("/login/") and (request.method == "POST" or request.path != "/login/")
            pause_s = wait_s("sign-in" if is_attempt else "stranger", request.META.get("REMOTE_ADDR"))
        return _too_many(pause_s)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        is_unknown = response.status_code == 401
        return (is_unknown and _too_many(wait_s("unknown token", request.META.get("REMOTE_ADDR")))) or response


def _too_many(pause_s: int) -> HttpResponse | None:
    text = _("Too many requests. Try again in %(seconds)s s.") % {"seconds": pause_s}
    return HttpResponse(text, "text/plain", 429, headers={"Retry-After": pause_s}) if pause_s else None
