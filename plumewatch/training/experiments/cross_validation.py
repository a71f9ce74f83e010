"""Every site tested by networks, a verifier, a rule and a threshold that learnt nothing from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from plumewatch.core.progress import Progress
from plumewatch.training.verifier.trials import Grafts, VerdictEffect, grafts_into, rejecting_each
from plumewatch.vision.datasets.inputs import no_distances
from plumewatch.vision.evaluation.corruptions import CORRUPTIONS
from plumewatch.vision.evaluation.pyronear_vote import SUMS, voted
from plumewatch.vision.evaluation.replay import Outcome, Replay, replay_all
from plumewatch.vision.evaluation.report import (
    FalseAlarmFigures,
    FireFigures,
    FrameFigures,
    false_alarm_figures,
    fire_figures,
    frame_figures,
)
from plumewatch.vision.imaging.frames import is_dated
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.labels.records import LabelledSequence
from plumewatch.vision.tracking.policy import SENSITIVITIES

SEEDS = (0, 1, 2)
SCORE_BANDS = (0.1, 0.3, 0.5, 0.7, 0.9, 1.0)


@dataclass(frozen=True)
class Run:
    """Of the sequences that have a fire, unless a field says otherwise."""

    name: str
    fires: FireFigures
    false_alarms: FalseAlarmFigures
    false_alarms_while_clear: int
    frames: FrameFigures
    sequences: tuple[Outcome, ...]
    false_alarms_without_fire: int | None = None
    grafts: FireFigures | None = None
    vote_false_alarms: int | None = None
    """The fewest that Pyronear's vote gives at any sum that finds as many fires; None if none does."""
    vote_false_alarms_without_fire: int | None = None


@dataclass(frozen=True)
class ClearSite:
    site: str
    frames: int
    false_alarms: FalseAlarmFigures
    """With no hours and no rate if its times are not real."""
    grafts: FireFigures


@dataclass(frozen=True)
class Band:
    lowest: float
    highest: float
    detections: int
    on_plume: int


@dataclass(frozen=True)
class CrossValidation:
    thresholds: dict[str, float]
    """By each fold's sites."""
    starts: list[Run]
    sensitivities: list[Run]
    hardships: list[Run]
    clear_sites: list[ClearSite]
    real_days: FalseAlarmFigures
    """In all the footage with no fire whose times are real."""
    verdicts: list[VerdictEffect]
    bands: list[Band]


def cross_validate(
    models: Mapping[Path, Sequence[LabelledSequence]], hardships: Sequence[str], progress: Progress
) -> CrossValidation:
    """Each model is tested on its sequences, none of which it has seen."""
    folds = [(Detector(str(model)), sequences) for model, sequences in models.items()]

    def replayed(title: str, *, with_fire: bool = True, **how: object) -> list[Replay]:
        replays = []
        for number, (detector, sequences) in enumerate(folds, 1):
            chosen = [one for one in sequences if (one.onset_s is not None) == with_fire]
            replays += replay_all(detector, chosen, no_distances, f"{title}: fold {number}", progress, **how)
        return replays

    whole, clear = replayed("Whole sequences"), replayed("Footage with no fire", with_fire=False)
    grafts = Grafts.of(folds)
    grafted = grafts_into(grafts, [one.sequence for one in clear], progress)
    starts = [_run("From the first frame", whole, clear, grafted, with_vote=True)]
    starts += [_run(name := f"Random start {seed}", replayed(name, start_seed=seed), with_vote=True) for seed in SEEDS]
    return CrossValidation(
        {", ".join(sorted({one.site for one in sequences})): one.manifest.threshold for one, sequences in folds},
        starts,
        [
            _run(f"{level:+}", *([one.under(one.policy, level) for one in part] for part in (whole, clear, grafted)))
            for level in SENSITIVITIES
        ],
        [_run(name, replayed(name, start_seed=SEEDS[0], corruption=CORRUPTIONS[name])) for name in hardships],
        [_clear_site(site, clear, grafted) for site in sorted({one.sequence.site for one in clear})],
        false_alarm_figures([one.outcome() for one in clear if _is_timed(one)]),
        [rejecting_each(clear, level, grafts, progress) for level in (0, max(SENSITIVITIES)) if clear],
        _bands([*whole, *clear]),
    )


def _run(
    name: str,
    replays: Sequence[Replay],
    clear: Sequence[Replay] = (),
    grafted: Sequence[Replay] = (),
    *,
    with_vote: bool = False,
) -> Run:
    outcomes = tuple(one.outcome() for one in replays)
    fires = fire_figures(outcomes)
    return Run(
        name,
        fires,
        false_alarm_figures(outcomes),
        sum(one.false_alarms_while_clear for one in outcomes),
        frame_figures([frame for one in replays for frame in one.frames]),
        outcomes,
        _false_alarms(clear) if clear else None,
        fire_figures([one.outcome() for one in grafted]) if grafted else None,
        *(_fewest_by_vote(replays, clear, fires.found) if with_vote else ()),
    )


def _false_alarms(replays: Sequence[Replay]) -> int:
    return sum(one.outcome().false_alarms for one in replays)


def _fewest_by_vote(replays: Sequence[Replay], clear: Sequence[Replay], found: int) -> tuple[int | None, int | None]:
    """The vote's sum is chosen with hindsight, which favours it."""
    counts = []
    for least_sum in SUMS:
        outcomes = [voted(one, least_sum).outcome() for one in replays]
        if fire_figures(outcomes).found >= found:
            counts.append(
                (false_alarm_figures(outcomes).count, _false_alarms([voted(one, least_sum) for one in clear]))
            )
    with_fire, without = min(counts, key=sum) if counts else (None, None)
    return with_fire, without if clear else None


def _is_timed(one: Replay) -> bool:
    return is_dated(one.sequence.frames[0].time_s)


def _clear_site(site: str, clear: Sequence[Replay], grafted: Sequence[Replay]) -> ClearSite:
    own = [one for one in clear if one.sequence.site == site]
    false = false_alarm_figures([one.outcome() for one in own])
    return ClearSite(
        site,
        sum(len(one.frames) for one in own),
        false if all(map(_is_timed, own)) else FalseAlarmFigures(false.count, 0, None, None),
        fire_figures([one.outcome() for one in grafted if one.sequence.site == site]),
    )


def _bands(replays: Sequence[Replay]) -> list[Band]:
    """Detections up to the frame on which they ring. Later ones would only repeat it."""
    scored = []
    for one in replays:
        rung = set[int]()
        for frame in one.frames:
            scored += [
                (found.score, frame.is_on_plume(found.box)) for found in frame.detections if found.alarm not in rung
            ]
            rung |= {found.alarm for found in frame.detections if found.alarm}
    bands = ((low, high, [on for score, on in scored if low < score <= high]) for low, high in pairwise(SCORE_BANDS))
    return [Band(low, high, len(truths), sum(truths)) for low, high, truths in bands]
