"""The paper's training: cross-entropy, Nadam, and the epoch with the best validation figures."""

import math
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from plumewatch.core.sampling import evenly
from plumewatch.training.models.default.task import DefaultTask
from plumewatch.training.models.mosaic_efficientnet.dense import DenseEfficientNet
from plumewatch.training.models.mosaic_efficientnet.network import GRID, SIZE, Mosaic, cells_under
from plumewatch.training.models.task import Fit, TrainingTask, batch_of
from plumewatch.vision.channels.data_models import SCREEN_PIXELS
from plumewatch.vision.channels.memory import observe
from plumewatch.vision.datasets.inputs import picture_of
from plumewatch.vision.evaluation.metrics import partial_auroc
from plumewatch.vision.imaging.arrays import Channels, Pixels
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.resize import stretched
from plumewatch.vision.inference.presets import Preset, Tuning
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence

SMOKE_SHARE, AUGMENTED_SHARE = 15 / (15 + 27), 2 / 3
EPOCHS = {"full": 40, "small": 6}
SMALL_EPOCH_STEPS, SMALL_VALIDATION, SMALL_BATCH = 60, 120, 8
SMALL_RATE = 5e-4
"""The paper's rate needs its hundreds of thousands of pictures."""
Shot = tuple[LabelledFrame, LabelledSequence]


def tuning_of(preset: Preset) -> Tuning:
    return preset.tuning or (
        Tuning() if preset.budget == "full" else Tuning(learning_rate=SMALL_RATE, batch=SMALL_BATCH)
    )


def input_of(image: Pixels) -> Channels:
    return stretched(observe(None, image, 0, "rgb").channels, *SIZE)


def image_of(shot: Shot) -> Pixels:
    return picture_of(*shot).reduced(SCREEN_PIXELS)


def labelled_shots(sequences: tuple[LabelledSequence, ...]) -> list[Shot]:
    return [(frame, one) for one in sequences for frame in one.frames if frame.has_smoke or frame.is_clear]


def augmented(rng: Generator, image: Pixels, boxes: list[Box]) -> tuple[Pixels, list[Box]]:
    """A flip, a small shift, and another brightness and contrast."""
    if rng.random() < 0.5:
        image, boxes = cv2.flip(image, 1), [Box(1 - box.x1, box.y0, 1 - box.x0, box.y1) for box in boxes]
    dx, dy = rng.uniform(-0.05, 0.05, 2)
    if all(box.moved(dx, dy).clipped().area > box.area / 2 for box in boxes):
        height, width = image.shape[:2]
        shift = np.array([[1, 0, round(dx * width)], [0, 1, round(dy * height)]], np.float32)
        image = cv2.warpAffine(image, shift, (width, height), borderMode=cv2.BORDER_REPLICATE)
        boxes = [box.moved(dx, dy).clipped() for box in boxes]
    contrast = rng.uniform(0.8, 1.2)
    return cv2.addWeighted(image, contrast, image, 0, 128 * (1 - contrast) + rng.uniform(-25, 25)), boxes


class MosaicTask(TrainingTask):
    def __init__(self, fit: Fit) -> None:
        super().__init__(fit)
        self._tuning, is_full = tuning_of(fit.preset), fit.preset.budget == "full"
        shots = [(frame, one) for one in fit.sequences for frame in one.frames]
        self._smoke = [shot for shot in shots if shot[0].marks]
        self._clear = [shot for shot in shots if shot[0].is_clear or (shot[0].negatives and not shot[0].marks)]
        pictures = (len(self._smoke) + len(self._clear)) * (3 if fit.preset.augment else 1)
        per_epoch = fit.preset.steps or (math.ceil(pictures / self._tuning.batch) if is_full else SMALL_EPOCH_STEPS)
        self.steps = per_epoch * (1 if fit.is_tuning else EPOCHS[fit.preset.budget])
        self.learning_rate = self._tuning.learning_rate / (5 if fit.is_tuning else 1)
        validation = labelled_shots(fit.validation)
        self._validation = validation if is_full else evenly(validation, SMALL_VALIDATION)
        if len({frame.has_smoke for frame, _ in self._validation}) == 2:
            self.epoch_steps = per_epoch

    def build(self, *, pretrained: bool) -> Mosaic:
        return Mosaic(self.preset.network, self._tuning, pretrained=pretrained)

    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        betas, decay = (self._tuning.beta1, self._tuning.beta2), self._tuning.weight_decay
        return torch.optim.NAdam(network.parameters(), self.learning_rate, betas, weight_decay=decay)

    def rate_at(self, progress: float) -> float:
        return self.learning_rate

    def begin(self, rng: Generator) -> None:
        self._rng = rng

    def loss(self, network: Mosaic, device: torch.device) -> Tensor:
        inputs, targets, weights = zip(*(self._sample(network.cells) for _ in range(self._tuning.batch)), strict=True)
        logits = network.logits(network.features(batch_of(list(inputs), device)))
        target, weight = (torch.from_numpy(np.stack(grids)).to(device) for grids in (targets, weights))
        return functional.binary_cross_entropy_with_logits(logits, target, weight)

    def _sample(self, cells: int) -> tuple[Channels, Any, Any]:
        """With each cell's target, and whether that is known."""
        shots = self._smoke if self._rng.random() < SMOKE_SHARE or not self._clear else self._clear
        frame, _ = shot = shots[int(self._rng.integers(len(shots)))]
        image, boxes = image_of(shot), [*frame.boxes, *(one.box for one in frame.negatives)]
        if self.preset.augment and self._rng.random() < AUGMENTED_SHARE:
            image, boxes = augmented(self._rng, image, boxes)
        target = cells_under(boxes[: len(frame.marks)], cells)
        # A rejection speaks for its region's cells alone, and so not for a plain network's one.
        known = cells_under(boxes, cells) if cells > 1 else target
        return input_of(image), target, np.ones_like(target) if frame.is_complete else known

    @torch.no_grad()
    def validate(self, network: nn.Module, device: torch.device) -> dict[str, float]:
        """pAUROC decides, but the best one may belong to a network that is too shy to use, so the finds count too."""
        scores = [float(network(batch_of([input_of(image_of(shot))], device)).max()) for shot in self._validation]
        is_smoke = [frame.has_smoke for frame, _ in self._validation]
        area, found = partial_auroc(scores, is_smoke) or 0, float(np.mean(np.array(scores)[is_smoke] >= 0.5))
        return {"pauroc": round(area, 4), "found": round(found, 4), "score": round(area + found / 2, 4)}


class DenseEfficientNetTask(DefaultTask):
    """The shipped mosaic, which learns from the default's scenes and with its loss."""

    def build(self, *, pretrained: bool) -> DenseEfficientNet:
        return DenseEfficientNet(GRID, pretrained=pretrained)


class PlainEfficientNetTask(DefaultTask):
    """The same network with one output. It is told whether a sample shows smoke, and not where."""

    def build(self, *, pretrained: bool) -> DenseEfficientNet:
        return DenseEfficientNet(1, pretrained=pretrained)

    def smoke_loss(self, logits: Tensor, smoke: Tensor, clear: Tensor) -> tuple[Tensor, Tensor]:
        has_smoke = smoke.sum(dim=1) > 0
        best = logits.masked_fill((clear == 0) & ~has_smoke[:, None], -30).amax(dim=1)
        return functional.binary_cross_entropy_with_logits(best, has_smoke.float()), best.detach().sigmoid()
