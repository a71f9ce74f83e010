"""Sets a model's threshold on sites that it has not seen."""

import statistics
from collections import Counter
from collections.abc import Sequence

from plumewatch.vision.evaluation import false_alarm_figures, fire_figures
from plumewatch.vision.labels.records import LabelledSequence
from plumewatch.vision.presets import Family
from plumewatch.vision.replay import Replay

UNCALIBRATED = 0.5
MISS_COST, MINUTE_COST = 10.0, 0.2
"""In false alarms."""


def split_by_site(sequences: Sequence[LabelledSequence]) -> tuple[list[LabelledSequence], list[LabelledSequence]]:
    """Sequences to learn from, and about a third from other sites to judge on. No fire is in both."""
    counts = Counter(sequence.site for sequence in sequences)
    held_out: list[LabelledSequence] = []
    for site in sorted(counts, key=lambda site: (-counts[site], site))[1::2]:
        if 3 * len(held_out) < len(sequences):
            held_out += [sequence for sequence in sequences if sequence.site == site]
    sites, fires = {one.site for one in held_out}, {fire for one in held_out for fire in one.fires}
    kept = [one for one in sequences if one.site not in sites and fires.isdisjoint(one.fires)]
    # With no fire to find, the quietest threshold would win.
    has_smoke = all(any(frame.marks for one in part for frame in one.frames) for part in (kept, held_out))
    return (kept, held_out) if has_smoke else (list(sequences), [])


def choose_threshold(replays: Sequence[Replay], family: Family) -> float:
    """The middle one of those at which missed fires, delays and false alarms cost about the least.

    A few hours of footage leave a wide plateau, and either end of it is next to a mistake.
    """

    def cost(threshold: float) -> float:
        outcomes = [one.at_threshold(threshold).outcome() for one in replays]
        fires, false = fire_figures(outcomes), false_alarm_figures(outcomes).count
        return MISS_COST * fires.missed + MINUTE_COST * fires.found * (fires.mean_delay_s or 0) / 60 + false

    percents = range(40, 71, 2) if family is Family.DEFAULT else range(4, 97, 4)
    costs = {percent / 100: cost(percent / 100) for percent in percents}
    return statistics.median_low(one for one in costs if costs[one] < min(costs.values()) + 1)
