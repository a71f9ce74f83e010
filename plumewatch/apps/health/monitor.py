"""Gives each view its health, and tells of each camera once when it fails and once when it recovers."""

from datetime import datetime, timedelta
from itertools import groupby

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.cameras.models import SILENT_AFTER, Camera, Health, View
from plumewatch.apps.health.models import Topic
from plumewatch.apps.health.services import give_notice
from plumewatch.vision.health.night import sun_elevation
from plumewatch.web.events import publish

LATE_AFTER, LATE_AFTER_PACES = timedelta(minutes=2), 3
RECOVERED_AFTER = timedelta(minutes=2)
UNTOLD = {Health.OK, Health.LATE}
DEAD = {Health.OFFLINE, Health.FROZEN}
WELL, IMPAIRED, BLIND = range(3)


def watched_views() -> QuerySet[View]:
    return View.objects.watched().filter(camera__archived_at=None)


def refused_cameras() -> QuerySet[Camera]:
    """Not one that still sends pictures, since anyone may try a wrong password under its name."""
    is_heard = Exists(View.objects.filter(camera=OuterRef("pk"), heard_at__gte=timezone.now() - LATE_AFTER))
    refused = Camera.objects.filter(~is_heard, connection__is_login_refused=True, archived_at=None)
    # It may have been given a token since.
    return refused.exclude(connection__source__in=["upload", "pyronear"])


def health_of(view: View, now: datetime) -> Health:
    if not view.heard_at or now - view.heard_at >= SILENT_AFTER:
        return Health.OFFLINE
    # A black night can give the same bytes twice.
    if view.changed_at and view.heard_at - view.changed_at >= SILENT_AFTER and not view.is_night:
        return Health.FROZEN
    if view.picture_fault:
        return Health(view.picture_fault)
    allowed = max(LATE_AFTER, timedelta(seconds=LATE_AFTER_PACES * view.pace_s))
    return Health.LATE if now - view.heard_at > allowed else Health.OK


def assess(watching_since: datetime | None = None) -> None:
    """Just after a start, silence may be our own, so no camera is blamed for it yet."""
    now = timezone.now()
    may_blame_silence = not watching_since or now - watching_since >= SILENT_AFTER
    refused = {camera.pk for camera in refused_cameras().only("pk")}
    views = watched_views().select_related("camera__site").defer("scene", "landmarks").order_by("camera", "id")
    for camera, group in groupby(views, lambda view: view.camera):
        own = [view for view in group if view.heard_at or now - view.health_since >= SILENT_AFTER]
        for view in own:
            _update(view, now)
        failing = [view for view in own if view.health not in UNTOLD or (view.is_unsettled and not view.is_night)]
        if camera.pk in refused:
            continue
        if blamed := [view for view in failing if may_blame_silence or view.health != Health.OFFLINE]:
            faults = dict.fromkeys(
                _("Not watched") if one.health in UNTOLD else one.get_health_display() for one in blamed
            )
            text = f"{blamed[0] if len(blamed) == 1 else camera} ({camera.site}): {', '.join(faults)}"
            _tell(camera, BLIND if all(view.health in DEAD for view in own) else IMPAIRED, text, blamed[0])
        elif own and not failing and all(_is_steady(view, now) for view in own):
            _tell(camera, WELL, f"{camera} ({camera.site})", own[0])
    _tell_of_unreached(now)


def _tell_of_unreached(now: datetime) -> None:
    """Cameras whose login is refused, and those that have never given a picture."""
    is_overdue = Q(views=None, added_at__lte=now - SILENT_AFTER, archived_at=None)
    never_seen = Camera.objects.filter(is_overdue, Q(connection__error__gt="") | Q(connection__source="ftp"))
    for cameras in (refused_cameras(), never_seen):
        for camera in cameras.filter(told_severity__lt=BLIND).select_related("site", "connection"):
            cause = camera.connection.error or _("No picture has come by FTP. Test it under Camera setup.")
            _tell(camera, BLIND, f"{camera} ({camera.site}): {cause}", None)


def _update(view: View, now: datetime) -> None:
    place = view.camera.site.place
    # A repeated picture is never inspected, so a camera that froze in the night would stay there.
    if (
        view.is_night
        and view.changed_at
        and now - view.changed_at >= SILENT_AFTER
        and place
        and sun_elevation(place, now) > 0
    ):
        view.is_night = False
        View.objects.filter(pk=view.pk).update(is_night=False)
    if (health := health_of(view, now)) != view.health:
        view.health, view.health_since = health, now
        View.objects.filter(pk=view.pk).update(health=health, health_since=now)
        publish({"type": "health", "view": view.pk, "health": health.value}, view.camera.site_id)


def _is_steady(view: View, now: datetime) -> bool:
    """One picture after a long silence is no recovery, or a camera that sends every 15 minutes would flap."""
    return now - view.health_since >= RECOVERED_AFTER and view.pace_s < SILENT_AFTER.total_seconds()


def _tell(camera: Camera, severity: int, text: str, view: View | None) -> None:
    """Of a fault, of its getting worse, and of its end."""
    if severity > camera.told_severity or severity == WELL != camera.told_severity:
        with transaction.atomic():
            # Two processes may both assess while one takes over; only the one that changes the mark tells.
            if Camera.objects.filter(pk=camera.pk, told_severity=camera.told_severity).update(told_severity=severity):
                if view and view.health == Health.OFFLINE:
                    cause = Camera.objects.values_list("connection__error", flat=True).get(pk=camera.pk)
                    text = f"{text}. {cause}" if cause else text
                give_notice(Topic.FAULT if severity else Topic.RECOVERY, text, view=view, site=camera.site)
