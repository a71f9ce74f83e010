"""Tiny ONNX files that stand for other people's models."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def constant_network(path, answer, shape=(1, 3, 64, 64), **metadata):
    """It gives `answer` for any picture."""
    answer = np.asarray(answer, np.float32)[None]
    nodes = [
        helper.make_node("ReduceMean", ["images"], ["mean"], keepdims=0),
        helper.make_node("Mul", ["mean", "zero"], ["nothing"]),
        helper.make_node("Add", ["answer", "nothing"], ["output0"]),
    ]
    graph = helper.make_graph(
        nodes,
        "constant",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, answer.shape)],
        [numpy_helper.from_array(answer, "answer"), numpy_helper.from_array(np.float32(0), "zero")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def yolo_rows(*boxes, classes=1):
    """Each box is its centre, its size, and a score for each class."""
    rows = np.zeros((4 + classes, 100))
    for column, box in enumerate(boxes):
        rows[:, column] = box
    return rows
