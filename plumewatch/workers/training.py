"""The job that trains a model, registers it and compares it. It alone joins the platform to torch."""

import shutil

from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.datasets.models import Version
from plumewatch.apps.datasets.services import distances
from plumewatch.apps.datasets.versions import cut_version
from plumewatch.apps.jobs.runs import Run
from plumewatch.apps.registry.comparison import compare, verdict_on
from plumewatch.apps.registry.models import Provenance, StoredModel
from plumewatch.apps.registry.promotion import promote_if_better
from plumewatch.apps.registry.storage import register
from plumewatch.core.errors import InputError
from plumewatch.training.extra import need_extra
from plumewatch.vision.datasets.versions import compare as differences
from plumewatch.vision.inference.presets import Preset
from plumewatch.vision.labels.records import LabelledSequence, Split


def run_training(run: Run) -> None:
    need_extra()
    from plumewatch.training.recipe import Recipe, train

    job, given = run.job, run.job.options
    if not given["version"]:
        run.progress("Cutting a dataset version", 0, 0)
        # Kept with the job, so that it resumes on the same data.
        given["version"] = cut_version(user=job.user)[0].pk
        job.save(update_fields=["options"])
    version, parent = (
        Version.objects.get(pk=given["version"]),
        StoredModel.objects.filter(pk=given.get("parent")).first(),
    )
    sequences, preset = [one for one in version.sequences() if one.split is Split.TRAIN], Preset(**given["preset"])
    stem = parent.name.partition(" tuned ")[0] + " tuned" if parent else f"{preset.network} {preset.data_model}"

    def progress(step: str, done: int, total: int) -> None:
        run.show({"curves": dict(recipe.curves)})
        run.progress(step, done, total)

    recipe = Recipe(
        preset,
        tuple(_rehearsal(sequences, parent) if parent else sequences),
        job.folder / "model",
        given.get("name") or f"{stem[:85]} {timezone.localdate(job.created_at)}",
        parent.manifest.licence if parent else given["licence"] or "unspecified",
        start_from=parent.folder if parent else None,
        is_tuning=bool(parent),
        distances=distances,
        progress=progress,
        notify=run.notify,
    )
    recipe.curves.update(job.result.get("curves", {}))
    train(recipe)
    provenance = Provenance.TUNED if parent else Provenance.TRAINED
    model = register(
        recipe.folder, provenance, version=version, parent=parent, curves=recipe.curves, created_by=job.user
    )
    compare(model, run.progress, job.user)
    verdict = verdict_on(model)
    # It raises if the job was cancelled meanwhile.
    run.progress("Deciding", 0, 0)
    is_promoted = given.get("promotes") and promote_if_better(model)
    with run.finishing():
        job.result, job.outcome = (
            {"model": model.pk},
            f"{model}: {verdict} {_('It is live now.') if is_promoted else ''}".strip(),
        )
    shutil.rmtree(recipe.folder)


def _rehearsal(sequences: list[LabelledSequence], parent: StoredModel) -> list[LabelledSequence]:
    """All of them, so that old lessons are kept up, with the new ones repeated until they are about half."""
    known = [one for one in parent.version.recorded() if one.split is Split.TRAIN] if parent.version else []
    changed = {change.name for change in differences(known, sequences)}
    if not (new := [one for one in sequences if one.name in changed]):
        raise InputError(_("The training sites have no label that %(model)s has not learnt from.") % {"model": parent})
    return sequences + new * max(len(sequences) // len(new) - 2, 0)
