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
from plumewatch.core.database import MODELS_LOCK, exclusively
from plumewatch.core.errors import ConflictError, InputError
from plumewatch.vision.model_import.onnx_files import try_out


def general_model() -> StoredModel:
    """The one that a camera has unless another was promoted for it."""
    general = Deployment.objects.standing().filter(is_for_all=True).select_related("model").first()
    return general.model if general else starting_model()


def live_models(cameras: Sequence[Camera] = ()) -> dict[StoredModel, list[Camera]]:
    """With the cameras that each watches, of these or of all."""
    general, special = general_model(), dict[int, StoredModel]()
    for deployment in Deployment.objects.standing().select_related("model").prefetch_related("cameras"):
        if deployment.is_for_all:
            break
        special = {camera.pk: deployment.model for camera in deployment.cameras.all()} | special
    watching: dict[StoredModel, list[Camera]] = {} if cameras else {general: []}
    for camera in cameras or Camera.objects.order_by("name"):
        watching.setdefault(special.get(camera.pk, general), []).append(camera)
    return watching


def latest_comparison(candidate: StoredModel, live: StoredModel) -> Comparison | None:
    return candidate.comparisons.filter(live=live).order_by("id").last()


def doubts(candidate: StoredModel, cameras: Sequence[Camera] = ()) -> list[str]:
    found = []
    for live in live_models(cameras).keys() - {candidate}:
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
            found.append(_("One of it and %(live)s names no training sites, so may know these fires.") % {"live": live})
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
    with exclusively(MODELS_LOCK):
        if set(live_models(cameras)) == {model}:
            raise InputError(_("%(model)s is live there already.") % {"model": model})
        if (against := " ".join(doubts(model, cameras))) and not insist:
            raise ConflictError(_("%(doubts)s To promote it all the same, insist.") % {"doubts": against})
        return _deploy(model, cameras, against, user)


def _deploy(model: StoredModel, cameras: Sequence[Camera], against: str, user: User | None) -> Deployment:
    deployment = Deployment.objects.create(model=model, is_for_all=not cameras, overruled=against, created_by=user)
    deployment.cameras.add(*cameras)
    StoredModel.objects.filter(pk=model.pk).update(shadow_since=None)
    log_record(Action.ADDED, deployment, user, f" ({against})" if against else "")
    return deployment


def promote_if_better(model: StoredModel) -> bool:
    """For the schedule, which has nobody to ask. Cameras that an admin gave another model keep it."""
    live = live_models()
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
        others = {one: cameras for one, cameras in live_models().items() if one != model.parent}
        for one, cameras in {model: [], **others}.items():
            _deploy(one, cameras, "", None)
    return True


@exclusively(MODELS_LOCK)
def roll_back(deployment: Deployment | None, user: User | None) -> Deployment:
    """By default the latest. Its cameras go back to what they had."""
    standing = Deployment.objects.standing()
    if not (deployment := (standing.filter(pk=deployment.pk) if deployment else standing).first()):
        raise InputError(_("There is no such promotion to roll back."))
    deployment.rolled_back_at = timezone.now()
    deployment.save()
    log_record(Action.UNDONE, deployment, user)
    return deployment
