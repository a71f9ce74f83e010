"""One network's optimisation, a step at a time, with checkpoints that let a stopped run go on."""

import copy
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from plumewatch.core.errors import InputError, ModelError
from plumewatch.core.files import replacing
from plumewatch.training.models.default.task import DefaultTask
from plumewatch.training.models.mosaic_efficientnet.task import DenseEfficientNetTask, MosaicTask, PlainEfficientNetTask
from plumewatch.training.models.multichannel_yolo.task import MultichannelYoloTask, YoloTask
from plumewatch.training.models.task import Fit, TrainingTask, best_device
from plumewatch.vision.inference.presets import BASELINES, MOSAICS, YOLOS

TASKS: dict[str, Callable[[Fit], TrainingTask]] = {
    "default": DefaultTask,
    "multichannel-yolo": MultichannelYoloTask,
    "mosaic-efficientnet": DenseEfficientNetTask,
    "plain-efficientnet": PlainEfficientNetTask,
    **dict.fromkeys(YOLOS, YoloTask),
    **dict.fromkeys(MOSAICS + BASELINES, MosaicTask),
}
PATIENCE_EPOCHS = 7
CHECKPOINT_EVERY_S, POINTS_ON_CURVE = 20.0, 100
WARM_UP_STEPS = 3


def task_for(fit: Fit) -> TrainingTask:
    return TASKS[fit.preset.network](fit)


def load_network(fit: Fit, weights: Path) -> nn.Module:
    network = task_for(fit).build(pretrained=False)
    try:
        network.load_state_dict(load_file(weights))
    except Exception as error:  # safetensors' errors share no narrower base.
        raise ModelError(f"{weights.name} does not hold the weights of {fit.preset.network}.") from error
    return network.eval()


def write_weights(weights: dict[str, Tensor], target: Path) -> None:
    _replace(target, save({name: tensor.cpu().contiguous() for name, tensor in weights.items()}))


class Trainer:
    def __init__(self, fit: Fit) -> None:
        torch.manual_seed(fit.preset.seed)
        self.fit, self.task, self._device = fit, task_for(fit), best_device()
        self._network = _starting_network(fit, self.task).to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._kept, self._optimiser = copy.deepcopy(self._network), self.task.optimiser(self._network)
        self._parts: dict[str, Any] = {"network": self._network, "kept": self._kept, "optimiser": self._optimiser}
        self._points: list[dict[str, float]] = []
        if fit.checkpoint.exists():
            saved = torch.load(fit.checkpoint, map_location=self._device, weights_only=True)
            self._points = saved["points"]
            for name, part in self._parts.items():
                part.load_state_dict(saved[name])
        self.done, self.is_over = self._noted_at, False
        self._averaged = [_real_numbers(self._kept), _real_numbers(self._network)]
        self._losses, self._saved_at = torch.zeros((), device=self._device), time.monotonic()
        self._replay: Callable[[], None] | None = None

    def step(self) -> None:
        task, step = self.task, self.done + 1
        for group in self._optimiser.param_groups:
            # In place where it is a tensor, which a recorded step reads.
            group["lr"] *= 0
            group["lr"] += task.rate_at(step / task.steps)
        if task.has_fixed_shapes and self._device.type == "cuda":
            self._replay = self._replay or _recorded(self._learn)
        (self._replay or self._learn)()
        self.done = step
        if not task.epoch_steps:
            torch._foreach_lerp_(self._averaged[0], self._averaged[1], max(10 / (step + 9), task.averaging_floor))
        ends_epoch = bool(task.epoch_steps and step % task.epoch_steps == 0)
        if ends_epoch or step >= task.steps or step % max(task.steps // POINTS_ON_CURVE, 1) == 0:
            self._take_stock(ends_epoch=ends_epoch)

    @property
    def _noted_at(self) -> int:
        return int(self._points[-1]["step"]) if self._points else 0

    def _learn(self) -> None:
        self._network.train()
        for module in self._network.modules() if self.fit.is_tuning else ():
            # A few sites' statistics must not replace those of all that it trained on.
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        self._optimiser.zero_grad()
        loss = self.task.loss(self._network, self._device)
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self._network.parameters(), 5)
        self._optimiser.step()
        self._losses += loss.detach()

    def _take_stock(self, *, ends_epoch: bool) -> None:
        fit, points, steps, stale_epochs = self.fit, self._points, self.task.steps, 0
        if not self._losses.isfinite():
            raise InputError(f"Training diverged by step {self.done}. Try another seed.")
        points.append({"step": self.done, "loss": round(self._losses.item() / (self.done - self._noted_at), 5)})
        self._losses.zero_()
        if ends_epoch:
            points[-1] |= self.task.validate(self._network.eval(), self._device)
            if not (stale_epochs := _epochs_since_best(points)):
                self._kept.load_state_dict(self._network.state_dict())
        self.is_over = self.done >= steps or stale_epochs >= PATIENCE_EPOCHS
        _replace(fit.curve, json.dumps({"steps": self.done if self.is_over else steps, "points": points}).encode())
        if self.is_over:
            write_weights(self._kept.state_dict(), fit.weights)
            fit.checkpoint.unlink(missing_ok=True)
        elif time.monotonic() - self._saved_at > CHECKPOINT_EVERY_S:
            with replacing(fit.checkpoint) as partial:
                state = {name: part.state_dict() for name, part in self._parts.items()}
                torch.save(state | {"points": points}, partial)
            self._saved_at = time.monotonic()


def _recorded(learn: Callable[[], None]) -> Callable[[], None]:
    """A CUDA graph. These networks are so small that launching their kernels one by one would take most of the time."""
    graph, aside = torch.cuda.CUDAGraph(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
    aside.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(aside), torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=True):
        for _ in range(WARM_UP_STEPS):
            learn()
        # The loader's thread pins memory meanwhile.
        with torch.cuda.graph(graph, stream=aside, capture_error_mode="thread_local"):
            learn()
    torch.cuda.current_stream().wait_stream(aside)
    return graph.replay


def _real_numbers(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]


def _starting_network(fit: Fit, task: TrainingTask) -> nn.Module:
    if fit.start_from and fit.start_from.suffix == ".safetensors":
        return load_network(fit, fit.start_from)
    try:
        return task.build(pretrained=fit.preset.imagenet and not fit.checkpoint.exists())
    except OSError as error:
        raise InputError("ImageNet's weights cannot be fetched from Hugging Face. Is it reachable?") from error


def _epochs_since_best(points: list[dict[str, float]]) -> int:
    scores = [point["score"] for point in points if "score" in point]
    return len(scores) - 1 - int(np.argmax(scores))


def _replace(target: Path, content: bytes) -> None:
    with replacing(target) as partial:
        partial.write_bytes(content)
