"""Chooses the frames of a turn. The present comes first, and older frames get the time that is left."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import timedelta

from celery.utils.functional import chunks
from django.db import transaction
from django.db.models import Case, F, QuerySet, When
from django.utils import timezone

from plumewatch.apps.cameras.models import SKIPS_SHOWN_FOR, View
from plumewatch.apps.detection.backlog import PRESENT_LASTS_S, Waiting, is_present, stale, to_skip
from plumewatch.apps.detection.processing import Progress
from plumewatch.apps.detection.turns import Turn
from plumewatch.apps.frames.models import Frame, FrameStatus
from plumewatch.apps.frames.services import pending_frames
from plumewatch.core import metrics
from plumewatch.core.rows import prepared
from plumewatch.vision.channels.memory import LONG_GAP_S

FRAMES_PER_VIEW, SKIPPED_AT_ONCE = 20, 10_000
OLD_FRAMES_PER_TURN, OLD_FRAMES_WHEN_PRESSED, PRESSED_AFTER_S = 20, 2, 2.0
OLD_FRAMES_THINNED = 600


def frames_for(
    turn: Turn, counts: Mapping[int, int], waits_s: Mapping[int, float]
) -> Iterator[tuple[Progress, list[Frame]]]:
    """Each view at most once, with frames in capture order. `counts` are of the views' waiting frames."""
    few = defaultdict(list)
    if keeping_up := [one.view.pk for one in turn.held if counts[one.view.pk] <= FRAMES_PER_VIEW]:
        for frame in _few_of(keeping_up):
            few[frame.view_id].append(frame)
    behind = []
    for progress in turn.held:
        view = progress.view
        if view.pk in keeping_up:
            times = [_waiting(one) for one in few[view.pk] if one.reported is None]
            skipped = _thin(turn, progress, times, waits_s[view.pk])
            yield progress, [one for one in few[view.pk] if one.pk not in skipped]
        elif (present := _present(view)) is not None:
            _thin(turn, progress, _times(present), waits_s[view.pk])
            yield progress, list(present[:FRAMES_PER_VIEW])
        else:
            behind.append(progress)
    spare = OLD_FRAMES_PER_TURN if max(waits_s.values()) < PRESSED_AFTER_S else OLD_FRAMES_WHEN_PRESSED
    for progress in behind[:1]:
        own = _pending_of([progress.view.pk])
        _thin(turn, progress, _times(own, OLD_FRAMES_THINNED), waited_s=0)
        yield progress, list(own[:spare])


def _pending_of(view_ids: list[int]) -> QuerySet[Frame]:
    return pending_frames().filter(view__in=view_ids).order_by("captured_at", "id")


_few_of = prepared(_pending_of)


def _present(view: View) -> QuerySet[Frame] | None:
    """All of a short backlog, since its end would continue the same timeline as its start."""
    pending = _pending_of([view.pk])
    if hasattr(view, "sweep"):
        return pending
    oldest, newest = pending.first(), pending.last()
    if not (oldest and newest):
        return None
    since = newest.captured_at - timedelta(seconds=PRESENT_LASTS_S)
    if (since - oldest.captured_at).total_seconds() <= LONG_GAP_S:
        return pending
    latest, before = pending.filter(captured_at__gte=since), pending.filter(captured_at__lt=since).last() or oldest
    ends = [_waiting(latest.first() or newest), _waiting(newest)]
    return latest if is_present(ends, _waiting(before), timezone.now().timestamp()) else None


def _waiting(frame: Frame) -> Waiting:
    return Waiting(frame.pk, frame.captured_at.timestamp(), frame.received_at.timestamp())


def _times(pending: QuerySet[Frame], most: int | None = None) -> list[Waiting]:
    """A station's frames are never skipped: each may hold its only alarm."""
    rows = pending.filter(reported__isnull=True).values_list("pk", "captured_at", "received_at")[:most]
    return [Waiting(pk, taken.timestamp(), received.timestamp()) for pk, taken, received in rows]


def _thin(turn: Turn, progress: Progress, frames: list[Waiting], waited_s: float) -> list[int]:
    """Gives those that it skipped."""
    view, now = progress.view, timezone.now()
    if len(frames) < 2:
        return []
    spare = stale(frames) if hasattr(view, "sweep") else to_skip(frames, progress.known, now.timestamp(), waited_s)
    if not spare:
        return []
    so_far = Case(When(skipped_at__gte=now - SKIPS_SHOWN_FOR, then=F("skipped_lately")), default=0)
    with transaction.atomic():
        turn.renew()
        for batch in chunks(iter(spare), SKIPPED_AT_ONCE):
            Frame.objects.filter(pk__in=batch).update(status=FrameStatus.SKIPPED)
        View.objects.filter(pk=view.pk).update(
            skipped_frames=F("skipped_frames") + len(spare), skipped_lately=so_far + len(spare), skipped_at=now
        )
    metrics.FRAMES_HANDLED.labels(FrameStatus.SKIPPED.value).inc(len(spare))
    return spare
