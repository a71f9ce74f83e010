"""From labelled sequences to a model. Run again with the same folder, a recipe goes on from its checkpoints."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from safetensors.torch import load_file

from plumewatch.core.errors import InputError
from plumewatch.core.progress import Notify, Progress
from plumewatch.training.data.hard_negatives import with_mistakes
from plumewatch.training.export.model_folder import export_model
from plumewatch.training.loop.process import Curve, run_fits
from plumewatch.training.loop.trainer import write_weights
from plumewatch.training.models.mosaic_efficientnet.search import search
from plumewatch.training.models.task import Fit
from plumewatch.training.verifier.calibration import FittingData, calibrate_folds, with_policy
from plumewatch.training.verifier.regression import fit_head
from plumewatch.vision.datasets.inputs import Distances, distances_for, no_distances
from plumewatch.vision.evaluation.folds import a_third_held_out, fold_folder, folds_by_site, held_out_by_model
from plumewatch.vision.evaluation.replay import Replay, replay_all
from plumewatch.vision.evaluation.thresholds import UNCALIBRATED, choose_threshold
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.manifest import MANIFEST, Manifest
from plumewatch.vision.inference.presets import Family, Preset
from plumewatch.vision.inference.verifier import Head
from plumewatch.vision.labels.records import LabelledSequence
from plumewatch.vision.tracking.policy import Policy

CHECKPOINTS = "checkpoints"
PARTS = {Family.DEFAULT: ("mosaic", "yolo"), Family.YOLO: ("yolo",), Family.MOSAIC: ("mosaic",)}


@dataclass(frozen=True)
class Recipe:
    preset: Preset
    sequences: tuple[LabelledSequence, ...]
    folder: Path
    name: str
    licence: str = "unspecified"
    start_from: Path | None = None
    """A model's folder to go on from, or for paper A an Ultralytics `.pt` file."""
    is_tuning: bool = False
    """Go on gently, and keep the threshold."""
    folds: int = 0
    """If set, every site is held out once. Otherwise about a third of them are."""
    measured: Sequence[LabelledSequence] = ()
    """With `folds`: footage that helps to set thresholds, and that no weight learns from."""
    distances: Distances = no_distances
    progress: Progress = lambda *report: None
    notify: Notify = lambda notice: None
    curves: dict[str, Curve] = field(default_factory=dict)
    """Kept current while it runs."""


def train(recipe: Recipe) -> Manifest:
    frames = [frame for sequence in recipe.sequences for frame in sequence.frames]
    draws_plumes = recipe.is_tuning and not recipe.preset.follows_paper
    if not (draws_plumes or any(frame.marks for frame in frames)):
        raise InputError("None of the training frames has outlined smoke, so there is nothing to learn from.")
    if not any(frame.is_clear or frame.negatives for frame in frames) and recipe.preset.family is Family.MOSAIC:
        raise InputError("None of the training frames is marked clear, and this network needs some.")
    if not any(frame.is_complete or frame.negatives for frame in frames):
        raise InputError("No training frame is clear or fully outlined, and there are no negatives.")
    _claim_folder(recipe)
    if (recipe.folder / MANIFEST).exists():
        return Manifest.read(recipe.folder)
    earlier = Manifest.read(recipe.start_from) if recipe.start_from and recipe.start_from.is_dir() else None
    fits, policy = _go_on(recipe, earlier) if earlier else _from_the_start(recipe)
    facts: dict[str, object] = {"threshold": policy.threshold, "rule": policy.fitted}
    if earlier:
        facts |= earlier.model_dump(include={"training_sites", "training_fires", "enlarges"})
        facts["candidate_threshold"] = min(earlier.candidate_threshold, 1 if policy.fitted else policy.threshold)
    recipe.progress("Exporting", 0, 0)
    manifest = export_model(fits, recipe.folder, name=recipe.name, licence=recipe.licence, **facts)
    manifest = with_policy(manifest.having_learnt(recipe.sequences), recipe.folder, policy)
    manifest.write(recipe.folder)
    return manifest


