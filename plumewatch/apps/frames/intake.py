"""The one way in for a frame. When `store_frame` returns, the frame is on disk and in the database."""

import hashlib
import threading
import uuid
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from django.db import IntegrityError
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.cameras.models import SILENT_AFTER, STEERED, Camera, View
from plumewatch.apps.cameras.services import view_of
from plumewatch.apps.frames import arrivals
from plumewatch.apps.frames.camera_clock import has_stuck_clock
from plumewatch.apps.frames.models import Frame, FrameStatus
from plumewatch.apps.frames.scenes import view_by_scene
from plumewatch.apps.frames.storage_check import write_frame
from plumewatch.apps.frames.sweeps import start_sweep
from plumewatch.apps.membership.routing import queue_detection
from plumewatch.core import metrics
from plumewatch.core.errors import NotAllowedError
from plumewatch.core.storage import FRAMES, store
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.recordings.capture_time import capture_time

SERIES_GAP = timedelta(seconds=10)
PACE_FADES = 0.97
CONTENT_KEY_LENGTH = 16
# A large PNG takes hundreds of megabytes to check, and every request has a thread of its own.
DECODING = threading.BoundedSemaphore(4)


def store_frame(
    *,
    camera: Camera,
    content: bytes,
    preset: str = "",
    pan: float | None = None,
    captured_at: datetime | None = None,
    name: str = "",
    is_live: bool = False,
    arrived_at: datetime | None = None,
    reported: list[list[float]] | None = None,
) -> tuple[Frame, bool]:
    """The frame, and whether it is new.

    With no `captured_at`, a picture that `is_live` was taken now. For any other, EXIF or `name` may tell.
    `arrived_at` is for a picture that has waited on this server, as an upload by FTP may.
    `pan` is where the picture's centre points, in degrees from true north.
    """
    refuse_if_archived(camera)
    picture = Picture.from_bytes(content)
    with DECODING:
        picture.check_whole()
    now, zone, digest = timezone.now(), camera.clock_zone, digest_of(content)
    stated = captured_at or (None if is_live else capture_time(picture.exif, name, zone))
    if stated and not stated.tzinfo:
        stated = stated.replace(tzinfo=zone)
    # The time of arrival is left out, or a retry would never count as a repeat.
    pan = None if pan is None else round(pan % 360, 3) % 360
    identity = (digest, stated and stated.timestamp(), reported or None, *(() if pan is None else (pan,)))
    key = digest_of(repr(identity).encode())
    named = view_of(camera, preset) if preset or pan is not None or not camera.patrols_itself else None
    if named and pan is not None and not preset:
        start_sweep(named)
    arrived_at = arrived_at or now
    time = _nearest_reading(stated, arrived_at) if stated else arrived_at
    # The usual frame is spared two queries. If it is a repeat after all, the database refuses it below.
    is_plainly_new = named and _follows_on(named, time, now, digest)
    if not is_plainly_new and (repeat := _repeat_among([named] if named else camera.views.all(), key, now)):
        return repeat, False
    view = named or view_by_scene(camera, picture)
    time, stuck_at = (arrived_at, time) if has_stuck_clock(view, time, arrived_at) else (time, None)
    frame = Frame(view=view, captured_at=time, received_at=now, series=_series(view, time), repeat_key=key)
    frame.digest, frame.stated_at, frame.pan = digest, stuck_at, pan
    frame.width, frame.height, frame.size, frame.reported = picture.width, picture.height, len(content), reported
    frame.status = FrameStatus.SKIPPED if view.preset == STEERED else FrameStatus.PENDING
    _write(frame, content, "png" if picture.format == "PNG" else "jpg")
    try:
        arrivals.commit(_arrival(view, frame))
    except IntegrityError:
        store().delete([frame.file])
        if not (repeat := _repeat_among([view], key, now)):
            raise
        return repeat, False
    queue_detection(view.pk)
    metrics.FRAMES_STORED.inc()
    return frame, True


def write_stitched(view: View, jpeg: bytes, time_s: float, last_piece: Frame) -> Frame:
    """A sector's frame, on disk. `commit_stitched` puts it in the database, along with its sweep's progress."""
    picture, time = Picture.from_bytes(jpeg), datetime.fromtimestamp(time_s, UTC)
    frame = Frame(view=view, captured_at=time, received_at=last_piece.received_at, digest=digest_of(jpeg))
    frame.width, frame.height, frame.size = picture.width, picture.height, len(jpeg)
    frame.repeat_key = uuid.uuid4().hex
    _write(frame, jpeg, "jpg")
    return frame


def commit_stitched(frame: Frame, *, is_watched: bool) -> None:
    arrival = _arrival(frame.view, frame)
    arrivals.commit(arrival._replace(news=arrival.news | {"is_watched": is_watched}))
    queue_detection(frame.view_id)


def _write(frame: Frame, content: bytes, suffix: str) -> None:
    """Under a name of its own, so that the loser of two racing repeats deletes only its own file."""
    folder = f"{FRAMES}/{frame.view_id}/{frame.received_at:%Y-%m-%d}"
    frame.file = write_frame(f"{folder}/{uuid.uuid4().hex}.{suffix}", content)


def refuse_if_archived(camera: Camera) -> None:
    if camera.archived_at:
        text = _("%(camera)s is archived, so its pictures are refused. An admin can bring it back under Camera setup.")
        raise NotAllowedError(text % {"camera": camera})


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _follows_on(view: View, time: datetime, now: datetime, digest: str) -> bool:
    last = view.latest_frame
    return bool(
        last and last.captured_at < time <= now + SERIES_GAP and digest[:CONTENT_KEY_LENGTH] != view.content_key
    )


def _repeat_among(views: Iterable[View], key: str, now: datetime) -> Frame | None:
    if repeat := Frame.objects.filter(view__in=views, repeat_key=key).first():
        View.objects.filter(pk=repeat.view_id).update(heard_at=now)
    return repeat


def _arrival(view: View, frame: Frame) -> arrivals.Arrival:
    now, last, content_key = frame.received_at, view.latest_frame, frame.digest[:CONTENT_KEY_LENGTH]
    gap_s = min(now - (view.heard_at or now), SILENT_AFTER).total_seconds()
    # An old file must not push the live picture off the screen.
    is_old = last and now - last.received_at < SILENT_AFTER and frame.captured_at < last.captured_at - SERIES_GAP
    is_old = is_old and last and abs(now - frame.captured_at) > abs(now - last.captured_at)
    news: dict[str, object] = {
        "heard_at": now,
        "changed_at": view.changed_at if content_key == view.content_key else now,
        "content_key": content_key,
        "pace_s": max(gap_s, PACE_FADES * view.pace_s),
        "is_watched": view.preset != STEERED and (view.is_watched or view.scene is None or bool(frame.series)),
    }
    return arrivals.Arrival(frame, last if last and is_old else frame, news)


def _nearest_reading(time: datetime, now: datetime) -> datetime:
    """In the hour that repeats in autumn a local time has two readings."""
    return min((time.replace(fold=fold).astimezone(UTC) for fold in (0, 1)), key=lambda reading: abs(reading - now))


def _series(view: View, time: datetime) -> int | None:
    if not view.preset:
        return None
    last = view.latest_frame
    return (last.series or 0) + (abs(time - last.captured_at) > SERIES_GAP) if last else 0
