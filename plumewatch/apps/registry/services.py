"""Starts the jobs that make and compare models, for the pages, the API, the commands and the schedule alike."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.models import Verdict
from plumewatch.apps.audit.models import Action, Entry
from plumewatch.apps.curation.models import Labelling
from plumewatch.apps.datasets.models import Version
from plumewatch.apps.jobs import services as jobs
from plumewatch.apps.jobs.models import UNFINISHED, Job, JobQueue, Task
from plumewatch.apps.registry.models import Schedule, StoredModel
from plumewatch.apps.registry.watching import general_model
from plumewatch.core.errors import InputError
from plumewatch.vision.inference.presets import Preset
from plumewatch.vision.model_import.importer import HUB


def with_flags() -> QuerySet[StoredModel]:
    """Each with `overturned`: how many alarms that it learnt from have another verdict now."""
    changed = Q(lineage__uses__is_training=True) & ~Q(lineage__uses__lesson=F("lineage__uses__alarm__lesson"))
    overturned = Count("lineage__uses__alarm", filter=changed, distinct=True)
    return StoredModel.objects.select_related("version", "parent", "created_by").annotate(overturned=overturned)


def start_training(
    preset: Preset, version: Version | None, name: str, licence: str, user: User | None, *, here: bool = False
) -> Job:
    """With no version, one is cut when the job begins."""
    options = {"preset": preset.model_dump(), "version": version and version.pk, "name": name, "licence": licence}
    title = _("Training of %(name)s") % {"name": name or preset.network}
    return jobs.start(Task.TRAIN, title, options, user, queue=JobQueue.TRAINING, here=here)


def start_tuning(
    parent: StoredModel | None,
    user: User | None,
    *,
    steps: int | None = None,
    promotes: bool = False,
    here: bool = False,
) -> Job:
    parent = parent or general_model()
    preset = parent.manifest.trainable(parent.folder).model_copy(update={"steps": steps, "trials": 0})
    if Job.objects.filter(task=Task.TUNE, status__in=UNFINISHED, options__parent=parent.pk).exists():
        raise InputError(_("%(model)s is being fine-tuned already.") % {"model": parent})
    options = {"preset": preset.model_dump(), "version": None, "parent": parent.pk, "promotes": promotes}
    title = _("Fine-tuning of %(name)s") % {"name": parent}
    return jobs.start(Task.TUNE, title, options, user, queue=JobQueue.TRAINING, here=here)


def start_comparison(model: StoredModel, user: User | None, *, here: bool = False) -> Job:
    title = _("Comparison of %(name)s") % {"name": model}
    return jobs.start(Task.COMPARE, title, {"model": model.pk}, user, queue=JobQueue.TRAINING, here=here)


def start_import(
    source: str, claims: dict[str, Any], user: User | None, *, uploads: Any = (), here: bool = False
) -> Job:
    """`source` is a repository, or for a command a path."""
    place = (
        {"repository": source} if source.startswith(HUB) else {"path": str(Path(source).absolute())} if source else {}
    )
    title = _("Import of %(name)s") % {"name": uploads[0].name if uploads else Path(source).resolve().name}
    return jobs.start(Task.ADOPT, title, place | {"claims": claims}, user, uploads=uploads, here=here)


def keep_schedule() -> None:
    """Fine-tunes when that is due, and people have said something new."""
    schedule, now = Schedule.current(), timezone.now()
    if not schedule.every_days or now - schedule.last_at < timedelta(days=schedule.every_days):
        return
    news = [
        Verdict.objects.filter(given_at__gt=schedule.last_at),
        Entry.objects.filter(action=Action.REVIEWED, time__gt=schedule.last_at),
        Labelling.objects.filter(changed_at__gt=schedule.last_at),
    ]
    # Of several workers, the one whose update finds the old time starts it.
    if any(one.exists() for one in news) and Schedule.objects.filter(last_at=schedule.last_at).update(last_at=now):
        start_tuning(None, None, promotes=schedule.promotes)
