"""Sets a model's threshold on sites that it has not seen."""

import statistics
from collections.abc import Sequence

from plumewatch.vision.evaluation.replay import Replay
from plumewatch.vision.evaluation.report import false_alarm_figures, fire_figures

UNCALIBRATED, PLATEAU = 0.5, 0.1
MISS_COST, MINUTE_COST = 10.0, 0.2
"""In false alarms."""


def choose_threshold(replays: Sequence[Replay]) -> float:
    """The middle one of those at which missed fires, delays and false alarms cost about the least.

    A few hours of footage leave a wide plateau, and either end of it is next to a mistake.
    """

    def cost(threshold: float) -> float:
        outcomes = [one.at_threshold(threshold).outcome() for one in replays]
        fires, false = fire_figures(outcomes), false_alarm_figures(outcomes).count
        return MISS_COST * fires.missed + MINUTE_COST * fires.found * (fires.mean_delay_s or 0) / 60 + false

    if any(one.policy.fitted for one in replays):
        percents = range(20, 81, 3)
    else:
        percents = range(40, 71, 2) if any(one.policy.learns_nuisances for one in replays) else range(4, 97, 4)
    costs = {percent / 100: cost(percent / 100) for percent in percents}
    least = min(costs.values())
    return statistics.median_low(one for one in costs if costs[one] < least + max(PLATEAU * least, 1))
