"""Puts a model live and takes it back. Without evidence that it loses no fire, that takes a person's say-so."""

from collections.abc import Sequence

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from plumewatch.apps.accounts.models import User
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.datasets.models import Use, Version
from plumewatch.apps.registry.models import Comparison, Deployment, StoredModel
from plumewatch.apps.registry.storage import starting_model
from plumewatch.apps.registry.watching import assigned_models, general_model, live_models, terrain_faults
from plumewatch.core.database import MODELS_LOCK, exclusively
from plumewatch.core.errors import ConflictError, InputError, NeedsConfirmationError
from plumewatch.vision.model_import.onnx_files import try_out


def latest_comparison(candidate: StoredModel, live: StoredModel) -> Comparison | None:
    return candidate.comparisons.filter(live=live).order_by("id").last()


def doubts(candidate: StoredModel, cameras: Sequence[int] = ()) -> list[str]:
    watching, found = live_models(cameras), []
    if unable := len(terrain_faults(candidate, [camera for some in watching.values() for camera in some])):
        text = ngettext(
            "It needs terrain and a calibrated view, which %(count)s camera lacks, so %(other)s would watch it.",
            "It needs terrain and a calibrated view, which %(count)s cameras lack, so %(other)s would watch them.",
            unable,
        )
        found.append(text % {"count": unable, "other": starting_model()})
    for live in watching.keys() - {candidate}:
        comparison = latest_comparison(candidate, live)
        if not (comparison and comparison.standings and comparison.has_fires):
            found.append(_("Not compared with %(live)s on any held-out fire.") % {"live": live})
        elif lost := comparison.standings.lost:
            text = ngettext(
                "It loses %(lost)s fire that %(live)s finds.", "It loses %(lost)s fires that %(live)s finds.", lost
            )
            found.append(text % {"lost": lost, "live": live})
        elif not comparison.standings.candidate.fires.found:
            found.append(_("It finds none of the held-out fires."))
        elif not all(one.manifest.training_sites or one.trained_sites() for one in (candidate, live)):
            text = _("The training sites of this model or of %(live)s are unknown, so the comparison may be unfair.")
            found.append(text % {"live": live})
        elif _is_outdated(comparison):
            found.append(_("Fires or verdicts have changed since it was compared with %(live)s.") % {"live": live})
    return sorted(set(found))


def _is_outdated(comparison: Comparison) -> bool:
    version, latest = comparison.version, Version.latest()
    if not (version and latest):
        return False
    return latest.summary.fires > version.summary.fires or Use.objects.filter(version=version).overturned().exists()


def promote(
    model: StoredModel, cameras: Sequence[Camera] = (), *, insist: bool = False, user: User | None
) -> Deployment:
    model.check_files()
    try_out(model.folder)
    ids = [camera.pk for camera in cameras]
    with exclusively(MODELS_LOCK):
        if set(assigned_models(ids)) == {model}:
            raise InputError(_("%(model)s is live there already.") % {"model": model})
        if (against := " ".join(doubts(model, ids))) and not insist:
            raise ConflictError(_("%(doubts)s To promote it anyway, you must insist.") % {"doubts": against})
        return _deploy(model, ids, against, user)


def _deploy(model: StoredModel, cameras: Sequence[int], against: str, user: User | None) -> Deployment:
    deployment = Deployment.objects.create(model=model, is_for_all=not cameras, overruled=against, created_by=user)
    deployment.cameras.add(*cameras)
    StoredModel.objects.filter(pk=model.pk).update(shadow_since=None)
    log_record(Action.ADDED, deployment, user, f" ({against})" if against else "")
    return deployment


def promote_if_better(model: StoredModel) -> bool:
    """For the schedule, which has nobody to ask. Cameras that an admin gave another model keep it."""
    live = assigned_models()
    comparison = model.parent and latest_comparison(model, model.parent)
    figures = comparison.standings if comparison else None
    if (
        not figures
        or model.parent not in live
        or figures.candidate.false_alarms.count > figures.live.false_alarms.count
    ):
        return False
    if model.parent != general_model() or doubts(model, live[model.parent]):
        return False
    try_out(model.folder)
    with exclusively(MODELS_LOCK):
        others = {one: cameras for one, cameras in assigned_models().items() if one != model.parent}
        for one, cameras in {model: [], **others}.items():
            _deploy(one, cameras, "", None)
    return True


@exclusively(MODELS_LOCK)
def roll_back(deployment: Deployment | None, user: User | None, *, ask_first: bool = False) -> Deployment:
    """By default the latest. Its cameras go back to what they had."""
    standing = Deployment.objects.standing()
    if not (chosen := (standing.filter(pk=deployment.pk) if deployment else standing).first()):
        raise InputError(_("It is rolled back already.") if deployment else _("There is no promotion to roll back."))
    before = {camera: model for model, some in assigned_models().items() for camera in some}
    chosen.rolled_back_at = timezone.now()
    chosen.save()
    after = assigned_models()
    gains = {model: sum(before.get(camera) != model for camera in some) for model, some in after.items()}
    if ask_first:
        # This undoes the save, since the lock is a transaction.
        raise NeedsConfirmationError(_roll_back_question(chosen, gains))
    now_live = [model.pk for model, count in gains.items() if count or len(after) == 1]
    StoredModel.objects.filter(pk__in=now_live).update(shadow_since=None)
    log_record(Action.UNDONE, chosen, user)
    return chosen


def _roll_back_question(deployment: Deployment, gains: dict[StoredModel, int]) -> str:
    changes = [
        ngettext("%(count)s camera goes back to %(model)s.", "%(count)s cameras go back to %(model)s.", count)
        % {"count": count, "model": model}
        for model, count in gains.items()
        if count
    ]
    question = _("Roll back the promotion of %(model)s?") % {"model": deployment.model}
    return " ".join([question, *(changes or [_("No camera changes model now.")])])
