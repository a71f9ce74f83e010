"""Gives each view to one worker, which holds its memory. One that joins or leaves moves only its own share."""

import functools
import hashlib
import math
import time

from plumewatch.apps.membership.member import Ring, member
from plumewatch.apps.membership.models import queue_of
from plumewatch.core.queue import enqueue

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
    return worker_for(view_id, member.ring) == member.name


def queue_detection(view_id: int) -> None:
    if worker := worker_for(view_id, member.ring):
        enqueue(queue_of(worker), DETECT_TASK, view_id, time.time())
