"""Gives each view its health, and tells of each camera once when it fails and once when it recovers."""

from datetime import datetime, timedelta
from itertools import groupby

from django.db import transaction
from django.utils import timezone

from plumewatch.apps.cameras.models import SILENT_AFTER, Camera, Health, View
from plumewatch.apps.health.models import Topic
from plumewatch.apps.health.notices import give_notice
from plumewatch.platform.live import publish

LATE_AFTER, LATE_AFTER_PACES = timedelta(minutes=2), 3
RECOVERED_AFTER = timedelta(minutes=2)
UNTOLD = {Health.OK, Health.LATE}


def health_of(view: View, now: datetime) -> Health:
    if not view.heard_at or now - view.heard_at >= SILENT_AFTER:
        return Health.OFFLINE
    # A black night can give the same bytes twice.
    if view.changed_at and view.heard_at - view.changed_at >= SILENT_AFTER and not view.is_night:
        return Health.FROZEN
    if view.picture_fault:
        return Health(view.picture_fault)
    return (
        Health.LATE
        if now - view.heard_at > max(LATE_AFTER, timedelta(seconds=LATE_AFTER_PACES * view.pace_s))
        else Health.OK
    )


def assess(watching_since: datetime | None = None) -> None:
    """Just after a start, silence may be our own, so no camera is blamed for it yet."""
    now = timezone.now()
    may_blame_silence = not watching_since or now - watching_since >= SILENT_AFTER
    views = View.objects.watched().exclude(heard_at=None).select_related("camera__site").order_by("camera", "id")
    for camera, group in groupby(views, lambda view: view.camera):
        own = list(group)
        for view in own:
            if (health := health_of(view, now)) != view.health:
                view.health, view.health_since = health, now
                View.objects.filter(pk=view.pk).update(health=health, health_since=now)
                publish({"type": "health", "view": view.pk, "health": health.value})
        failing = [view for view in own if view.health not in UNTOLD]
        if blamed := [view for view in failing if may_blame_silence or view.health != Health.OFFLINE]:
            faults = ", ".join(dict.fromkeys(view.get_health_display() for view in blamed))
            _tell(
                camera, Topic.FAULT, f"{blamed[0] if len(blamed) == 1 else camera} ({camera.site}): {faults}", blamed[0]
            )
        elif not failing and all(now - view.health_since >= RECOVERED_AFTER for view in own):
            _tell(camera, Topic.RECOVERY, f"{camera} ({camera.site})", own[0])


def _tell(camera: Camera, topic: Topic, text: str, view: View) -> None:
    is_failing = topic == Topic.FAULT
    if camera.is_failing != is_failing:
        with transaction.atomic():
            # Every worker assesses; only the one that flips the flag tells.
            if Camera.objects.filter(pk=camera.pk, is_failing=not is_failing).update(is_failing=is_failing):
                give_notice(topic, text, view=view)
