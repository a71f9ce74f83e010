"""A Pyronear station's poses as views, and its sleep."""

import re
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.cameras.models import Camera, View
from plumewatch.apps.cameras.services import view_of
from plumewatch.apps.sources.models import Connection, Station
from plumewatch.core.errors import InputError
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.health.night import sun_elevation

SLEEP = timedelta(hours=1)
SLEEPS_BELOW, WAKES_ABOVE = 6.0, 3.0
"""The sun's height. A station goes by its camera's switch to infrared, which cloud or a ridge brings forward."""
QUIET_AFTER, LONGEST_NIGHT = timedelta(minutes=1), timedelta(hours=24)
_POSE = re.compile(r"[0-9]{1,18}")


def poses(camera: Camera) -> dict[int, float | None]:
    """Those that an admin listed or the station has named, in that order, each with its azimuth."""
    listed = Connection.objects.filter(camera=camera).values_list("presets", flat=True).first() or ""
    found: dict[int, float | None] = {int(word): None for word in listed.split(", ") if _POSE.fullmatch(word)}
    if (fixed := Station.objects.filter(camera=camera).values_list("fixed_pose", flat=True).first()) is not None:
        found[fixed] = None
    views = camera.views.order_by("id").values_list("preset", "azimuth")
    found |= {int(preset): azimuth for preset, azimuth in views if _POSE.fullmatch(preset)}
    if len(found) == 1:
        return {pose: camera.azimuth if azimuth is None else azimuth for pose, azimuth in found.items()}
    return found


@transaction.atomic
def preset_of(camera: Camera, pose: int) -> str:
    """A station asks for each pose's masks in its first round, so all are known before it can raise an alarm.

    With one pose it is a fixed camera, whose direction is the camera's own.
    """
    if not _POSE.fullmatch(str(pose)):
        raise InputError(_("A pose's number may have up to 18 digits."))
    known = poses(camera) | {pose: None}
    if len(known) == 1 and not camera.views.filter(preset=str(pose)).exists():
        Station.objects.update_or_create(camera=camera, defaults={"fixed_pose": pose})
        return ""
    for one in known:
        view_of(camera, str(one))
    if len(known) == 1:
        camera.views.filter(preset=str(pose), azimuth=None).update(azimuth=camera.azimuth)
    Station.objects.filter(camera=camera).update(fixed_pose=None)
    camera.views.filter(preset="").update(is_watched=False)
    return str(pose)


def sole_preset(camera: Camera) -> str | None:
    """None for a station that patrols."""
    if len(known := poses(camera)) > 1:
        return None
    return preset_of(camera, *known) if known else ""


def hear(camera: Camera) -> datetime:
    now = timezone.now()
    if not Station.objects.filter(camera=camera).update(heard_at=now):
        Station.objects.get_or_create(camera=camera, defaults={"heard_at": now})
    camera.views.update(heard_at=now, changed_at=now, pace_s=0, is_night=False)
    return now


def excuse_sleepers() -> None:
    """A station makes no call from dusk until it wakes. Its views are kept as heard, and as being in the night."""
    now = timezone.now()
    quiet = Station.objects.filter(heard_at__range=(now - LONGEST_NIGHT, now - QUIET_AFTER), camera__archived_at=None)
    asleep = [
        one.pk
        for one in quiet.select_related("camera__site")
        if one.heard_at and (place := one.camera.site.place) and is_asleep(place, one.heard_at, now)
    ]
    if asleep:
        View.objects.filter(camera__in=asleep).update(heard_at=now, changed_at=now, is_night=True)


def is_asleep(place: Place, heard_at: datetime, now: datetime) -> bool:
    """It fell silent at dusk or later, and it looks for daylight only once an hour."""
    checks = (now - SLEEP * hours for hours in range(1, int((now - heard_at) / SLEEP)))
    return sun_elevation(place, heard_at) <= SLEEPS_BELOW and all(
        sun_elevation(place, time) <= WAKES_ABOVE for time in checks
    )
