"""`plumewatch train` and `plumewatch experiments`: models in folders, with no server."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from plumewatch.cli import output
from plumewatch.cli.data import Clear, Dataset, Paths, labelled, smoke_free
from plumewatch.cli.options import Budget, DataModel, ImageNet, Licence, Network, Seed, Steps, Trials
from plumewatch.core.errors import InputError

TITLES = {"a": "Multichannel YOLO", "b": "Mosaic EfficientNet", "both": "Both papers and the default detector"}


def train(
    paths: Paths = None,
    dataset: Dataset = "",
    clear: Clear = None,
    out: Annotated[Path, typer.Option(help="The model's folder. A stopped run goes on from there.")] = Path(
        "runs/model"
    ),
    network: Network = "default",
    data_model: DataModel = "",
    budget: Budget = "full",
    steps: Steps = None,
    augment: Annotated[bool, typer.Option(help="For the papers' networks.")] = True,
    trials: Trials = 0,
    start_from: Annotated[
        str, typer.Option(metavar="NAME_OR_PATH", help="A model to go on from, or an Ultralytics .pt for a YOLO.")
    ] = "",
    licence: Licence = "unspecified",
    imagenet: ImageNet = True,
    seed: Seed = 0,
) -> None:
    """Train a model on all that the paths hold, or on a version's training split. Needs the `train` extra."""
    from plumewatch.training.extra import need_extra

    need_extra()
    from plumewatch.training.recipe import Recipe, train
    from plumewatch.vision.inference.manifest import Manifest, model_folder
    from plumewatch.vision.inference.presets import YOLOS, Preset
    from plumewatch.vision.labels.records import Split

    preset = Preset.of(
        network, data_model, budget=budget, steps=steps, augment=augment, trials=trials, imagenet=imagenet, seed=seed
    )
    start = Path(start_from) if start_from.endswith(".pt") else model_folder(start_from) if start_from else None
    if start and start.is_dir():
        earlier = Manifest.read(start)
        preset = earlier.trainable(start).model_copy(
            update={"budget": budget, "steps": steps, "augment": augment, "seed": seed, "trials": 0}
        )
        if network not in {"default", preset.network} or data_model not in {"", preset.data_model} or trials:
            raise InputError(
                f"{earlier.name} is a {preset.network} on {preset.data_model}, and can only go on as that."
            )
        licence = earlier.licence if licence == "unspecified" else licence
    elif start and preset.network not in YOLOS:
        raise InputError("Only one of paper A's YOLOs can start from a .pt file. Choose one with --network.")
    with (
        labelled(paths, dataset) as (sequences, distances),
        smoke_free(clear) as taught,
        output.reporting() as progress,
    ):
        chosen = (*(one for one in sequences if paths or one.split is Split.TRAIN), *taught)
        name = out.resolve().name
        recipe = Recipe(
            preset, chosen, out, name, licence, start, distances=distances, progress=progress, notify=output.tell
        )
        manifest = train(recipe)
    output.say(f"Trained on sites {', '.join(manifest.training_sites)}; threshold {manifest.threshold:g}.")
    output.say(f"Test it on other sites: plumewatch evaluate PATH --model {out}")


def experiments(
    paper: Annotated[Literal["a", "b", "both"], typer.Argument(help="`both` sets them beside the default detector.")],
    paths: Paths = None,
    dataset: Dataset = "",
    out: Annotated[Path, typer.Option(help="For the models and the report. A stopped run goes on.")] = Path(
        "runs/experiments"
    ),
    budget: Budget = "small",
    steps: Steps = None,
    default: Annotated[Path | None, typer.Option(help="For `both`: a default model that is trained already.")] = None,
    imagenet: ImageNet = True,
    seed: Seed = 0,
) -> None:
    """Run a paper's experiments, and write an HTML report. Paths need folders named train, and val or test."""
    from plumewatch.training.extra import need_extra

    need_extra()
    from plumewatch.training.experiments import studies
    from plumewatch.training.experiments.lab import Lab
    from plumewatch.training.experiments.report import write_report
    from plumewatch.training.experiments.sections import setting

    with labelled(paths, dataset) as (sequences, distances), output.reporting() as progress:
        lab = Lab(sequences, out, budget, {"steps": steps, "imagenet": imagenet, "seed": seed}, distances, progress)
        if paper == "both":
            sections = studies.side_by_side(lab, default)
        else:
            sections = studies.multichannel_yolo(lab) if paper == "a" else studies.mosaic_efficientnet(lab)
    write_report(report := out / f"report-{paper}.html", TITLES[paper], [setting(lab), *sections])
    for table in (table for section in sections for table in section.tables):
        output.results.print(output.table(table.headings, table.rows))
    output.say(f"The report is {report}.")
