"""Paper A's three stages, paper B's networks, and both beside the default detector."""

from collections.abc import Sequence
from pathlib import Path

from plumewatch.core.errors import InputError
from plumewatch.training.experiments.lab import FramePrediction, Lab
from plumewatch.training.experiments.report import Chart, Line, Section, Table
from plumewatch.training.experiments.sections import curves, learning, replays, rounded
from plumewatch.training.models.mosaic_efficientnet.task import tuning_of
from plumewatch.vision.channels.data_models import DATA_MODELS, DEFAULT_DATA_MODEL
from plumewatch.vision.evaluation.metrics import partial_auroc, roc
from plumewatch.vision.inference.manifest import Manifest
from plumewatch.vision.inference.presets import BASELINES, MOSAICS, Tuning

COMPARED_DATA_MODELS = ("rgb", "temporal", "rgb-temporal", "rgb-foreground")
SEARCH_TRIALS = 10


def multichannel_yolo(lab: Lab) -> list[Section]:
    sizes = "nsml" if lab.budget == "full" else "n"
    papers = [name for name in DATA_MODELS if not name.startswith(DEFAULT_DATA_MODEL)]
    data_models = [name for name in papers if lab.has_distances or "distance" not in DATA_MODELS[name]]
    first = {(size, name): lab.model(f"yolov8{size}", name, augment=False) for size in sizes for name in data_models}
    best = max(data_models, key=lambda name: sum(lab.on_windows(first[size, name]).best.f1 for size in sizes))
    rivals = dict.fromkeys([("v8", best), ("v8", "rgb"), ("11", "rgb"), ("12", "rgb")])
    second = [lab.model(f"yolo{version}{size}", name) for version, name in rivals for size in sizes]

    def on_windows(models: Sequence[Path]) -> list[Table]:
        figures = {model.name: lab.on_windows(model) for model in models}
        rows = [
            [name, rounded(one.best.f1), one.best.confidence, rounded(one.average_precision)]
            for name, one in figures.items()
        ]
        return [Table("Validation windows", ["Model", "Best F1", "At confidence", "AP"], rows)]

    text = "YOLOv8 on each data model, without augmentation."
    if len(data_models) < len(papers):
        text += " Those with distance are left out, since not every view has terrain and a calibration."
    return [
        Section("Stage 1: data models", text, on_windows(list(first.values()))),
        Section("Stage 2: augmentation", f"The best, {best}, against YOLOv8, 11 and 12 on RGB.", on_windows(second)),
        replays({model.name: lab.replayed(model) for model in second}, "Stage 3: replay"),
        learning(second),
    ]


def mosaic_efficientnet(lab: Lab) -> list[Section]:
    if lab.budget == "full":
        models = [lab.model(name, trials=SEARCH_TRIALS) for name in MOSAICS + BASELINES]
    else:
        models = [lab.model("mosaic-b0"), lab.model("plain-mobilenet", trials=2)]
    predictions = {model.name: lab.predictions(model) for model in models}
    rows = [
        [
            name,
            rounded(partial_auroc([one.score for one in all_], [one.has_smoke for one in all_]), 2),
            threshold,
            *_rates(all_, threshold),
        ]
        for name, all_ in predictions.items()
        for threshold in (0.5, 0.9)
    ]
    headings = ["Model", "pAUROC", "Threshold", "True, %", "Rectified, %", "False, %", "Firing cells on the box, %"]
    presets = {model.name: Manifest.read(model).preset for model in models}
    tunings = [
        [name, *(f"{value:.3g}" for _, value in tuning_of(preset))] for name, preset in presets.items() if preset
    ]
    text = (
        "Each test frame is scored alone. pAUROC is the area up to 5% false frames, out of 5. "
        "A detection is rectified if Grad-CAM's strongest place lies on the smoke."
    )
    tables = [Table("Test frames", headings, rows), Table("Settings", ["Model", *Tuning.model_fields], tunings)]
    charts = [Chart("ROC", "False frames", "True frames", {name: _roc(all_) for name, all_ in predictions.items()})]
    if by_epoch := curves(models, "pauroc"):
        charts.append(Chart("Validation, by epoch", "Step", "pAUROC", by_epoch))
    reports = {model.name: lab.replayed(model) for model in models}
    return [Section("Frames", text, tables, charts), replays(reports, "As a live model"), learning(models)]


def side_by_side(lab: Lab, default: Path | None) -> list[Section]:
    """`default` spares the training of that model, if there is one already."""
    if default and (seen := [one.site for one in lab.test if Manifest.read(default).has_seen(one)]):
        raise InputError(f"{default.name} trained on {seen[0]}, so it cannot be tested there.")
    size, mosaic = ("m", "mosaic-b2") if lab.budget == "full" else ("n", "mosaic-b0")
    models = [*(lab.model(f"yolov8{size}", name) for name in COMPARED_DATA_MODELS), lab.model(mosaic)]
    reports = {model.name: lab.replayed(model) for model in (*models, default or lab.model("default"))}
    return [replays(reports, "Replay"), learning(models)]


def _rates(predictions: list[FramePrediction], threshold: float) -> list[str | None]:
    def share(hits: list[bool]) -> str | None:
        return rounded(sum(hits) / len(hits), 1, 100) if hits else None

    smoke, boxed = (
        [one for one in predictions if one.has_smoke],
        [one for one in predictions if one.cells_on_box is not None],
    )
    firing = sum(score >= threshold for one in boxed if len(one.cells) > 1 for score in one.cells)
    on_box = sum(score >= threshold for one in boxed for score in one.cells_on_box or ())
    return [
        share([one.score >= threshold for one in smoke]),
        share([one.score >= threshold and one.is_attended for one in smoke]),
        share([one.score >= threshold for one in predictions if not one.has_smoke]),
        rounded(on_box / firing, 1, 100) if firing else None,
    ]


def _roc(predictions: list[FramePrediction]) -> Line:
    return roc([one.score for one in predictions], [one.has_smoke for one in predictions])
