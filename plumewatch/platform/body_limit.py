"""Refuses an oversized request as it arrives. Django would first spool all of it to disk."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from plumewatch.vision.pictures import MAX_BYTES

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]

LIMIT = MAX_BYTES + 2**20
"""The largest picture, and room for the form round it."""


def limit_body(inner: Application) -> Application:
    async def application(scope: Message, receive: Receive, send: Send) -> None:
        if int(dict(scope["headers"]).get(b"content-length", 0)) > LIMIT:
            return await _refuse(send)
        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= LIMIT:
                return message
            await _refuse(send)
            return {"type": "http.disconnect"}

        return await inner(scope, counting, send)

    return application


async def _refuse(send: Send) -> None:
    body = json.dumps({"detail": f"The upload is too large: the limit is {MAX_BYTES // 2**20} MiB."}).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", str(len(body)).encode())]
    await send({"type": "http.response.start", "status": 413, "headers": headers})
    await send({"type": "http.response.body", "body": body})
