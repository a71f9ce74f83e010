"""Looks at each frame for signs that its camera is blind. What it finds is stored once for many frames."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from django.utils import timezone

from plumewatch.apps.cameras.models import SILENT_AFTER, View
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.health.models import Appearance
from plumewatch.core.database import best_effort
from plumewatch.core.rows import update_rows
from plumewatch.vision.health.condition import Condition, Fault
from plumewatch.vision.health.image_stats import SAME_PICTURE, Glance, ImageStats, likeness
from plumewatch.vision.health.inspection import Inspection, inspect
from plumewatch.vision.imaging.arrays import Pixels

LATE_FRAME_S = 120


@dataclass(frozen=True)
class ViewHealth:
    marks: dict[str, Any]
    """The fields of the view's row that say how its pictures look. They seldom change."""
    condition: Condition | None = None
    inspected_at: datetime | None = None

    @classmethod
    def of(cls, view: View) -> "ViewHealth":
        health = cls({name: getattr(view, name) for name in ("is_night", "looks_like", "picture_fault")})
        if hasattr(view, "appearance"):
            health = replace(health, inspected_at=view.appearance.updated_at)
            with best_effort(is_atomic=False):
                health = replace(health, condition=view.appearance.condition)
        return health

    def show_on(self, view: View) -> None:
        for name, value in self.marks.items():
            setattr(view, name, value)


def inspect_frame(frame: Frame, image: Pixels, health: ViewHealth) -> tuple[Inspection, ViewHealth]:
    view, look, before, now = frame.view, Glance.at(image), health.condition, timezone.now()
    place = view.camera.site.place
    seen = inspect(before, look, place, frame.captured_at, frame.received_at, partial(_is_stuck, view))
    # An old file between live frames says nothing of the camera today.
    is_late = before and frame.captured_at.timestamp() < before.time_s - LATE_FRAME_S
    if is_late and health.inspected_at and now - health.inspected_at < SILENT_AFTER:
        return Inspection(seen.light), health
    marks = health.marks | {"is_night": seen.is_night, "looks_like": Fault.NONE}
    # A station sends too few pictures to tell a fault.
    if not seen.condition or frame.reported is not None:
        return Inspection(seen.light), replace(health, marks=marks)
    marks |= {"looks_like": seen.condition.seen, "picture_fault": seen.condition.fault}
    return seen, ViewHealth(marks, seen.condition, now)


def keep_health(changes: Mapping[int, tuple[ViewHealth, ViewHealth]]) -> None:
    """By the view: what is stored, and what to store. A scene that was accepted meanwhile stays forgotten."""
    updated = []
    for view_id, (before, after) in changes.items():
        if after.condition and after.condition is not before.condition:
            row = {"stored": Appearance.text_of(after.condition), "updated_at": after.inspected_at}
            if before.inspected_at:
                updated.append((view_id, row))
            else:
                Appearance.objects.bulk_create([Appearance(view_id=view_id, **row)], ignore_conflicts=True)
        if marks := dict(after.marks.items() - before.marks.items()):
            View.objects.filter(pk=view_id).update(**marks)
    update_rows(Appearance, updated)


def accept_scene(view: View) -> None:
    """Take what the view shows now as how it should look."""
    Appearance.objects.filter(view=view).delete()
    view.looks_like = view.picture_fault = Fault.NONE
    view.save(update_fields=["looks_like", "picture_fault"])


def _is_stuck(view: View, look: ImageStats) -> bool:
    """Whether the camera's other presets show this very picture."""
    if not view.preset:
        return False
    lately = timezone.now() - SILENT_AFTER
    others = Appearance.objects.filter(view__camera=view.camera_id, updated_at__gte=lately).exclude(view=view)
    alike = [likeness(other.condition.latest.signature, look.signature) >= SAME_PICTURE for other in others]
    return bool(alike) and sum(alike) >= min(2, len(alike))
