"""Turns a transformer's linear layers into int8, by SmoothQuant (Xiao et al. 2023) and GPTQ (Frantar et al. 2023).

A few channels of its activations are ten times as wide as the rest, which plain quantisation would round away.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from plumewatch.vision.imaging.arrays import Channels, Plane, Vector

LARGEST_WEIGHT = 63
"""Without VNNI, sums of eight-bit products overflow."""
DAMPING = 0.05


def quantise_linear_layers(path: Path, samples: Sequence[Channels]) -> None:
    """In place."""
    model = onnx.load(path)
    graph, stored = model.graph, {one.name: one for one in model.graph.initializer}
    layers = [node for node in graph.node if node.op_type == "MatMul" and node.input[1] in stored]
    for layer, inputs in zip(layers, _inputs_of(layers, model, samples), strict=True):
        adding = next(node for node in graph.node if layer.output[0] in node.input)
        weights, bias = stored[layer.input[1]], stored[adding.input[0]]
        parts = _quantised(numpy_helper.to_array(weights), numpy_helper.to_array(bias), inputs)
        graph.initializer.remove(weights)
        graph.initializer.remove(bias)
        graph.initializer.extend(numpy_helper.from_array(part, f"{layer.name}/{name}") for name, part in parts.items())
        adding.input[0] = f"{layer.name}/bias"
        _feed_bytes(graph, layer)
    onnx.save(model, path)


def _inputs_of(layers: Sequence[onnx.NodeProto], model: onnx.ModelProto, samples: Sequence[Channels]) -> list[Plane]:
    """For each layer, a row for each token."""
    source, names = model.graph.input[0].name, [layer.input[0] for layer in layers]
    probe = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(model)).extract_model([source], names)
    session = onnxruntime.InferenceSession(probe.SerializeToString())
    return [np.hstack(one)[0] for one in zip(*(session.run(names, {source: x[None]}) for x in samples), strict=True)]


def _quantised(weights: Plane, bias: Vector, inputs: Plane) -> dict[str, np.ndarray]:
    lowest, highest, mean = inputs.min(axis=0), inputs.max(axis=0), inputs.mean(axis=0)
    # Each channel's width is shared evenly between the activations and the weights.
    smoothing = np.sqrt((highest - lowest).clip(min=1e-3) / np.abs(weights).max(axis=1).clip(min=1e-4))
    middle, smoothed = (lowest + highest) / 2, weights * smoothing[:, None]
    steps = np.abs(smoothed).max(axis=0) / LARGEST_WEIGHT
    whole = _rounded(smoothed / steps, np.cov(inputs / smoothing, rowvar=False))
    return {
        "gain": 1 / smoothing,
        "offset": -middle / smoothing,
        "step": np.array(((highest - lowest) / smoothing).max() / 255),
        "zero": np.array(128, np.uint8),
        "weights": whole,
        "steps": steps,
        "zeros": np.zeros(len(steps), np.int8),
        # The mean input gives exactly what it did.
        "bias": bias + mean @ weights - (mean - middle) / smoothing @ (whole * steps),
    }


def _rounded(weights: Plane, covariance: Plane) -> np.ndarray:
    """Row by row. Those still to come make up for each one's error, as far as their inputs go together."""
    damped = covariance + DAMPING * covariance.diagonal().mean() * np.eye(len(covariance))
    shares = np.linalg.cholesky(np.linalg.inv(damped), upper=True)
    whole, errors = np.empty(weights.shape, np.int8), np.empty(weights.shape)
    for row in range(len(weights)):
        wanted = weights[row] - shares[:row, row] @ errors[:row]
        whole[row] = wanted.round().clip(-LARGEST_WEIGHT, LARGEST_WEIGHT)
        errors[row] = (wanted - whole[row]) / shares[row, row]
    return whole


def _feed_bytes(graph: onnx.GraphProto, layer: onnx.NodeProto) -> None:
    def add(kind: str, source: str, parts: list[str], **options: Any) -> str:
        result, named = f"{source}/{kind}", [f"{layer.name}/{part}" for part in parts]
        graph.node.insert(list(graph.node).index(layer), helper.make_node(kind, [source, *named], [result], **options))
        return result

    smoothed = add("Add", add("Mul", layer.input[0], ["gain"]), ["offset"])
    layer.input[0] = add("DequantizeLinear", add("QuantizeLinear", smoothed, ["step", "zero"]), ["step", "zero"])
    layer.input[1] = add("DequantizeLinear", f"{layer.name}/weights", ["steps", "zeros"], axis=1)
