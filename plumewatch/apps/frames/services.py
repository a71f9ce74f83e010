from collections.abc import Collection
from datetime import datetime, timedelta

from django.db import connection
from django.db.models import QuerySet

from plumewatch.apps.cameras.models import View
from plumewatch.apps.frames.models import Frame, FrameStatus, Sequence
from plumewatch.core.rows import prepared, save_row

LEAD_IN, LEAD_OUT = timedelta(minutes=30), timedelta(minutes=10)


def pause_retention(view_ids: Collection[int]) -> None:
    """Until this transaction ends, nothing deletes these views' frames. Call it before claiming any.

    Retention passes over a view whose row it cannot lock. This lock holds up nothing else, and SQLite needs none.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT FROM {View._meta.db_table} WHERE id = ANY(%s) FOR KEY SHARE", [list(view_ids)])


def keep_around(*, view: View, first: datetime, last: datetime) -> Sequence:
    """A sequence for smoke seen between two times. Plumes that overlap in time share one."""
    pause_retention([view.pk])
    if found := _latest_sequence(view.pk, last + LEAD_OUT - Sequence.LONGEST, first - LEAD_IN, first):
        found[0].reach(last + LEAD_OUT)
        return found[0]
    save_row(sequence := Sequence(view=view, starts_at=first - LEAD_IN, ends_at=last + LEAD_OUT))
    return sequence


@prepared
def _latest_sequence(view_id: int, earliest: datetime, latest: datetime, lasts_until: datetime) -> QuerySet[Sequence]:
    sequences = Sequence.objects.filter(view=view_id, starts_at__range=(earliest, latest), ends_at__gte=lasts_until)
    return sequences.order_by("-id")[:1]


def pending_frames() -> QuerySet[Frame]:
    return Frame.objects.filter(status=FrameStatus.PENDING)
