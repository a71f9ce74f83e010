"""Fits networks, a process each, with checkpoints that let a stopped run go on."""

import json
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from plumewatch.training.default_learner import DefaultLearner
from plumewatch.training.learner import Fit, Learner, best_device
from plumewatch.training.paper_a.learner import YoloLearner
from plumewatch.training.paper_b.learner import MosaicLearner
from plumewatch.vision.errors import InputError, ModelError, ProcessDiedError
from plumewatch.vision.files import replacing
from plumewatch.vision.presets import Family
from plumewatch.vision.runtimes import usable_cores

LEARNERS: dict[Family, Callable[[Fit], Learner]] = {
    Family.DEFAULT: DefaultLearner,
    Family.YOLO: YoloLearner,
    Family.MOSAIC: MosaicLearner,
}
PATIENCE_EPOCHS = 7
CHECKPOINT_EVERY_S, POINTS_ON_CURVE = 20.0, 100
Curve = dict[str, Any]
"""`steps` in all, and `points`, each with its `step` and its figures."""
Watcher = Callable[[dict[str, Curve]], None]
"""Is shown the running fits' curves every second, and may raise to stop them."""


def learner_for(fit: Fit) -> Learner:
    return LEARNERS[fit.preset.family](fit)


def load_network(fit: Fit, weights: Path) -> nn.Module:
    network = learner_for(fit).build(pretrained=False)
    try:
        network.load_state_dict(load_file(weights))
    except Exception as error:  # safetensors' errors share no narrower base.
        raise ModelError(f"{weights.name} does not hold the weights of {fit.preset.network}.") from error
    return network.eval()


def write_weights(weights: dict[str, Tensor], target: Path) -> None:
    _replace(target, save({name: tensor.cpu().contiguous() for name, tensor in weights.items()}))


def curve_of(fit: Fit) -> Curve:
    return json.loads(fit.curve.read_text()) if fit.curve.exists() else {"steps": 0, "points": []}


def run_fits(fits: Sequence[Fit], watcher: Watcher) -> None:
    """Side by side: these networks are too small to keep several cores busy. Finished ones are not run again."""
    unfinished, context = [fit for fit in fits if not fit.weights.exists()], multiprocessing.get_context("spawn")
    threads, faults = max(usable_cores() // max(len(unfinished), 1), 1), context.SimpleQueue()
    processes = [context.Process(target=_fit_alone, args=[fit, threads, faults]) for fit in unfinished]
    try:
        for process in processes:
            process.start()
        while alive := [process for process in processes if process.is_alive()]:
            alive[0].join(1)
            watcher({fit.weights.stem: curve_of(fit) for fit in fits})
            if any(process.exitcode for process in processes):
                break
        if not faults.empty():
            raise InputError(faults.get())
        if codes := [process.exitcode for process in processes if process.exitcode]:
            if codes[0] < 0:
                raise ProcessDiedError("Training was killed, perhaps for lack of memory. Repeat the command to go on.")
            raise InputError("Training met a fault in Plumewatch. The log has the details.")
        watcher({fit.weights.stem: curve_of(fit) for fit in fits})
    finally:
        for process in processes:
            if process.is_alive():
                process.kill()
                process.join()


def _fit_alone(fit: Fit, threads: int, faults: Any) -> None:
    def die_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    # An orphan would go on writing to the checkpoint that the next attempt reads.
    threading.Thread(target=die_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)
    try:
        train_network(fit)
    except (InputError, torch.OutOfMemoryError) as error:
        faults.put(str(error))
        raise SystemExit(1) from error


def train_network(fit: Fit) -> None:
    torch.manual_seed(fit.preset.seed)
    learner, device = learner_for(fit), best_device()
    network = _starting_network(fit, learner).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    kept, optimiser = (
        AveragedModel(network, multi_avg_fn=_running_average, use_buffers=True),
        learner.optimiser(network),
    )
    parts: dict[str, Any] = {"network": network, "kept": kept, "optimiser": optimiser}
    points: list[dict[str, float]] = []
    if fit.checkpoint.exists():
        saved = torch.load(fit.checkpoint, map_location=device, weights_only=True)
        points = saved["points"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    done = int(points[-1]["step"]) if points else 0

    learner.begin(np.random.default_rng([fit.preset.seed, done, *fit.weights.name.encode()]))
    losses, saved_at = [], time.monotonic()
    for step in range(done + 1, learner.steps + 1):
        losses.append(_learn(learner, network, optimiser, device, step))
        ends_epoch = bool(learner.epoch_steps and step % learner.epoch_steps == 0)
        if not learner.epoch_steps:
            kept.update_parameters(network)
        if not (ends_epoch or step == learner.steps or step % max(learner.steps // POINTS_ON_CURVE, 1) == 0):
            continue
        points.append({"step": step, "loss": round(float(np.mean(losses)), 5)})
        losses.clear()
        if ends_epoch:
            points[-1] |= learner.validate(network.eval(), device)
            if not (stale_epochs := _epochs_since_best(points)):
                kept.module.load_state_dict(network.state_dict())
        is_over = step == learner.steps or (ends_epoch and stale_epochs >= PATIENCE_EPOCHS)
        _replace(fit.curve, json.dumps({"steps": step if is_over else learner.steps, "points": points}).encode())
        if is_over:
            break
        if time.monotonic() - saved_at > CHECKPOINT_EVERY_S:
            with replacing(fit.checkpoint) as partial:
                torch.save({name: part.state_dict() for name, part in parts.items()} | {"points": points}, partial)
            saved_at = time.monotonic()
    write_weights(kept.module.state_dict(), fit.weights)
    fit.checkpoint.unlink(missing_ok=True)


def _starting_network(fit: Fit, learner: Learner) -> nn.Module:
    if fit.start_from and fit.start_from.suffix == ".safetensors":
        return load_network(fit, fit.start_from)
    try:
        return learner.build(pretrained=fit.preset.imagenet and not fit.checkpoint.exists())
    except OSError as error:
        raise InputError("ImageNet's weights cannot be fetched from Hugging Face. Is it reachable?") from error


def _learn(
    learner: Learner, network: nn.Module, optimiser: torch.optim.Optimizer, device: torch.device, step: int
) -> float:
    network.train()
    for module in network.modules() if learner.fit.is_tuning else ():
        # A few sites' statistics must not replace those of all that it trained on.
        if isinstance(module, nn.BatchNorm2d):
            module.eval()
    for group in optimiser.param_groups:
        group["lr"] = learner.rate_at(step / learner.steps)
    loss = learner.loss(network, device)
    if not torch.isfinite(loss):
        raise InputError(f"Training diverged at step {step}. Try another seed.")
    optimiser.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    nn.utils.clip_grad_norm_(network.parameters(), 5)
    optimiser.step()
    return loss.item()


def _epochs_since_best(points: list[dict[str, float]]) -> int:
    scores = [point["score"] for point in points if "score" in point]
    return len(scores) - 1 - int(np.argmax(scores))


def _running_average(
    averages: tuple[Tensor, ...] | list[Tensor], latest: tuple[Tensor, ...] | list[Tensor], count: Tensor | int
) -> None:
    weight = max(10 / (int(count) + 10), 0.005)
    for average, value in zip(averages, latest, strict=True):
        average.copy_(average.lerp(value, weight) if value.is_floating_point() else value)


def _replace(target: Path, content: bytes) -> None:
    with replacing(target) as partial:
        partial.write_bytes(content)
