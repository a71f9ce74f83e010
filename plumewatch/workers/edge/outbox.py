"""Which frames go to the server, and in what order. All of it is in the database, so a power cut loses none.

Every alarm goes, masked or not, since only the server knows what else sees it. Rates go by capture time.
"""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

import numpy as np
from django.db import transaction
from django.db.models import F, Max, Q, QuerySet
from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm, State
from plumewatch.apps.cameras.models import View
from plumewatch.apps.edge.models import FollowedAlarm, Upload, Urgency
from plumewatch.apps.edge.protocol import FIRST_TRACK, FrameFacts, Plume
from plumewatch.apps.frames.models import Frame, FrameStatus
from plumewatch.apps.operations.deletion import delete_all
from plumewatch.core.storage import store
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.pictures import MIN_SIDE, encode_jpeg

SLACK = timedelta(seconds=5)
"""Or a camera that is a moment early would miss its turn."""
LEAD_IN, CLOSELY_FOR = timedelta(minutes=10), timedelta(minutes=20)
CLOSE_PACE, SLOW_PACE, STILL_PACE = (timedelta(minutes=minutes) - SLACK for minutes in (1, 4, 15))
"""The slow pace keeps a quiet plume recent enough on the server for another mast's alarm to lift it."""
GROWTH_SENT_AT_ONCE = 1.5
KEPT_FOR = timedelta(hours=1)
ALARM_PIXELS, STILL_PIXELS = 1600 * 900, 960 * 540
QUALITIES, MOST_BYTES_A_PIXEL = (70, 50, 30, 15), 0.125
FIRST_RETRY, LAST_RETRY = timedelta(seconds=5), timedelta(minutes=15)


def plan() -> None:
    has_gone_on = Q(last_seen_at__gt=F("followed__queued_until"), heard_at__gte=timezone.now() - KEPT_FOR)
    has_left_mask = Q(followed__is_masked=True, state=State.OPEN)
    needs_lead_in = Q(followed__is_ringing=True, followed__has_lead_in=False)
    for alarm in Alarm.objects.filter(Q(followed=None) | has_gone_on | has_left_mask | needs_lead_in):
        _follow(alarm)
    views = list(View.objects.watched())
    presets = Counter(view.camera_id for view in views)
    for view in views:
        _queue_still(view, min(presets[view.camera_id] * STILL_PACE, KEPT_FOR))


def queue_live(camera_id: int, preset: str) -> None:
    if frame := _newest(Frame.objects.filter(view__camera=camera_id, view__preset=preset)):
        _queue(frame, Urgency.LATEST)


def waiting() -> QuerySet[Upload]:
    """The most urgent first, and of those the newest."""
    unsent = Upload.objects.filter(is_sent=False).select_related("frame__view")
    return unsent.order_by("urgency", "-frame__received_at", "-pk")


def mark_sent(upload: Upload) -> None:
    Upload.objects.filter(pk=upload.pk).update(is_sent=True, error="")


def put_off(upload: Upload, error: str) -> None:
    """For longer each time, since each try costs data."""
    due_at = timezone.now() + min(FIRST_RETRY * 2 ** min(upload.refusals, 10), LAST_RETRY)
    Upload.objects.filter(pk=upload.pk).update(due_at=due_at, refusals=min(upload.refusals + 1, 99), error=error[:200])


def note_ringing(ringing: Collection[int], among: Iterable[int] = ()) -> None:
    """Those `among` that are not `ringing` are quiet on the server."""
    FollowedAlarm.objects.filter(track__in=ringing, is_ringing=False).update(is_ringing=True)
    FollowedAlarm.objects.filter(track__in=set(among) - set(ringing), is_ringing=True).update(is_ringing=False)


def facts_of(frame: Frame) -> FrameFacts:
    followed = FollowedAlarm.objects.filter(alarm__detections__frame=frame, alarm__view=frame.view_id).distinct()
    return FrameFacts(
        camera=frame.view.camera_id,
        preset=frame.view.preset,
        captured_at=frame.captured_at,
        score=frame.score,
        is_night=frame.status == FrameStatus.NIGHT,
        azimuth=frame.view.azimuth,
        fov=frame.view.fov,
        plumes=[_plume(one, frame) for one in followed.order_by("pk")],
    )


def picture_of(upload: Upload) -> bytes:
    """A noisy picture loses quality, so that none takes long on a slow link."""
    area = STILL_PIXELS if upload.urgency == Urgency.STILL else ALARM_PIXELS
    pixels = upload.frame.picture().reduced(area)
    for quality in QUALITIES:
        if len(content := encode_jpeg(pixels, quality)) <= MOST_BYTES_A_PIXEL * area:
            break
    return content


def blank_for(frame: Frame) -> bytes:
    return encode_jpeg(np.full((max(round(640 / frame.aspect), MIN_SIDE), 640, 3), 128, np.uint8))


