"""Runs an ONNX file. Each runtime is imported only when it is used.

On a CPU each call keeps to one core, and callers run side by side: small networks gain little from a second core.
"""

import functools
import importlib.metadata
import importlib.util
import os
import platform
import threading
from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from plumewatch.core.errors import ModelError
from plumewatch.vision.imaging.arrays import Channels, Plane
from plumewatch.vision.imaging.layout import channels_last
from plumewatch.vision.inference.batcher import SIZES, Batcher

COMPILED_SHAPES = 16
CPU_PROVIDER, CUDA_PROVIDER = "CPUExecutionProvider", "CUDAExecutionProvider"


class Runtime(StrEnum):
    AUTO = "auto"
    OPENVINO = "openvino"
    ONNXRUNTIME = "onnxruntime"
    CUDA = "cuda"

    def resolved(self) -> "Runtime":
        if self is not Runtime.AUTO:
            return self
        if Path("/dev/nvidiactl").exists() and any(importlib.metadata.distributions(name="onnxruntime-gpu")):
            return Runtime.CUDA
        return Runtime.OPENVINO if platform.machine().lower() in {"x86_64", "amd64"} else Runtime.ONNXRUNTIME


class Network(Protocol):
    input_shape: tuple[int | None, ...]
    """Batch, channels, height, width; None where any length will do."""
    takes_bytes: bool

    def __call__(self, channels: Channels) -> Plane:
        """The first output for one input, without the batch axis. Safe to call from any thread."""
        ...


def open_network(path: Path, runtime: Runtime) -> Network:
    if not path.is_file():
        raise ModelError(f"{path} is missing.")
    if runtime is Runtime.OPENVINO and not importlib.util.find_spec(runtime):
        raise ModelError(f"The runtime '{runtime}' is not installed: pip install {runtime}")
    try:
        kinds: dict[Runtime, Callable[[Path], Network]] = {Runtime.OPENVINO: OpenVinoNetwork, Runtime.CUDA: CudaNetwork}
        network = kinds.get(runtime, OnnxRuntimeNetwork)(path)
    except ModelError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise ModelError(f"{path} is not an ONNX model that {runtime} can load.") from error
    match network.input_shape:
        case (_, None, None, int()):
            return ChannelsLast(network)
    return network


class ChannelsLast:
    """A network that takes batch x height x width x channels, behind the usual order."""

    def __init__(self, network: Network) -> None:
        self._network, self.takes_bytes = network, network.takes_bytes
        self.input_shape: tuple[int | None, ...] = tuple(network.input_shape[axis] for axis in (0, 3, 1, 2))

    def __call__(self, channels: Channels) -> Plane:
        return self._network(channels_last(channels))


@functools.cache
def openvino_core() -> Any:
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    import openvino

    return openvino.Core()


class OpenVinoNetwork:
    """Callers that come at once each get a copy of their own. With one stream, OpenVINO runs on the caller's thread."""

    _first_use = threading.Lock()

    def __init__(self, path: Path) -> None:
        self._model, self._callers = openvino_core().read_model(path), threading.Semaphore(usable_cores())
        self._idle_requests = functools.lru_cache(COMPILED_SHAPES)(lambda shape: list[Any]())
        port = self._model.input(0)
        self.input_shape = tuple(axis.get_length() if axis.is_static else None for axis in port.get_partial_shape())
        self.takes_bytes: bool = port.get_element_type().get_type_name() == "u8"

    def __call__(self, channels: Channels) -> Plane:
        idle = self._idle_requests(channels.shape)
        with self._callers:
            try:
                request = idle.pop()
            except IndexError:
                request = self._compile(channels.shape)
            try:
                output: Plane = request.infer(channels[None], share_inputs=True)[0][0]
            finally:
                idle.append(request)
        return output

    def _compile(self, shape: tuple[int, ...]) -> Any:
        """A fixed shape runs markedly faster, and a fleet has few frame sizes."""
        model = self._model.clone()
        model.reshape([1, *shape])
        config = {"NUM_STREAMS": "1", "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
        if any(node.get_type_name() == "Log" for node in model.get_ops()):
            # Faint smoke is a small difference between logarithms, which the usual bf16 rounds away.
            config["INFERENCE_PRECISION_HINT"] = "f32"
        request = openvino_core().compile_model(model, "CPU", config).create_infer_request()
        # The bindings set themselves up on first use, and deadlock if two threads make it at once.
        with self._first_use:
            request.infer(np.zeros((1, *shape), np.uint8 if self.takes_bytes else np.float32), share_inputs=True)
        return request


@functools.cache
def _onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


class OnnxRuntimeNetwork:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._session = self._open()
        self._port = port = self._session.get_inputs()[0]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.input_shape = tuple(axis if isinstance(axis, int) else None for axis in port.shape)
        self.takes_bytes: bool = port.type == "tensor(uint8)"

    def __call__(self, channels: Channels) -> Plane:
        output: Plane = self._session.run(None, {self._port.name: channels[None]})[0][0]
        return output

    def _open(self, provider: Any = CPU_PROVIDER) -> Any:
        options = _onnxruntime().SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        if provider == CPU_PROVIDER:
            # Each network would keep its largest buffers for good, which an edge box has no room for.
            options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        # That fusion would keep the verifier's linear layers from running in int8.
        return _onnxruntime().InferenceSession(
            self._path, options, providers=[provider], enable_fallback=0, disabled_optimizers=["MatMulAddFusion"]
        )


class CudaNetwork(OnnxRuntimeNetwork):
    """Inputs that wait at the same time, of whichever views, run as one batch."""

    def __init__(self, path: Path) -> None:
        if CUDA_PROVIDER not in _onnxruntime().get_available_providers():
            raise ModelError("The runtime 'cuda' needs onnxruntime-gpu[cuda,cudnn] in place of onnxruntime.")
        # CUDA and cuDNN come as Python packages, where the system's loader does not look.
        _onnxruntime().preload_dlls()
        super().__init__(path)
        if CUDA_PROVIDER not in self._session.get_providers():
            raise ModelError("The runtime 'cuda' cannot start. Is there an NVIDIA card, with its driver?")
        self._session_for = functools.lru_cache(COMPILED_SHAPES * len(SIZES))(self._prepare)
        self._batcher = Batcher(self._run)

    def __call__(self, channels: Channels) -> Plane:
        return super().__call__(channels) if self.input_shape[0] else self._batcher(channels)

    def _open(self, provider: Any = CUDA_PROVIDER) -> Any:
        return super()._open((provider, {"cudnn_conv_algo_search": "HEURISTIC", "prefer_nhwc": "1"}))

    def _prepare(self, shape: tuple[int, ...]) -> tuple[Any, Channels]:
        """A session remembers the plan for its last shape alone, so each shape gets its own."""
        return self._open(), np.empty(shape, np.uint8 if self.takes_bytes else np.float32)

    def _run(self, inputs: Sequence[Channels]) -> Sequence[Plane]:
        session, batch = self._session_for((len(inputs), *inputs[0].shape))
        return list(session.run(None, {self._port.name: np.stack(inputs, out=batch)})[0])


def usable_cores() -> int:
    """`PYTHON_CPU_COUNT` overrides it, as it does Python's own count from 3.13."""
    if (given := os.environ.get("PYTHON_CPU_COUNT", "")).isdecimal() and int(given):
        return int(given)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
