"""From labelled sequences to a model. Run again with the same folder, a recipe goes on from its checkpoints."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from safetensors.torch import load_file

from plumewatch.training import thresholds
from plumewatch.training.export import export_model
from plumewatch.training.fitting import Curve, run_fits, write_weights
from plumewatch.training.learner import Fit
from plumewatch.training.mining import with_mistakes
from plumewatch.training.paper_b.search import search
from plumewatch.vision.datasets.inputs import Distances, distances_for, no_distances
from plumewatch.vision.detector import Detector
from plumewatch.vision.errors import InputError
from plumewatch.vision.labels.records import LabelledSequence
from plumewatch.vision.manifest import MANIFEST, Manifest
from plumewatch.vision.presets import Family, Preset
from plumewatch.vision.replay import replay_all
from plumewatch.vision.reporting import Notify, Progress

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
    distances: Distances = no_distances
    progress: Progress = lambda *report: None
    notify: Notify = lambda notice: None
    curves: dict[str, Curve] = field(default_factory=dict)
    """Kept current while it runs."""


def train(recipe: Recipe) -> Manifest:
    frames = [frame for sequence in recipe.sequences for frame in sequence.frames]
    draws_plumes = recipe.is_tuning and recipe.preset.family is Family.DEFAULT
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
    fits, threshold = _go_on(recipe, earlier) if earlier else _from_the_start(recipe)
    sites = {name for one in recipe.sequences for name in one.site_names} | set(
        earlier.training_sites if earlier else ()
    )
    fires = {fire for one in recipe.sequences for fire in one.fires} | set(earlier.training_fires if earlier else ())
    facts = {"training_sites": sorted(sites), "training_fires": sorted(fires), "threshold": threshold}
    if earlier:
        facts["candidate_threshold"] = min(earlier.candidate_threshold, threshold)
    recipe.progress("Exporting", 0, 0)
    manifest = export_model(fits, recipe.folder, name=recipe.name, licence=recipe.licence, **facts)
    manifest.write(recipe.folder)
    return manifest


def _from_the_start(recipe: Recipe) -> tuple[list[Fit], float]:
    """Train without some sites, and set the threshold on those. The default networks then go on with all of them."""
    kept, held_out = thresholds.split_by_site(recipe.sequences)
    fits = _fits(recipe, "first", kept, dict.fromkeys(PARTS[recipe.preset.family], recipe.start_from), held_out)
    if recipe.preset.trials:
        fits = [search(fits[0], lambda trial: _run(recipe, [trial]))]
    else:
        _run(recipe, fits)
    if held_out:
        trial = recipe.folder / CHECKPOINTS / "first"
        export_model(fits, trial, name="first", licence="", threshold=thresholds.UNCALIBRATED).write(trial)
        threshold = _calibrate(recipe, trial, held_out)
    else:
        threshold = thresholds.UNCALIBRATED
        recipe.notify(f"No site with a fire could be held out to set the threshold on, so it is {threshold}.")
    if recipe.preset.family is Family.DEFAULT:
        _run(recipe, fits := _fits(recipe, "final", recipe.sequences, {fit.part: fit.weights for fit in fits}))
    return fits, threshold


def _go_on(recipe: Recipe, earlier: Manifest) -> tuple[list[Fit], float]:
    """The result lies half way back to where it began. That keeps what it knew, and the scores from drifting."""
    assert recipe.start_from
    start = {part: recipe.start_from / f"{part}.safetensors" for part in PARTS[recipe.preset.family]}
    unseen = [one for one in recipe.sequences if not earlier.has_seen(one)]
    can_calibrate = not recipe.is_tuning and any(frame.marks for one in unseen for frame in one.frames)
    threshold = _calibrate(recipe, recipe.start_from, unseen) if can_calibrate else earlier.threshold
    _run(recipe, fits := _fits(recipe, "final", _mined(recipe) if recipe.is_tuning else recipe.sequences, dict(start)))
    blends = [replace(fit, weights=fit.weights.with_stem(f"{fit.part}-blend")) for fit in fits]
    for fit, blend in zip(fits, blends, strict=True):
        before, after = load_file(start[fit.part]), load_file(fit.weights)
        mean = {name: old.lerp(after[name], 0.5) if old.is_floating_point() else old for name, old in before.items()}
        write_weights(mean, blend.weights)
    return blends, threshold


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
    start: dict[str, Path | None],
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
            f"Training {' and '.join(curves)}", done, max(one["steps"] for one in curves.values()) * len(fits)
        )

    run_fits(fits, watch)


def _calibrate(recipe: Recipe, model: Path, unseen: Sequence[LabelledSequence]) -> float:
    sites = ", ".join(sorted({one.site for one in unseen}))
    step = f"Setting the threshold on {sites}"
    replays = replay_all(Detector(str(model)), unseen, recipe.distances, step, recipe.progress)
    threshold = thresholds.choose_threshold(replays, recipe.preset.family)
    recipe.notify(f"The threshold, {threshold:g}, was set on {sites}.")
    return threshold


def _claim_folder(recipe: Recipe) -> None:
    """Going on from another recipe's checkpoints would give a model that never saw the data that it names."""
    labels = [
        (one.name, [(frame.at, frame.truth, frame.marks, frame.negatives) for frame in one.frames])
        for one in recipe.sequences
    ]
    start = recipe.start_from and recipe.start_from.resolve()
    digest = hashlib.sha256(repr((labels, recipe.preset.model_dump(), start, recipe.is_tuning)).encode()).hexdigest()
    claim = recipe.folder / CHECKPOINTS / "recipe.sha256"
    is_used = any(claim.parent.glob("*-*")) or (recipe.folder / MANIFEST).exists()
    if is_used and not (claim.exists() and claim.read_text() == digest):
        raise InputError(f"{recipe.folder} holds another run, with other data or options. Choose a new --out.")
    claim.parent.mkdir(parents=True, exist_ok=True)
    claim.write_text(digest)
