"""Answers what open pages ask for again and again, on threads that last.

Django's handler starts a thread and a database connection for each request, which costs more than these answers do.
"""

import asyncio
import io
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.core.handlers.asgi import ASGIHandler
from django.db import close_old_connections

from plumewatch.apps.console.parts import CHANGED

THREADS = 4


def asks_for_parts(scope: dict[str, Any]) -> bool:
    return scope["method"] == "GET" and CHANGED.lower().encode() in dict(scope["headers"])


def asks_for_frames(scope: dict[str, Any]) -> bool:
    return bool(scope["method"] == "GET" and scope["path"].startswith("/api/v1/frames/"))


class ReadHandler(ASGIHandler):
    """With all the usual middleware."""

    def __init__(self, name: str) -> None:
        self.load_middleware(is_async=False)
        self._threads = ThreadPoolExecutor(THREADS, name)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        request, refusal = self.create_request(scope, io.BytesIO())
        loop = asyncio.get_running_loop()
        await self.send_response(refusal or await loop.run_in_executor(self._threads, self._answer, request), send)

    def _answer(self, request: Any) -> Any:
        close_old_connections()
        try:
            return self.get_response(request)
        finally:
            close_old_connections()
