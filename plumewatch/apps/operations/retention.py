"""Keeps every frame for some days, then one an hour, then none; and makes room sooner when the disk is short."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import View
from plumewatch.apps.frames.models import Frame, FrameStatus, Sequence, Tier
from plumewatch.apps.frames.storage_check import storage_fault
from plumewatch.apps.frames.usage import free_bytes
from plumewatch.apps.health.models import Notice, Topic
from plumewatch.apps.health.services import give_notice, told_within
from plumewatch.apps.operations import rejected_frames
from plumewatch.apps.operations.deletion import BATCH, deleting

ALWAYS_KEPT = timedelta(minutes=45)
"""What a view's memory is rebuilt from, and what the next alarm's sequence will want."""
SHORTAGE_TOLD_EVERY = timedelta(hours=12)


def tidy() -> None:
    """Frames that a sequence or a record holds move to a tier of their own, which only `rejected_frames` looks at."""
    if storage_fault():
        return
    now = timezone.now()
    _make_room(now)
    while _clear(Tier.RECENT, now - timedelta(hours=settings.KEEP_HOURS), keeps_hourly=True):
        pass
    while _clear(
        Tier.HOURLY, now - max(timedelta(days=settings.KEEP_HOURLY_DAYS), timedelta(hours=settings.KEEP_HOURS))
    ):
        pass
    rejected_frames.sweep()


def _make_room(now: datetime) -> None:
    if free_bytes() >= settings.RESERVE_BYTES:
        return
    for tier in (Tier.HOURLY, Tier.RECENT):
        while free_bytes() < settings.RESERVE_BYTES and _clear(tier, now - ALWAYS_KEPT):
            pass
    if not told_within(SHORTAGE_TOLD_EVERY, Topic.STORAGE):
        text = _("Storage is nearly full, so the oldest frames are being deleted early. %(free).1f GB are free.")
        give_notice(Topic.STORAGE, text % {"free": free_bytes() / 1e9})


def _clear(tier: Tier, before: datetime, *, keeps_hourly: bool = False) -> bool:
    """One batch, the oldest first. False when there was none to be had."""
    old = Frame.objects.filter(tier=tier, received_at__lt=before).exclude(status=FrameStatus.PENDING)
    oldest = with_holds(old).exclude(is_latest=True).order_by("received_at").values_list("pk", flat=True)
    if not (batch := list(oldest[:BATCH])):
        return False
    with deleting(batch) as (free, doomed):
        found = with_holds(_with_last_hourly(free) if keeps_hourly else free)
        frames = [frame for frame in found if frame.tier == tier and not frame.is_latest]
        held = {frame.pk for frame in frames if frame.is_held}
        loose = [frame for frame in frames if frame.pk not in held]
        hourly = _first_of_each_hour(loose) if keeps_hourly else set()
        doomed += [frame for frame in loose if frame.pk not in hourly]
        Frame.objects.filter(pk__in=held).update(tier=Tier.HELD)
        Frame.objects.filter(pk__in=hourly).update(tier=Tier.HOURLY)
    return bool(frames)


def with_holds(frames: QuerySet[Frame]) -> QuerySet[Any]:
    time = OuterRef("captured_at")
    sequences = Sequence.objects.filter(view=OuterRef("view"), starts_at__lte=time, ends_at__gte=time)
    alarms, notices = (model.objects.filter(frame=OuterRef("pk")) for model in (Alarm, Notice))
    return frames.annotate(
        is_held=Q(Exists(sequences)) | Q(Exists(alarms)) | Q(Exists(notices)),
        is_latest=Exists(View.objects.filter(latest_frame=OuterRef("pk"))),
    )


def _with_last_hourly(frames: QuerySet[Frame]) -> QuerySet[Any]:
    earlier = Frame.objects.filter(view=OuterRef("view"), pk__lt=OuterRef("pk"), tier=Tier.HOURLY).order_by("-pk")
    return frames.annotate(last_hourly_at=Subquery(earlier.values("received_at")[:1]))


def _first_of_each_hour(frames: list[Any]) -> set[int]:
    def slot(view_id: int, time: datetime) -> tuple[int, int]:
        return view_id, int(time.timestamp() // 3600)

    kept = {slot(frame.view_id, frame.last_hourly_at) for frame in frames if frame.last_hourly_at}
    newest_first = sorted(frames, key=lambda frame: frame.received_at, reverse=True)
    firsts = {slot(frame.view_id, frame.received_at): frame.pk for frame in newest_first}
    return {firsts[key] for key in firsts.keys() - kept}
