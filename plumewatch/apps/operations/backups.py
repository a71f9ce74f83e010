"""A backup is laid out as an embedded installation's data folder, so either one can be restored anywhere."""

import sqlite3
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from celery.utils.functional import chunks
from django.conf import settings
from django.db import DataError, IntegrityError, connections, transaction
from django.db.models import Exists, Model, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from plumewatch.apps.cameras.models import Site, View
from plumewatch.apps.curation.models import SpotCheck
from plumewatch.apps.datasets.models import Version
from plumewatch.apps.frames.models import Frame, FrameStatus
from plumewatch.apps.frames.storage_check import storage_fault
from plumewatch.apps.jobs.models import UNFINISHED, Job, Status
from plumewatch.apps.maps.models import TerrainFile
from plumewatch.apps.membership.models import Process
from plumewatch.apps.notifications.models import Rule
from plumewatch.apps.operations.database_copy import ARCHIVE, archive_at, clone_to, copy_rows, one_moment, tables
from plumewatch.apps.operations.retention import with_holds
from plumewatch.apps.registry.models import Comparison, StoredModel, storage_folder
from plumewatch.core.data_folder import DATABASE_FILE, KEY_FILE, private_file
from plumewatch.core.encryption import decrypt, encrypt
from plumewatch.core.errors import InputError
from plumewatch.core.progress import Progress
from plumewatch.core.storage import TRANSFERS_AT_ONCE, Folder, Store, store
from plumewatch.vision.inference.manifest import MANIFEST

UNFINISHED_FILE = "unfinished.sqlite3"
FILES_AT_ONCE = 512


@dataclass(frozen=True)
class Moved:
    frames: int
    files: int
    missing: list[str]
    """Files that should have been there."""


def back_up(folder: Path, progress: Progress, *, held_only: bool = False) -> Moved:
    """Safe while Plumewatch runs. A backup that was cut short goes on, with the files that it has."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    unfinished = folder / UNFINISHED_FILE
    if any(folder.iterdir()) and not unfinished.exists():
        raise InputError(f"{folder} is not empty. Each backup needs a folder of its own.")
    if Frame.objects.exists() and (fault := storage_fault()):
        raise InputError(fault)
    _check_key(settings.SECRET_KEY, "default", "Run this with the server's own PLUMEWATCH_SECRET_KEY.")
    folder.chmod(0o700)
    private_file(unfinished).write_bytes(b"")
    private_file(folder / KEY_FILE).write_text(settings.SECRET_KEY, encoding="utf-8")
    if is_cloned := connections["default"].vendor == "sqlite" and not held_only:
        clone_to(unfinished)
    with archive_at(unfinished):
        if not is_cloned:
            with one_moment():
                copy_rows(_held_rows if held_only else lambda model: model._base_manager.all(), ARCHIVE, progress)
        _settle()
        moved = _copy_files(store(), Folder(folder), progress)
        retired = _forget_retired(moved.missing)
    unfinished.rename(folder / DATABASE_FILE)
    return Moved(moved.frames - len(retired), moved.files, [name for name in moved.missing if name not in retired])


def restore(folder: Path, progress: Progress) -> Moved:
    """Files first, and the rows in one transaction, so that a restore that was cut short can be run again."""
    if not (folder / DATABASE_FILE).is_file():
        cause = "was never finished" if (folder / UNFINISHED_FILE).exists() else f"has no {DATABASE_FILE}"
        raise InputError(f"{folder} cannot be restored: it {cause}.")
    if not (folder / KEY_FILE).is_file():
        raise InputError(f"{folder} has no {KEY_FILE}. Write the value of its PLUMEWATCH_SECRET_KEY to that file.")
    if any(model.objects.exists() for model in (Site, Rule, TerrainFile)):
        raise InputError("This installation is in use. Restore into a new one, with an empty database.")
    if running := Process.objects.alive().first():
        raise InputError(f"{running} is running. Stop Plumewatch first.")
    if fault := store().fault(may_mark=True):
        raise InputError(fault)
    old_key = (folder / KEY_FILE).read_text(encoding="utf-8").strip()

    def encrypted_anew(value: str) -> str:
        with suppress(InputError):
            return encrypt(decrypt(value, old_key))
        return value

    with TemporaryDirectory(dir=settings.DATA_FOLDER) as scratch:
        _duplicate(folder / DATABASE_FILE, working := Path(scratch) / DATABASE_FILE)
        with archive_at(working):
            _check_key(old_key, ARCHIVE, f"Write the right one to {folder / KEY_FILE}.")
            _settle()
            moved = _copy_files(Folder(folder), store(), progress)
            try:
                copy_rows(lambda model: model._base_manager.using(ARCHIVE), "default", progress, encrypted_anew)
            except (IntegrityError, DataError) as error:
                raise InputError(f"This database refuses one of the backup's rows: {error}") from error
    # Or its planner would take every table for empty, until it next looks.
    with connections["default"].cursor() as cursor:
        cursor.execute("ANALYZE")
    return moved


def _check_key(key: str, database: str, fix: str) -> None:
    """With the wrong one, every camera's password and every rule's address would be lost unnoticed."""
    columns = [
        model._base_manager.using(database).values_list(field.name, flat=True)
        for model in tables()
        for field in model._meta.concrete_fields
        if field.name.startswith("encrypted_")
    ]
    encrypted = [value for column in columns for value in column if value]
    for value in encrypted:
        with suppress(InputError):
            decrypt(value, key)
            return
    if encrypted:
        raise InputError(f"The secret key opens none of the stored passwords. {fix}")


def _forget_retired(missing: list[str]) -> set[str]:
    """Frames that retention deleted while they were being copied. Their rows go from the archive too."""
    wanted, retired = set(missing), dict[str, int]()
    for pk, name in Frame.objects.using(ARCHIVE).values_list("pk", "file").iterator() if wanted else ():
        if name in wanted and not Frame.objects.filter(pk=pk).exists():
            retired[name] = pk
    with transaction.atomic(ARCHIVE):
        for pk in retired.values():
            Frame.objects.using(ARCHIVE).filter(pk=pk).delete()
    return set(retired)


def _held_rows(model: type[Model]) -> QuerySet[Any]:
    """Without the frames that retention would delete in time, and what hangs on them."""
    is_held = Q(is_held=True) | Q(is_latest=True)
    is_checked = Exists(SpotCheck.objects.filter(frame=OuterRef("pk")))
    held = with_holds(Frame.objects.all()).filter(is_held | is_checked | Q(status=FrameStatus.PENDING)).values("pk")
    rows = model._base_manager.all()
    if model is Frame:
        return rows.filter(pk__in=held)
    links = [one.name for one in model._meta.concrete_fields if one.related_model is Frame and not one.null]
    return rows.filter(**{f"{name}__in": held for name in links})


def _settle() -> None:
    """Makes the archive true to what it holds. A job's files are not in it."""
    jobs = Job.objects.using(ARCHIVE)
    jobs.filter(status__in=UNFINISHED).update(status=Status.CANCELLED, finished_at=timezone.now())
    jobs.update(has_files=False)
    sizes = Frame.objects.filter(view=OuterRef("pk")).values("view").annotate(bytes=Sum("size")).values("bytes")
    View.objects.using(ARCHIVE).update(stored_bytes=Coalesce(Subquery(sizes), 0))


