"""Answers that a browser saves as a file."""

import asyncio
import csv
import io
import mimetypes
from collections.abc import AsyncIterator, Iterable
from pathlib import Path
from typing import Any

from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from plumewatch.core.tables import as_text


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


def csv_download(name: str, rows: Iterable[Iterable[Any]]) -> HttpResponse:
    response = attachment(name, "text/csv; charset=utf-8")
    # Without the mark, Excel misreads accents.
    response.write("\ufeff")
    csv.writer(response).writerows(map(as_text, row) for row in rows)
    return response


def xlsx_download(name: str, rows: Iterable[Iterable[Any]]) -> HttpResponse:
    import openpyxl

    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()
    for row in rows:
        sheet.append([as_text(cell) for cell in row])
    book.save(content)
    response = attachment(name, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")
    response.write(content.getvalue())
    return response


CACHED = {"Cache-Control": "private, max-age=86400, immutable"}
