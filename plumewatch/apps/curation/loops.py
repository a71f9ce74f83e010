"""A few frames as one looping picture, so that a page can show dozens at once."""

from contextlib import suppress
from datetime import datetime

import cv2
from django.http import Http404, HttpResponse

from plumewatch.apps.frames.intake import DECODING
from plumewatch.apps.frames.models import Frame
from plumewatch.core.errors import PictureError
from plumewatch.core.sampling import evenly
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.pictures import Picture, encode_loop
from plumewatch.vision.imaging.windows import close_up, resample

FRAMES = 9
CLOSE_UP_PX, WHOLE_PIXELS = 288, 1280 * 720
BOX_COLOUR = (38, 77, 255)


def loop_response(view_id: int, first: datetime, last: datetime, subject: Box | None = None) -> HttpResponse:
    """Close up on `subject`, or else the whole frame."""
    shown = Frame.objects.filter(view=view_id, captured_at__range=(first, last)).order_by("captured_at")
    pictures = []
    with DECODING:
        for frame in shown.filter(pk__in=evenly(list(shown.values_list("pk", flat=True)), FRAMES)):
            with suppress(FileNotFoundError, PictureError):
                picture = frame.picture()
                pictures.append(_close_up(picture, subject) if subject else picture.reduced(WHOLE_PIXELS))
    if not pictures:
        raise Http404("The pictures are missing from storage.")
    return HttpResponse(encode_loop(pictures), "image/webp", headers={"Cache-Control": "private, max-age=600"})


def _close_up(picture: Picture, subject: Box) -> Pixels:
    width, height = picture.width, picture.height
    window = close_up(subject, width, height)
    needed = width * height * (CLOSE_UP_PX / (window.width * width)) ** 2
    pixels = resample(picture.reduced(round(needed)), window, CLOSE_UP_PX)
    x0, y0, x1, y1 = subject.inside(window).grown(0.03, 0.03).pixels(CLOSE_UP_PX, CLOSE_UP_PX)
    return cv2.rectangle(pixels, (x0, y0), (x1, y1), BOX_COLOUR)
