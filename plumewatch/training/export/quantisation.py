"""Turns a network that learnt from scenes into int8, which a CPU runs about twice as fast."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import QuantType, quantize_static

from plumewatch.training.data.samples import samples_of, scenes_of
from plumewatch.training.data.scenes import NAMES, places_in_scene
from plumewatch.training.models.default.networks import CENTRE, SPREAD, Network
from plumewatch.vision.imaging.arrays import Channels
from plumewatch.vision.labels.records import LabelledSequence

CALIBRATION_SCENES, EVERY = 60, 4


def calibration_samples(
    sequences: Sequence[LabelledSequence], kinds: Sequence[str], data_model: str
) -> dict[str, list[Channels]]:
    rng, places = np.random.default_rng(0), places_in_scene(data_model)
    scenes = list(islice(scenes_of(rng, sequences, 0.5, data_model=data_model), 0, CALIBRATION_SCENES * EVERY, EVERY))
    return {kind: [one.channels[places] for scene in scenes for one in samples_of(rng, scene, kind)] for kind in kinds}


class _Reader:
    def __init__(self, inputs: Iterator[dict[str, Channels]]) -> None:
        self.get_next = lambda: next(inputs, None)


def quantise(path: Path, samples: Sequence[Channels], network: Network) -> None:
    """In place. The head stays in floats, so that scores keep their fine steps."""
    model = onnx.load(path)
    nodes, source = list(model.graph.node), model.graph.input[0].name
    convolutions = [node for node in nodes if node.op_type == "Conv"]
    stem, head, takes_bytes = convolutions[0], convolutions[-network.heads], network.names == NAMES
    trunk = [node.name for node in nodes[nodes.index(stem) : nodes.index(head)]]
    exactly = {"scale": np.array(1 / SPREAD, np.float32), "zero_point": np.array(CENTRE, np.uint8)}
    logging.disable(logging.WARNING)
    try:
        quantize_static(
            path,
            path,
            _Reader({source: channels[None]} for channels in samples),
            op_types_to_quantize=["Conv", "Relu", "Clip", "MaxPool", "Add", "Resize", "Concat", "Split"],
            nodes_to_quantize=trunk,
            per_channel=True,
            # Without VNNI, sums of eight-bit products overflow.
            reduce_range=True,
            activation_type=QuantType.QUInt8,
            extra_options={"TensorQuantOverrides": {stem.input[0]: [exactly]} if takes_bytes else {}},
        )
    finally:
        logging.disable(logging.NOTSET)
    if takes_bytes:
        _feed_bytes_to_the_stem(path, stem.input[0])


def _feed_bytes_to_the_stem(path: Path, levels: str) -> None:
    """The channels are already what quantising their levels would give."""
    model = onnx.load(path)
    source, result = model.graph.input[0].name, model.graph.output[0].name
    [quantiser] = (node for node in model.graph.node if list(node.input[:1]) == [levels])
    for node in model.graph.node:
        if list(node.input[:1]) == list(quantiser.output):
            node.input[0] = source
    if model.graph.input[0].type.tensor_type.shape.dim[2].dim_param:
        _take_channels_last(model.graph, source)
    del model.graph.value_info[:]
    onnx.save(onnx.utils.Extractor(model).extract_model([source], [result]), path)


def _take_channels_last(graph: onnx.GraphProto, source: str) -> None:
    """For whole frames. OpenVINO drops a transposition that stands just here, and with it a third of its time."""
    index, reader = next(
        (index, node)
        for index, node in enumerate(graph.node)
        if source in node.input and node.op_type == "DequantizeLinear"
    )
    turn = onnx.helper.make_node("Transpose", ["interleaved"], list(reader.output), perm=[0, 3, 1, 2])
    reader.output[0] = "interleaved"
    graph.node.insert(index + 1, turn)
    graph.input[0].CopyFrom(
        onnx.helper.make_tensor_value_info(source, onnx.TensorProto.UINT8, [1, "height", "width", len(NAMES)])
    )
