"""Deletes frames: their rows, their share of the views' totals, and then their files."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import F, QuerySet

from plumewatch.apps.cameras.models import View
from plumewatch.apps.frames.models import Frame
from plumewatch.core.database import alarms_lock
from plumewatch.core.storage import store

BATCH = 300


@contextmanager
def deleting() -> Iterator[list[Frame]]:
    """Deletes the frames that are put in the list. No alarm can claim one between their choice and their deletion."""
    doomed: list[Frame] = []
    with alarms_lock():
        yield doomed
        Frame.objects.filter(pk__in=[frame.pk for frame in doomed]).delete()
        freed = Counter[int]()
        for frame in doomed:
            freed[frame.view_id] += frame.size
        for view_id in sorted(freed):
            View.objects.filter(pk=view_id).update(stored_bytes=F("stored_bytes") - freed[view_id])
    store().delete([frame.file for frame in doomed])


def delete_all(frames: QuerySet[Frame]) -> None:
    while frames.exists():
        with deleting() as doomed:
            doomed += frames.defer("heat")[:BATCH]
