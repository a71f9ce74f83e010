"""Runs an ONNX file. Each runtime is imported only when it is used."""

import functools
import importlib.util
import os
import platform
import threading
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol

from plumewatch.vision.arrays import Channels, Plane
from plumewatch.vision.errors import ModelError

COMPILED_SHAPES = 6


class Runtime(StrEnum):
    AUTO = "auto"
    OPENVINO = "openvino"
    ONNXRUNTIME = "onnxruntime"


class Network(Protocol):
    input_shape: tuple[int | None, ...]
    """Batch, channels, height, width; None where any length will do."""
    takes_bytes: bool

    def __call__(self, channels: Channels) -> Plane:
        """The first output for one input, without the batch axis. Safe to call from any thread."""
        ...


def open_network(path: Path, runtime: Runtime, threads: int = 0) -> Network:
    """`threads` of 0 leaves the choice to the runtime."""
    if not path.is_file():
        raise ModelError(f"{path} is missing.")
    if runtime is Runtime.AUTO:
        is_x86 = platform.machine().lower() in {"x86_64", "amd64"}
        runtime = Runtime.OPENVINO if is_x86 else Runtime.ONNXRUNTIME
    if not importlib.util.find_spec(runtime):
        raise ModelError(f"The runtime '{runtime}' is not installed: pip install {runtime}")
    try:
        return OpenVinoNetwork(path, threads) if runtime is Runtime.OPENVINO else OnnxRuntimeNetwork(path, threads)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise ModelError(f"{path} is not an ONNX model that {runtime} can load.") from error


@functools.cache
def openvino_core() -> Any:
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    import openvino

    return openvino.Core()


class OpenVinoNetwork:
    def __init__(self, path: Path, threads: int) -> None:
        self._model = openvino_core().read_model(path)
        self._config = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        self._request_for = functools.lru_cache(COMPILED_SHAPES)(self._compile)
        self._lock = threading.Lock()
        port = self._model.input(0)
        self.input_shape = tuple(axis.get_length() if axis.is_static else None for axis in port.get_partial_shape())
        self.takes_bytes: bool = port.get_element_type().get_type_name() == "u8"

    def __call__(self, channels: Channels) -> Plane:
        with self._lock:
            output: Plane = self._request_for(channels.shape).infer(channels[None], share_inputs=True)[0][0]
        return output

    def _compile(self, shape: tuple[int, ...]) -> Any:
        """A fixed shape runs markedly faster, and a fleet has few frame sizes."""
        model = self._model.clone()
        model.reshape([1, *shape])
        return openvino_core().compile_model(model, "CPU", self._config).create_infer_request()


class OnnxRuntimeNetwork:
    def __init__(self, path: Path, threads: int) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        available = onnxruntime.get_available_providers()
        providers = [name for name in ("CUDAExecutionProvider", "CPUExecutionProvider") if name in available]
        if "CUDAExecutionProvider" in providers:
            # CUDA and cuDNN come as Python packages, where the system's loader does not look.
            onnxruntime.preload_dlls()
        self._session = onnxruntime.InferenceSession(path, options, providers=providers)
        port = self._session.get_inputs()[0]
        self._input_name = port.name
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.input_shape = tuple(axis if isinstance(axis, int) else None for axis in port.shape)
        self.takes_bytes: bool = port.type == "tensor(uint8)"

    def __call__(self, channels: Channels) -> Plane:
        output: Plane = self._session.run(None, {self._input_name: channels[None]})[0][0]
        return output


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
