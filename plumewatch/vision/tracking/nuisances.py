"""What a view has learnt of its own flickers. The decision rule gives each lesson a weight."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.tracking.precedents import OUTGROWN_AT

COLUMNS, ROWS = 16, 12
LATELY_S, USUALLY_S, YOUNG_FOR_S = 1200.0, 86_400.0, 240.0
"""In time that the view was watched, so a night forgets nothing."""
LONGEST_STEP_S, FORGOTTEN_BELOW = 300.0, 1e-5
FLICKER_BELOW = 0.45
"""Only weaker scores teach, or a fire would teach its view to doubt it."""
HABIT_FROM = 0.02
"""The share of the time that a place must flicker to be doubted in full."""


@dataclass(frozen=True, slots=True)
class Nuisances:
    """Running means of weak scores, for each cell of a coarse grid that had any."""

    lately: dict[int, float] = field(default_factory=dict)
    usually: dict[int, float] = field(default_factory=dict)
    watched_s: float = 0.0
    """Since the view's memory last began."""

    @property
    def youth(self) -> float:
        return math.exp(-self.watched_s / YOUNG_FOR_S)

    def restlessness(self, box: Box) -> float:
        """Of the rest of the view. Drifting shadows fool the networks all over it."""
        near = _cells_under(box.grown(1 / COLUMNS, 1 / ROWS))
        elsewhere = sum(level for cell, level in self.lately.items() if cell not in near)
        return min(elsewhere / max(1 - math.exp(-self.watched_s / LATELY_S), 0.01), 1)

    def habit(self, box: Box) -> float:
        """Smoke that is larger than a cell or two has outgrown whatever flickers there."""
        is_small = box.area <= OUTGROWN_AT / (COLUMNS * ROWS)
        return min(is_small * self.usually.get(_cell_at(*box.centre), 0) / HABIT_FROM, 1)

    def after(self, detections: Sequence[Detection], elapsed_s: float) -> "Nuisances":
        step_s, scores = min(elapsed_s, LONGEST_STEP_S), dict[int, float]()
        for one in sorted((one for one in detections if one.score < FLICKER_BELOW), key=lambda one: one.score):
            scores[_cell_at(*one.box.centre)] = one.score
        lately, usually = (
            _running_means(means, scores, 1 - math.exp(-step_s / span_s))
            for means, span_s in [(self.lately, LATELY_S), (self.usually, USUALLY_S)]
        )
        return Nuisances(lately, usually, self.watched_s + step_s)

    def afresh(self) -> "Nuisances":
        """For a new memory of the same scene."""
        return Nuisances(usually=self.usually)


def _running_means(means: dict[int, float], scores: dict[int, float], weight: float) -> dict[int, float]:
    moved = {cell: means.get(cell, 0) * (1 - weight) + weight * scores.get(cell, 0) for cell in means | scores}
    return {cell: mean for cell, mean in moved.items() if mean >= FORGOTTEN_BELOW or cell in scores}


def _cell_at(x: float, y: float) -> int:
    return min(max(int(y * ROWS), 0), ROWS - 1) * COLUMNS + min(max(int(x * COLUMNS), 0), COLUMNS - 1)


def _cells_under(box: Box) -> set[int]:
    (top, left), (bottom, right) = (divmod(_cell_at(*corner), COLUMNS) for corner in (box[:2], box[2:]))
    return {row * COLUMNS + column for row in range(top, bottom + 1) for column in range(left, right + 1)}
