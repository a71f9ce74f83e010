"""A stored frame as a browser needs it: upright, and no larger than it will be shown."""

import re
from functools import partial

from django.db.models import QuerySet
from django.http import Http404, HttpResponse

from plumewatch.apps.frames.intake import DECODING
from plumewatch.apps.frames.models import Frame
from plumewatch.core.errors import PictureError
from plumewatch.core.rows import prepared
from plumewatch.core.scope import Scope
from plumewatch.core.storage import store
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg
from plumewatch.web.downloads import CACHED
from plumewatch.web.sharing import MadeOnce

SIZES = {"small": 640 * 360, "medium": 1280 * 720, "large": 3072 * 2048}
THUMBNAILS_KEPT = 128


_thumbnails = MadeOnce(THUMBNAILS_KEPT)
"""Every open console asks for the same few, and at the same moment."""


def image_response(frame_id: str, scope: Scope, size: str) -> HttpResponse:
    """`size` is one of `SIZES`, or anything else for the bytes that were uploaded."""
    if not (files := _file_of(int(frame_id), scope) if re.fullmatch(r"[0-9]{1,18}", frame_id) else []):
        raise Http404("No Frame matches the given query.")
    make = partial(_sized, files[0], size)
    try:
        content, kind = _thumbnails((files[0], size), make) if size in {"small", "medium"} else make()
    except (FileNotFoundError, PictureError) as error:
        raise Http404("The frame's picture is missing from storage.") from error
    return HttpResponse(content, f"image/{kind}", headers=CACHED)


@prepared
def _file_of(frame_id: int, scope: Scope) -> QuerySet[Frame, str]:
    return scope.of(Frame.objects.filter(pk=frame_id)).values_list("file", flat=True)


def _sized(file: str, size: str) -> tuple[bytes, str]:
    picture = Picture.from_bytes(store().read(file))
    kind = str(picture.format).lower()
    if size in SIZES and (kind != "jpeg" or picture.width * picture.height > SIZES[size]):
        with DECODING:
            return encode_jpeg(picture.reduced(SIZES[size])), "jpeg"
    return bytes(picture.content), kind
