"""Which of a view's waiting frames come first when detection is behind, and which to pass over. Never the newest."""

from collections.abc import Sequence
from typing import NamedTuple

from plumewatch.apps.detection.timelines import Timeline, timeline_for
from plumewatch.apps.frames.camera_clock import keeps_pace
from plumewatch.vision.channels.memory import LONG_GAP_S

LATE_AFTER_S = THINNED_TO_S = 30.0
OVERLOADED_AFTER_S = 15.0
"""A view that waits this long for its turn has a worker with more than it can do."""
STALE_AFTER_S = 300.0
PRESENT_LASTS_S = 900.0
"""Enough to give a view its memory, and the verifier its earlier picture."""


class Waiting(NamedTuple):
    pk: int
    captured_s: float
    received_s: float


def is_present(latest: Sequence[Waiting], before: Waiting, now_s: float) -> bool:
    """Whether the frames of a backlog's last `PRESENT_LASTS_S` may show what the camera sees now.

    If not, they wait for those `before` them, so that a recording is searched in order.
    """
    newest = latest[-1]
    if latest[0].captured_s - before.captured_s > LONG_GAP_S:
        return True
    taken_s = newest.received_s if keeps_pace(before[1:], newest[1:]) else newest.captured_s
    return abs(now_s - taken_s) <= STALE_AFTER_S


def to_skip(frames: Sequence[Waiting], known: list[Timeline], now_s: float, waited_s: float) -> list[int]:
    """`frames` are in capture order, and `waited_s` is how long the view waited for this turn.

    Late frames are thinned to one in 30 s of capture time, which still finds a fire. A pressed worker
    keeps one for each such wait: of live frames that is the newest alone, however many views there are.
    """
    is_overloaded = waited_s >= OVERLOADED_AFTER_S
    spacing_s, kept, skipped = waited_s if is_overloaded else THINNED_TO_S, frames[-1], []
    last_arrival = max(frames, key=lambda frame: frame.received_s)
    for frame in reversed(frames[:-1]):
        processed_s = timeline_for(known, frame.captured_s).tracker.time_s
        is_crowded = kept.captured_s - frame.captured_s < spacing_s or (
            processed_s is not None and frame.captured_s - processed_s < spacing_s
        )
        is_spare = is_crowded and (is_overloaded or now_s - frame.received_s >= LATE_AFTER_S)
        if is_spare and frame is not last_arrival:
            skipped.append(frame.pk)
        else:
            kept = frame
    return skipped


def stale(frames: Sequence[Waiting]) -> list[int]:
    """For a sweep. Each picture of a turn shows other ground, so only whole minutes of the oldest may go."""
    newest_s = max(frame.received_s for frame in frames)
    return [frame.pk for frame in frames if newest_s - frame.received_s > STALE_AFTER_S]
