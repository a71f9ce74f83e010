"""`plumewatch models`: the installation's registry."""

import shutil
from pathlib import Path
from typing import Annotated, Literal

import typer

from plumewatch.cli import output
from plumewatch.cli.jobs import follow, run_here
from plumewatch.cli.options import Budget, DataModel, ImageNet, Licence, Network, Seed, Steps, Trials, with_database

models = typer.Typer(
    name="models", help="Train, import, compare and promote the server's models.", no_args_is_help=True
)
Name = Annotated[str, typer.Argument(help="As `models list` gives it.")]


@models.command("list")
@with_database
def list_models() -> None:
    """Every model, with the number of cameras that it watches, and its folder for `scan --model`."""
    from plumewatch.apps.registry.services import with_flags
    from plumewatch.apps.registry.storage import register_installed
    from plumewatch.apps.registry.watching import watches

    register_installed()
    watching = watches()
    live = {one.model: one.cameras for one in watching}
    rows = [
        (
            one,
            len(live[one]) if one in live else None,
            one.provenance,
            one.version,
            one.overturned_uses().count(),
            one.manifest.licence,
            one.folder,
        )
        for one in with_flags().order_by("id")
    ]
    output.results.print(output.table(["Model", "Cameras", "From", "Dataset", "Overturned", "Licence", "Folder"], rows))
    for watch in watching:
        for cause, cameras in watch.unable.items():
            output.warn(f"{watch.model} cannot watch {len(cameras)} of its cameras, such as {cameras[0]}. {cause}")


@models.command("import")
@with_database
def import_model(
    source: Annotated[str, typer.Argument(help="An ONNX or .keras file, a folder, an archive, or hf:owner/name.")],
    name: str = "",
    licence: str = "",
    data_model: Annotated[str, typer.Option(help="Of a bare ONNX file that does not take RGB.")] = "",
    threshold: Annotated[float | None, typer.Option(min=0.01, max=0.99, help="For an alarm.")] = None,
    site: Annotated[list[str] | None, typer.Option(help="One that it trained on. Repeatable.")] = None,
    input_range: Annotated[Literal["255", "1"], typer.Option(help="For Keras: the value of white.")] = "255",
) -> None:
    """Import a model. No code in its files is run."""
    from plumewatch.apps.registry.services import start_import

    claims = {"name": name, "licence": licence, "data_model": data_model, "threshold": threshold}
    run_here(
        start_import(source, claims | {"training_sites": site or [], "input_range": int(input_range)}, None, here=True)
    )


@models.command()
@with_database
def export(name: Name, file: Annotated[Path, typer.Argument(help="A new .zip file.")]) -> None:
    """Write a model's folder as a zip."""
    from plumewatch.apps.registry.storage import archive_of, find_model

    with archive_of(find_model(name)).open("rb") as archive, file.open("xb") as written:
        shutil.copyfileobj(archive, written)


@models.command()
@with_database
def train(
    dataset: Annotated[str, typer.Option(metavar="VERSION", help="By default a new one.")] = "",
    name: str = "",
    network: Network = "default",
    data_model: DataModel = "",
    budget: Budget = "full",
    steps: Steps = None,
    trials: Trials = 0,
    licence: Licence = "unspecified",
    imagenet: ImageNet = True,
    seed: Seed = 0,
) -> None:
    """Queue the training of a new model. The server, or a worker, runs it."""
    from plumewatch.apps.datasets.services import find_version
    from plumewatch.apps.registry.services import start_training
    from plumewatch.vision.inference.presets import Preset

    preset = Preset.of(network, data_model, budget=budget, steps=steps, trials=trials, imagenet=imagenet, seed=seed)
    follow(start_training(preset, find_version(dataset) if dataset else None, name[:100], licence, None))


@models.command()
@with_database
def tune(name: Annotated[str, typer.Argument(help="By default the live one.")] = "", steps: Steps = None) -> None:
    """Queue the fine-tuning of a model on the labels as they stand. The result does not go live."""
    from plumewatch.apps.registry.services import start_tuning
    from plumewatch.apps.registry.storage import find_model

    follow(start_tuning(find_model(name) if name else None, None, steps=steps))


@models.command()
@with_database
def compare(name: Name) -> None:
    """Compare a model with the live ones, on the labelled sites that neither trained on."""
    from plumewatch.apps.registry.services import start_comparison
    from plumewatch.apps.registry.storage import find_model

    model = find_model(name)
    job = run_here(start_comparison(model, None, here=True))
    for comparison in model.comparisons.filter(created_at__gte=job.created_at):
        if known := comparison.known_footage:
            output.say(f"Left out, since one of the two trained on their pictures: {', '.join(known)}.")
        if figures := comparison.standings:
            rows = [
                (
                    one,
                    f"{side.fires.found} of {side.fires.fires}",
                    side.fires.mean_delay_s and round(side.fires.mean_delay_s),
                    side.false_alarms.count,
                    round(side.median_ms),
                )
                for one, side in ((comparison.live, figures.live), (model, figures.candidate))
            ]
            output.results.print(output.table(["Model", "Found", "Mean delay, s", "False alarms", "ms a frame"], rows))


@models.command()
@with_database
def shadow(name: Name, stop: Annotated[bool, typer.Option("--stop")] = False) -> None:
    """Run a model on live frames, paging nobody. Its page shows where it differs."""
    from plumewatch.apps.registry.shadow import set_shadow
    from plumewatch.apps.registry.storage import find_model

    set_shadow(find_model(name), is_on=not stop, user=None)


@models.command()
@with_database
def promote(
    name: Name,
    camera: Annotated[list[str] | None, typer.Option(help="Repeatable; by default all.")] = None,
    insist: Annotated[bool, typer.Option("--insist", help="Though it was not compared, or loses fires.")] = False,
) -> None:
    """Put a model live, from the next frame."""
    from plumewatch.apps.cameras.services import find_camera
    from plumewatch.apps.registry import promotion
    from plumewatch.apps.registry.storage import find_model

    cameras = [find_camera(one) for one in camera or ()]
    output.say(f"{promotion.promote(find_model(name), cameras, insist=insist, user=None)} is live.")


@models.command("roll-back")
@with_database
def roll_back() -> None:
    """Undo the latest promotion."""
    from plumewatch.apps.registry import promotion

    output.say(f"The promotion of {promotion.roll_back(None, None)} is undone.")