def _from_the_start(recipe: Recipe) -> tuple[list[Fit], Policy]:
    """Train without some sites, and set the threshold on those. All but a paper's recipe train on every site too."""
    folds = folds_by_site(recipe.sequences, recipe.folds) if recipe.folds else a_third_held_out(recipe.sequences)
    start = dict.fromkeys(PARTS[recipe.preset.family], recipe.start_from)
    trials = [_fits(recipe, f"fold-{number}", one.kept, start, one.held_out) for number, one in enumerate(folds, 1)]
    if recipe.preset.family is Family.DEFAULT:
        fits = _fits(recipe, "final", recipe.sequences, start)
        _run(recipe, [*fits, *(fit for trial in trials for fit in trial)])
    elif trials and not recipe.preset.follows_paper:
        _run(recipe, trials[0])
        fits = _fits(recipe, "final", recipe.sequences, {one.part: one.weights for one in trials[0]})
        _run(recipe, fits := [replace(fit, length=2) for fit in fits])
    else:
        fits = trials[0] if trials else _fits(recipe, "final", recipe.sequences, start)
        if recipe.preset.trials:
            fits = [search(fits[0], lambda trial: _run(recipe, [trial]))]
        else:
            _run(recipe, fits)
        trials = [fits, *trials[1:]]
    if not folds:
        recipe.notify(f"No site with a fire could be held out to set the threshold on, so it is {UNCALIBRATED}.")
        return fits, Policy(UNCALIBRATED)
    models = [fold_folder(recipe.folder, number) for number in range(1, len(folds) + 1)]
    for done, (folder, fold, trial) in enumerate(zip(models, folds, trials, strict=True)):
        recipe.progress("Exporting", done, len(folds))
        exported = export_model(trial, folder, name=f"fold {done + 1}", licence=recipe.licence, threshold=UNCALIBRATED)
        exported.having_learnt(fold.kept).write(folder)
    if not recipe.preset.follows_paper:
        return fits, _with_verifier(recipe, models)
    return fits, Policy(_calibrate(recipe, models[0], folds[0].held_out))


def _with_verifier(recipe: Recipe, models: Sequence[Path]) -> Policy:
    """From the folds' detections, since networks make too few mistakes on what they trained on."""
    if recipe.folds:
        held_out_sets = held_out_by_model(models, recipe.sequences, recipe.measured)
        data = calibrate_folds(held_out_sets, recipe.preset, recipe.progress, recipe.measured)
    else:
        data = FittingData.gather({models[0]: recipe.sequences}, recipe.preset, recipe.progress)
    recipe.progress("Fitting the verifier", 0, 0)
    if not (policy := data.policy()).head:
        recipe.notify("The networks found too little to fit a verifier on, so this model has none.")
    _tell_of_threshold(recipe, policy.threshold, data.unseen)
    return policy


def _go_on(recipe: Recipe, earlier: Manifest) -> tuple[list[Fit], Policy]:
    """The result lies half way back to where it began. That keeps what it knew, and the scores from drifting."""
    assert recipe.start_from
    start = {part: recipe.start_from / f"{part}.safetensors" for part in PARTS[recipe.preset.family]}
    unseen, policy = (
        [one for one in recipe.sequences if not earlier.has_seen(one)],
        Policy.of(earlier, recipe.start_from),
    )
    if not recipe.is_tuning and any(frame.marks for one in unseen for frame in one.frames):
        policy = replace(policy, threshold=_calibrate(recipe, recipe.start_from, unseen))
    fits = _fits(recipe, "final", _mined(recipe) if recipe.is_tuning else recipe.sequences, start)
    _run(recipe, fits := [replace(fit, sizing=earlier.pixels_for) for fit in fits])
    blends = [replace(fit, weights=fit.weights.with_stem(f"{fit.part}-blend")) for fit in fits]
    for fit, blend in zip(fits, blends, strict=True):
        before, after = load_file(start[fit.part]), load_file(fit.weights)
        mean = {
            name: old.float().lerp(after[name], 0.5) if old.is_floating_point() else old for name, old in before.items()
        }
        write_weights(mean, blend.weights)
    return blends, replace(policy, head=policy.head and _tuned(recipe, recipe.start_from, policy.head))


