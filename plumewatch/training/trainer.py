"""Fits one network, with a checkpoint that lets a stopped run go on."""

import logging
import math
import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel

from plumewatch.training.networks import DenseMosaic, Network, WindowYolo
from plumewatch.training.samples import Cutter, SamplePool, cut_close_up, cut_crop
from plumewatch.vision.figlib import LabelledSequence

logger = logging.getLogger(__name__)

NETWORKS: dict[str, tuple[type[Network], Cutter]] = {
    "mosaic": (DenseMosaic, cut_crop),
    "yolo": (WindowYolo, cut_close_up),
}
BATCH = 24
POOL_CAPACITY = 5000
CHECKPOINT_EVERY = 100


@dataclass(frozen=True)
class Job:
    network: str
    sequences: tuple[LabelledSequence, ...]
    steps: int
    learning_rate: float
    checkpoint: Path
    start_from: Path | None = None
    imagenet: bool = True
    seed: int = 0
    threads: int = 1


def load_network(name: str, checkpoint: Path) -> Network:
    """The averaged weights of a checkpoint, ready to run."""
    network = NETWORKS[name][0](pretrained=False)
    network.load_state_dict(torch.load(checkpoint, map_location="cpu", weights_only=True)["average"])
    return network.eval()


def average_checkpoints(checkpoints: list[Path], target: Path) -> Path:
    weights = [torch.load(path, map_location="cpu", weights_only=True)["average"] for path in checkpoints]
    stacked = {name: torch.stack([one[name] for one in weights]) for name in weights[0]}
    mean = {name: both.float().mean(dim=0).to(both.dtype) for name, both in stacked.items()}
    torch.save({"average": mean}, target)
    return target


def fit(job: Job) -> None:
    torch.set_num_threads(job.threads)
    cv2.setNumThreads(job.threads)
    torch.manual_seed(job.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, cut = NETWORKS[job.network]
    resuming = job.checkpoint.exists()
    if job.start_from:
        network = load_network(job.network, job.start_from)
    else:
        network = kind(pretrained=job.imagenet and not resuming)
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    average = AveragedModel(network, multi_avg_fn=_running_average, use_buffers=True)
    optimiser = torch.optim.AdamW(network.parameters(), job.learning_rate, weight_decay=0.03, fused=True)

    done = 0
    if resuming:
        saved = torch.load(job.checkpoint, map_location=device, weights_only=True)
        network.load_state_dict(saved["network"])
        average.module.load_state_dict(saved["average"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["step"]
        average.n_averaged.fill_(done)
    if done >= job.steps:
        return

    rng = np.random.default_rng([job.seed, done, *job.checkpoint.name.encode()])
    pool = SamplePool(rng, job.sequences, cut, min(POOL_CAPACITY, BATCH * job.steps))
    losses, started = [], time.monotonic()
    for step in range(done + 1, job.steps + 1):
        optimiser.param_groups[0]["lr"] = job.learning_rate * _schedule(step / job.steps)
        losses.append(_learn(network, optimiser, pool, device))
        average.update_parameters(network)
        if step % CHECKPOINT_EVERY == 0 or step == job.steps:
            weights = {"network": network.state_dict(), "average": average.module.state_dict()}
            partial = job.checkpoint.with_suffix(".partial")
            torch.save({**weights, "optimiser": optimiser.state_dict(), "step": step}, partial)
            partial.replace(job.checkpoint)
            minutes_left = (time.monotonic() - started) / (step - done) * (job.steps - step) / 60
            report = "%s: step %d of %d, loss %.3f, %.0f min left"
            logger.info(report, job.checkpoint.stem, step, job.steps, np.mean(losses), minutes_left)
            losses.clear()


def _learn(network: Network, optimiser: torch.optim.Optimizer, pool: SamplePool, device: torch.device) -> float:
    samples = pool.batch(BATCH)
    channels = torch.from_numpy(np.stack([sample.channels for sample in samples]))
    loss, false_scores = network.loss(network.trunk(channels.to(device, memory_format=torch.channels_last)), samples)
    optimiser.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
    optimiser.step()
    for sample, score in zip(samples, false_scores.tolist(), strict=True):
        if not sample.boxes:
            sample.difficulty = score
    return loss.item()


def _schedule(progress: float) -> float:
    return min(progress / 0.03, 1) * (0.05 + 0.475 * (1 + math.cos(math.pi * progress)))


def _running_average(
    averages: tuple[torch.Tensor, ...] | list[torch.Tensor],
    latest: tuple[torch.Tensor, ...] | list[torch.Tensor],
    count: torch.Tensor | int,
) -> None:
    weight = max(10 / (int(count) + 10), 0.005)
    for average, value in zip(averages, latest, strict=True):
        average.copy_(average.lerp(value, weight) if value.is_floating_point() else value)
