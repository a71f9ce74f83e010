"""A stored frame as a browser needs it: upright, and no larger than it will be shown."""

from functools import lru_cache

from django.http import Http404, HttpResponse

from plumewatch.apps.frames.intake import DECODING
from plumewatch.apps.frames.models import Frame
from plumewatch.core.errors import PictureError
from plumewatch.core.storage import store
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg
from plumewatch.web.downloads import CACHED

SIZES = {"small": 640 * 360, "medium": 1280 * 720, "large": 3072 * 2048}
THUMBNAILS_KEPT = 128


def image_response(frame: Frame, size: str) -> HttpResponse:
    """`size` is one of `SIZES`, or anything else for the bytes that were uploaded."""
    try:
        content, kind = (_thumbnail if size in {"small", "medium"} else _sized)(frame.file, size)
    except (FileNotFoundError, PictureError) as error:
        raise Http404("The frame's picture is missing from storage.") from error
    return HttpResponse(content, f"image/{kind}", headers=CACHED)


def _sized(file: str, size: str) -> tuple[bytes, str]:
    picture = Picture.from_bytes(store().read(file))
    kind = str(picture.format).lower()
    if size in SIZES and (kind != "jpeg" or picture.width * picture.height > SIZES[size]):
        with DECODING:
            return encode_jpeg(picture.reduced(SIZES[size])), "jpeg"
    return bytes(picture.content), kind


# Every open console asks for the same few.
_thumbnail = lru_cache(THUMBNAILS_KEPT)(_sized)
