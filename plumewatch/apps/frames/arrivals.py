"""Puts new frames in the database. On SQLite, those that arrive during one commit share the next, and its sync."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import NamedTuple

from django.db import connection, transaction

from plumewatch.apps.cameras.models import View
from plumewatch.apps.frames.models import Frame
from plumewatch.core.database import DATABASE_OUTAGES
from plumewatch.core.rows import insert_row, update_rows


class Arrival(NamedTuple):
    frame: Frame
    latest: Frame
    """Its view's latest frame from now on."""
    news: dict[str, object]
    """What else it changes about its view."""


_waiting: list[tuple[Arrival, Future[bool]]] = []
_changed = threading.Condition()
_is_committing = False


def commit(arrival: Arrival) -> None:
    # PostgreSQL shares syncs by itself, and there one locked view would hold up the whole group.
    if connection.vendor != "sqlite" or connection.in_atomic_block or not _commit_with_others(arrival):
        _insert([arrival])


def _commit_with_others(arrival: Arrival) -> bool:
    """False if one of the group was refused. Each must then try alone."""
    global _is_committing
    outcome = Future[bool]()
    with _changed:
        _waiting.append((arrival, outcome))
        _changed.wait_for(lambda: outcome.done() or not _is_committing)
        if outcome.done():
            return outcome.result()
        group, _waiting[:], _is_committing = _waiting[:], [], True
    is_stored, outage = False, None
    try:
        _insert([one for one, _ in group])
        is_stored = True
    except DATABASE_OUTAGES as error:
        outage = error
    except Exception:
        for one, _ in group:
            one.frame.pk = None
    finally:
        with _changed:
            for _, awaited in group:
                awaited.set_exception(outage) if outage else awaited.set_result(is_stored)
            _is_committing = False
            _changed.notify_all()
    return outcome.result()


@transaction.atomic
def _insert(arrivals: Sequence[Arrival]) -> None:
    for one in arrivals:
        insert_row(one.frame)
    changes = [
        (frame.view_id, news | {"latest_frame": latest.pk, "stored_bytes": frame.size})
        for frame, latest, news in arrivals
    ]
    update_rows(View, changes, added=["stored_bytes"])
