"""A stored frame as a browser needs it: upright, and no larger than it will be shown."""

from django.http import Http404, HttpResponse

from plumewatch.apps.frames.intake import DECODING
from plumewatch.apps.frames.models import Frame
from plumewatch.core.errors import PictureError
from plumewatch.vision.imaging.pictures import encode_jpeg
from plumewatch.web.downloads import CACHED

SIZES = {"small": 640 * 360, "medium": 1280 * 720, "large": 3072 * 2048}


def image_response(frame: Frame, size: str) -> HttpResponse:
    """`size` is one of `SIZES`, or anything else for the bytes that were uploaded."""
    try:
        picture = frame.picture()
        content, kind = picture.content, str(picture.format).lower()
        if size in SIZES and (kind != "jpeg" or picture.width * picture.height > SIZES[size]):
            with DECODING:
                content, kind = encode_jpeg(picture.reduced(SIZES[size])), "jpeg"
    except (FileNotFoundError, PictureError) as error:
        raise Http404("The frame's picture is missing from storage.") from error
    return HttpResponse(content, f"image/{kind}", headers=CACHED)
