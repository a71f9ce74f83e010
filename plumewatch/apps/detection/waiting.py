"""Gathers the views whose tasks have reached this process, so that a busy worker takes many in one turn."""

import threading
from collections.abc import Callable, Mapping

VIEWS_AT_ONCE = 16


class WaitingViews:
    """Nobody waits for a turn to fill. It takes one thread more than there are `slots`, to bring tasks meanwhile."""

    def __init__(self, slots: threading.Semaphore, take_turn: Callable[[Mapping[int, float]], None]) -> None:
        self._slots, self._take_turn = slots, take_turn
        self._queued_at: dict[int, float] = {}
        self._in_turns: set[int] = set()
        self._changed = threading.Condition()

    def __contains__(self, view_id: int) -> bool:
        return view_id in self._queued_at or view_id in self._in_turns

    def join(self, view_id: int, queued_at: float) -> None:
        """With a slot free, this thread takes turns until no view waits. Otherwise it leaves the view to the others."""
        with self._changed:
            # Any more stay in the broker, where they can be counted.
            self._changed.wait_for(lambda: len(self._ready()) < VIEWS_AT_ONCE or not self._in_turns)
            self._queued_at[view_id] = queued_at
        while views := self._next():
            try:
                self._take_turn(views)
            finally:
                with self._changed:
                    self._in_turns.difference_update(views)
                    self._slots.release()
                    self._changed.notify_all()

    def _ready(self) -> list[int]:
        return [view_id for view_id in self._queued_at if view_id not in self._in_turns]

    def _next(self) -> dict[int, float]:
        with self._changed:
            if not (ready := self._ready()[:VIEWS_AT_ONCE]) or not self._slots.acquire(blocking=False):
                return {}
            self._in_turns.update(ready)
            self._changed.notify_all()
            return {view_id: self._queued_at.pop(view_id) for view_id in ready}
