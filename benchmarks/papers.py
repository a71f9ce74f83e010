"""The three shipped models on the same fires, and each paper's own claim at one equal budget.

    .venv/bin/python -m benchmarks.papers DATA RUNS

DATA holds `figlib`, `figlib-more` and `clear`. Needs the `train` extra. The claims take four networks, each trained as
the first stage of `plumewatch train` is, in about ten minutes on one core. RUNS keeps them, and a finished one is not
trained again. The default is judged by its folds, since the shipped one learnt from these fires.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from plumewatch.cli import output
from plumewatch.cli.data import labelled, smoke_free
from plumewatch.training.export.model_folder import export_model
from plumewatch.training.loop.process import run_fits
from plumewatch.training.models.task import Fit
from plumewatch.training.recipe import CHECKPOINTS, PARTS
from plumewatch.vision.datasets.inputs import no_distances
from plumewatch.vision.evaluation.folds import Fold, a_third_held_out, held_out_by_model
from plumewatch.vision.evaluation.metrics import PARTIAL_ROC_LIMIT, partial_auroc
from plumewatch.vision.evaluation.pyronear_vote import SUMS, voted
from plumewatch.vision.evaluation.replay import Replay, replay_all
from plumewatch.vision.evaluation.report import box_figures, fire_figures
from plumewatch.vision.evaluation.thresholds import UNCALIBRATED, choose_threshold
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.manifest import MANIFEST
from plumewatch.vision.inference.presets import Preset
from plumewatch.vision.labels.records import LabelledSequence
from plumewatch.vision.tracking.policy import Policy

FIRST_STAGES = {
    "multichannel-yolo": Preset.of("multichannel-yolo", steps=4000),
    "rgb-yolo": Preset.of("multichannel-yolo", "rgb", steps=4000),
    "mosaic-efficientnet": Preset.of("mosaic-efficientnet", steps=3000),
    "plain-efficientnet": Preset.of("plain-efficientnet", steps=3000),
}
SHIPPED, FOLDS = ("multichannel-yolo", "mosaic-efficientnet"), Path(__file__).parent / "trained" / "folds"
MOST_FALSE_ALARMS, LOOSE_IOU = 4, 0.1
HEADINGS = ["Found", "At new sites", "At training sites", "From onset", "False alarms"]


def replayed(model: Path | str, sequences: Sequence[LabelledSequence]) -> list[Replay]:
    with output.reporting() as progress:
        return replay_all(Detector(str(model)), sequences, no_distances, f"Replaying {model}", progress)


def first_stage(folder: Path, preset: Preset, fold: Fold) -> Path:
    """With the threshold that the held-out sites give it when it has no verifier."""
    if not ((model := folder / "first-stage") / MANIFEST).exists():
        [part] = PARTS[preset.family]
        fit = Fit(part, preset, fold.kept, folder / CHECKPOINTS / f"{part}-fold-1.safetensors")
        fit.weights.parent.mkdir(parents=True, exist_ok=True)
        run_fits([fit], lambda curves: None)
        # One output is the best of all places, so the grid shows where a plain network looked.
        shown = replace(fit, preset=Preset.of(preset.network.replace("plain", "mosaic"), preset.data_model))
        manifest = export_model([shown], model, name=folder.name, licence="unspecified", threshold=UNCALIBRATED)
        manifest.write(model)
        manifest.model_copy(update={"threshold": choose_threshold(replayed(model, fold.held_out))}).write(model)
    return model


def alarm_figures(replays: Sequence[Replay], training_sites: set[str]) -> list[object]:
    def found(some: Sequence[Replay]) -> str:
        fires = fire_figures([one.outcome() for one in some])
        return f"{fires.found} of {fires.fires}"

    outcomes = [one.outcome() for one in replays]
    apart = ([one for one in replays if (one.sequence.site in training_sites) is known] for known in (False, True))
    delay = output.minutes(fire_figures(outcomes).median_delay_from_onset_s)
    return [found(replays), *map(found, apart), delay, sum(one.false_alarms for one in outcomes)]


def by_the_best_vote(replays: Sequence[Replay]) -> list[Replay]:
    """Its sum is chosen with hindsight, which favours it."""

    def merit(votes: list[Replay]) -> tuple[bool, int, int]:
        outcomes = [one.outcome() for one in votes]
        false = sum(one.false_alarms for one in outcomes)
        return false <= MOST_FALSE_ALARMS, fire_figures(outcomes).found, -false

    return max(([voted(one, least) for one in replays] for least in SUMS), key=merit)


def frame_figures(replays: Sequence[Replay]) -> list[object]:
    """From the network's own scores, with no tracker."""
    frames = [frame for one in replays for frame in one.frames if frame.label.has_smoke or frame.label.is_clear]
    scores = np.array([frame.found[0].score if frame.found else 0 for frame in frames])
    is_smoke = np.array([frame.label.has_smoke for frame in frames])
    is_placed = np.array([bool(frame.found) and frame.is_on_plume(frame.found[0].box) for frame in frames])
    fires = scores > np.quantile(scores[~is_smoke], 1 - PARTIAL_ROC_LIMIT)
    boxed = [(frame.label.boxes, frame.found) for frame in frames if frame.label.is_complete]
    return [
        f"{partial_auroc(scores.tolist(), is_smoke.tolist()):.2f}",
        f"{fires[is_smoke].mean():.0%}",
        f"{(fires & is_placed)[is_smoke].mean():.0%}",
        *(f"{box_figures(boxed, least).average_precision:.3f}" for least in (0.5, LOOSE_IOU)),
    ]


def main() -> None:
    data, runs = map(Path, sys.argv[1:])
    with (
        labelled([data / "figlib/train"], "") as (burning, _),
        smoke_free([data / "clear/train"]) as clear,
        labelled([data / "figlib/val", data / "figlib-more"], "") as (judged, _),
    ):
        [fold], sites = a_third_held_out([*burning, *clear]), {one.site for one in burning}
        stages = {name: first_stage(runs / name, preset, fold) for name, preset in FIRST_STAGES.items()}
        claims = {name: replayed(model, judged) for name, model in stages.items()}
        by_fold = held_out_by_model(sorted(FOLDS.iterdir()), judged)
        models = {"default, by its folds": [one for model, own in by_fold.items() for one in replayed(model, own)]}
        for name in SHIPPED:
            models[name], plain = replayed(name, judged), Policy(Detector(str(stages[name])).policy.threshold)
            models[f"{name}, no verifier"] = [one.under(replace(plain, learns_nuisances=True)) for one in models[name]]
        models["rgb-yolo, by Pyronear's vote"] = by_the_best_vote(claims["rgb-yolo"])
        for title, group in [("Model", models), ("First stage", claims)]:
            rows = [[name, *alarm_figures(replays, sites), *frame_figures(replays)] for name, replays in group.items()]
            headings = [title, *HEADINGS, "pAUROC", "True at 5% false", "In the right place", "AP 0.5", "AP 0.1"]
            output.results.print(output.table(headings, rows))


if __name__ == "__main__":
    main()
