"""What footage with no fire can show of a model: whether it would find one there, and what verdicts would save."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plumewatch.core.progress import Progress
from plumewatch.training.augmentation.copy_paste import Clip, plume_clip
from plumewatch.training.verifier.grafts import for_testing
from plumewatch.vision.evaluation.replay import Replay, on_every_core, replay
from plumewatch.vision.imaging.arrays import Vector
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence
from plumewatch.vision.tracking.precedents import Likeness, Precedent, Precedents

GRAFTS_PER_SEQUENCE, GRAFTS_PER_REJECTION = 4, 3


@dataclass(frozen=True)
class Grafts:
    """For each site: the model that has not seen it, and real plumes that it has not seen either."""

    by_site: dict[str, tuple[Detector, list[Clip]]]

    @classmethod
    def of(cls, folds: Sequence[tuple[Detector, Sequence[LabelledSequence]]]) -> "Grafts":
        by_site = dict[str, tuple[Detector, list[Clip]]]()
        for detector, sequences in folds:
            clips = list(filter(None, map(plume_clip, sequences)))
            by_site |= {one.site: (detector, clips) for one in sequences}
        return cls(by_site)

    def replayed(
        self, host: LabelledSequence, seed: int, spot: tuple[LabelledFrame, Box] | None = None
    ) -> Replay | None:
        detector, clips = self.by_site[host.site]
        staged = for_testing(np.random.default_rng([seed, *host.name.encode()]), host, clips, spot)
        return replay(detector, host, corruption=staged) if staged else None


@dataclass(frozen=True)
class VerdictEffect:
    sensitivity: int
    false_alarms: int
    false_alarms_if_rejected: int
    grafts: int
    """Plain plumes at the times and places of the rejected alarms."""
    grafts_found: int
    grafts_found_if_rejected: int


def grafts_into(grafts: Grafts, hosts: Sequence[LabelledSequence], progress: Progress) -> list[Replay]:
    tasks = [(host, seed) for host in hosts for seed in range(GRAFTS_PER_SEQUENCE)]
    return list(filter(None, on_every_core(lambda task: grafts.replayed(*task), tasks, "Grafting plumes", progress)))


def rejecting_each(clear: Sequence[Replay], sensitivity: int, grafts: Grafts, progress: Progress) -> VerdictEffect:
    """The footage in order, as one network of cameras in one day, with each alarm rejected as it rings."""
    precedents, spots = list[Precedent](), []

    def verdicts(box: Box, appearance: Vector | None) -> Likeness:
        return Precedents(precedents).likeness(box, appearance)

    for one in sorted(clear, key=lambda one: one.sequence.name):
        for frame, followed in one.decided(one.policy, sensitivity, verdicts):
            for track in followed.rung if followed else ():
                appearance = followed.appearances.get(track.alarm or 0) if followed else None
                precedents.append(Precedent(len(precedents), False, 0, track.box.area, appearance))
                spots.append((one.sequence, (frame.label, track.box)))
    tasks = [
        (host, index * GRAFTS_PER_REJECTION + turn, spot)
        for index, (host, spot) in enumerate(spots)
        for turn in range(GRAFTS_PER_REJECTION)
    ]
    grafted = list(
        filter(None, on_every_core(lambda task: grafts.replayed(*task), tasks, "Grafting on rejections", progress))
    )
    return VerdictEffect(
        sensitivity,
        sum(one.under(one.policy, sensitivity).outcome().false_alarms for one in clear),
        len(precedents),
        len(grafted),
        sum(one.under(one.policy, sensitivity).outcome().found for one in grafted),
        sum(one.under(one.policy, sensitivity, verdicts).outcome().found for one in grafted),
    )
