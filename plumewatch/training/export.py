"""From trained weights to a model's folder: ONNX files to run, safetensors to train on from, and a manifest."""

import contextlib
import io
import shutil
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

from plumewatch.training.fitting import load_network
from plumewatch.training.learner import Fit
from plumewatch.training.paper_b.network import SIZE
from plumewatch.training.samples import WINDOW_PX
from plumewatch.vision.data_models import DATA_MODELS, SCREEN_PIXELS, pixels_for
from plumewatch.vision.manifest import Manifest
from plumewatch.vision.presets import Family

PAPERS_CANDIDATES_FROM = 0.02


def export_model(fits: Sequence[Fit], folder: Path, **facts: Any) -> Manifest:
    """`facts` are the manifest's that no network knows. It is left to the caller to write."""
    folder.mkdir(parents=True, exist_ok=True)
    preset, files = fits[0].preset, {fit.part: {"file": f"{fit.part}.onnx", "output": fit.part} for fit in fits}
    for fit in fits:
        is_window = preset.family is Family.DEFAULT and fit.part == "yolo"
        size = SIZE if preset.family is Family.MOSAIC else (WINDOW_PX, WINDOW_PX)
        example = torch.zeros(1, len(DATA_MODELS[preset.data_model]), *size, dtype=torch.uint8)
        any_size = not is_window and preset.family is not Family.MOSAIC
        _export(load_network(fit, fit.weights), example, folder / f"{fit.part}.onnx", any_size=any_size)
        shutil.copyfile(fit.weights, folder / f"{fit.part}.safetensors")
    if preset.family is Family.DEFAULT:
        layout: dict[str, Any] = {"screen": files["mosaic"], "confirm": files["yolo"] | {"size": WINDOW_PX}}
    else:
        pixels = pixels_for(preset.data_model) if preset.family is Family.YOLO else SCREEN_PIXELS
        layout = {"screen": files[fits[0].part], "max_pixels": pixels, "candidate_threshold": PAPERS_CANDIDATES_FROM}
    return Manifest.model_validate({"data_model": preset.data_model, "preset": preset} | layout | facts)


def _export(network: nn.Module, example: torch.Tensor, path: Path, *, any_size: bool) -> None:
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
