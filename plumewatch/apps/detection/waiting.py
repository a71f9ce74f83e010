"""Gathers the views whose tasks have reached this process, so that a busy worker takes many in one turn."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from itertools import islice

VIEWS_AT_ONCE = 16
OVERTAKEN_EVERY_S = 0.5


class WaitingViews:
    """Nobody waits for a turn to fill. It takes one thread more than there are `slots`, to bring tasks meanwhile.

    While there is no room for them, that thread gives turns to the views that `overtaking` names.
    """

    def __init__(
        self,
        slots: threading.Semaphore,
        take_turn: Callable[[Mapping[int, float]], None],
        overtaking: Callable[[], Iterable[int]] = tuple,
    ) -> None:
        self._slots, self._take_turn, self._overtaking = slots, take_turn, overtaking
        self._overtaken_s = time.monotonic()
        self._queued_at: dict[int, float] = {}
        self._in_turns: set[int] = set()
        self._changed = threading.Condition()

    def __contains__(self, view_id: int) -> bool:
        return view_id in self._queued_at or view_id in self._in_turns

    def join(self, view_id: int, queued_at: float) -> None:
        """With a slot free, this thread takes turns until no view waits. Otherwise it leaves the view to the others."""
        while not self._enter(view_id, queued_at):
            try:
                if views := dict.fromkeys(islice(self._overtaking(), VIEWS_AT_ONCE), time.time()):
                    self._take_turn(views)
            finally:
                self._overtaken_s = time.monotonic()
        while views := self._next():
            try:
                self._take_turn(views)
            finally:
                with self._changed:
                    self._in_turns.difference_update(views)
                    self._slots.release()
                    self._changed.notify_all()

    def _enter(self, view_id: int, queued_at: float) -> bool:
        """Waits for room. False if it is this thread's time to let views overtake."""
        with self._changed:
            # Any more stay in the broker, where they can be counted.
            while len(self._ready()) >= VIEWS_AT_ONCE and self._in_turns:
                if (left_s := self._overtaken_s + OVERTAKEN_EVERY_S - time.monotonic()) <= 0:
                    self._overtaken_s = math.inf
                    return False
                self._changed.wait(min(left_s, OVERTAKEN_EVERY_S))
            self._queued_at[view_id] = queued_at
            return True

    def _ready(self) -> list[int]:
        return [view_id for view_id in self._queued_at if view_id not in self._in_turns]

    def _next(self) -> dict[int, float]:
        with self._changed:
            if not (ready := self._ready()[:VIEWS_AT_ONCE]) or not self._slots.acquire(blocking=False):
                return {}
            self._in_turns.update(ready)
            self._changed.notify_all()
            return {view_id: self._queued_at.pop(view_id) for view_id in ready}
