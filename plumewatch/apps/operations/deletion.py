"""Deletes frames: their rows, their share of the views' totals, and then their files."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.db.models import QuerySet

from plumewatch.apps.cameras.models import View
from plumewatch.apps.frames.models import Frame
from plumewatch.core.database import short_transaction
from plumewatch.core.rows import update_rows
from plumewatch.core.storage import store

BATCH = 300


@contextmanager
def deleting(frame_ids: Collection[int]) -> Iterator[tuple[QuerySet[Frame], list[Frame]]]:
    """Gives those of the frames that nobody can claim meanwhile, and deletes the ones that are put in the list.

    It waits for nobody: a view for which someone has called `pause_retention` is left for another time.
    """
    doomed, frames = list[Frame](), Frame.objects.filter(pk__in=frame_ids)
    with short_transaction():
        views = View.objects.filter(pk__in=frames.values("view")).select_for_update(skip_locked=True)
        ours = set(views.values_list("pk", flat=True))
        rows = frames.select_for_update(skip_locked=True).values_list("pk", "view")
        free = Frame.objects.filter(pk__in=[pk for pk, view_id in rows if view_id in ours])
        yield free.only("view", "file", "size", "tier", "received_at"), doomed
        Frame.objects.filter(pk__in=[frame.pk for frame in doomed]).only("pk").delete()
        freed = Counter[int]()
        for frame in doomed:
            freed[frame.view_id] += frame.size
        update_rows(View, [(pk, {"stored_bytes": -size}) for pk, size in freed.items()], added=["stored_bytes"])
    store().delete([frame.file for frame in doomed])


def delete_all(frames: QuerySet[Frame]) -> None:
    while batch := list(frames.values_list("pk", flat=True)[:BATCH]):
        with deleting(batch) as (free, doomed):
            doomed += frames.filter(pk__in=free).defer("heat")
