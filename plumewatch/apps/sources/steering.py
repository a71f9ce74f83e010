"""An operator takes over a patrolling camera. The patrol resumes by itself."""

import uuid
from datetime import timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.cameras.models import STEERED, Camera
from plumewatch.apps.sources.models import Connection, Source
from plumewatch.core.errors import InputError

STEERING_LASTS = timedelta(minutes=2)
ZOOM_ON_ALARM = 0.15


def steer(
    *,
    camera: Camera,
    user: User,
    alarm: Alarm | None = None,
    x: float | None = None,
    y: float | None = None,
    zoom: float = 0,
    resume: bool = False,
) -> None:
    """Aim at an alarm; or centre the point `x`, `y` of the live picture, and zoom; or, with nothing, hold still."""
    if alarm and (alarm.view.camera_id != camera.pk or alarm.view.preset == STEERED):
        raise InputError(_("That alarm was not seen from one of this camera's presets."))
    order: dict[str, Any] = {"id": uuid.uuid4().hex, "x": x, "y": y, "zoom": zoom}
    if alarm:
        order |= {
            "preset": alarm.view.preset,
            "x": alarm.box.centre[0],
            "y": alarm.box.centre[1],
            "zoom": ZOOM_ON_ALARM,
        }
    until = None if resume else timezone.now() + STEERING_LASTS
    if not Connection.objects.filter(camera=camera, source=Source.ONVIF).update(order=order, steered_until=until):
        raise InputError(_("Only a camera on an ONVIF patrol can be steered."))
    log(Action.STEERED, f"{camera}: {_('patrol resumed')}" if resume else camera, user=user, alarm=alarm)
