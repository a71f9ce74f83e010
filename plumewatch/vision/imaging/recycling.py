"""Buffers for the planes that a view remembers from one frame to the next.

Freed to the heap, such a plane leaves a gap between other views' planes. A small object settles there, the next plane
no longer fits, and a worker's heap grows to twice what it holds.
"""

import functools
import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIZES, SPARE_OF_EACH = 8, 64


def recycled_like(plane: NDArray[Any]) -> NDArray[Any]:
    """As `np.empty_like`. Its buffer is used again once it and every slice of it are gone."""
    spare = _spare_buffers(plane.nbytes)
    try:
        buffer = spare.pop()
    except IndexError:
        buffer = bytearray(plane.nbytes)
    # Over an array's buffer, slices would refer to that array and not keep this one alive.
    made: NDArray[Any] = np.ndarray(plane.shape, plane.dtype, buffer)
    weakref.finalize(made, spare.append, buffer).atexit = False
    return made


@functools.lru_cache(SIZES)
def _spare_buffers(size: int) -> deque[bytearray]:
    return deque(maxlen=SPARE_OF_EACH)
