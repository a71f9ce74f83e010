"""Refuses an oversized request as it arrives. Django would first spool all of it to disk."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from channels.db import database_sync_to_async

from plumewatch.apps.accounts.headers import user_from_headers
from plumewatch.vision.imaging.pictures import MAX_BYTES

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]

FORM_BYTES = 2**20
LARGE_UPLOADS, LARGE_BYTES = ("/api/v1/datasets/import/", "/api/v1/models/import/"), 8 * 2**30


def limit_body(inner: Application) -> Application:
    async def application(scope: Message, receive: Receive, send: Send) -> None:
        limit, received = await _limit_for(scope), 0
        if int(dict(scope["headers"]).get(b"content-length", 0)) > limit + FORM_BYTES:
            return await _refuse(send, limit)

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit + FORM_BYTES:
                return message
            await _refuse(send, limit)
            return {"type": "http.disconnect"}

        return await inner(scope, counting, send)

    return application


async def _limit_for(scope: Message) -> int:
    """Who is asking is checked first, or a stranger could fill the disk."""
    user = scope["path"] in LARGE_UPLOADS and await database_sync_to_async(user_from_headers)(scope["headers"])
    return LARGE_BYTES if user and user.may_curate else MAX_BYTES


async def _refuse(send: Send, limit: int) -> None:
    body = json.dumps({"detail": f"The upload is too large: the limit is {limit // 2**20} MiB."}).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", str(len(body)).encode())]
    await send({"type": "http.response.start", "status": 413, "headers": headers})
    await send({"type": "http.response.body", "body": body})
