"""Keeps the box's copy of its cameras, under the server's ids, so that it starts and detects without a link."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Model
from django.utils import timezone

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.suppression.models import Kind, Suppression
from plumewatch.apps.cameras.models import Camera, Site
from plumewatch.apps.cameras.services import view_of
from plumewatch.apps.edge.protocol import CameraSetup
from plumewatch.apps.fleet import columns
from plumewatch.apps.fleet.connections import configure
from plumewatch.apps.fleet.services import archive_camera, unarchive_camera
from plumewatch.apps.registry.models import Deployment, Provenance, StoredModel
from plumewatch.apps.registry.storage import register
from plumewatch.apps.sources.models import Connection
from plumewatch.core.encryption import encrypt
from plumewatch.core.errors import InputError, ModelError
from plumewatch.core.tables import Layout, Row, read_table
from plumewatch.vision.inference.manifest import digest_of_model, model_folder

ORDER_FIELDS = {"order", "steered_until"}
"""They change without restarting the camera's thread."""


def read_sources(file: Path) -> dict[str, Row]:
    """The rows of a camera list that is kept at the box, by the camera's name in lower case."""
    layout = Layout(columns.LAYOUT.headings, required=("camera",), verbatim=columns.LAYOUT.verbatim)
    rows = {}
    for row in read_table(file.read_bytes(), layout):
        try:
            configure(Connection(), row)
        except InputError as error:
            raise InputError(f"{file}, line {row.line}: {error}") from error
        rows[row.cells.get("camera", "").lower()] = row
    return rows


@transaction.atomic
def copy_cameras(setups: list[CameraSetup]) -> None:
    for gone in Camera.objects.exclude(pk__in=[one.id for one in setups]):
        archive_camera(camera=gone)
    for one in setups:
        for namesake in Camera.objects.filter(name__iexact=one.name).exclude(pk=one.id):
            Camera.objects.filter(pk=namesake.pk).update(name=f"{namesake.name[:70]} ({namesake.pk})")
        site, _ = Site.objects.update_or_create(_known(Site, one.site) | {"name": f"Tower of {one.id}"}, pk=one.id)
        fields = _known(Camera, one.camera) | {"name": one.name, "site": site}
        camera, _ = Camera.objects.update_or_create(fields, pk=one.id)
        unarchive_camera(camera=camera)
        _copy_masks(camera, one.masks)


def connect(setups: list[CameraSetup], own_sources: Mapping[str, Row]) -> None:
    """A source that is set up at the box goes before the server's."""
    given = {one.id: one.connection for one in setups}
    for camera in Camera.objects.all():
        connection, _ = Connection.objects.get_or_create(camera=camera)
        if row := own_sources.get(camera.name.lower()):
            values = configure(connection, row)
        elif theirs := given.get(camera.pk):
            secrets = [name for name in ("url", "password") if theirs[name] != getattr(connection, name)]
            values = _known(Connection, theirs) | {f"encrypted_{name}": encrypt(theirs[name]) for name in secrets}
        else:
            continue
        changed = {name for name, value in values.items() if getattr(connection, name) != value}
        revision = connection.revision + bool(changed - ORDER_FIELDS)
        Connection.objects.filter(pk=camera.pk).update(**values, revision=revision)


def switch_model(camera_id: int, digest: str) -> bool:
    """False if the box lacks that model."""
    model = StoredModel.objects.filter(digest=digest).first()
    if not model and digest != digest_of_model(model_folder(settings.MODEL)):
        return False
    with transaction.atomic():
        Deployment.objects.filter(cameras=camera_id).delete()
        if model:
            Deployment.objects.create(model=model, is_for_all=False).cameras.add(camera_id)
    return True


def install_model(packed: bytes, digest: str) -> None:
    with TemporaryDirectory() as scratch, zipfile.ZipFile(io.BytesIO(packed)) as archive:
        archive.extractall(scratch)
        if digest_of_model(Path(scratch)) != digest:
            raise ModelError("Its files are not those that the server named.")
        register(Path(scratch), Provenance.IMPORTED)


def _copy_masks(camera: Camera, wanted: Mapping[str, list[Any]]) -> None:
    standing = Suppression.objects.standing().filter(kind=Kind.MASK, view__camera=camera)
    missing = [(preset, outline) for preset, outlines in wanted.items() for outline in outlines]
    for mask in standing:
        if (key := (mask.view.preset if mask.view else "", mask.outline)) in missing:
            missing.remove(key)
        else:
            Suppression.objects.filter(pk=mask.pk).update(ends_at=timezone.now())
    for preset, outline in missing:
        author, _ = User.objects.get_or_create({"is_active": False}, username="server")
        Suppression.objects.create(kind=Kind.MASK, view=view_of(camera, preset), outline=outline, created_by=author)


def _known(model: type[Model], values: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: values[field.name] for field in model._meta.fields if field.name in values}
