"""A camera that turns without presets. Its pictures are kept as they came, and its sectors are what is searched."""

from collections.abc import Iterable
from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet

from plumewatch.apps.cameras.models import Camera, View
from plumewatch.apps.frames.models import Frame, Sweep
from plumewatch.core.errors import PictureError
from plumewatch.core.rows import prepared
from plumewatch.vision.geometry.earth import turn
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.sweeps.sectors import is_turning

LOOKS_BACK = 16


def start_sweep(view: View) -> None:
    """`view` is the camera's view with no preset. Scenes that its pictures were sorted into are retired."""
    if Sweep.objects.filter(view=view).exists():
        return
    with transaction.atomic():
        Sweep.objects.get_or_create(view=view)
        View.objects.filter(pk=view.pk).update(fresh_starts=0, looks_like="", picture_fault="", is_night=False)
        View.objects.filter(camera=view.camera_id).exclude(scene=None).update(is_watched=False)


def sweeps(camera: Camera) -> bool:
    return Sweep.objects.filter(view__camera=camera).exists()


def shows_turning(picture: Picture, earlier: Iterable[Frame], headings: int) -> bool:
    """`earlier` has the newest first."""
    return is_turning(picture, (one for frame in earlier if (one := picture_of(frame))), headings)


def picture_of(frame: Frame | None) -> Picture | None:
    """None for one that is lost. An outage of all storage raises."""
    with suppress(FileNotFoundError, PictureError):
        return frame.picture() if frame else None
    return None


def sweep_of(view: View) -> Sweep | None:
    """For the view that takes a sweep's pictures, or one of its sectors."""
    sweep = next(iter(_sweep_of_camera(view.camera_id)), None)
    return sweep if sweep and (sweep.view_id == view.pk or sweep.sectors.filter(view=view).exists()) else None


@prepared
def _sweep_of_camera(camera_id: int) -> QuerySet[Sweep]:
    return Sweep.objects.select_related("view__camera").filter(view__camera=camera_id).order_by("pk")[:1]


def as_seen_from(sweep: Sweep, view_id: int, other_id: int, box: Box) -> Box | None:
    """Where a box of another sector lies in this one; None if it is out of sight."""
    headings, lens = sweep.headings(), sweep.lens
    if view_id not in headings or other_id not in headings:
        return None
    apart = turn(headings[view_id], headings[other_id])
    left, right = (apart + lens.angle(2 * x - 1) for x in (box.x0, box.x1))
    if left > lens.fov / 2 or right < -lens.fov / 2:
        return None
    x0, x1 = ((float(lens.column(angle)) + 1) / 2 for angle in (max(left, -lens.fov / 2), min(right, lens.fov / 2)))
    return Box(x0, box.y0, x1, box.y1)
