"""`plumewatch cross-validate`: train the default detector, and test every site with a model that never saw it."""

import json
from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plumewatch.cli import output
from plumewatch.cli.data import Clear, Dataset, Paths, labelled, smoke_free
from plumewatch.cli.options import Budget, ImageNet, Licence, Seed, Steps
from plumewatch.core.errors import InputError

if TYPE_CHECKING:
    from plumewatch.training.experiments.cross_validation import CrossValidation, Run
    from plumewatch.vision.evaluation.report import FalseAlarmFigures, FireFigures

REPORT = "cross-validation.json"
HEADINGS = ["Found", "Median delay", "From onset", "False alarms", "While clear", "Clear hours", "F1", "False frames"]
WITHOUT_FIRE = ["With no fire", "Grafts found"]
Footage = list[Path] | None


def cross_validate(
    paths: Paths = None,
    dataset: Dataset = "",
    clear: Clear = None,
    measure: Annotated[
        Footage, typer.Option(metavar="PATH", help="Footage with no smoke, only to test and set thresholds on.")
    ] = None,
    out: Annotated[Path, typer.Option(help="For the models and the report. A stopped run goes on.")] = Path(
        "runs/folds"
    ),
    folds: Annotated[int, typer.Option(min=2, max=20, help="Each holds out whole sites.")] = 5,
    hardship: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also test under this simulated corruption, or `all`.")
    ] = None,
    trained: Annotated[bool, typer.Option("--trained", help="Only test the folds that --out holds.")] = False,
    refit: Annotated[
        bool, typer.Option("--refit", help="Keep the networks in --out, and fit their verifiers and rules anew.")
    ] = False,
    budget: Budget = "full",
    steps: Steps = None,
    licence: Licence = "unspecified",
    imagenet: ImageNet = True,
    seed: Seed = 0,
) -> None:
    """Train the default detector on all sites and without each fold, and test the folds. Needs the `train` extra."""
    from plumewatch.training.experiments import cross_validation
    from plumewatch.training.verifier.calibration import refit_run
    from plumewatch.vision.evaluation.corruptions import CORRUPTIONS
    from plumewatch.vision.evaluation.folds import fold_folder, held_out_by_model
    from plumewatch.vision.inference.presets import Preset

    hardships = list(CORRUPTIONS) if "all" in (hardship or []) else hardship or []
    if unknown := [name for name in hardships if name not in CORRUPTIONS]:
        raise InputError(f"'{unknown[0]}' is none of the corruptions: {', '.join(CORRUPTIONS)}.")
    preset = Preset.of(budget=budget, steps=steps, imagenet=imagenet, seed=seed)
    models = [fold_folder(out, number) for number in range(1, folds + 1)]
    with (
        labelled(paths, dataset) as (burning, _),
        smoke_free(clear) as taught,
        smoke_free(measure) as measured,
        output.reporting() as progress,
    ):
        sequences = (*burning, *taught)
        if refit:
            refit_run(out, held_out_by_model(models, sequences, measured), preset, progress, measured)
        elif not trained:
            from plumewatch.training.extra import need_extra

            need_extra()
            from plumewatch.training.recipe import Recipe, train

            train(
                Recipe(
                    preset,
                    sequences,
                    out,
                    out.resolve().name,
                    licence,
                    folds=folds,
                    measured=measured,
                    progress=progress,
                    notify=output.tell,
                )
            )
        report = cross_validation.cross_validate(held_out_by_model(models, sequences, measured), hardships, progress)
    (out / REPORT).write_text(json.dumps(asdict(report), indent=2) + "\n", encoding="utf-8")
    _print(report)
    output.say(
        f"Every figure is in {out / REPORT}." + ("" if trained or refit else f" The model of all sites is {out}.")
    )


def _print(report: "CrossValidation") -> None:
    def show(headings: list[str], rows: list[tuple[object, ...]]) -> None:
        if rows:
            output.results.print(output.table(headings, rows))

    show(["Held-out sites", "Threshold"], list(report.thresholds.items()))
    show(
        ["Start", *HEADINGS, *WITHOUT_FIRE, "By Pyronear's vote", "It, with no fire"],
        [
            (*_row(run), *_without_fire(run), run.vote_false_alarms, run.vote_false_alarms_without_fire)
            for run in report.starts
        ],
    )
    show(["Sensitivity", *HEADINGS, *WITHOUT_FIRE], [(*_row(run), *_without_fire(run)) for run in report.sensitivities])
    show(["Simulated, random start 0", *HEADINGS], [_row(run) for run in report.hardships])
    sites = [(one.site, one.frames, *_rate(one.false_alarms), _found(one.grafts)) for one in report.clear_sites]
    show(
        ["With no fire", "Frames", "False alarms", "Hours", "A camera-day (95%)", "Grafts found"],
        [*sites, *[("All with real times", None, *_rate(report.real_days), None)] * bool(report.real_days.clear_hours)],
    )
    show(
        [
            "Sensitivity",
            "False alarms",
            "If each is rejected",
            "Grafts on those",
            "Found",
            "Found after the rejections",
        ],
        [astuple(one) for one in report.verdicts],
    )
    show(
        ["Score", "Detections", "On a plume"],
        [
            (f"{one.lowest} to {one.highest}", one.detections, f"{one.on_plume / one.detections:.0%}")
            for one in report.bands
            if one.detections
        ],
    )
    missed = [one.sequence for one in report.starts[0].sequences if one.has_fire and not one.found]
    output.say(f"Not found within 10 minutes: {', '.join(missed) or 'none'}.")


def _row(run: "Run") -> tuple[object, ...]:
    return (
        run.name,
        _found(run.fires),
        output.minutes(run.fires.median_delay_s),
        output.minutes(run.fires.median_delay_from_onset_s),
        run.false_alarms.count,
        run.false_alarms_while_clear,
        f"{run.false_alarms.clear_hours:.1f}",
        f"{run.frames.f1:.3f}",
        f"{run.frames.false_rate:.1%}",
    )


def _without_fire(run: "Run") -> tuple[object, ...]:
    return run.false_alarms_without_fire, run.grafts and _found(run.grafts)


def _found(fires: "FireFigures") -> str | None:
    return f"{fires.found} of {fires.fires}" if fires.fires else None


def _rate(false: "FalseAlarmFigures") -> tuple[object, ...]:
    if not false.interval:
        return false.count, None, None
    return (
        false.count,
        f"{false.clear_hours:.1f}",
        f"{false.per_camera_day:.1f} ({false.interval[0]:.1f} to {false.interval[1]:.1f})",
    )
