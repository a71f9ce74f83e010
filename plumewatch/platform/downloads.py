"""Sends a large file. Under ASGI, Django's own `FileResponse` would first read all of it into memory."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from pathlib import Path

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header


def download(file: Path, name: str = "") -> StreamingHttpResponse:
    async def chunks() -> AsyncIterator[bytes]:
        with file.open("rb") as content:
            while chunk := await asyncio.to_thread(content.read, 2**20):
                yield chunk

    headers = {
        "Content-Disposition": content_disposition_header(True, name or file.name),
        "Content-Length": file.stat().st_size,
    }
    return StreamingHttpResponse(chunks(), content_type=mimetypes.guess_type(file)[0], headers=headers)
