"""Looks at each frame for signs that its camera is blind, and for a glow at night."""

import functools
from datetime import timedelta

from django.utils import timezone

from plumewatch.apps.cameras.models import SILENT_AFTER, View
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.health.models import Appearance, Topic
from plumewatch.apps.health.services import give_notice, told_within
from plumewatch.vision.channels.memory import LONG_GAP_S
from plumewatch.vision.health.condition import Fault
from plumewatch.vision.health.image_stats import SAME_PICTURE, ImageStats, likeness
from plumewatch.vision.health.inspection import Inspection, inspect
from plumewatch.vision.health.night import GlowWatch
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.imaging.boxes import Box
from plumewatch.web.filters import compass

LATE_FRAME_S, GLOW_WATCHES = 120, 8192
GLOW_TOLD_EVERY = timedelta(hours=1)


def inspect_frame(frame: Frame, image: Pixels) -> Inspection:
    view, look, time_s, place = (
        frame.view,
        ImageStats.of(image),
        frame.captured_at.timestamp(),
        frame.view.camera.site.place,
    )
    known = Appearance.objects.filter(view=view).first()
    before = known.condition if known else None
    seen = inspect(before, look, place, frame.captured_at, frame.received_at, lambda: _is_stuck(view, look))
    # An old file between live frames says nothing of the camera today.
    if known and before and time_s < before.time_s - LATE_FRAME_S and timezone.now() - known.updated_at < SILENT_AFTER:
        return Inspection(seen.is_night)
    if seen.is_night:
        _watch_for_glow(frame, image)
    # A station sends too few pictures to tell a fault.
    if not seen.condition or frame.reported is not None:
        _mark(view, is_night=seen.is_night, looks_like=Fault.NONE)
        return Inspection(seen.is_night)
    Appearance.keep(view, seen.condition)
    _mark(view, is_night=seen.is_night, looks_like=seen.condition.seen, picture_fault=seen.condition.fault)
    return seen


def accept_scene(view: View) -> None:
    """Take what the view shows now as how it should look."""
    Appearance.objects.filter(view=view).delete()
    _mark(view, looks_like=Fault.NONE, picture_fault=Fault.NONE)


def _mark(view: View, **fields: object) -> None:
    if any(getattr(view, name) != value for name, value in fields.items()):
        View.objects.filter(pk=view.pk).update(**fields)
        view.refresh_from_db(fields=list(fields))


def _is_stuck(view: View, look: ImageStats) -> bool:
    """Whether the camera's other presets show this very picture."""
    if not view.preset:
        return False
    lately = timezone.now() - SILENT_AFTER
    others = Appearance.objects.filter(view__camera=view.camera_id, updated_at__gte=lately).exclude(view=view)
    alike = [likeness(other.condition.latest.signature, look.signature) >= SAME_PICTURE for other in others]
    return bool(alike) and sum(alike) >= min(2, len(alike))


@functools.lru_cache(maxsize=GLOW_WATCHES)
def _glow_watch(view_id: int) -> list[GlowWatch]:
    """A slot for the view's watch. It is lost with the process, and learnt again in minutes."""
    return []


def _watch_for_glow(frame: Frame, image: Pixels) -> None:
    slot, time_s, view = _glow_watch(frame.view_id), frame.captured_at.timestamp(), frame.view
    if not slot or abs(time_s - slot[0].time_s) > LONG_GAP_S:
        slot[:] = [GlowWatch.start(image, time_s)]
        return
    slot[0], box = slot[0].observe(image, time_s)
    if box and not told_within(GLOW_TOLD_EVERY, Topic.GLOW, view=view):
        give_notice(Topic.GLOW, _where(frame, box), view=view, frame=frame, box=box)


def _where(frame: Frame, box: Box) -> str:
    pose = frame.view.pose(frame.aspect)
    bearing = compass(float(pose.direction(*box.centre)[0])) if pose else ""
    return f"{frame.view.camera.site} {bearing} ({frame.view})".replace("  ", " ")
