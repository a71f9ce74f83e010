"""The statistics that detectors are compared by."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

PARTIAL_ROC_LIMIT = 0.05


@dataclass(frozen=True, slots=True)
class OperatingPoint:
    confidence: float
    precision: float
    recall: float
    f1: float


def operating_point(scores: Sequence[float], hits: Sequence[bool], positives: int, confidence: float) -> OperatingPoint:
    """`hits` says which scored guesses are right; `positives` is how many there were to find."""
    accepted = np.asarray(scores) >= confidence
    right, guesses = int(np.asarray(hits, bool)[accepted].sum()), int(accepted.sum())
    return OperatingPoint(
        confidence, right / max(guesses, 1), right / max(positives, 1), 2 * right / max(guesses + positives, 1)
    )


def average_precision(scores: Sequence[float], hits: Sequence[bool], positives: int) -> float:
    """The area under the precision-recall curve's upper envelope."""
    right, wrong = _counts_by_threshold(scores, hits)
    envelope = np.maximum.accumulate((right / (right + wrong))[::-1])[::-1]
    return float(np.diff(right, prepend=0) @ envelope / max(positives, 1))


def roc(scores: Sequence[float], is_smoke: Sequence[bool]) -> tuple[list[float], list[float]]:
    """The shares of false and of true frames, as the threshold falls."""
    right, wrong = _counts_by_threshold(scores, is_smoke)
    return [0.0, *(wrong / max(wrong[-1], 1))], [0.0, *(right / max(right[-1], 1))]


def partial_auroc(scores: Sequence[float], is_smoke: Sequence[bool]) -> float | None:
    """The area under the ROC curve up to 5% false positives, scaled so that 5 is perfect."""
    if all(is_smoke) or not any(is_smoke):
        return None
    false, found = roc(scores, is_smoke)
    within = int(np.searchsorted(false, PARTIAL_ROC_LIMIT, side="right"))
    at_limit = np.interp(PARTIAL_ROC_LIMIT, false[within - 1 : within + 1], found[within - 1 : within + 1])
    return 100 * float(np.trapezoid([*found[:within], at_limit], [*false[:within], PARTIAL_ROC_LIMIT]))


def poisson_interval(count: int) -> tuple[float, float]:
    """The exact (Garwood) 95% interval for the mean behind a count."""
    return float(scipy.special.gammaincinv(count, 0.025)) if count else 0.0, float(
        scipy.special.gammaincinv(count + 1, 0.975)
    )


def _counts_by_threshold(scores: Sequence[float], hits: Sequence[bool]) -> tuple[np.ndarray, np.ndarray]:
    """Right and wrong guesses at or above each distinct score, from the highest down."""
    _, level = np.unique(-np.asarray(scores, float), return_inverse=True)
    is_hit = np.asarray(hits, float)
    return np.bincount(level, is_hit).cumsum(), np.bincount(level, 1 - is_hit).cumsum()
