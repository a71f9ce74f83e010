"""Trains either of the default detector's networks."""

import numpy as np
import torch
from torch import Tensor

from plumewatch.training.learner import Fit, Learner, batch_of
from plumewatch.training.networks import DenseMosaic, Network, WindowYolo
from plumewatch.training.samples import SamplePool, cut_close_up, cut_crop

BATCH, POOL_CAPACITY = 24, 5000
STEPS, TUNING_STEPS = {"full": 4000, "small": 1000}, 400
FIRST_RATE, LATER_RATE, TUNING_RATE = 2e-3, 1e-3, 2e-4


class DefaultLearner(Learner):
    def __init__(self, fit: Fit) -> None:
        super().__init__(fit)
        self.steps = fit.preset.steps or (TUNING_STEPS if fit.is_tuning else STEPS[fit.preset.budget])
        self.learning_rate = TUNING_RATE if fit.is_tuning else LATER_RATE if fit.start_from else FIRST_RATE

    def build(self, *, pretrained: bool) -> Network:
        return (DenseMosaic if self.fit.part == "mosaic" else WindowYolo)(pretrained=pretrained)

    def begin(self, rng: np.random.Generator) -> None:
        cut, capacity = cut_crop if self.fit.part == "mosaic" else cut_close_up, min(POOL_CAPACITY, BATCH * self.steps)
        self._pool = SamplePool(rng, self.fit.sequences, cut, capacity, plain_share=0.5 if self.fit.is_tuning else 0)

    def loss(self, network: Network, device: torch.device) -> Tensor:
        samples = self._pool.batch(BATCH)
        loss, false_scores = network.loss(network.trunk(batch_of([one.channels for one in samples], device)), samples)
        for sample, score in zip(samples, false_scores.tolist(), strict=True):
            if not sample.boxes:
                sample.difficulty = score
        return loss
