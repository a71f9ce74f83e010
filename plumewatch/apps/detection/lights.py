"""This process's memories of each view's lights. Like those for smoke, they are rebuilt from stored frames."""

from collections.abc import Callable
from datetime import UTC, datetime

from plumewatch.apps.detection import timelines
from plumewatch.apps.frames.models import Frame, FrameStatus
from plumewatch.apps.frames.storage_check import storage_fault
from plumewatch.core.errors import PictureError
from plumewatch.core.storage import StorageError
from plumewatch.vision.channels.memory import LONG_GAP_S
from plumewatch.vision.health.lights import EARLIER, EARLIER_EVERY_S, RECENT, RECENT_EVERY_S, Lights, with_picture


def keep(timeline: timelines.Timeline, lights: Lights | None) -> None:
    timelines.memories.budget.keep(timeline.key, lights)


def recall(frame: Frame, timeline: timelines.Timeline, keep_alive: Callable[[], None]) -> Lights | None:
    """As they were before `frame`, with whatever other workers processed meanwhile."""
    lights, until_s = timelines.memories.budget.get(timeline.key, Lights), timeline.tracker.time_s
    if lights and until_s is not None and lights.time_s > until_s:
        lights = None
    if until_s is None or (lights and until_s - lights.time_s < RECENT_EVERY_S):
        return lights
    for missed in _missed_frames(frame.view_id, max(until_s - LONG_GAP_S, lights.time_s if lights else 0), until_s):
        try:
            lights = with_picture(lights, missed.picture(), missed.captured_at.timestamp())
        except (OSError, PictureError) as error:
            if fault := storage_fault():
                raise StorageError(None, fault) from error
        keep_alive()
    return lights


def _missed_frames(view_id: int, after_s: float, until_s: float) -> list[Frame]:
    """Only those that a memory would still hold."""
    after, until = (datetime.fromtimestamp(time_s, UTC) for time_s in (after_s, until_s))
    searched = Frame.objects.filter(view=view_id, status__in=[FrameStatus.NIGHT, FrameStatus.PROCESSED])
    chosen: list[Frame] = []
    for frame in (
        searched.filter(captured_at__gt=after, captured_at__lte=until)
        .only("file", "captured_at")
        .order_by("-captured_at")
    ):
        apart_s = RECENT_EVERY_S if len(chosen) <= RECENT else EARLIER_EVERY_S
        if not chosen or (chosen[-1].captured_at - frame.captured_at).total_seconds() >= apart_s:
            chosen.append(frame)
    return chosen[: RECENT + EARLIER][::-1]
