"""The bare networks that Plumewatch is measured against. Their weights are random, which costs the same time."""

import logging
import time
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from plumewatch.vision.inference.runtimes import openvino_core

TIMED_S = 3


def export_yolo(path: Path, layout: str, shape: tuple[int, int, int]) -> None:
    import plumewatch.training  # noqa: F401  (It keeps Ultralytics offline.)

    # isort: split
    import torch
    from ultralytics.nn.tasks import DetectionModel

    model = DetectionModel(f"{layout}.yaml", ch=shape[0], nc=1, verbose=False)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            # Or the exporter would share equal biases between layers.
            torch.nn.init.normal_(module.bias, std=0.1)
    model = model.fuse(verbose=False).eval()
    model.model[-1].export = True
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, (torch.zeros(1, *shape),), path, input_names=["x"], opset_version=17, dynamo=False)


def quantise_yolo(source: Path, target: Path, shape: tuple[int, int, int]) -> None:
    from onnxruntime.quantization import QuantType, quantize_static

    logging.disable(logging.WARNING)
    inputs = iter([{"x": np.random.default_rng(0).random((1, *shape), np.float32)}])
    reader = SimpleNamespace(get_next=lambda: next(inputs, None))
    options = {"OpTypesToExcludeOutputQuantization": ["Conv"]}
    quantize_static(
        source, target, reader, op_types_to_quantize=["Conv"], activation_type=QuantType.QUInt8, extra_options=options
    )


def bare_rate(path: Path) -> float:
    """At the better of OpenVINO's two modes, in the precision that it picks for this processor."""
    core, rates = openvino_core(), []
    from openvino import AsyncInferQueue

    for mode in ("LATENCY", "THROUGHPUT"):
        compiled = core.compile_model(path, "CPU", {"PERFORMANCE_HINT": mode})
        requests, image = AsyncInferQueue(compiled), np.random.default_rng(0).random(compiled.input().shape, np.float32)
        for seconds in (0, TIMED_S):
            started, frames = time.perf_counter(), 0
            while not frames or time.perf_counter() - started < seconds:
                for _ in range(len(requests)):
                    requests.start_async([image], share_inputs=True)
                frames += len(requests)
            requests.wait_all()
        rates.append(frames / (time.perf_counter() - started))
    return max(rates)
