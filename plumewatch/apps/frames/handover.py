"""Hands a new frame's decoded picture from intake to detection in the same process. Any other is read from storage."""

import functools
import threading
import time
from typing import NamedTuple

from django.conf import settings

from plumewatch.apps.membership.member import member
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.inference.manifest import Manifest, model_folder

MOST_BYTES, KEPT_S = 256e6, 30.0
SHARE_OF_MEMORY = 0.1
"""Of what the settings allow the views' memories."""


class _Held(NamedTuple):
    picture: Picture
    size: int
    since_s: float


_held: dict[str, _Held] = {}
"""By the frame's file, the oldest first."""
_lock = threading.Lock()


def decode(picture: Picture) -> Pixels | None:
    """As the installed model will ask for it; None in a process that does not detect."""
    if not any(name == member.name for name, _ in member.ring):
        return None
    return picture.reduced(_manifest().pixels_for(picture.width, picture.height))


def offer(file: str, picture: Picture, size: int) -> None:
    """With no room, those that wait stay, since their turn comes first."""
    now = time.monotonic()
    with _lock:
        while _held and now - _held[oldest := next(iter(_held))].since_s > KEPT_S:
            del _held[oldest]
        if size + sum(one.size for one in _held.values()) <= min(MOST_BYTES, SHARE_OF_MEMORY * settings.MEMORY_BYTES):
            _held[file] = _Held(picture, size, now)


def take(file: str) -> Picture | None:
    with _lock:
        return held.picture if (held := _held.pop(file, None)) else None


@functools.cache
def _manifest() -> Manifest:
    return Manifest.read(model_folder(settings.MODEL))
