"""Holds a process's view memories within what the settings allow. Those for smoke and for lights count together."""

import threading
import time
from typing import TypeVar

from plumewatch.apps.membership.member import member
from plumewatch.core import metrics
from plumewatch.vision.channels.memory import LONG_GAP_S, ViewMemory
from plumewatch.vision.health.lights import Lights

IDLE_AFTER_S = 300.0

Memory = TypeVar("Memory", ViewMemory, Lights)


class MemoryBudget:
    def __init__(self, share: float = 1) -> None:
        """`share` of the memory that the settings allow."""
        self._share, self.used_bytes = share, 0
        self._kept: dict[str, tuple[ViewMemory | Lights, float]] = {}
        """With the time of its last use, the longest unused first."""
        self._lock = threading.Lock()

    def get(self, key: str, kind: type[Memory]) -> Memory | None:
        memory, _ = self._kept.get(key, (None, 0))
        return memory if isinstance(memory, kind) else None

    def keep(self, key: str, memory: ViewMemory | Lights | None) -> None:
        """With no room, those in use stay. Views come round in turn, so pushing one out would lose them all."""
        now = time.monotonic()
        with self._lock:
            self._drop(key)
            most = self._share * member.memory_bytes - (memory.size if memory else 0)
            while oldest := next(iter(self._kept), None):
                if now - self._kept[oldest][1] < (IDLE_AFTER_S if self.used_bytes > most else LONG_GAP_S):
                    break
                self._drop(oldest)
            if memory and self.used_bytes <= most:
                self._kept[key] = memory, now
                self._count(memory.size)
            elif memory:
                metrics.MEMORIES_REFUSED.inc()

    def _drop(self, key: str) -> None:
        if key in self._kept:
            self._count(-self._kept.pop(key)[0].size)

    def _count(self, size: int) -> None:
        self.used_bytes += size
        metrics.MEMORY_BYTES.inc(size)
