"""Brings channels to the size that a network takes. Detection and training both do it here."""

import cv2
import numpy as np

from plumewatch.vision.imaging.arrays import Channels

PADDING, STRIDE = 114, 32


def stretched(channels: Channels, height: int, width: int) -> Channels:
    return np.stack([cv2.resize(plane, (width, height), interpolation=cv2.INTER_AREA) for plane in channels])


def letterboxed(
    channels: Channels, height: int | None, width: int | None
) -> tuple[Channels, tuple[int, int, int, int]]:
    """In the middle of that size, or of the next that YOLO's stride divides; and where the picture lies in it."""
    _, down, across = channels.shape
    if height and width:
        scale = min(height / down, width / across)
        down, across = round(down * scale), round(across * scale)
        channels = stretched(channels, down, across) if scale != 1 else channels
    else:
        height, width = down + -down % STRIDE, across + -across % STRIDE
    top, left = (height - down) // 2, (width - across) // 2
    margins = (0, 0), (top, height - down - top), (left, width - across - left)
    return np.pad(channels, margins, constant_values=PADDING), (left, top, left + across, top + down)
