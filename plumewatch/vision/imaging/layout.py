"""Channels lie in memory plane by plane, or pixel by pixel as the mosaic reads them. Their shape is the same."""

from collections.abc import Sequence

import cv2
import numpy as np

from plumewatch.vision.imaging.arrays import Channels, Pixels


def interleaved(planes: Sequence[Pixels]) -> Channels:
    """Pixel by pixel, of a multiple of four. OpenCV is slow beyond four channels, so four bytes move as one number."""
    fours = [cv2.merge(planes[first : first + 4]).view(np.int32) for first in range(0, len(planes), 4)]
    return cv2.merge(fours).reshape(*planes[0].shape, -1).view(np.uint8).transpose(2, 0, 1)


def channels_last(channels: Channels) -> Pixels:
    """Height x width x channels, with no copy if they lie that way already."""
    pixels = channels.transpose(1, 2, 0)
    if pixels.flags.c_contiguous:
        return pixels
    if channels.dtype == np.uint8 and len(channels) % 4 == 0:
        return interleaved(list(channels)).transpose(1, 2, 0)
    return cv2.transpose(channels.reshape(len(channels), -1)).reshape(pixels.shape)


def as_images(channels: Channels) -> Sequence[Pixels]:
    """In the pieces that OpenCV works on fastest: four channels each if they are interleaved, and otherwise one."""
    if channels.strides[0] != 1 or len(channels) % 4:
        return list(channels)
    fours = cv2.split(channels.transpose(1, 2, 0).view(np.int32))
    return [four[..., None].view(np.uint8) for four in fours]