def _tuned(recipe: Recipe, model: Path, head: Head) -> Head:
    distinct = list({one.name: one for one in recipe.sequences}.values())
    preset = recipe.preset.model_copy(update={"budget": "small"}) if recipe.is_tuning else recipe.preset
    if tuned := fit_head(FittingData.gather({model: distinct}, preset, recipe.progress).looks, head):
        return tuned
    recipe.notify("The verifier stays as it was: these sequences gave it too few plumes or too few mistakes.")
    return head


def _mined(recipe: Recipe) -> list[LabelledSequence]:
    detector, distinct, mined = Detector(str(recipe.start_from)), {one.name: one for one in recipe.sequences}, {}
    for done, (name, one) in enumerate(distinct.items()):
        recipe.progress("Finding its mistakes", done, len(distinct))
        mined[name] = with_mistakes(detector, one, recipe.distances)
    return [mined[one.name] for one in recipe.sequences]


def _fits(
    recipe: Recipe,
    stage: str,
    sequences: Sequence[LabelledSequence],
    start: Mapping[str, Path | None],
    validation: Sequence[LabelledSequence] = (),
) -> list[Fit]:
    metres = {one.name: distances_for(one, recipe.preset.data_model, recipe.distances) for one in sequences}
    return [
        Fit(
            part,
            recipe.preset,
            tuple(sequences),
            recipe.folder / CHECKPOINTS / f"{part}-{stage}.safetensors",
            validation=tuple(validation),
            start_from=start[part],
            is_tuning=recipe.is_tuning,
            distances=metres,
        )
        for part in PARTS[recipe.preset.family]
    ]


def _run(recipe: Recipe, fits: list[Fit]) -> None:
    def watch(curves: dict[str, Curve]) -> None:
        recipe.curves.update(curves)
        done = sum(curve["points"][-1]["step"] for curve in curves.values() if curve["points"])
        recipe.progress(
            f"Training {' and '.join(dict.fromkeys(fit.part for fit in fits))}",
            done,
            max(one["steps"] for one in curves.values()) * len(fits),
        )

    run_fits(fits, watch)


def _calibrate(recipe: Recipe, model: Path, unseen: Sequence[LabelledSequence]) -> float:
    """From a model's replays of sequences that it has not seen."""
    replays = replay_all(Detector(str(model)), unseen, recipe.distances, "Setting the threshold", recipe.progress)
    _tell_of_threshold(recipe, threshold := choose_threshold(replays), replays)
    return threshold


def _tell_of_threshold(recipe: Recipe, threshold: float, replays: Sequence[Replay]) -> None:
    sites = ", ".join(sorted({one.sequence.site for one in replays}))
    recipe.notify(f"The threshold, {threshold:g}, was set on {sites}.")


def _claim_folder(recipe: Recipe) -> None:
    """Going on from another recipe's checkpoints would give a model that never saw the data that it names."""
    labels = [
        (one.name, [(frame.at, frame.truth, frame.marks, frame.negatives) for frame in one.frames])
        for one in recipe.sequences
    ]
    start = recipe.start_from and recipe.start_from.resolve()
    digest = hashlib.sha256(
        repr((labels, recipe.preset.model_dump(), start, recipe.is_tuning, recipe.folds)).encode()
    ).hexdigest()
    claim = recipe.folder / CHECKPOINTS / "recipe.sha256"
    is_used = any(claim.parent.glob("*-*")) or (recipe.folder / MANIFEST).exists()
    if is_used and not (claim.exists() and claim.read_text() == digest):
        raise InputError(f"{recipe.folder} holds another run, with other data or options. Choose a new --out.")
    claim.parent.mkdir(parents=True, exist_ok=True)
    claim.write_text(digest)
