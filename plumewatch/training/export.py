"""From checkpoints to a model's folder: ONNX files and a manifest."""

import contextlib
import io
import warnings
from collections.abc import Mapping
from pathlib import Path

import torch

from plumewatch.training.networks import Network
from plumewatch.training.samples import WINDOW_PX
from plumewatch.training.scenes import NAMES
from plumewatch.training.trainer import load_network
from plumewatch.vision.data_models import DEFAULT_DATA_MODEL
from plumewatch.vision.manifest import Manifest, NetworkFile, WindowNetworkFile


def export_model(
    checkpoints: Mapping[str, Path], folder: Path, *, name: str, licence: str, threshold: float, sites: set[str]
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    screen, confirm = (
        NetworkFile(file="mosaic.onnx", output="mosaic"),
        WindowNetworkFile(file="yolo.onnx", size=WINDOW_PX),
    )
    _export(load_network("mosaic", checkpoints["mosaic"]), folder / screen.file, any_size=True)
    _export(load_network("yolo", checkpoints["yolo"]), folder / confirm.file, any_size=False)
    Manifest(
        name=name,
        licence=licence,
        data_model=DEFAULT_DATA_MODEL,
        screen=screen,
        confirm=confirm,
        threshold=threshold,
        training_sites=tuple(sorted(sites)),
    ).write(folder)


def _export(network: Network, path: Path, *, any_size: bool) -> None:
    example = torch.zeros(1, len(NAMES), WINDOW_PX, WINDOW_PX, dtype=torch.uint8)
    # The tracing exporter, since the newer one records the source paths in the file.
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        torch.onnx.export(
            network,
            (example,),
            path,
            input_names=["channels"],
            output_names=["smoke"],
            dynamic_axes={"channels": {2: "height", 3: "width"}, "smoke": {1: "rows", 2: "columns"}}
            if any_size
            else None,
            opset_version=17,
            dynamo=False,
        )
