"""`plumewatch evaluate`: how a model does on labelled sequences, or on footage with a log of fires."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plumewatch.cli import output
from plumewatch.cli.archives import EVERY_S, Archive, Every, Interval, Pattern, Restart
from plumewatch.cli.data import Dataset, Paths, labelled
from plumewatch.cli.options import Model, Position, RuntimeName, Zone
from plumewatch.core.errors import InputError

if TYPE_CHECKING:
    from plumewatch.vision.evaluation.report import Report


def evaluate(
    paths: Paths = None,
    fires: Annotated[
        Path | None, typer.Option(metavar="LOG", help="A spreadsheet of fires: camera, started and, if known, called.")
    ] = None,
    html_file: Annotated[Path | None, typer.Option("--html", help="Write a report with loops, as one page.")] = None,
    within: Annotated[
        float, typer.Option(min=1, max=1440, metavar="MINUTES", help="How soon an alarm must follow a logged start.")
    ] = 60,
    dataset: Dataset = "",
    model: Model = "default",
    json_file: Annotated[Path | None, typer.Option("--json", help="Also write every figure and curve here.")] = None,
    seed: Annotated[int, typer.Option(help="Picks the clear frame that each replay starts from.")] = 0,
    whole: Annotated[bool, typer.Option("--whole", help="Start each replay at its first frame instead.")] = False,
    position: Position = "",
    timezone: Zone = "",
    pattern: Pattern = "",
    every: Every = EVERY_S,
    interval: Interval = None,
    restart: Restart = False,
    runtime: RuntimeName = "auto",
) -> None:
    """Fires found, delays and false alarms: on your own footage with a log of fires, or on labelled sequences."""
    from plumewatch.cli.trial import TrialRun
    from plumewatch.vision.datasets.reader import has_labels
    from plumewatch.vision.evaluation.replay import replay_all
    from plumewatch.vision.evaluation.report import evaluate as measure
    from plumewatch.vision.inference.detector import Detector
    from plumewatch.vision.inference.runtimes import Runtime
    from plumewatch.vision.inference.training_footage import TrainingFootage
    from plumewatch.vision.labels.records import Split

    if fires and (dataset or not paths):
        raise InputError("--fires needs the path of the footage, and no --dataset.")
    for file in filter(None, [json_file, html_file]):
        if file.is_dir() or (fires and file.resolve() == fires.resolve()):
            raise InputError(f"{file} cannot be written: it is a folder, or the log.")
        file.parent.mkdir(parents=True, exist_ok=True)
    detector = Detector(model, Runtime(runtime))
    archive = Archive(paths or [], position, timezone, interval, every, pattern)
    if paths and not dataset and (fires or not any(map(has_labels, paths))):
        TrialRun(archive, detector, 60 * within, json_file, html_file).on_footage(fires, restart=restart)
        return

    with labelled(paths, dataset, position, timezone, pattern) as (sequences, distances):
        if not (chosen := [one for one in sequences if paths or one.split is not Split.TRAIN]):
            raise InputError(f"Dataset {dataset} holds out no site.")
        with output.reporting() as progress:
            replays = replay_all(
                detector, chosen, distances, "Replaying sequences", progress, start_seed=None if whole else seed
            )
        known = TrainingFootage.of_model(detector.folder)
        recognised = {one.site for one in chosen if known.has_part_of(one)}
        if html_file:
            TrialRun(archive, detector, 60 * within, html_file=html_file).on_labels(chosen)
    report = measure(detector.manifest, replays)
    report = replace(report, sites_seen_in_training=tuple(sorted({*report.sites_seen_in_training, *recognised})))
    _print(report)
    if json_file:
        json_file.write_text(json.dumps(asdict(report), indent=2) + "\n", encoding="utf-8")


def _print(report: "Report") -> None:
    rows = (
        (
            one.sequence,
            "found" if one.found else "MISSED" if one.has_fire else "no fire",
            output.minutes(one.delay_s),
            output.minutes(one.delay_from_onset_s),
            one.false_alarms,
        )
        for one in report.sequences
    )
    output.results.print(output.table(["Sequence", "Fire", "From first box", "From onset", "False alarms"], rows))
    output.results.print(output.table([f"{report.model}, threshold {report.threshold:g}", ""], _figures(report)))
    if report.places_unchecked:
        output.say(f"An alarm's place was not checked where there is no box: {', '.join(report.places_unchecked)}.")
    if report.sites_seen_in_training:
        output.say(
            f"The model trained on {', '.join(report.sites_seen_in_training)}. These figures show adaptation "
            "to those sites, and say nothing of accuracy on new ones."
        )


def _figures(report: "Report") -> list[tuple[str, object]]:
    fires, false, frames, best = report.fires, report.false_alarms, report.frames, report.boxes.best
    delays = (fires.mean_delay_s, fires.median_delay_s, fires.longest_delay_s)
    return [
        ("Fires found within 10 min of the first box", f"{fires.found} of {fires.fires}"),
        ("  with no delay", fires.found_with_no_delay),
        ("  mean, median and longest delay", ", ".join(output.minutes(delay) or "-" for delay in delays)),
        ("  mean delay from onset", output.minutes(fires.mean_delay_from_onset_s)),
        ("False alarms", f"{false.count} in {false.clear_hours:.1f} smoke-free hours"),
        ("  per camera-day", false.daily),
        ("Frames", frames.frames),
        ("  F1, precision", f"{frames.f1:.3f}, {frames.precision:.3f}"),
        ("  false frames", f"{frames.false_rate:.1%}"),
        ("  true frames; rectified by place", f"{frames.true_rate:.1%}; {frames.rectified_true_rate:.1%}"),
        ("  pAUROC, out of 5", None if frames.partial_auroc is None else f"{frames.partial_auroc:.2f}"),
        ("  firing cells on the plume", None if frames.cells_on_plume is None else f"{frames.cells_on_plume:.1%}"),
        ("Boxes: AP at IoU 0.5", f"{report.boxes.average_precision:.3f}"),
        ("  best F1", f"{best.f1:.3f} at confidence {best.confidence:g}"),
        ("Median time per frame", f"{report.median_latency_ms:.0f} ms"),
    ]
