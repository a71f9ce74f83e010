"""Gathers the inputs of several threads into one call. Nobody waits for a batch to fill."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from plumewatch.vision.imaging.arrays import Channels, Plane

SIZES = (1, 2, 4, 8, 16)
"""Few, since a GPU plans its work anew for each."""


class Batcher:
    """What arrives while one batch runs goes into the next. Each batch is run by the thread of its oldest input."""

    def __init__(self, run: Callable[[Sequence[Channels]], Sequence[Plane]]) -> None:
        self._run, self._is_busy = run, False
        self._waiting: list[tuple[Channels, Future[Plane | None]]] = []
        self._lock = threading.Lock()

    def __call__(self, channels: Channels) -> Plane:
        # It is given None when this thread's turn has come to run a batch.
        ticket: Future[Plane | None] = Future()
        with self._lock:
            must_wait, self._is_busy = self._is_busy, True
            if must_wait:
                self._waiting.append((channels, ticket))
        answer = ticket.result() if must_wait else None
        return self._lead(channels) if answer is None else answer

    def _lead(self, channels: Channels) -> Plane:
        with self._lock:
            alike = [(one, ticket) for one, ticket in self._waiting if one.shape == channels.shape]
            others = alike[: max(size for size in SIZES if size <= len(alike) + 1) - 1]
            taken = [ticket for _, ticket in others]
            self._waiting = [(one, ticket) for one, ticket in self._waiting if ticket not in taken]
        try:
            own, *answers = self._run([channels, *(one for one, _ in others)])
        except BaseException as error:
            for ticket in taken:
                ticket.set_exception(error)
            raise
        finally:
            with self._lock:
                self._is_busy = bool(self._waiting)
                if self._waiting:
                    self._waiting.pop(0)[1].set_result(None)
        for ticket, answer in zip(taken, answers, strict=True):
            ticket.set_result(answer)
        return own
