"""From labelled sequences to a model: train without some sites, set the threshold on those, then train on all."""

import hashlib
import logging
import multiprocessing
import os
import statistics
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from plumewatch.training.export import export_model
from plumewatch.training.trainer import NETWORKS, Job, average_checkpoints, fit
from plumewatch.vision.detector import Detector
from plumewatch.vision.errors import InputError
from plumewatch.vision.evaluation import false_alarm_figures, fire_figures
from plumewatch.vision.figlib import LabelledSequence
from plumewatch.vision.manifest import MANIFEST, Manifest
from plumewatch.vision.replay import Replay, replay

logger = logging.getLogger(__name__)

CHECKPOINTS = "checkpoints"
FIRST_RATE, LATER_RATE = 2e-3, 1e-3
THRESHOLDS = tuple(percent / 100 for percent in range(40, 71, 2))
UNCALIBRATED_THRESHOLD = 0.5
MISS_COST, MINUTE_COST = 10.0, 0.2
"""In false alarms."""


@dataclass(frozen=True)
class Recipe:
    sequences: tuple[LabelledSequence, ...]
    folder: Path
    steps: int
    """For each stage."""
    licence: str
    start_from: Path | None = None
    """An earlier run's folder: go on from its weights. Sites that it has not seen set the threshold."""
    imagenet: bool = True
    seed: int = 0


def train(recipe: Recipe) -> Manifest:
    """Run again with the same folder, it goes on from its checkpoints."""
    if not any(frame.boxes for sequence in recipe.sequences for frame in sequence.frames):
        raise InputError("None of these frames has a smoke box, so there is nothing to learn from.")
    sites = {sequence.site for sequence in recipe.sequences}
    _claim_folder(recipe)
    if recipe.start_from:
        earlier, start = Manifest.read(recipe.start_from), _checkpoints(recipe.start_from, "final")
        if missing := [path for path in start.values() if not path.exists()]:
            raise InputError(f"{missing[0]} is missing: only a finished training run can be continued.")
        unseen = [one for one in recipe.sequences if one.site not in earlier.training_sites]
        threshold = _calibrate(recipe.start_from, unseen) if unseen else earlier.threshold
        sites |= set(earlier.training_sites)
    else:
        start, threshold = _first_stage(recipe)
    final = _fit_networks(recipe, "final", recipe.sequences, start)
    if recipe.start_from:
        # Half way back to where it began: that keeps the scores, and so the threshold, from drifting.
        final = {
            name: average_checkpoints([start[name], path], path.with_stem(f"{name}-blend"))
            for name, path in final.items()
        }
    name = recipe.folder.resolve().name
    export_model(final, recipe.folder, name=name, licence=recipe.licence, threshold=threshold, sites=sites)
    return Manifest.read(recipe.folder)


def split_by_site(sequences: Sequence[LabelledSequence]) -> tuple[list[LabelledSequence], list[LabelledSequence]]:
    """Sequences to learn from, and about a third from other sites to judge on. No fire is in both."""
    counts = Counter(sequence.site for sequence in sequences)
    held_out: list[LabelledSequence] = []
    for site in sorted(counts, key=lambda site: (-counts[site], site))[1::2]:
        if 3 * len(held_out) < len(sequences):
            held_out += [sequence for sequence in sequences if sequence.site == site]
    sites, fires = {one.site for one in held_out}, {one.fire for one in held_out}
    kept = [one for one in sequences if one.site not in sites and one.fire not in fires]
    return (kept, held_out) if kept else (list(sequences), [])


def choose_threshold(replays: Sequence[Replay]) -> float:
    """The middle one of those at which missed fires, delays and false alarms cost about the least.

    A few hours of footage leave a wide plateau, and either end of it is next to a mistake.
    """

    def cost(threshold: float) -> float:
        outcomes = [one.at_threshold(threshold).outcome() for one in replays]
        fires, false = fire_figures(outcomes), false_alarm_figures(outcomes).count
        logger.info("threshold %.2f: %d of %d found, %d false", threshold, fires.found, fires.fires, false)
        delay_minutes = fires.found * (fires.mean_delay_s or 0) / 60
        return MISS_COST * fires.missed + MINUTE_COST * delay_minutes + false

    costs = {threshold: cost(threshold) for threshold in THRESHOLDS}
    return statistics.median_low(one for one in THRESHOLDS if costs[one] < min(costs.values()) + 1)


def _claim_folder(recipe: Recipe) -> None:
    """Going on from another recipe's checkpoints would give a model that never saw the data that it names."""
    labels = [(one.name, [(frame.path.name, frame.boxes) for frame in one.frames]) for one in recipe.sequences]
    start = recipe.start_from and recipe.start_from.resolve()
    digest = hashlib.sha256(repr((labels, recipe.steps, start, recipe.imagenet, recipe.seed)).encode()).hexdigest()
    claim = recipe.folder / CHECKPOINTS / "recipe.sha256"
    is_used = any(claim.parent.glob("*.pt")) or (recipe.folder / MANIFEST).exists()
    if is_used and not (claim.exists() and claim.read_text() == digest):
        raise InputError(f"{recipe.folder} holds another run, with other data or options. Choose a new --out.")
    claim.parent.mkdir(parents=True, exist_ok=True)
    claim.write_text(digest)


def _first_stage(recipe: Recipe) -> tuple[dict[str, Path], float]:
    kept, held_out = split_by_site(recipe.sequences)
    checkpoints = _fit_networks(recipe, "first", kept, None)
    if not held_out:
        logger.warning("One site leaves none to set the threshold on, so it is %.2f.", UNCALIBRATED_THRESHOLD)
        return checkpoints, UNCALIBRATED_THRESHOLD
    trial, sites = recipe.folder / CHECKPOINTS / "first", {one.site for one in kept}
    export_model(checkpoints, trial, name="first", licence=recipe.licence, threshold=THRESHOLDS[0], sites=sites)
    return checkpoints, _calibrate(trial, held_out)


def _calibrate(model: Path, unseen: Sequence[LabelledSequence]) -> float:
    logger.info("Setting the threshold on %s", ", ".join(sorted({one.site for one in unseen})))
    detector = Detector(str(model))
    return choose_threshold([replay(detector, sequence) for sequence in unseen])


def _fit_networks(
    recipe: Recipe, stage: str, sequences: Sequence[LabelledSequence], start: dict[str, Path] | None
) -> dict[str, Path]:
    """Side by side, a process each: these networks are too small to keep several cores busy."""
    checkpoints = _checkpoints(recipe.folder, stage)
    jobs = [
        Job(
            network,
            tuple(sequences),
            recipe.steps,
            LATER_RATE if start else FIRST_RATE,
            checkpoint,
            start_from=start[network] if start else None,
            imagenet=recipe.imagenet,
            seed=recipe.seed,
            threads=min(max((os.cpu_count() or 1) // len(NETWORKS), 1), 4),
        )
        for network, checkpoint in checkpoints.items()
    ]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(len(jobs), context, start_logging, (logger.getEffectiveLevel(),)) as pool:
        list(pool.map(fit, jobs))
    return checkpoints


def _checkpoints(folder: Path, stage: str) -> dict[str, Path]:
    return {network: folder / CHECKPOINTS / f"{network}-{stage}.pt" for network in NETWORKS}


def start_logging(level: int) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("plumewatch").setLevel(level)
