"""Gives each view to one worker, which holds its memory. One that joins or leaves moves only its own share."""

import functools
import hashlib
import math

from plumewatch.apps.cluster.crew import Ring, crew
from plumewatch.apps.cluster.models import queue_of
from plumewatch.platform.queue import wake

DETECT_TASK = "plumewatch.detect"


@functools.lru_cache(maxsize=2**17)
def worker_for(view_id: int, ring: Ring) -> str | None:
    """By weighted rendezvous hashing."""

    def claim(worker: tuple[str, int]) -> float:
        name, threads = worker
        drawn = int.from_bytes(hashlib.blake2b(f"{name} {view_id}".encode(), digest_size=6).digest())
        return -threads / math.log((drawn + 0.5) / 2**48)

    return max(ring, key=claim)[0] if ring else None


def is_ours(view_id: int) -> bool:
    return worker_for(view_id, crew.ring) == crew.name


def wake_detection(view_id: int) -> None:
    if worker := worker_for(view_id, crew.ring):
        wake(DETECT_TASK, view_id, queue=None if worker == crew.name else queue_of(worker))
