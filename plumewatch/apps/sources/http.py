"""HTTP to a camera: basic or digest login, checked addresses and redirects, and replies capped in size and time."""

import functools
import os
import re
import ssl
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import certifi
import httpx
from django.utils.translation import gettext as _

from plumewatch.apps.sources.errors import LoginError, SourceError
from plumewatch.apps.sources.models import Connection
from plumewatch.core.addresses import check_url, resolve
from plumewatch.vision.imaging.pictures import MAX_BYTES

SILENCE_S = 30.0
"""A camera on batteries may take much of this to wake."""
WHOLE_REPLY_S, SLOWEST_BYTES_PER_S, LONGEST_REPLY_S = 60.0, 2000, 600.0
"""A reply has the first, and more for as long as it keeps up that pace, until the last."""
MOST_REDIRECTS = 3
EXCHANGE_BYTES = 1000
"""About what the headers of a request and its reply take."""
_LEGACY_SERVER_CONNECT = 0x4

Count = Callable[[int], None]
"""Is told of the bytes that cross the camera's link."""


def uncounted(size: int) -> None:
    pass


def authorities() -> str:
    """The file of certificates that httpx trusts."""
    return os.environ.get("SSL_CERT_FILE") or certifi.where()


@functools.cache
def tls(*, verify: bool) -> ssl.SSLContext:
    """Shared, since each takes a megabyte."""
    context = httpx.create_ssl_context(verify=verify)
    if not verify:
        # Old cameras have only RSA key exchange, short keys or TLS 1.0. Refusing them guards nothing once any
        # certificate will do.
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
        context.options |= _LEGACY_SERVER_CONNECT
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            context.minimum_version = ssl.TLSVersion.TLSv1
    return context


def unreachable(error: Exception) -> SourceError:
    text = _("The camera cannot be reached: %(cause)s") % {"cause": error}
    if re.search("CERTIFICATE_VERIFY|HANDSHAKE_FAILURE|PROTOCOL_VERSION|UNSUPPORTED_PROTOCOL|TOO_SMALL", str(error)):
        text += ". " + _("If it is old, or has a certificate of its own, set it to be trusted.")
    return SourceError(text)


class Download:
    """A reply's body, for as long as it may be and take."""

    def __init__(self, response: httpx.Response, limit: int, count: Count) -> None:
        self._response, self._limit, self._count = response, limit, count
        self.renew()

    def renew(self) -> None:
        """A stream's next picture has as much again."""
        self._size, self._started = 0, time.monotonic()

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._response.iter_bytes():
            self._count(len(chunk))
            self._size += len(chunk)
            if self._size > self._limit:
                raise SourceError(_("The camera's reply is too large."))
            allowed_s = min(WHOLE_REPLY_S + self._size / SLOWEST_BYTES_PER_S, LONGEST_REPLY_S)
            if time.monotonic() - self._started > allowed_s:
                raise SourceError(_("The camera's reply took too long."))
            yield chunk


class _Guarded(httpx.HTTPTransport):
    """Every request passes here, redirected or not."""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        check_url(str(request.url), ("http", "https"))
        pinned = request.url.copy_with(host=resolve(request.url.host))
        extensions = {**request.extensions, "sni_hostname": request.url.host}
        response = super().handle_request(
            httpx.Request(request.method, pinned, headers=request.headers, stream=request.stream, extensions=extensions)
        )
        if response.is_redirect or response.status_code == httpx.codes.UNAUTHORIZED:
            # httpx would read such a body to its end, however long.
            response.close()
            return httpx.Response(response.status_code, headers=response.headers, content=b"")
        # A compressed body could swell past any cap before it is counted, and none was asked for.
        response.headers.pop("content-encoding", None)
        return response


class CameraClient:
    def __init__(self, connection: Connection, count: Count = uncounted) -> None:
        self.count, self.answered_at = count, 0.0
        """When the latest reply began, by `time.monotonic`. A picture was taken by then, however slowly it came."""
        self._login, self._host = (connection.username, connection.password), httpx.URL(connection.url).host
        self._auth: httpx.Auth | None = None
        self._transport = _Guarded(verify=tls(verify=not connection.trust_certificate))
        self._client = httpx.Client(
            transport=self._transport,
            headers={"Accept-Encoding": "identity", "Cache-Control": "no-cache", "User-Agent": "Plumewatch"},
            timeout=SILENCE_S,
            trust_env=False,
        )

    def close(self) -> None:
        self._client.close()

    def fetch(self, url: str, limit: int = MAX_BYTES, **request: Any) -> httpx.Response:
        """With its whole body. With `content` it is a POST, and any status but 401 is left to the caller."""
        with self.open(url, **request) as response:
            if response.headers.get("content-type", "").startswith("multipart/x-mixed-replace"):
                raise SourceError(_("That address is an MJPEG stream. Choose the source 'stream'."))
            chunks = iter(Download(response, limit, self.count))
            body, self.answered_at = next(chunks, b""), time.monotonic()
            body += b"".join(chunks)
        return httpx.Response(
            response.status_code,
            headers={"content-type": response.headers.get("content-type", "")},
            content=body,
        )

    @contextmanager
    def open(self, url: str, **request: Any) -> Iterator[httpx.Response]:
        try:
            # A time-out covers one read, so it would never end headers that come a byte at a time.
            watchdog = threading.Timer(WHOLE_REPLY_S, self._transport.close)
            watchdog.daemon = True
            watchdog.start()
            try:
                response = self._answer(url, request)
            finally:
                watchdog.cancel()
            self.count(EXCHANGE_BYTES + len(request.get("content", b"")))
            try:
                if response.status_code in {401, 403}:
                    raise LoginError
                if "content" not in request and not response.is_success:
                    raise SourceError(_("The camera answered %(status)s.") % {"status": response.status_code})
                yield response
            finally:
                response.close()
        except httpx.TimeoutException as error:
            raise SourceError(_("The camera did not answer in time.")) from error
        except httpx.ConnectError as error:
            raise unreachable(error) from error
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            raise SourceError(_("The camera broke off, took too long, or does not speak HTTP.")) from error

    def _answer(self, url: str, fields: dict[str, Any]) -> httpx.Response:
        request = self._client.build_request("POST" if "content" in fields else "GET", url, **fields)
        for _hop in range(MOST_REDIRECTS + 1):
            # The login goes to the camera's own host alone.
            is_own = request.url.host == self._host
            response = self._client.send(request, stream=True, auth=self._auth if is_own else None)
            if response.status_code == httpx.codes.UNAUTHORIZED and is_own and not self._auth and self._login[0]:
                wants_digest = "digest" in response.headers.get("www-authenticate", "").lower()
                self._auth = (httpx.DigestAuth if wants_digest else httpx.BasicAuth)(*self._login)
                response = self._client.send(request, stream=True, auth=self._auth)
            if not response.next_request:
                return response
            if (request.url.scheme, response.next_request.url.scheme) == ("https", "http"):
                raise SourceError(_("The camera redirects from HTTPS to plain HTTP."))
            request = response.next_request
        raise SourceError(_("The camera redirects too often."))
