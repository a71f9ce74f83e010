from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, tzinfo
from urllib.parse import unquote

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from plumewatch.vision.capture_time import find_zone
from plumewatch.vision.errors import InputError

Respond = Callable[[HttpRequest], HttpResponse]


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
        has_session = settings.SESSION_COOKIE_NAME in request.COOKIES
        if has_session and request.user.is_authenticated and request.session.get("renewed") != today:
            request.session["renewed"] = today
        return respond(request)

    return middleware
