"""Tells a frozen picture that was encoded anew from a working camera's picture of a still scene.

Encoding changes single pixels, but hardly the mean of a block, and it leaves smooth parts as they were.
Outdoors the light shifts within minutes, and a sensor's noise is new in every part of every picture.
"""

import cv2
import numpy as np

from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.imaging.quantiles import quantile

BLOCKS, BLOCKS_IN_A_REGION = (32, 12), 4
PATCHES, PATCH_SIDE = (8, 4), 8
STEPS_IN_A_LEVEL = 256
BLOCK_CHANGES_BY, REGION_CHANGES_BY, NOISE_FROM = 2.0, 0.45, 1.0
"""In grey levels. docs/health.md has what was measured on each side."""


def fingerprint(grey: Pixels, small: Plane) -> bytes:
    """Block means from the small copy, and some patches of the picture itself."""
    height, width = grey.shape
    means = cv2.resize(_without_captions(small), BLOCKS, interpolation=cv2.INTER_AREA)
    rows = np.linspace(height // 6, height * 5 // 6 - PATCH_SIDE, PATCHES[1]).astype(int)
    columns = np.linspace(0, width - PATCH_SIDE, PATCHES[0]).astype(int)
    patches = [grey[y : y + PATCH_SIDE, x : x + PATCH_SIDE].tobytes() for y in rows.tolist() for x in columns.tolist()]
    return b"".join([(means * STEPS_IN_A_LEVEL).astype("<u2").tobytes(), *patches])


def is_unchanged(first: bytes, second: bytes) -> bool:
    if not first or len(first) != len(second):
        return False
    (first_means, first_patches), (second_means, second_patches) = _unpacked(first), _unpacked(second)
    blocks = first_means - second_means
    regions = cv2.resize(blocks, [count // BLOCKS_IN_A_REGION for count in BLOCKS], interpolation=cv2.INTER_AREA)
    patches = first_patches - second_patches
    noise = quantile(np.abs(patches - patches.mean(axis=1, keepdims=True)).mean(axis=1), 0.1)
    return bool(
        np.abs(blocks).max() < BLOCK_CHANGES_BY and np.abs(regions).max() < REGION_CHANGES_BY and noise < NOISE_FROM
    )


def _without_captions(small: Plane) -> Plane:
    """A clock at the top or the bottom runs on over a frozen picture."""
    margin = len(small) // 6
    return small[margin:-margin]


def _unpacked(packed: bytes) -> tuple[Plane, Plane]:
    means = np.frombuffer(packed, "<u2", BLOCKS[0] * BLOCKS[1]).reshape(BLOCKS[::-1])
    patches = np.frombuffer(packed, np.uint8, offset=means.nbytes).reshape(PATCHES[0] * PATCHES[1], -1)
    return (means / STEPS_IN_A_LEVEL).astype(np.float32), patches.astype(np.float32)
