"""Trains either of the default detector's networks."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from plumewatch.training.data.pool import Reader, SampleLoader
from plumewatch.training.models.default.networks import DenseMosaic, Network, WindowYolo
from plumewatch.training.models.task import Fit, TrainingTask, best_device
from plumewatch.vision.channels.data_models import COLOURS

BATCH = {"cpu": 24, "cuda": 128}
STEPS, TUNING_STEPS = {"cpu": {"full": 4000, "small": 1000}, "cuda": {"full": 12_000, "small": 3000}}, 400
FIRST_RATE, LATER_RATE, TUNING_RATE = 2e-3, 1e-3, 2e-4
SAMPLES_PER_SCENE = 12
SCRAMBLED_SHARE, COLOURLESS_EVERY = 1 / 16, 4


class DefaultTask(TrainingTask):
    has_fixed_shapes = True
    weight_decay, averaging_floor = 0.05, 0.002
    _reader: Reader

    def __init__(self, fit: Fit) -> None:
        super().__init__(fit)
        steps = TUNING_STEPS if fit.is_tuning else STEPS[best_device().type][fit.preset.budget]
        self.steps = fit.length * (fit.preset.steps or steps)
        self.learning_rate = TUNING_RATE if fit.is_tuning else LATER_RATE if fit.start_from else FIRST_RATE

    def build(self, *, pretrained: bool) -> Network:
        return DenseMosaic() if self.fit.part == "mosaic" else WindowYolo(pretrained=pretrained)

    @classmethod
    def begin_together(cls, tasks: Sequence[Self], rng: np.random.Generator) -> Callable[[], None]:
        """Scenes cost more than steps, so all share one supply, and each reads only what its own sequences gave."""
        device, fits = best_device(), [one.fit for one in tasks]
        batch = BATCH[device.type]
        supply = SampleLoader(rng, fits, device, batch // SAMPLES_PER_SCENE, batch * tasks[0].steps)
        for one in tasks:
            one._reader = supply.reader(one.fit, batch)
        supply.stock()
        return supply.refresh

    def loss(self, network: Network, device: torch.device) -> Tensor:
        slots, channels, targets = self._reader.batch()
        levels = network.levels(channels)
        _scramble_scenery(levels, network.names, targets)
        with torch.autocast(device.type, torch.bfloat16, enabled=self.uses_bfloat16(device), cache_enabled=False):
            cells = network.cells(levels)
        smoke, clear = targets[:, 0].flatten(1), targets[:, 1].flatten(1)
        loss, false_scores = self.smoke_loss(cells[:, 0].flatten(1), smoke, clear)
        self._reader.note(slots, false_scores)
        return loss if cells.shape[1] == 1 else loss + _box_loss(network.corners(cells), targets[:, 2:], smoke)

    def uses_bfloat16(self, device: torch.device) -> bool:
        return device.type == "cuda"

    def smoke_loss(self, logits: Tensor, smoke: Tensor, clear: Tensor) -> tuple[Tensor, Tensor]:
        """Also each sample's highest score where there is surely no smoke."""
        per_cell = 0.5 * _on_plumes(functional.softplus(-logits), smoke)
        per_cell = per_cell + (functional.softplus(logits) * clear).sum(dim=1).mean() / 16
        # Detection acts on peaks, so train those directly: the best cell on smoke, the worst one off it.
        best = logits.masked_fill(smoke == 0, -30).amax(dim=1)
        worst = logits.masked_fill(clear == 0, -30).amax(dim=1)
        per_peak = (functional.softplus(-best) * (smoke.sum(dim=1) > 0)).mean() + functional.softplus(worst).mean()
        return per_cell + per_peak, worst.detach().sigmoid()


def _scramble_scenery(levels: Tensor, names: Sequence[str], targets: Tensor) -> None:
    """In place. With few views to learn from, a network memorises their scenery and takes all that is new for smoke.

    So some samples without smoke, which come last, are turned over or darken where they brightened,
    and some of either kind lose their colours, if it has more to go on.
    """
    count = max(round(len(levels) * SCRAMBLED_SHARE), 1)
    upended, toppled, negated = (slice(-count * (turn + 1), -count * turn or None) for turn in range(3))
    for planes in (levels, targets):
        planes[upended] = planes[upended].flip(2)
        planes[toppled] = planes[toppled].transpose(2, 3).clone()
    for index, name in enumerate(names if len(names) > len(COLOURS) else ()):
        if name in COLOURS:
            levels[::COLOURLESS_EVERY, index] = 0
        elif name != "unrest":
            levels[negated, index] *= -1


def _box_loss(found: Tensor, wanted: Tensor, smoke: Tensor) -> Tensor:
    """How far the corners are off, for the size of the plume."""
    size = (wanted[:, 2:] - wanted[:, :2]).repeat(1, 2, 1, 1) + 2
    return 2 * _on_plumes(((found - wanted).abs() / size).mean(dim=1).flatten(1), smoke)


def _on_plumes(losses: Tensor, smoke: Tensor) -> Tensor:
    """Each plume counts the same, whatever its size."""
    return ((losses * smoke).sum(dim=1) / smoke.sum(dim=1).clamp(min=1e-6)).mean()
