"""Replays a candidate and each live model on the labelled sites and pictures that neither has trained on."""

import uuid
from contextlib import suppress

from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.datasets.services import distances
from plumewatch.apps.datasets.versions import NothingLabelledError, cut_version
from plumewatch.apps.jobs.runs import Run
from plumewatch.apps.registry.detectors import stored_detector
from plumewatch.apps.registry.models import STANDINGS, Comparison, StoredModel
from plumewatch.apps.registry.promotion import doubts
from plumewatch.apps.registry.watching import live_models
from plumewatch.core.progress import Progress
from plumewatch.core.storage import store
from plumewatch.vision.evaluation.comparison import clip_of, standings
from plumewatch.vision.evaluation.replay import replay

MOST_CLIPS = 24


def compare(candidate: StoredModel, progress: Progress, user: User | None) -> None:
    """On the labels as they stand, whatever version it trained on."""
    version = None
    with suppress(NothingLabelledError):
        version = cut_version(user=user)[0]
    sequences = [one for one in version.sequences() if not one.is_simulated] if version else []
    for live in live_models().keys() - {candidate}:
        seen = {one.site for one in sequences for model in (candidate, live) if model.manifest.has_seen_site(one)}
        seen |= candidate.trained_sites() | live.trained_sites()
        needs_distances = any(model.manifest.needs_distances for model in (candidate, live))
        fair = [
            one
            for one in sequences
            if one.site not in seen and not (candidate.manifest.has_seen(one) or live.manifest.has_seen(one))
            if not needs_distances or distances(one) is not None
        ]
        progress("Looking for footage that they trained on", 0, 0)
        footage = candidate.training_footage() + live.training_footage()
        known = sorted(one.name for one in fair if footage.has_part_of(one))
        fair = [one for one in fair if one.name not in known]
        detectors, pairs = [stored_detector(model.digest) for model in (live, candidate)], {}
        for done, one in enumerate(fair):
            progress(f"Comparing with {live}", done, len(fair))
            ours, theirs = (replay(detector, one, distances=distances) for detector in detectors)
            pairs[one.name] = ours, theirs
        comparison = Comparison(candidate=candidate, live=live, version=version, known_footage=known)
        if pairs:
            figures = standings(list(pairs.values()))
            comparison.clips = [
                store().write(f"comparisons/{uuid.uuid4().hex}.webp", clip_of(*pairs[one.live.sequence]))
                for one in figures.differences[:MOST_CLIPS]
            ]
            comparison.figures = STANDINGS.dump_python(figures, mode="json")
        comparison.save()


def verdict_on(candidate: StoredModel) -> str:
    if set(live_models()) == {candidate}:
        return _("It is live already, so there is nothing to compare it with.")
    return " ".join(doubts(candidate)) or _("It loses no held-out fire.")


def run_comparison(run: Run) -> None:
    candidate = StoredModel.objects.get(pk=run.job.options["model"])
    compare(candidate, run.progress, run.job.user)
    with run.finishing() as job:
        job.result, job.outcome = {"model": candidate.pk}, verdict_on(candidate)
