"""Square close-ups round a candidate, for the second network."""

import cv2
import numpy as np

from plumewatch.vision.arrays import Channels, Pixels
from plumewatch.vision.boxes import Box
from plumewatch.vision.data_models import COLOURS

CONTEXT = 2.5
SMALLEST_PX = 72


def window_round(candidate: Box, width: int, height: int) -> Box:
    """A square that holds the candidate and its surroundings, kept inside the frame."""
    extent = max(candidate.width * width, candidate.height * height)
    return square_at(candidate.centre, max(CONTEXT * extent, SMALLEST_PX), width, height)


def close_up(subject: Box, width: int, height: int) -> Box:
    """The square that shows a plume to a person."""
    return square_at(
        subject.centre, max(2.4 * subject.width * width, 2.4 * subject.height * height, width / 7), width, height
    )


def square_at(centre: tuple[float, float], side_px: float, width: int, height: int) -> Box:
    side = min(round(side_px), width, height)
    left = min(max(round(centre[0] * width - side / 2), 0), width - side)
    top = min(max(round(centre[1] * height - side / 2), 0), height - side)
    return Box.of_pixels(left, top, side, side, width, height)


def cut_window(
    channels: Channels, names: tuple[str, ...], window: Box, size: int, native: Pixels | None = None
) -> Channels:
    """The window as `size` x `size` channels, its colours from the `native` frame where one is given."""
    colours = {} if native is None else dict(zip(COLOURS, cv2.split(resample(native, window, size)), strict=True))
    return np.stack(
        [
            colours[name] if name in colours else resample(plane, window, size)
            for name, plane in zip(names, channels, strict=True)
        ]
    )


def resample(image: Pixels, window: Box, size: int) -> Pixels:
    x0, y0, x1, y1 = window.pixels(image.shape[1], image.shape[0])
    interpolation = cv2.INTER_AREA if x1 - x0 > size else cv2.INTER_LINEAR
    return cv2.resize(image[y0:y1, x0:x1], (size, size), interpolation=interpolation)
