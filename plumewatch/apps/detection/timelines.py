"""A view's tracker and memory, kept apart for each run of capture times.

A camera may upload yesterday's files between its live ones, or have its clock reset. With
one memory, each such jump would wipe what the live frames are compared with.
"""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from pydantic import TypeAdapter

from plumewatch.apps.alarms.precedents import verdicts_for
from plumewatch.apps.cameras.models import View
from plumewatch.apps.detection.memory_budget import MemoryBudget
from plumewatch.apps.frames.models import Frame, FrameStatus
from plumewatch.apps.frames.storage_check import storage_fault
from plumewatch.apps.maps.terrain import distance_map
from plumewatch.core.errors import PictureError
from plumewatch.core.storage import StorageError
from plumewatch.vision.channels.data_models import DEFAULT_DATA_MODEL
from plumewatch.vision.channels.memory import LONG_GAP_S, ViewMemory
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.pipeline import ViewState, remember
from plumewatch.vision.tracking.nuisances import Nuisances
from plumewatch.vision.tracking.tracker import Tracker

KEPT = 3
OUT_OF_ORDER_S = 120.0
REBUILD_EVERY_S, FRAMES_REMEMBERED, FRAMES_RECALLED_BRIEFLY = 25.0, 40, 6


@dataclass(frozen=True)
class Timeline:
    tracker: Tracker
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    def distance_s(self, time_s: float) -> float:
        """How far a frame lies from this timeline's last one; infinite if it cannot follow it."""
        ahead_s = time_s - (self.tracker.time_s or 0)
        return abs(ahead_s) if -OUT_OF_ORDER_S <= ahead_s <= LONG_GAP_S else float("inf")


_stored = TypeAdapter(list[Timeline])


def load(stored: Any) -> list[Timeline]:
    return _stored.validate_python(stored)


def dump(timelines: list[Timeline]) -> Any:
    return _stored.dump_python(timelines, mode="json")


def timeline_for(timelines: list[Timeline], time_s: float) -> Timeline:
    """The one that a frame continues, or a new one. Alarm numbers and nuisances run on across them all."""
    nearest = min(timelines, key=lambda timeline: timeline.distance_s(time_s), default=None)
    opened = max((timeline.tracker.alarms_opened for timeline in timelines), default=0)
    if nearest is None or nearest.distance_s(time_s) > LONG_GAP_S:
        learnt = timelines[0].tracker.nuisances if timelines else Nuisances()
        return Timeline(Tracker(alarms_opened=opened, nuisances=learnt))
    return Timeline(replace(nearest.tracker, alarms_opened=opened), nearest.key)


def count_following(timelines: list[Timeline], times_s: Sequence[float]) -> int:
    """How many of these frames, from the first on, are on one timeline."""
    for count, (before_s, time_s) in enumerate(pairwise(times_s), 1):
        if not 0 <= time_s - before_s <= min([LONG_GAP_S, *(one.distance_s(time_s) for one in timelines)]):
            return count
    return len(times_s)


def with_latest(timelines: list[Timeline], latest: Timeline) -> list[Timeline]:
    return [latest, *(timeline for timeline in timelines if timeline.key != latest.key)][:KEPT]


class Memories:
    """This process's view memories. One is megabytes, so it is rebuilt from stored frames and never shipped."""

    def __init__(self, share: float = 1) -> None:
        """`share` of the memory that the settings allow."""
        self.budget = MemoryBudget(share)

    def keep(self, detector: Detector, timeline: Timeline, memory: ViewMemory | None) -> None:
        self.budget.keep(_key(detector, timeline), memory)

    def recall(
        self,
        detector: Detector,
        view: View,
        timeline: Timeline,
        keep_alive: Callable[[], None],
        *,
        briefly: bool = False,
    ) -> ViewState:
        """The timeline's state, with whatever other workers or other models processed meanwhile added to its memory."""
        memory, until_s = self.budget.get(_key(detector, timeline), ViewMemory), timeline.tracker.time_s
        if memory and until_s is not None and memory.time_s > until_s:
            # It holds frames whose results were never stored, and which come again.
            memory = None
        distance_m = distance_map(view) if detector.manifest.needs_distances else None
        state = ViewState(memory, timeline.tracker, distance_m, view.camera.sensitivity, verdicts_for(view))
        if until_s is None or (state.memory and state.memory.time_s >= until_s):
            return state
        after_s = max(until_s - LONG_GAP_S, state.memory.time_s if state.memory else 0)
        missed = _missed_frames(view.pk, after_s, until_s, detector.manifest.data_model)
        for frame in missed[-FRAMES_RECALLED_BRIEFLY:] if briefly else missed:
            try:
                state = remember(detector, state, frame.for_detection())
            except (OSError, PictureError) as error:
                # One old frame is no loss to a memory. All of them would be.
                if fault := storage_fault():
                    raise StorageError(None, fault) from error
            keep_alive()
        return state


memories = Memories()


def _key(detector: Detector, timeline: Timeline) -> str:
    """Models with the same input share a memory, so a promotion among them costs nothing."""
    manifest = detector.manifest
    sizing = manifest.max_pixels, manifest.grows_to_pixels, manifest.enlarges
    return f"{timeline.key} {manifest.data_model} {sizing} {detector.takes_snapshots}"


def _missed_frames(view_id: int, after_s: float, until_s: float, data_model: str) -> list[Frame]:
    """The default channels fade by time, so a few frames will do. The paper's fade by frame, and need each one."""
    after, until = (datetime.fromtimestamp(time_s, UTC) for time_s in (after_s, until_s))
    processed = Frame.objects.filter(
        view=view_id, status=FrameStatus.PROCESSED, captured_at__gt=after, captured_at__lte=until
    )
    chosen: list[Frame] = []
    newest_first = processed.filter(is_spoilt=False).only("file", "captured_at", "series").order_by("-captured_at")
    if data_model != DEFAULT_DATA_MODEL:
        return list(newest_first[:FRAMES_REMEMBERED])[::-1]
    for frame in newest_first:
        if not chosen or (chosen[-1].captured_at - frame.captured_at).total_seconds() >= REBUILD_EVERY_S:
            chosen.append(frame)
    return chosen[::-1]
