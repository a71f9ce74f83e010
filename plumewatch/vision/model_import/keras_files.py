"""Converts a Keras model of paper B's kind to ONNX. Needs the `tensorflow` extra."""

import contextlib
import importlib.util
import io
import json
import math
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from plumewatch.core.errors import ModelError

CAN_RUN_CODE = {"Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer", "__lambda__"}
LARGEST_CONFIG = 16 * 2**20


def convert(file: Path, target: Path, input_range: int) -> None:
    """The result takes uint8 channels and gives a square grid, as Plumewatch's own mosaics do."""
    _refuse_code(file)
    if not all(map(importlib.util.find_spec, ["keras", "tensorflow", "tf2onnx"])):
        raise ModelError('Keras models need the `tensorflow` extra. In the checkout: pip install ".[tensorflow]"')
    os.environ.update(KERAS_BACKEND="tensorflow", TF_CPP_MIN_LOG_LEVEL="3")
    import keras
    import onnx
    import tensorflow
    import tf2onnx

    try:
        model = keras.saving.load_model(file, compile=False, safe_mode=True)
        (_, height, width, channels), cells = model.input_shape, math.prod(model.output_shape[1:])
    except Exception as error:
        raise ModelError(f"{file.name} is not a Keras model with one picture in and one answer out.") from error
    if not (height and width) or channels != 3 or (side := math.isqrt(cells)) ** 2 != cells:
        raise ModelError(
            f"{file.name} must take RGB pictures of a fixed size and give a square grid, "
            f"but takes {model.input_shape[1:]} and gives {model.output_shape[1:]}."
        )

    def predict(planes: Any) -> Any:
        picture = tensorflow.transpose(tensorflow.cast(planes, "float32"), (0, 2, 3, 1)) * (input_range / 255)
        return tensorflow.reshape(model(picture, training=False), (1, side, side))

    signature, function = (
        [tensorflow.TensorSpec((1, 3, height, width), "uint8", "channels")],
        tensorflow.function(predict),
    )
    with contextlib.redirect_stdout(io.StringIO()):
        converted, _ = tf2onnx.convert.from_function(function, signature, opset=17)
    # tf2onnx leaves a layer's constants, such as EfficientNet's means, as further inputs.
    constants = {inner.name: outer for outer, inner in function.get_concrete_function(*signature).graph.captures}
    for port in [port for port in converted.graph.input if port.name in constants]:
        converted.graph.initializer.append(onnx.numpy_helper.from_array(constants[port.name].numpy(), port.name))
        converted.graph.input.remove(port)
    onnx.save(converted, target)


def _refuse_code(file: Path) -> None:
    """Keras's safe mode has had holes, so only its own layers are let through to it."""
    try:
        with zipfile.ZipFile(file) as archive, archive.open("config.json") as config:
            parts = list(_parts(json.loads(config.read(LARGEST_CONFIG))))
    except (zipfile.BadZipFile, KeyError, ValueError, RecursionError) as error:
        raise ModelError(f"{file.name} is not a .keras file.") from error
    for part in parts:
        module, kind = str(part.get("module") or "keras"), str(part["class_name"])
        is_activation = kind == "function" and module == "builtins"
        if kind in CAN_RUN_CODE or not (module.partition(".")[0] == "keras" or is_activation):
            raise ModelError(f"{file.name} holds a {kind[:60]}, which could run code. Use only Keras's own layers.")


def _parts(config: object) -> Iterator[dict[str, object]]:
    if isinstance(config, dict) and "class_name" in config:
        yield config
    for inner in config.values() if isinstance(config, dict) else config if isinstance(config, list) else ():
        yield from _parts(inner)
