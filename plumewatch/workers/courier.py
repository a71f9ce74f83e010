"""Empties the outbox on threads of its own: a slow mail server must not hold up detection, or other receivers.

It reads the database directly, so messages still go out while Redis is down.
"""

import logging
from concurrent.futures import Future, ThreadPoolExecutor

from django.db import close_old_connections

from plumewatch.apps.notifications.delivering import deliver_for, due

logger = logging.getLogger(__name__)

RULES_AT_ONCE = 16


class Courier:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(RULES_AT_ONCE, "courier")
        self._rounds: dict[int, Future[None]] = {}

    def delivery_round(self) -> None:
        """Start on each rule that has mail and is not being served already."""
        self._rounds = {rule: future for rule, future in self._rounds.items() if not future.done()}
        for rule in set(due().values_list("rule", flat=True)) - set(self._rounds):
            self._rounds[rule] = self._threads.submit(_deliver, rule)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


def _deliver(rule_id: int) -> None:
    close_old_connections()
    try:
        deliver_for(rule_id)
    except Exception:
        logger.exception("Delivery for rule %d stopped, and will be tried again", rule_id)
