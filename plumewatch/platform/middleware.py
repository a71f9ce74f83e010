import errno
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, tzinfo
from urllib.parse import unquote

from asgiref.sync import async_to_sync, sync_to_async
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.middleware.gzip import GZipMiddleware
from django.utils import timezone
from servestatic.middleware import ServeStaticMiddleware

from plumewatch.apps.membership.member import member
from plumewatch.core.database import DATABASE_OUTAGES
from plumewatch.core.errors import InputError
from plumewatch.core.storage import StorageError
from plumewatch.core.zones import find_zone

Respond = Callable[[HttpRequest], HttpResponse]
NO_DATABASE = "The database is unavailable."
COMPRESSED_TYPES = ("text/html", "application/json", "application/geo+json")


def static_files(respond: Respond) -> Respond:
    """ServeStatic is asynchronous, so a request that passed through it would cross to an event loop and back."""
    serve: Respond = async_to_sync(ServeStaticMiddleware(sync_to_async(respond)))
    return lambda request: (serve if request.path_info.startswith(settings.STATIC_URL) else respond)(request)


class Compression(GZipMiddleware):
    """Pages and lists only.

    The size of a compressed answer can betray a secret in it (BREACH). Django masks its CSRF token and pads the size.
    Other secrets come in answer to a write, or from a view that says `no-transform`, and neither is compressed.
    """

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        is_text = not response.streaming and response.get("Content-Type", "").startswith(COMPRESSED_TYPES)
        may_hold_secret = request.method != "GET" or "no-transform" in response.get("Cache-Control", "")
        return super().process_response(request, response) if is_text and not may_hold_secret else response


def viewers_zone(respond: Respond) -> Respond:
    """Days, forms and exports follow the browser's time zone, which it keeps in a cookie."""

    def middleware(request: HttpRequest) -> HttpResponse:
        zone: tzinfo = UTC
        with suppress(InputError):
            zone = find_zone(unquote(request.COOKIES.get("plumewatch_zone", "UTC")))
        with timezone.override(zone):
            return respond(request)

    return middleware


def lasting_sessions(respond: Respond) -> Respond:
    """A session in use is renewed once a day, so that a wall screen is never signed out."""

    def middleware(request: HttpRequest) -> HttpResponse:
        today = timezone.now().date().isoformat()
        # While the database takes no writes, the page must still come, to say so.
        may_renew = settings.SESSION_COOKIE_NAME in request.COOKIES and not member.database_fault
        if may_renew and request.user.is_authenticated and request.session.get("renewed") != today:
            request.session["renewed"] = today
        return respond(request)

    return middleware


class Outages:
    """Tells a client to try again, where the fault is not in its request."""

    def __init__(self, respond: Respond) -> None:
        self._respond = respond

    def __call__(self, request: HttpRequest) -> HttpResponse:
        # Django shows `process_exception` only a view's faults, and later middleware reads the user first.
        try:
            bool(request.user)
        except DATABASE_OUTAGES:
            return _unavailable(NO_DATABASE)
        return self._respond(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return answer_outage(error)


def answer_outage(error: Exception) -> HttpResponse | None:
    if isinstance(error, OSError) and error.errno in {errno.ENOSPC, errno.EDQUOT}:
        return JsonResponse({"detail": "The server's disk is full."}, status=507)
    if isinstance(error, DATABASE_OUTAGES):
        return _unavailable(NO_DATABASE)
    is_storage = isinstance(error, StorageError) or (isinstance(error, OSError) and error.errno == errno.EROFS)
    return _unavailable("Storage is unavailable.") if is_storage else None


def _unavailable(what: str) -> HttpResponse:
    return JsonResponse({"detail": f"{what} Try again."}, status=503, headers={"Retry-After": "5"})
