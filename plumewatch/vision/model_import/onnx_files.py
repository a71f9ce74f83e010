"""Works out from a bare ONNX file what its manifest would say, and proves that a model runs."""

import re
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from plumewatch.core.errors import ModelError
from plumewatch.vision.channels.data_models import DATA_MODELS, SCREEN_PIXELS, pixels_for
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.runtimes import OnnxRuntimeNetwork
from plumewatch.vision.pipeline import ViewState, step

YOLO_THRESHOLD, MOSAIC_THRESHOLD, CANDIDATES_FROM = 0.25, 0.5, 0.05
"""A YOLO's are Pyronear's: boxes from 0.05, and a sum of 1.5 over six frames."""
TRIAL_SIDE, LARGEST_SIDE = 256, 4096


def describe_network(file: Path, name: str, data_model: str) -> dict[str, object]:
    """`name` is the file's as the user knows it."""
    try:
        network = OnnxRuntimeNetwork(file)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise ModelError(f"{name} is not a whole ONNX model with standard operators.") from error
    if len(shape := network.input_shape) != 4 or (shape[1] or 0) > max(map(len, DATA_MODELS.values())):
        raise ModelError(f"{name} must take batch x channels x height x width, but takes {shape}.")
    _, channels, height, width = shape
    if max(height or 0, width or 0) > LARGEST_SIDE:
        raise ModelError(f"{name} takes {width}x{height} pixels, and the limit is {LARGEST_SIDE} a side.")
    fitting = [one for one, names in DATA_MODELS.items() if channels in {None, len(names)}]
    data_model = data_model or ("rgb" if "rgb" in fitting else "")
    if data_model not in fitting:
        wrong = f"'{data_model}' does not fit" if data_model else "Say which data model it has"
        raise ModelError(f"{name} takes {channels} channels. {wrong}: {', '.join(fitting) or 'none has that many'}.")
    size = len(DATA_MODELS[data_model]), height or TRIAL_SIDE, width or TRIAL_SIDE
    try:
        output = network(
            np.random.default_rng(0).integers(0, 256, size, np.uint8)
            if network.takes_bytes
            else np.full(size, 0.5, np.float32)
        )
    except Exception as error:
        raise ModelError(f"{name} does not run on one picture of float32 or uint8: {str(error)[:200]}") from error

    facts: dict[str, object] = {"data_model": data_model, "candidate_threshold": CANDIDATES_FROM}
    if licence := network.metadata.get("license"):
        facts["licence"] = licence[:200]
    pixels = min(max(round(max(height or 0, width or 0) ** 2 * 9 / 16), SCREEN_PIXELS), pixels_for("rgb"))
    facts["max_pixels"] = pixels if height and width and data_model == "rgb" else pixels_for(data_model)
    if output.ndim == 2 and 0 <= output.min() <= output.max() <= 1:
        return facts | {"screen": {"file": file.name, "output": "mosaic"}, "threshold": MOSAIC_THRESHOLD}
    if output.ndim != 2 or not 5 <= len(output) < output.shape[1] or not 0 <= output[4:].min() <= output[4:].max() <= 1:
        raise ModelError(
            f"{name} gives {output.shape} for a picture. That is neither a grid of probabilities nor YOLO's rows of "
            "centre, size and scores. Export a YOLO for detection, without NMS."
        )
    screen = {"file": file.name, "output": "yolo", "smoke_class": _smoke_class(network.metadata, len(output) - 4, name)}
    return facts | {"screen": screen, "threshold": YOLO_THRESHOLD}


def _smoke_class(metadata: dict[str, str], classes: int, name: str) -> int:
    """Ultralytics writes the names as a Python dict, which is searched and never evaluated."""
    if classes == 1:
        return 0
    if (smoke := re.search(r"(\d{1,4})\W+smoke", metadata.get("names", ""), re.IGNORECASE)) and int(smoke[1]) < classes:
        return int(smoke[1])
    raise ModelError(f"{name} has {classes} classes, and none of them is named smoke.")


def try_out(folder: Path) -> None:
    """On two frames of noise, on the runtime that detection will use."""
    detector, rng = Detector(str(folder)), np.random.default_rng(0)
    state = ViewState(distance_m=np.full((9, 16), 5000, np.float32))
    try:
        for time_s in (0, 60):
            picture = Picture.from_pixels(rng.integers(0, 256, (360, 640, 3), np.uint8))
            state, _ = step(detector, state, Frame(picture, datetime.fromtimestamp(time_s, UTC)))
    except Exception as error:
        raise ModelError(
            f"{detector.manifest.name} does not give what its manifest says: {str(error)[:200]}"
        ) from error
