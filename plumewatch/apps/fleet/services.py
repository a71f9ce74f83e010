"""An admin's corrections to where a view points."""

from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.incidents.grouping import update_bearings
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.cameras.models import Health, View
from plumewatch.apps.health.inspection import accept_scene


def change_view(view: View, **changes: Any) -> View:
    """Another azimuth or field of view voids its calibration."""
    if any(changes.get(name, getattr(view, name)) != getattr(view, name) for name in ("azimuth", "fov")):
        changes = {"pose_error": None} | changes
    # Only these fields: a frame may have arrived since the row was read.
    View.objects.filter(pk=view.pk).update(**changes)
    view.refresh_from_db()
    update_bearings(View.objects.filter(pk=view.pk))
    return view


def accept_view(*, view: View, user: User) -> None:
    if view.misaim == Health.MOVED:
        View.objects.filter(pk=view.pk).update(pose_error=None, tilt=None, moved_at=timezone.now())
    accept_scene(view)
    log_record(Action.CHANGED, view, user, f" ({_('scene accepted')})")
