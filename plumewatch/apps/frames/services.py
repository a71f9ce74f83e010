from datetime import datetime, timedelta

from django.db.models import QuerySet

from plumewatch.apps.cameras.models import View
from plumewatch.apps.frames.models import Frame, FrameStatus, Sequence

LEAD_IN, LEAD_OUT = timedelta(minutes=30), timedelta(minutes=10)


def keep_around(*, view: View, first: datetime, last: datetime) -> Sequence:
    """A sequence for smoke seen between two times. Plumes that overlap in time share one."""
    early_enough = (last + LEAD_OUT - Sequence.LONGEST, first - LEAD_IN)
    sequence = view.sequences.filter(starts_at__range=early_enough, ends_at__gte=first).last()
    if not sequence:
        return view.sequences.create(starts_at=first - LEAD_IN, ends_at=last + LEAD_OUT)
    sequence.reach(last + LEAD_OUT)
    return sequence


def pending_frames() -> QuerySet[Frame]:
    return Frame.objects.filter(status=FrameStatus.PENDING)
