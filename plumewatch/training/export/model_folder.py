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

from plumewatch.training.data.samples import SIDES, WINDOW_PX
from plumewatch.training.export.quantisation import calibration_samples, quantise
from plumewatch.training.loop.trainer import load_network, write_weights
from plumewatch.training.models.default.networks import Network
from plumewatch.training.models.mosaic_efficientnet.network import SIZE
from plumewatch.training.models.task import Fit
from plumewatch.vision.channels.data_models import DATA_MODELS, DETAIL_PIXELS, ENLARGEMENT, SCREEN_PIXELS, pixels_for
from plumewatch.vision.inference.manifest import Manifest
from plumewatch.vision.inference.presets import Family
from plumewatch.vision.inference.training_footage import TrainingFootage

CANDIDATES_FROM, TEMPERED_CANDIDATES_FROM, PAPERS_CANDIDATES_FROM = 0.12, 0.35, 0.02
ANY_SIZE = {2: "height", 3: "width"}


def export_model(fits: Sequence[Fit], folder: Path, **facts: Any) -> Manifest:
    """`facts` are the manifest's that no network knows. It is left to the caller to write."""
    folder.mkdir(parents=True, exist_ok=True)
    preset, files = fits[0].preset, {fit.part: {"file": f"{fit.part}.onnx", "output": fit.part} for fit in fits}
    if not preset.follows_paper:
        _export_in_int8_and_fp16(fits, folder)
        screen, *confirm = (one | {"gpu_file": f"{part}-fp16.onnx"} for part, one in files.items())
        layout: dict[str, Any] = {
            "screen": screen,
            "confirm": confirm[0] | {"size": WINDOW_PX} if confirm else None,
            "learns_nuisances": True,
            "candidate_threshold": CANDIDATES_FROM if confirm else TEMPERED_CANDIDATES_FROM,
            "grows_to_pixels": DETAIL_PIXELS,
            "enlarges": ENLARGEMENT,
        }
    else:
        [fit], is_yolo = fits, preset.family is Family.YOLO
        network, shape = (
            load_network(fit, fit.weights),
            (len(DATA_MODELS[preset.data_model]), *((96, 96) if is_yolo else SIZE)),
        )
        export_network(network, shape, folder / f"{fit.part}.onnx", ANY_SIZE if is_yolo else {})
        shutil.copyfile(fit.weights, folder / f"{fit.part}.safetensors")
        pixels = pixels_for(preset.data_model) if is_yolo else SCREEN_PIXELS
        layout = {"screen": files[fit.part], "max_pixels": pixels, "candidate_threshold": PAPERS_CANDIDATES_FROM}
    _record_footage(fits[0], folder)
    return Manifest.model_validate({"data_model": preset.data_model, "preset": preset} | layout | facts)


def _record_footage(fit: Fit, folder: Path) -> None:
    """With that of the model that it went on from. Validation sites count if the manifest comes to name them."""
    footage = TrainingFootage.of_sequences((*fit.sequences, *fit.validation))
    (footage + TrainingFootage.read(fit.start_from.parent) if fit.start_from else footage).write(folder)


def _export_in_int8_and_fp16(fits: Sequence[Fit], folder: Path) -> None:
    """The first for a CPU, and the second, with any batch, for a GPU."""
    data_model = fits[0].preset.data_model
    samples = calibration_samples(fits[0].sequences, [fit.sample_kind for fit in fits], data_model)
    for fit in fits:
        network, side = load_network(fit, fit.weights).half(), SIDES[fit.sample_kind]
        assert isinstance(network, Network)
        shape, axes = (len(DATA_MODELS[data_model]), side, side), ANY_SIZE if fit.sample_kind == "crop" else {}
        write_weights(network.state_dict(), folder / f"{fit.part}.safetensors")
        export_network(network, shape, folder / f"{fit.part}-fp16.onnx", {0: "batch"} | axes)
        export_network(network.float(), shape, path := folder / f"{fit.part}.onnx", axes)
        quantise(path, samples[fit.sample_kind], network)


def export_network(network: nn.Module, shape: tuple[int, ...], path: Path, free_axes: dict[int, str]) -> None:
    of_result = {axis - 1 if axis else 0: f"{name} of the result" for axis, name in free_axes.items()}
    # The tracing exporter, since the newer one records the source paths in the file.
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        torch.onnx.export(
            network,
            (torch.zeros(1, *shape, dtype=torch.uint8),),
            path,
            input_names=["channels"],
            output_names=["smoke"],
            dynamic_axes={"channels": free_axes, "smoke": of_result},
            opset_version=17,
            dynamo=False,
        )
