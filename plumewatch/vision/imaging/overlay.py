"""A picture of an alarm for a person: the frame with its box, a close-up beside it, and a caption."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from plumewatch.vision.imaging import windows
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.pictures import Picture

FRAME_PIXELS = 1280 * 720
CAPTION_PX = 34
BOX_COLOUR = (40, 70, 255)


def annotate(picture: Picture, box: Box, caption: str) -> Pixels:
    both = with_close_up(picture, box, FRAME_PIXELS)
    return np.vstack([both, caption_strip(caption, both.shape[1])])


def with_close_up(picture: Picture, box: Box, pixels: int, *, is_marked: bool = True) -> Pixels:
    frame = windows.shrunk(picture.native, picture.size_within(pixels))
    window = windows.close_up(box, picture.width, picture.height)
    close_up = windows.resample(picture.native, window, frame.shape[0])
    if is_marked:
        _outline(frame, box)
        _outline(close_up, box.inside(window))
    return np.hstack([frame, np.zeros_like(frame[:, :4]), close_up])


def caption_strip(text: str, width: int) -> Pixels:
    strip = Image.new("RGB", (width, CAPTION_PX), (22, 22, 22))
    ImageDraw.Draw(strip).text((10, CAPTION_PX / 2), text, "white", ImageFont.load_default(18), anchor="lm")
    return np.asarray(strip)


def _outline(image: Pixels, box: Box) -> None:
    """Drawn a little outside the box, so that it hides none of a faint plume."""
    x0, y0, x1, y1 = box.pixels(image.shape[1], image.shape[0])
    cv2.rectangle(image, (x0 - 4, y0 - 4), (x1 + 4, y1 + 4), BOX_COLOUR, 2)
