"""The two logistic regressions: the verifier's head, and the decision rule."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from plumewatch.training.verifier.examples import Example
from plumewatch.vision.imaging.arrays import Plane, Vector
from plumewatch.vision.inference.odds import shifted
from plumewatch.vision.inference.verifier import Head
from plumewatch.vision.tracking.rule import Cues, Rule

HEAD_FREEDOM, RULE_FREEDOM = 5e-4, 1.0
"""The inverse strengths of their L2 penalties."""
FEWEST_LOOKS, FULL_WEIGHT_UP_TO = 10, 15
LOOKS_PER_TRACK = {True: 3, False: 12}
"""At smoke, which soon rings, and at the rest, which lingers."""
REAL_HEAD_WEIGHT, REAL_RULE_WEIGHT = 1.5, 2.0
BOUNDS = {"smallness": (-0.6, 0), "company": (-1, 0), "young": (-3, 0), "restless": (-0.5, 0), "habit": (-1, 0)}
"""Doubt is bounded, so that plain smoke rings in the most doubtful view. The other cues only speak for smoke."""
CLEAR_YES, WORTH_A_LOOK = 1.75, 0.7
"""The verifier looks where those log-odds of its own would lift the score to that. More looks find no more."""


class Features(NamedTuple):
    """Those of one example, as arrays."""

    example: Example
    features: Plane
    is_smoke: Vector

    @classmethod
    def of(cls, example: Example) -> "Features":
        looks = example.looks()
        return cls(example, np.array([one.features for one, _ in looks]), np.array([truth for _, truth in looks], bool))

    @property
    def weights(self) -> Vector:
        """An hour of one flare is not sixty times the lesson of a minute."""
        counts = np.bincount(self.is_smoke, minlength=2)[self.is_smoke.astype(int)]
        weights: Vector = np.minimum(np.sqrt(FULL_WEIGHT_UP_TO / counts), 1)
        return weights * (REAL_HEAD_WEIGHT if self.example.is_real else 1)


def fit_head(looks: Sequence[Features], start: Head | None = None) -> Head | None:
    """Smoke and the rest weigh the same. It stays near `start`. None with too few looks of either kind."""
    looks = [one for one in looks if len(one.is_smoke)]
    is_smoke = np.concatenate([np.zeros(0, bool), *(one.is_smoke for one in looks)])
    if not _has_enough(is_smoke):
        return None
    features = np.concatenate([one.features for one in looks], dtype=np.float32)
    weights = np.concatenate([one.weights for one in looks])
    weights /= np.bincount(is_smoke, weights)[is_smoke.astype(int)]
    mean, spread = features.mean(axis=0), start.spread if start else features.std(axis=0) + 1e-6
    offset = features @ start.weights + start.bias if start else 0
    bias, slopes = _logistic((features - mean) / spread, is_smoke, weights, HEAD_FREEDOM, offset=offset)
    slopes = (slopes / spread).astype(np.float32)
    bias -= float(slopes @ mean)
    return Head(slopes + start.weights, bias + start.bias, spread) if start else Head(slopes, bias, spread)


def fit_rule(examples: Sequence[tuple[Example, Head]]) -> Rule | None:
    """On each track's first looks, through a head that has not learnt from it. None with too few of either kind."""
    rows = []
    for example, head in examples:
        counts = Counter[tuple[int, float, bool]]()
        for one, truth in example.looks(head):
            counts[track := (one.track.number, one.track.first_seen_s, truth)] += 1
            if counts[track] <= LOOKS_PER_TRACK[truth]:
                rows.append((truth, example.is_real, not example.replay.sequence.is_simulated, *one.cues))
    table = np.array(rows, np.float32).reshape(-1, 3 + len(Cues._fields))
    (is_smoke, is_real, is_filmed), cues = table[:, :3].T > 0, table[:, 3:]
    if not _has_enough(is_smoke):
        return None
    bounds = [BOUNDS.get(name, (0, 3)) for name in Cues._fields]
    bias, slopes = _logistic(cues, is_smoke, np.where(is_real, REAL_RULE_WEIGHT, 1), RULE_FREEDOM, bounds)
    # Staged footage is full of smoke, so the footage as filmed says what a score means.
    shift, odds = 0.0, cues[is_filmed] @ slopes + bias
    if _has_enough(is_smoke[is_filmed]):
        shift, _ = _logistic(cues[is_filmed, :0], is_smoke[is_filmed], np.ones(len(odds)), RULE_FREEDOM, offset=odds)
    named = dict(zip(Cues._fields, slopes.round(3).tolist(), strict=True))
    verifies_from = shifted(WORTH_A_LOOK, shift - CLEAR_YES * named["verifier"])
    return Rule(bias=round(bias + shift, 3), verifies_from=round(verifies_from, 3), **named)


def _has_enough(is_smoke: Vector) -> bool:
    return bool(np.bincount(is_smoke, minlength=2).min() >= FEWEST_LOOKS)


def _logistic(
    inputs: Plane,
    truth: Vector,
    weights: Vector,
    freedom: float,
    bounds: Sequence[tuple[float, float]] = (),
    offset: Vector | float = 0,
) -> tuple[float, Vector]:
    """The bias and the slopes."""
    weights = weights / weights.mean()

    def loss_and_gradient(terms: Vector) -> tuple[float, Vector]:
        slopes = terms[1:]
        odds = inputs @ slopes.astype(np.float32) + terms[0] + offset
        errors = weights * (expit(odds) - truth)
        loss = weights @ np.logaddexp(0, np.where(truth, -odds, odds)) + slopes @ slopes / 2 / freedom
        return loss, np.r_[errors.sum(), errors.astype(np.float32) @ inputs + slopes / freedom]

    limits = [(None, None), *bounds] if bounds else None
    start = np.zeros(inputs.shape[1] + 1)
    terms = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=limits, options={"maxiter": 100}).x
    return float(terms[0]), terms[1:]