def clear_old_frames() -> None:
    """The server keeps the record. A frame that an alarm or a notice names keeps its row, and loses its picture."""
    old = Frame.objects.filter(received_at__lt=timezone.now() - KEPT_FOR, size__gt=0)
    # After a long power cut, they may yet be the minutes that led to an alarm.
    if old.filter(status=FrameStatus.PENDING).exists() or Alarm.objects.filter(followed=None).exists():
        return
    latest = View.objects.exclude(latest_frame=None).values("latest_frame")
    spare = old.exclude(upload__is_sent=False).exclude(pk__in=latest)
    is_named = Q(pk__in=Alarm.objects.values("frame")) | Q(notices__isnull=False)
    delete_all(spare.exclude(is_named))
    for frame in spare.filter(is_named):
        store().delete([frame.file])
        Frame.objects.filter(pk=frame.pk).update(size=0)


def _follow(alarm: Alarm) -> None:
    is_masked, followed = alarm.state == State.QUIETED, FollowedAlarm.objects.filter(alarm=alarm).first()
    if followed and followed.is_masked == is_masked and not _has_news(alarm, followed):
        return
    shown_in = alarm.view.frames.filter(detections__alarm=alarm)
    with transaction.atomic():
        if not followed:
            # Not the tracker's own number, which starts again on a new box.
            track = FIRST_TRACK + zlib.crc32(f"{alarm.pk} {alarm.opened_at.isoformat()}".encode()) % FIRST_TRACK
            followed = FollowedAlarm(alarm=alarm, track=track, is_masked=is_masked, is_ringing=not is_masked)
            _queue(shown_in.order_by("captured_at").first() or alarm.frame, Urgency.ALARM, again=True)
        has_left_mask = followed.is_masked and not is_masked
        waiting().filter(frame__in=shown_in, urgency=Urgency.LATEST).update(urgency=Urgency.CONTEXT)
        _queue(alarm.frame, Urgency.ALARM if has_left_mask else Urgency.LATEST)
        followed.is_masked, followed.is_ringing = is_masked, followed.is_ringing or has_left_mask
        if followed.is_ringing and not followed.has_lead_in:
            _queue_lead_in(alarm)
            followed.has_lead_in = True
        followed.queued_until, followed.area = alarm.last_seen_at, alarm.box.area
        followed.save()


def _has_news(alarm: Alarm, followed: FollowedAlarm) -> bool:
    """Growth goes at once, since it may end a snooze or overturn a rejection."""
    is_young = alarm.last_seen_at - alarm.opened_at <= CLOSELY_FOR
    since = alarm.last_seen_at - followed.queued_until
    return (
        since >= (CLOSE_PACE if followed.is_ringing and is_young else SLOW_PACE)
        or (since >= CLOSE_PACE and alarm.box.area >= GROWTH_SENT_AT_ONCE * followed.area)
        or (followed.is_ringing and not followed.has_lead_in)
    )


def _queue_lead_in(alarm: Alarm) -> None:
    since = max(alarm.first_seen_at, alarm.last_seen_at - LEAD_IN) - LEAD_IN
    later_at: datetime = alarm.last_seen_at
    frames = alarm.view.frames.filter(captured_at__range=(since, later_at), size__gt=0)
    for frame in frames.exclude(status=FrameStatus.PENDING).order_by("-captured_at"):
        if later_at - frame.captured_at >= CLOSE_PACE:
            _queue(frame, Urgency.CONTEXT)
            later_at = frame.captured_at


def _queue_still(view: View, pace: timedelta) -> None:
    if not (frame := _newest(view.frames.all())):
        return
    # Not those after it, which a clock that was set back leaves.
    earlier = Upload.objects.filter(frame__view=view, frame__captured_at__lte=frame.captured_at)
    last_at = earlier.aggregate(last=Max("frame__captured_at"))["last"]
    if not last_at or frame.captured_at - last_at >= pace:
        Upload.objects.filter(frame__view=view, urgency=Urgency.STILL, is_sent=False).delete()
        _queue(frame, Urgency.STILL)


def _newest(frames: QuerySet[Frame]) -> Frame | None:
    return frames.filter(size__gt=0).exclude(status=FrameStatus.PENDING).order_by("pk").last()


def _queue(frame: Frame, urgency: Urgency, *, again: bool = False) -> None:
    """`again` is for a frame that may have gone as a still, a moment before its alarm was noticed."""
    upload, _ = Upload.objects.get_or_create({"urgency": urgency}, frame=frame)
    if again or (urgency < upload.urgency and not upload.is_sent):
        Upload.objects.filter(pk=upload.pk).update(urgency=urgency, is_sent=False)


def _plume(followed: FollowedAlarm, frame: Frame) -> Plume:
    alarm = followed.alarm
    parts = list(frame.detections.filter(alarm=alarm))
    score = max(one.score for one in parts)
    return Plume(
        track=followed.track,
        box=alarm.box if alarm.frame_id == frame.pk else Box.around(one.box for one in parts).clipped(),
        score=score,
        source=(min(max(alarm.source_x, 0), 1), min(max(alarm.source_y, 0), 1)),
        first_seen_at=alarm.first_seen_at,
        model=alarm.model,
        appearance=bytes(alarm.appearance) if alarm.appearance else None,
    )
