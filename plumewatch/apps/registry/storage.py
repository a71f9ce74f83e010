"""Takes a model's folder into the registry."""

import functools
import shutil
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.jobs.runs import Run
from plumewatch.apps.registry.models import Provenance, StoredModel, storage_folder
from plumewatch.core.database import MODELS_LOCK, exclusively
from plumewatch.core.errors import InputError
from plumewatch.core.storage import store
from plumewatch.vision.inference.manifest import Manifest, digest_of_model, model_folder, shipped_models
from plumewatch.vision.model_import.importer import Claims, bring_in, copy_files


def register(source: Path, provenance: Provenance, **fields: Any) -> StoredModel:
    """A model that is known already is not added again, but gets its files back if it has lost them."""
    manifest, digest = Manifest.read(source), digest_of_model(source)
    if intact := _intact(digest):
        return intact
    with exclusively(MODELS_LOCK), TemporaryDirectory() as scratch:
        if (known := StoredModel.objects.filter(digest=digest).first()) and known.has_files:
            return known
        names = (manifest.name if number == 1 else f"{manifest.name[:90]} ({number})" for number in count(1))
        name = known.name if known else next(one for one in names if not StoredModel.objects.filter(name__iexact=one))
        manifest = manifest.model_copy(update={"name": name})
        copy_files(manifest, source, Path(scratch))
        manifest.write(Path(scratch))
        for file in Path(scratch).iterdir():
            store().write(f"{storage_folder(digest)}/{file.name}", file)
        if known:
            return known
        facts = manifest.model_dump(mode="json")
        model = StoredModel.objects.create(name=name, digest=digest, facts=facts, provenance=provenance, **fields)
        model.lineage.add(*filter(None, [model.version]), *(model.parent.lineage.all() if model.parent else ()))
        log_record(Action.ADDED, model, model.created_by)
    return model


def _intact(digest: str) -> StoredModel | None:
    known = StoredModel.objects.filter(digest=digest).first()
    return known if known and known.has_files else None


@functools.cache
def installed_digest(name_or_path: str) -> str:
    """Once in a process, as its detector is loaded once."""
    return digest_of_model(model_folder(name_or_path))


def _installed(name_or_path: str) -> StoredModel:
    return _intact(installed_digest(name_or_path)) or register(model_folder(name_or_path), Provenance.STARTING)


def starting_model() -> StoredModel:
    """The one that the settings name. It watches every camera that no promotion covers."""
    return _installed(settings.MODEL)


def register_installed() -> None:
    """The starting model and all that ship, so that any can be promoted by name."""
    for name in dict.fromkeys([settings.MODEL, *shipped_models()]):
        _installed(name)


def find_model(name: str) -> StoredModel:
    register_installed()
    if model := StoredModel.objects.filter(name__iexact=name).first():
        return model
    raise InputError(f"There is no model named '{name}'. `plumewatch models list` shows them.")


def archive_of(model: StoredModel) -> Path:
    """A zip of its folder, which imports anywhere and runs in `scan` once unpacked."""
    model.check_files()
    if not (archive := model.folder.with_suffix(".zip")).exists():
        with TemporaryDirectory(dir=archive.parent) as scratch:
            Path(shutil.make_archive(f"{scratch}/model", "zip", model.folder)).replace(archive)
    return archive


def run_import(run: Run) -> None:
    given = run.job.options
    run.progress("Checking", 0, 0)
    claims = Claims(**given["claims"] | {"training_sites": tuple(given["claims"].get("training_sites", ()))})
    folder = bring_in(given.get("repository") or str(run.source), run.scratch, claims)
    with run.finishing() as job:
        model = register(folder, Provenance.IMPORTED, created_by=job.user)
        job.result, job.outcome = {"model": model.pk}, _("It is in the registry as %(name)s.") % {"name": model}
