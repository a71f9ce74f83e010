"""Ultralytics' networks and loss, on the paper's samples."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel, load_checkpoint
from ultralytics.utils import LOGGER

from plumewatch.core.errors import InputError, ModelError
from plumewatch.training.models.default.task import DefaultTask
from plumewatch.training.models.multichannel_yolo.augmentation import RUNS
from plumewatch.training.models.multichannel_yolo.network import MultichannelYolo
from plumewatch.training.models.multichannel_yolo.sampler import Window, count_windows, endless_windows
from plumewatch.training.models.task import Fit, TrainingTask, batch_of, has_bfloat16, yolo_targets
from plumewatch.vision.channels.data_models import DATA_MODELS
from plumewatch.vision.labels.records import Truth

WINDOW_PX_BY_BUDGET = {"full": 640, "small": 256}
FRESH_PER_BATCH = {"full": 16, "small": 4}
"""On a CPU, making a frame's channels costs as much as learning from its window, so windows are used again."""
BATCH, EPOCHS, SMALL_STEPS, TUNING_STEPS = 16, 100, 1500, 400
SHUFFLED = 1024


class Yolo(nn.Module):
    """Gives rows of centre x, centre y, width, height and score, for an input of any size that 32 divides."""

    def __init__(self, name: str, channels: int) -> None:
        super().__init__()
        LOGGER.setLevel("WARNING")
        yolo: Any = DetectionModel(f"{name}.yaml", ch=channels, nc=1, verbose=False)  # type: ignore[no-untyped-call]
        self.yolo, yolo.args, head = yolo, get_cfg(), yolo.model[-1]
        head.export, head.dynamic, head.format = True, True, "onnx"

    def forward(self, channels: Tensor) -> Any:
        return self.yolo.predict(channels.float() / 255)


class YoloTask(TrainingTask):
    def __init__(self, fit: Fit) -> None:
        super().__init__(fit)
        samples = sum(map(count_windows, fit.sequences)) * (RUNS if fit.preset.augment else 1)
        usual = math.ceil(EPOCHS * samples / BATCH) if fit.preset.budget == "full" else SMALL_STEPS
        self.steps = fit.preset.steps or (TUNING_STEPS if fit.is_tuning else usual)
        self.learning_rate = 2e-4 if fit.is_tuning else 2e-3

    def build(self, *, pretrained: bool) -> Yolo:
        network = Yolo(self.preset.network, len(DATA_MODELS[self.preset.data_model]))
        if (start := self.fit.start_from) and start.suffix == ".pt":
            try:
                network.yolo.load(load_checkpoint(str(start))[0], verbose=False)  # type: ignore[no-untyped-call]
            except Exception as error:
                raise ModelError(f"{start.name} is not an Ultralytics checkpoint that can be loaded safely.") from error
        return network

    def begin(self, rng: np.random.Generator) -> None:
        if not any(
            frame.truth is Truth.SMOKE or self.fit.is_tuning
            for one in self.fit.sequences
            if count_windows(one)
            for frame in one.frames
        ):
            raise InputError("No training frame has all of its smoke outlined, and a YOLO needs some.")
        preset, self._rng = self.preset, rng
        self._fresh = endless_windows(
            rng,
            self.fit.sequences,
            preset.data_model,
            WINDOW_PX_BY_BUDGET[preset.budget],
            augment=preset.augment,
            distances=self.fit.distances,
        )
        self._pool: list[Window] = [next(self._fresh) for _ in range(min(SHUFFLED // 2, 4 * self.steps))]

    def loss(self, network: Yolo, device: torch.device) -> Tensor:
        self._pool += [next(self._fresh) for _ in range(FRESH_PER_BATCH[self.preset.budget])]
        del self._pool[:-SHUFFLED]
        batch = [self._pool[index] for index in self._rng.integers(len(self._pool), size=BATCH)]
        targets = yolo_targets((one.boxes for one in batch), device)
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            predictions = network(batch_of([one.channels for one in batch], device))
        exact = {
            name: value.float() if isinstance(value, Tensor) else [part.float() for part in value]
            for name, value in predictions.items()
        }
        loss: Tensor = network.yolo.loss(targets, exact)[0].sum() / BATCH
        return loss


class MultichannelYoloTask(DefaultTask):
    """The shipped YOLO, which learns from the default's scenes and with its loss."""

    def build(self, *, pretrained: bool) -> MultichannelYolo:
        return MultichannelYolo(self.preset.data_model)

    def uses_bfloat16(self, device: torch.device) -> bool:
        return has_bfloat16(device)
