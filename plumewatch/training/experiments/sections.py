"""The parts that the reports share."""

import json
from collections.abc import Sequence
from pathlib import Path

from plumewatch.training.experiments.lab import Lab
from plumewatch.training.experiments.report import Chart, Line, Section, Table
from plumewatch.training.recipe import CHECKPOINTS
from plumewatch.vision.evaluation.report import Report
from plumewatch.vision.labels.records import LabelledSequence


def rounded(figure: float | None, decimals: int = 3, times: float = 1) -> str | None:
    return None if figure is None else f"{figure * times:.{decimals}f}"


def setting(lab: Lab) -> Section:
    def row(name: str, sequences: Sequence[LabelledSequence]) -> list[object]:
        sites = ", ".join(sorted({one.site for one in sequences}))
        return [name, sites, len(sequences), sum(len(one.frames) for one in sequences)]

    text = (
        f"The budget is {lab.budget}. No site or fire is in two splits. About a third of the training sequences, "
        "whole sites, set each model's threshold, and stop paper B's training."
    )
    if lab.test == lab.validation:
        text += " Only one split is held out, so it serves for both validation and test."
    if any(one.is_simulated for one in lab.test):
        text += " Some test footage is simulated, and is no evidence of accuracy."
    rows = [row("Training", lab.training), row("Validation", lab.validation), row("Test", lab.test)]
    return Section("Data", text, [Table("Splits", ["Split", "Sites", "Sequences", "Frames"], rows)])


def curves(models: Sequence[Path], figure: str) -> dict[str, Line]:
    lines: dict[str, Line] = {}
    for model in models:
        for file in (files := sorted((model / CHECKPOINTS).glob("*.curve.json"))):
            if points := [point for point in json.loads(file.read_text())["points"] if figure in point]:
                name = model.name if len(files) == 1 else f"{model.name} {file.name.partition('.')[0]}"
                lines[name] = [point["step"] for point in points], [point[figure] for point in points]
    return lines


def learning(models: Sequence[Path]) -> Section:
    return Section(
        "Training", "The mean loss between points.", [], [Chart("Loss", "Step", "Loss", curves(models, "loss"))]
    )


def _plumes(report: Report) -> str:
    delays = [delay for outcome in report.sequences for delay in outcome.plumes.values()]
    return f"{sum(delay is not None for delay in delays)} of {len(delays)}"


def replays(reports: dict[str, Report], title: str) -> Section:
    delays = [
        [
            name,
            one.threshold,
            one.fires.found,
            one.fires.missed,
            one.fires.found_with_no_delay,
            rounded(one.fires.mean_delay_s, 0),
            rounded(one.fires.longest_delay_s, 0),
            one.false_alarms.count,
            _plumes(one),
        ]
        for name, one in reports.items()
    ]
    frames = [
        [
            name,
            rounded(one.boxes.average_precision),
            rounded(one.boxes.best.f1),
            rounded(one.frames.f1),
            rounded(one.frames.false_rate, 1, 100),
            rounded(one.frames.partial_auroc, 2),
            rounded(one.median_latency_ms, 0),
        ]
        for name, one in reports.items()
    ]
    hours = next(iter(reports.values())).false_alarms.clear_hours
    text = (
        "Whole test sequences, in order, with channels made as they go. Delay runs from a plume's first labelled frame "
        f"to the first alarm on it, and over 10 minutes is a miss. There are {hours:.1f} smoke-free hours."
    )
    headings = [
        "Model",
        "Threshold",
        "Found",
        "Missed",
        "With no delay",
        "Mean delay, s",
        "Longest, s",
        "False alarms",
        "Plumes covered",
    ]
    more = ["Model", "Box AP", "Best box F1", "Frame F1", "False frames, %", "pAUROC", "ms a frame"]

    def along(across: str, up: str) -> dict[str, Line]:
        return {
            name: ([getattr(at, across) for at in one.boxes.curve], [getattr(at, up) for at in one.boxes.curve])
            for name, one in reports.items()
        }

    speeds: dict[str, Line] = {name: ([one.median_latency_ms], [one.boxes.best.f1]) for name, one in reports.items()}
    charts = [
        Chart("F1 against confidence", "Confidence", "Box F1", along("confidence", "f1")),
        Chart("Precision and recall", "Recall", "Precision", along("recall", "precision")),
        Chart("Latency against F1", "ms a frame", "Best box F1", speeds),
    ]
    return Section(title, text, [Table("Fires", headings, delays), Table("Boxes and frames", more, frames)], charts)