def _file_names(source: Store) -> Iterator[str]:
    """The oldest frames first, since retention is on its way to them."""
    for model in (Frame, TerrainFile, Version):
        yield from model.objects.using(ARCHIVE).order_by("pk").values_list("file", flat=True).iterator()
    for clips in Comparison.objects.using(ARCHIVE).values_list("clips", flat=True):
        yield from clips
    for digest in StoredModel.objects.using(ARCHIVE).values_list("digest", flat=True):
        yield from source.names(storage_folder(digest)) or [f"{storage_folder(digest)}/{MANIFEST}"]


def _copy_files(source: Store, target: Store, progress: Progress) -> Moved:
    missing = []

    def copy(name: str) -> None:
        try:
            target.write(name, source.read(name) if name.startswith("frames/") else source.path(name))
        except FileNotFoundError:
            missing.append(name)

    frames, names, done = Frame.objects.using(ARCHIVE).count(), _file_names(source), 0
    with ThreadPoolExecutor(TRANSFERS_AT_ONCE) as threads:
        for batch in chunks(names, FILES_AT_ONCE):
            there = target.present(batch) if isinstance(target, Folder) else set()
            list(threads.map(copy, set(batch) - there))
            progress("Copying files", done := done + len(batch), max(frames, done))
    if missing and (fault := source.fault()):
        raise InputError(fault)
    target.mark()
    return Moved(frames, done - len(missing), missing)


def _duplicate(database: Path, copy: Path) -> None:
    """Through SQLite, which also reads what a stopped server left in its journal."""
    try:
        source = sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True)
        with closing(source), closing(sqlite3.connect(copy)) as target:
            source.execute("SELECT 1 FROM cameras_site")
            source.backup(target)
    except sqlite3.DatabaseError as error:
        raise InputError(f"{database} is damaged, or is not Plumewatch's: {error}.") from error
