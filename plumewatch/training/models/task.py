"""What the one training loop needs to know of a network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from plumewatch.vision.channels.data_models import working_pixels
from plumewatch.vision.datasets.inputs import Sizing
from plumewatch.vision.imaging.arrays import Channels, Plane
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.inference.presets import Family, Preset
from plumewatch.vision.labels.records import LabelledSequence


@dataclass(frozen=True)
class Fit:
    """One network's training."""

    part: str
    """`mosaic` or `yolo`."""
    preset: Preset
    sequences: tuple[LabelledSequence, ...]
    weights: Path
    """Where the result goes. Its checkpoint and its curve lie beside it."""
    validation: tuple[LabelledSequence, ...] = ()
    start_from: Path | None = None
    is_tuning: bool = False
    """A short, gentle run that must not undo what `start_from` knows."""
    distances: dict[str, Plane | None] = field(default_factory=dict)
    """By sequence."""
    sizing: Sizing = working_pixels
    length: int = 1
    """For a network that learns from scenes: how many times its preset's steps it takes."""

    @property
    def sample_kind(self) -> str:
        """What is cut from scenes for it."""
        return "close-up" if (self.preset.family, self.part) == (Family.DEFAULT, "yolo") else "crop"

    @property
    def checkpoint(self) -> Path:
        return self.weights.with_suffix(".pt")

    @property
    def curve(self) -> Path:
        return self.weights.with_suffix(".curve.json")


class TrainingTask(ABC):
    steps: int
    learning_rate: float
    weight_decay = 0.03
    averaging_floor = 0.005
    """The least share of the running average that one step makes up."""
    epoch_steps: int | None = None
    """If set, the best epoch's weights are kept. Otherwise a running average is."""
    has_fixed_shapes = False
    """If so, a GPU records one step and replays it, without Python."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.preset = fit, fit.preset

    @abstractmethod
    def build(self, *, pretrained: bool) -> nn.Module:
        """A network that takes uint8 channels, and in eval mode gives what the manifest calls its output."""

    def begin(self, rng: np.random.Generator) -> None:
        """Get ready to give batches."""
        raise NotImplementedError

    @classmethod
    def begin_together(cls, tasks: Sequence[Self], rng: np.random.Generator) -> Callable[[], None]:
        """What it returns is called before each round of their steps."""
        for task in tasks:
            task.begin(rng)
        return lambda: None

    @abstractmethod
    def loss(self, network: Any, device: torch.device) -> Tensor:
        """On the next batch."""

    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        device = next(network.parameters()).device
        rate = torch.tensor(self.learning_rate, device=device)
        return torch.optim.AdamW(
            network.parameters(), rate, weight_decay=self.weight_decay, fused=True, capturable=rate.is_cuda
        )

    def rate_at(self, progress: float) -> float:
        return float(self.learning_rate * min(progress / 0.03, 1) * (0.05 + 0.475 * (1 + np.cos(np.pi * progress))))

    def validate(self, network: nn.Module, device: torch.device) -> dict[str, float]:
        """After an epoch. The figure `score` decides which is kept."""
        raise NotImplementedError


def batch_of(inputs: list[Channels], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(inputs)).to(device, memory_format=torch.channels_last)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def yolo_targets(boxes: Iterable[Sequence[Box]], device: torch.device) -> dict[str, Tensor]:
    """Each sample's boxes, as Ultralytics' loss takes them."""
    rows = [(index, *box.centre, box.width, box.height) for index, own in enumerate(boxes) for box in own]
    labels = torch.tensor(rows, dtype=torch.float32, device=device).reshape(-1, 5)
    return {"batch_idx": labels[:, 0], "cls": torch.zeros_like(labels[:, :1]), "bboxes": labels[:, 1:]}
