"""Tells an old picture, such as one from an outage, from a live one whose camera's clock is slow."""

from datetime import timedelta

from django.utils import timezone

from plumewatch.apps.cameras.models import Footage
from plumewatch.apps.frames.camera_clock import keeps_pace
from plumewatch.apps.frames.models import Frame
from plumewatch.core.rows import prepared

OLD_AFTER = timedelta(minutes=30)
PACE_TAKEN_OVER = timedelta(minutes=5)
"""Long enough that a link's hiccup does not look like a backlog."""

_times = Frame.objects.only("captured_at", "received_at")
_last_by = prepared(lambda view, pk, by: _times.filter(view=view, pk__lt=pk, received_at__lte=by).order_by("-id")[:1])
_first = prepared(lambda view, pk: _times.filter(view=view, pk__lt=pk).order_by("id")[:1])


def is_old(frame: Frame) -> bool:
    since = timezone.now() - OLD_AFTER
    if frame.view.camera.footage != Footage.LIVE:
        return False
    return frame.received_at < since or (frame.captured_at < since and not _came_as_usual(frame))


def _came_as_usual(frame: Frame) -> bool:
    """As long after its stated time as an earlier frame did."""
    view, pk = frame.view_id, frame.pk
    for earlier in _last_by(view, pk, frame.received_at - PACE_TAKEN_OVER) or _first(view, pk):
        held_up = (frame.received_at - frame.captured_at) - (earlier.received_at - earlier.captured_at)
        times = ((one.captured_at.timestamp(), one.received_at.timestamp()) for one in (earlier, frame))
        return held_up < OLD_AFTER and keeps_pace(*times)
    return False
