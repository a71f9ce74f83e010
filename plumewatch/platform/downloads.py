"""Answers that a browser saves as a file."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from pathlib import Path

from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header


def download(file: Path, name: str = "") -> StreamingHttpResponse:
    """Under ASGI, Django's own `FileResponse` would first read all of a large file into memory."""

    async def chunks() -> AsyncIterator[bytes]:
        with file.open("rb") as content:
            while chunk := await asyncio.to_thread(content.read, 2**20):
                yield chunk

    headers = {
        "Content-Disposition": content_disposition_header(True, name or file.name),
        "Content-Length": file.stat().st_size,
    }
    return StreamingHttpResponse(chunks(), content_type=mimetypes.guess_type(file)[0], headers=headers)


def attachment(name: str, kind: str) -> HttpResponse:
    return HttpResponse(content_type=kind, headers={"Content-Disposition": content_disposition_header(True, name)})
