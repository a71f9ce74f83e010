"""`plumewatch train`: make the default detector's two networks from labelled sequences."""

import importlib.util
import logging
from pathlib import Path
from typing import Annotated

import typer

from plumewatch.cli import output
from plumewatch.vision.errors import InputError


def train(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Sequences in FIgLib's layout.")],
    out: Annotated[Path, typer.Option(help="The model's folder. A stopped run goes on from there.")] = Path(
        "runs/model"
    ),
    steps: Annotated[int, typer.Option(min=1, help="Batches for each network in each stage.")] = 4000,
    start_from: Annotated[Path | None, typer.Option(help="Go on from this finished run, with more data.")] = None,
    licence: Annotated[str, typer.Option(help="The terms that your data puts on the weights.")] = "unspecified",
    imagenet: Annotated[bool, typer.Option(help="Start from ImageNet weights, fetched from Hugging Face.")] = True,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train a model. Needs the `train` extra."""
    if not all(map(importlib.util.find_spec, ["torch", "timm", "ultralytics", "onnx"])):
        raise InputError('Training needs the `train` extra. In the checkout: pip install ".[train]"')
    from plumewatch.training import recipe
    from plumewatch.vision.figlib import read_sequences

    recipe.start_logging(logging.INFO)
    sequences = tuple(read_sequences(paths))
    manifest = recipe.train(recipe.Recipe(sequences, out, steps, licence, start_from, imagenet, seed))
    output.say(f"Trained on sites {', '.join(manifest.training_sites)}; threshold {manifest.threshold:g}.")
    output.say(f"Judge it on other sites: plumewatch evaluate PATH --model {out}")
