"""HTTP to a camera: basic or digest login, checked addresses and redirects, and replies capped in size and time."""

import functools
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from django.utils.translation import gettext as _

from plumewatch.apps.sources.errors import LoginError, SourceError
from plumewatch.apps.sources.models import Connection
from plumewatch.core.addresses import check_url, resolve
from plumewatch.vision.imaging.pictures import MAX_BYTES

SILENCE_S, WHOLE_REPLY_S = 10.0, 30.0
MOST_REDIRECTS = 3


@functools.cache
def _tls(*, verify: bool) -> ssl.SSLContext:
    """Shared, since each takes a megabyte."""
    return httpx.create_ssl_context(verify=verify)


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
    def __init__(self, connection: Connection) -> None:
        self._login, self._host = (connection.username, connection.password), httpx.URL(connection.url).host
        self._auth: httpx.Auth | None = None
        self._transport = _Guarded(verify=_tls(verify=not connection.trust_certificate))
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
        deadline, body = time.monotonic() + WHOLE_REPLY_S, bytearray()
        with self.open(url, **request) as response:
            if response.headers.get("content-type", "").startswith("multipart/x-mixed-replace"):
                raise SourceError(_("That address is an MJPEG stream. Choose the source 'stream'."))
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > limit:
                    raise SourceError(_("The camera's reply is too large."))
                if time.monotonic() > deadline:
                    raise SourceError(_("The camera's reply took too long."))
        return httpx.Response(
            response.status_code,
            headers={"content-type": response.headers.get("content-type", "")},
            content=bytes(body),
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
            raise SourceError(_("The camera cannot be reached: %(cause)s") % {"cause": error}) from error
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
