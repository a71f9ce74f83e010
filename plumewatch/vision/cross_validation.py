"""Every sequence judged by a model that never saw its site, at a threshold set on the other folds' replays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from plumewatch.vision.datasets.inputs import no_distances
from plumewatch.vision.detector import Detector
from plumewatch.vision.errors import InputError
from plumewatch.vision.evaluation import (
    FalseAlarmFigures,
    FireFigures,
    FrameFigures,
    false_alarm_figures,
    fire_figures,
    frame_figures,
)
from plumewatch.vision.folds import Fold
from plumewatch.vision.hardships import HARDSHIPS
from plumewatch.vision.manifest import SENSITIVITIES, at_sensitivity
from plumewatch.vision.presets import Family
from plumewatch.vision.pyronear_vote import SUMS, voted
from plumewatch.vision.replay import Outcome, Replay, replay_all
from plumewatch.vision.reporting import Progress
from plumewatch.vision.thresholds import choose_threshold

SEEDS = (0, 1, 2)
ByFold = list[list[Replay]]


@dataclass(frozen=True)
class Run:
    name: str
    fires: FireFigures
    false_alarms: FalseAlarmFigures
    false_alarms_while_clear: int
    frames: FrameFigures
    vote_false_alarms: int | None
    """The fewest that Pyronear's vote gives at any sum that finds as many fires; None if none does."""
    sequences: tuple[Outcome, ...]


@dataclass(frozen=True)
class CrossValidation:
    thresholds: dict[str, float]
    """By each fold's sites."""
    starts: list[Run]
    sensitivities: list[Run]
    hardships: list[Run]


def cross_validate(models: Mapping[Path, Fold], hardships: Sequence[str], progress: Progress) -> CrossValidation:
    detectors, folds = [Detector(str(model)) for model in models], list(models.values())
    for detector, fold in zip(detectors, folds, strict=True):
        if seen := next(filter(detector.manifest.has_seen, fold.held_out), None):
            raise InputError(
                f"{detector.manifest.name} trained on the site or the fire of {seen.name}, so it cannot judge it."
            )

    def replayed(title: str, **how: object) -> ByFold:
        return [
            replay_all(detector, fold.held_out, no_distances, f"{title}: fold {number}", progress, **how)
            for number, (detector, fold) in enumerate(zip(detectors, folds, strict=True), 1)
        ]

    whole = replayed("Whole sequences")
    others = ([one for replays in whole for one in replays if one.sequence in fold.kept] for fold in folds)
    thresholds = [choose_threshold(replays, Family.DEFAULT) for replays in others]
    starts = {"From the first frame": whole} | {
        (title := f"Random start {seed}"): replayed(title, start_seed=seed) for seed in SEEDS
    }
    return CrossValidation(
        {", ".join(fold.sites): threshold for fold, threshold in zip(folds, thresholds, strict=True)},
        [_run(name, replays, thresholds, with_vote=True) for name, replays in starts.items()],
        [_run(f"{level:+}", whole, [at_sensitivity(one, level) for one in thresholds]) for level in SENSITIVITIES],
        [_run(name, replayed(name, start_seed=SEEDS[0], hardship=HARDSHIPS[name]), thresholds) for name in hardships],
    )


def _run(name: str, by_fold: ByFold, thresholds: Sequence[float], *, with_vote: bool = False) -> Run:
    replays = [one.at_threshold(own) for fold, own in zip(by_fold, thresholds, strict=True) for one in fold]
    outcomes = tuple(one.outcome() for one in replays)
    fires = fire_figures(outcomes)
    return Run(
        name,
        fires,
        false_alarm_figures(outcomes),
        sum(one.false_alarms_while_clear for one in outcomes),
        frame_figures([frame for one in replays for frame in one.frames]),
        _fewest_by_vote(replays, fires.found) if with_vote else None,
        outcomes,
    )


def _fewest_by_vote(replays: Sequence[Replay], found: int) -> int | None:
    """The vote's sum is chosen with hindsight, which favours it."""
    votes = ([voted(one, least_sum).outcome() for one in replays] for least_sum in SUMS)
    return min((false_alarm_figures(one).count for one in votes if fire_figures(one).found >= found), default=None)
