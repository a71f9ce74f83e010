"""Takes cameras' uploads to the usual view on threads of their own.

Django's handler starts a thread for each request and crosses to it several times, which costs more than
storing the frame. And however many uploads wait, pages keep their threads and database connections.
"""

import asyncio
import tempfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.exception import convert_exception_to_response
from django.db import close_old_connections
from django.http import HttpRequest, HttpResponse
from django.urls import resolve
from django.utils.log import log_response

from plumewatch.apps.accounts.rate_limits import PageLimits
from plumewatch.apps.frames.storage_check import note_failed_write
from plumewatch.core.storage import StorageError, cause_of
from plumewatch.platform.middleware import answer_outage

PATHS = (f"/{settings.UPLOAD_PATH}/", f"/{settings.UPLOAD_PATH}")
THREADS = 8


def is_upload(scope: dict[str, Any]) -> bool:
    """With a token, so it needs no session."""
    has_token = dict(scope["headers"]).get(b"authorization", b"").lower().startswith(b"bearer ")
    return has_token and scope["method"] == "POST" and scope["path"] in PATHS


class UploadHandler(ASGIHandler):
    def __init__(self) -> None:
        self._view, self._threads = resolve(PATHS[0]).func, ThreadPoolExecutor(THREADS, "upload")
        self._respond: Any = PageLimits(convert_exception_to_response(self._store))

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            body = await self.read_body(receive)
        except RequestAborted:
            return
        except OSError as error:
            await self.send_response(_cannot_spool(error), send)
            return
        with body:
            request, refusal = self.create_request(scope, body)
            loop = asyncio.get_running_loop()
            await self.send_response(refusal or await loop.run_in_executor(self._threads, self._answer, request), send)

    def _answer(self, request: Any) -> HttpResponse:
        try:
            response: HttpResponse = self._respond(request)
        finally:
            request.close()
            close_old_connections()
        if response.status_code >= 400:
            log_response("%s: %s", response.reason_phrase, request.path, response=response, request=request)
        return response

    def _store(self, request: HttpRequest) -> Any:
        try:
            return self._view(request).render()
        except Exception as error:
            if isinstance(error, OSError) and error.errno and not isinstance(error, StorageError):
                return _cannot_spool(error)
            if not (answer := answer_outage(error)):
                raise
            return answer


def _cannot_spool(error: OSError) -> Any:
    """Django keeps a large upload in a temporary file."""

    def spool() -> None:
        with tempfile.TemporaryFile() as file:
            file.write(bytes(2 * settings.FILE_UPLOAD_MAX_MEMORY_SIZE))

    note_failed_write(f"The temporary folder takes no large uploads: {cause_of(error)}.", spool)
    return answer_outage(StorageError(*error.args))
