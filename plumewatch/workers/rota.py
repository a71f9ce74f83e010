"""The views that wait for this worker. Each is in line once, and goes to the back after its turn."""

import logging
import threading
import time

from django.db import close_old_connections

from plumewatch.apps.alarms.detection import overlooked_views, work_through
from plumewatch.apps.cluster.crew import crew
from plumewatch.apps.cluster.routing import DETECT_TASK, is_ours
from plumewatch.platform.errors import DATABASE_AWAY
from plumewatch.platform.queue import wake

logger = logging.getLogger(__name__)


class Rota:
    def __init__(self) -> None:
        self.threads = 0
        """How many views may have their turn at once."""
        self._waiting_since: dict[int, float] = {}
        self._in_turn: set[int] = set()
        self._lock = threading.Lock()

    def attend(self, view_id: int) -> None:
        """Put the view in line. If a thread is spare, be that thread until the line is empty."""
        self._line_up(view_id)
        while turn := self._next():
            view_id, waited_s = turn
            close_old_connections()
            try:
                if is_ours(view_id) and work_through(view_id, waited_s):
                    self._line_up(view_id)
            except DATABASE_AWAY as error:
                logger.warning("View %d waits for the database: %s", view_id, error)
            finally:
                with self._lock:
                    self._in_turn.remove(view_id)

    def sweep(self) -> None:
        """In this process, so that detection goes on without the broker."""
        if not any(list(crew.faults.values())):
            for view_id in overlooked_views():
                if view_id not in self._waiting_since and view_id not in self._in_turn and is_ours(view_id):
                    wake(DETECT_TASK, view_id, queue=None)

    def close(self) -> None:
        """Turns that have begun are finished."""
        self.threads = 0

    def _line_up(self, view_id: int) -> None:
        with self._lock:
            self._waiting_since.setdefault(view_id, time.monotonic())

    def _next(self) -> tuple[int, float] | None:
        with self._lock:
            view_id = next((one for one in self._waiting_since if one not in self._in_turn), None)
            if view_id is None or len(self._in_turn) >= self.threads:
                return None
            self._in_turn.add(view_id)
            return view_id, time.monotonic() - self._waiting_since.pop(view_id)


rota = Rota()
