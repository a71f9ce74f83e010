"""Looks at each frame for signs that its camera is blind."""

from django.utils import timezone

from plumewatch.apps.cameras.models import SILENT_AFTER, View
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.health.models import Appearance
from plumewatch.vision.health.condition import Fault
from plumewatch.vision.health.image_stats import SAME_PICTURE, ImageStats, likeness
from plumewatch.vision.health.inspection import Inspection, inspect
from plumewatch.vision.imaging.arrays import Pixels

LATE_FRAME_S = 120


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
        return Inspection(seen.light)
    # A station sends too few pictures to tell a fault.
    if not seen.condition or frame.reported is not None:
        _mark(view, is_night=seen.is_night, looks_like=Fault.NONE)
        return Inspection(seen.light)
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
