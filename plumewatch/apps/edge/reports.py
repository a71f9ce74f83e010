"""Takes a box's health, and answers with what the box should know."""

import hashlib
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db.models import Model
from django.utils import timezone

from plumewatch.apps.alarms.models import LIVE_STATES, SEEN_LATELY, Alarm
from plumewatch.apps.alarms.suppression.models import Kind, Suppression
from plumewatch.apps.cameras.models import STEERED, Camera, View
from plumewatch.apps.cameras.services import view_of
from plumewatch.apps.edge.models import EdgeBox, EdgeCamera, LiveRequest
from plumewatch.apps.edge.protocol import FIRST_TRACK, CameraReport, CameraSetup, Orders, Report
from plumewatch.apps.registry.detectors import promoted_for
from plumewatch.apps.registry.models import storage_folder
from plumewatch.apps.registry.storage import installed_digest
from plumewatch.apps.sources.models import FETCHED, Connection, Source
from plumewatch.core.errors import InputError
from plumewatch.core.storage import store
from plumewatch.vision.inference.manifest import model_folder

SITE_FIELDS = ("latitude", "longitude", "elevation_m", "timezone")
CAMERA_FIELDS = ("azimuth", "fov", "clock_timezone", "footage", "patrols_itself", "sensitivity")
CONNECTION_FIELDS = (
    *("source", "username", "trust_certificate", "interval_s", "night_interval_s"),
    *("presets", "settle_s", "series_frames", "order", "steered_until"),
)


def answer(box: EdgeBox, report: Report) -> Orders:
    now, own = timezone.now(), box.cameras.filter(camera__archived_at=None)
    cameras = {one.pk: one for one in own.select_related("camera__site").order_by("pk")}
    EdgeBox.objects.filter(pk=box.pk).update(heard_at=now, fault=report.fault)
    accepted = [
        (one.id, preset) for one in report.cameras if one.id in cameras for preset in _note(cameras[one.id], one, now)
    ]
    setups = [_setup(one.camera) for one in cameras.values()]
    revision = hashlib.sha256("".join(one.model_dump_json() for one in setups).encode()).hexdigest()[:16]
    live = LiveRequest.objects.filter(view__camera__in=cameras, until__gt=now)
    steered = Connection.objects.filter(pk__in=cameras, steered_until__gt=now).values_list("pk", flat=True)
    recent = Alarm.objects.filter(view__camera__in=cameras, heard_at__gte=now - SEEN_LATELY, track__gte=FIRST_TRACK)
    return Orders(
        revision=revision,
        cameras=None if revision == report.revision else setups,
        live=[*live.values_list("view__camera", "view__preset"), *((pk, STEERED) for pk in steered)],
        accepted=accepted,
        ringing=list(recent.filter(state__in=LIVE_STATES).values_list("track", flat=True)),
    )


def live_model_folder(camera_id: int) -> Path:
    digest = promoted_for(camera_id)
    return store().folder(storage_folder(digest)) if digest else model_folder(settings.MODEL)


def _note(own: EdgeCamera, report: CameraReport, now: datetime) -> list[str]:
    """Gives the presets whose scenes were accepted here, and that the box still finds fault with."""
    trouble = {"error": report.error, "is_login_refused": report.is_login_refused}
    Connection.objects.filter(pk=own.pk).exclude(**trouble).update(**trouble)
    accepted = []
    for seen in report.views:
        view = View.objects.filter(pk=view_of(own.camera, seen.preset).pk)
        news = seen.model_dump(include={"pace_s", "is_night", "fresh_starts", "picture_fault", "looks_like"})
        if own.picture_faults.get(seen.preset) == seen.picture_fault and view.filter(picture_fault="").exists():
            accepted.append(seen.preset)
            news |= {"picture_fault": "", "looks_like": ""}
        heard_at, changed_at = (now - timedelta(seconds=age) for age in (seen.silent_s, seen.unchanged_s))
        view.update(heard_at=heard_at, changed_at=changed_at, **news)
    if (faults := {one.preset: one.picture_fault for one in report.views if one.picture_fault}) != own.picture_faults:
        EdgeCamera.objects.filter(pk=own.pk).update(picture_faults=faults)
    return accepted


def _setup(camera: Camera) -> CameraSetup:
    masks: dict[str, list[Any]] = {}
    for mask in Suppression.objects.standing().filter(kind=Kind.MASK, view__camera=camera):
        masks.setdefault(mask.view.preset if mask.view else "", []).append(mask.outline)
    return CameraSetup(
        id=camera.pk,
        name=camera.name,
        site=_values(camera.site, SITE_FIELDS),
        camera=_values(camera, CAMERA_FIELDS),
        connection=_connection(camera),
        masks=masks,
        model=promoted_for(camera.pk) or installed_digest(settings.MODEL),
    )


def _connection(camera: Camera) -> dict[str, Any] | None:
    if not (connection := Connection.objects.filter(pk=camera.pk, source__in=[*FETCHED, Source.FTP]).first()):
        return None
    try:
        return _values(connection, (*CONNECTION_FIELDS, "url", "password"))
    except InputError:
        # The secret key has changed. The box goes on with what it has.
        return None


def _values(record: Model, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}
