"""Who is asking, where Django's middleware does not say: on a WebSocket, or before an upload is read."""

from importlib import import_module
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, parse_cookie

from plumewatch.apps.accounts.authentication import bearer_secret
from plumewatch.apps.accounts.models import Token, User
from plumewatch.core.scope import Scope


def user_from_headers(raw_headers: list[tuple[bytes, bytes]]) -> User | None:
    """Read afresh on each call, so that signing out or revoking a token ends an open socket."""
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in raw_headers}
    if secret := bearer_secret(headers.get("authorization", "")):
        token = Token.find(secret)
        return token.user if token else None
    # A browser sends its cookie to a socket whichever site's page opens it.
    origin = headers.get("origin", "")
    if not origin or (origin != settings.PUBLIC_URL and urlsplit(origin).netloc != headers.get("host")):
        return None
    request = HttpRequest()
    session_key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(session_key)
    user = auth.get_user(request)
    return user if isinstance(user, User) else None


def scope_from_headers(raw_headers: list[tuple[bytes, bytes]]) -> Scope | None:
    return user.scope if (user := user_from_headers(raw_headers)) else None
