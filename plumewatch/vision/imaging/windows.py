"""Square close-ups round a candidate, for the second network."""

import cv2
import numpy as np

from plumewatch.vision.imaging.arrays import Channels, Pixels
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.layout import as_images

CONTEXT = 2.5
SMALLEST_PX = 96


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


def cut_window(channels: Channels, window: Box, size: int) -> Channels:
    """The window as `size` x `size` channels."""
    x0, y0, x1, y1 = window.pixels(channels.shape[2], channels.shape[1])
    images = (shrunk(image, (size, size)) for image in as_images(channels[:, y0:y1, x0:x1]))
    return np.array([plane for image in images for plane in cv2.split(image)])


def resample(image: Pixels, window: Box, size: int) -> Pixels:
    x0, y0, x1, y1 = window.pixels(image.shape[1], image.shape[0])
    return shrunk(image[y0:y1, x0:x1], (size, size))


def shrunk(image: Pixels, size: tuple[int, int]) -> Pixels:
    """A copy. Shrinking in steps aliases little more than INTER_AREA does, and is several times as fast."""
    width, height = size
    while len(image) > 3 * height:
        image = cv2.resize(image, None, fx=0.5, fy=0.5)
    if len(image) > 1.4 * height:
        image = cv2.resize(image, (2 * width, 2 * height))
    return cv2.resize(image, size)
