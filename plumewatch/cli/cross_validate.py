"""`plumewatch cross-validate`: train the default detector, and judge every site with a model that never saw it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plumewatch.cli import output
from plumewatch.cli.data import Dataset, Paths, labelled
from plumewatch.cli.options import Budget, ImageNet, Licence, Seed, Steps
from plumewatch.vision.errors import InputError

if TYPE_CHECKING:
    from plumewatch.vision.cross_validation import Run

REPORT = "cross-validation.json"
HEADINGS = ["Found", "Median delay", "False alarms", "While clear", "Clear hours", "F1", "False frames"]


def cross_validate(
    paths: Paths = None,
    dataset: Dataset = "",
    out: Annotated[Path, typer.Option(help="For the models and the report. A stopped run goes on.")] = Path(
        "runs/folds"
    ),
    folds: Annotated[int, typer.Option(min=2, max=20, help="Each holds out whole sites.")] = 5,
    hardship: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also judge under this simulated hardship, or `all`.")
    ] = None,
    trained: Annotated[bool, typer.Option("--trained", help="Only judge the folds that --out holds.")] = False,
    budget: Budget = "full",
    steps: Steps = None,
    licence: Licence = "unspecified",
    imagenet: ImageNet = True,
    seed: Seed = 0,
) -> None:
    """Train the default detector on all sites and without each fold, and judge the folds. Needs the `train` extra."""
    from plumewatch.vision import cross_validation
    from plumewatch.vision.folds import fold_folder, folds_by_site
    from plumewatch.vision.hardships import HARDSHIPS
    from plumewatch.vision.presets import Preset

    hardships = list(HARDSHIPS) if "all" in (hardship or []) else hardship or []
    if unknown := [name for name in hardships if name not in HARDSHIPS]:
        raise InputError(f"'{unknown[0]}' is none of the hardships: {', '.join(HARDSHIPS)}.")
    with labelled(paths, dataset) as (sequences, _), output.reporting() as progress:
        models = {fold_folder(out, number): fold for number, fold in enumerate(folds_by_site(sequences, folds), 1)}
        if not trained:
            from plumewatch.training.extra import need_extra

            need_extra()
            from plumewatch.training.recipe import Recipe, train

            preset, name = Preset.of(budget=budget, steps=steps, imagenet=imagenet, seed=seed), out.resolve().name
            train(
                Recipe(preset, tuple(sequences), out, name, licence, folds=folds, progress=progress, notify=output.tell)
            )
        report = cross_validation.cross_validate(models, hardships, progress)
    (out / REPORT).write_text(json.dumps(asdict(report), indent=2) + "\n", encoding="utf-8")

    output.results.print(output.table(["Held-out sites", "Threshold"], report.thresholds.items()))
    starts = ((*_row(run), "-" if run.vote_false_alarms is None else run.vote_false_alarms) for run in report.starts)
    output.results.print(output.table(["Start", *HEADINGS, "By Pyronear's vote"], starts))
    output.results.print(output.table(["Sensitivity", *HEADINGS], map(_row, report.sensitivities)))
    if report.hardships:
        output.results.print(output.table(["Simulated, random start 0", *HEADINGS], map(_row, report.hardships)))
    missed = [one.sequence for one in report.starts[0].sequences if one.has_fire and not one.found]
    output.say(f"Not found within 10 minutes: {', '.join(missed) or 'none'}.")
    output.say(f"Every figure is in {out / REPORT}." + ("" if trained else f" The model of all sites is {out}."))


def _row(run: "Run") -> tuple[object, ...]:
    fires, false, frames = run.fires, run.false_alarms, run.frames
    return (
        run.name,
        f"{fires.found} of {fires.fires}",
        None if fires.median_delay_s is None else f"{fires.median_delay_s / 60:.1f} min",
        false.count,
        run.false_alarms_while_clear,
        f"{false.clear_hours:.1f}",
        f"{frames.f1:.3f}",
        f"{frames.false_rate:.1%}",
    )
