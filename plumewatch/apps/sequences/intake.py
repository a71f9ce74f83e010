"""The one way in for a frame. When `store_frame` returns, the frame is on disk and in the database."""

import hashlib
import threading
from datetime import UTC, datetime, timedelta

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import IntegrityError, transaction
from django.utils import timezone

from plumewatch.apps.cameras.models import Camera, View
from plumewatch.apps.cameras.services import view_of
from plumewatch.apps.sequences.models import Frame
from plumewatch.platform.queue import wake
from plumewatch.vision.capture_time import capture_time
from plumewatch.vision.pictures import Picture

SERIES_GAP = timedelta(seconds=10)
DETECT_TASK = "plumewatch.detect"
# A large PNG takes hundreds of megabytes to check, and every request has a thread of its own.
DECODING = threading.BoundedSemaphore(4)


def store_frame(
    *, camera: Camera, content: bytes, preset: str = "", captured_at: datetime | None = None, name: str = ""
) -> tuple[Frame, bool]:
    """The frame, and whether it is new. With no `captured_at`, the time comes from EXIF, `name` or the clock."""
    picture = Picture.from_bytes(content)
    with DECODING:
        picture.check_whole()
    now, zone = timezone.now(), camera.site.zone
    stated = captured_at or capture_time(picture.exif, name, zone)
    if stated and not stated.tzinfo:
        stated = stated.replace(tzinfo=zone)
    view = view_of(camera, preset)
    # The time of arrival is left out, or a retry would never count as a repeat.
    key = hashlib.sha256(content + (repr(stated.timestamp()).encode() if stated else b"")).hexdigest()[:32]
    if repeat := view.frames.filter(repeat_key=key).first():
        return repeat, False

    time = _nearest_reading(stated, now) if stated else now
    if view.frames.filter(captured_at=time, received_at__lt=now - SERIES_GAP).exists():
        # The camera's clock stands still. Evidence is gathered over time, so no alarm would ever open.
        time = now
    frame = Frame(view=view, captured_at=time, repeat_key=key, width=picture.width, height=picture.height)
    frame.series = _series(view, time)
    path = f"frames/{view.pk}/{now:%Y-%m-%d}/{key}.{'png' if picture.format == 'PNG' else 'jpg'}"
    frame.file = saved = default_storage.save(path, ContentFile(content))
    try:
        with transaction.atomic():
            frame.save()
            View.objects.filter(pk=view.pk).update(latest_frame=frame)
            wake(DETECT_TASK, view.pk)
    except IntegrityError:
        default_storage.delete(saved)
        return view.frames.get(repeat_key=key), False
    return frame, True


def _nearest_reading(time: datetime, now: datetime) -> datetime:
    """In the hour that repeats in autumn a local time has two readings."""
    return min((time.replace(fold=fold).astimezone(UTC) for fold in (0, 1)), key=lambda reading: abs(reading - now))


def _series(view: View, time: datetime) -> int | None:
    if not view.preset:
        return None
    last = view.latest_frame
    return (last.series or 0) + (abs(time - last.captured_at) > SERIES_GAP) if last else 0
