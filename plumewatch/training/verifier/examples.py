"""Replays in which the verifier looks at every track that it can learn from, as filmed and as staged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from plumewatch.core.progress import Progress
from plumewatch.training.augmentation.copy_paste import plume_clip
from plumewatch.training.data.scenes import DRIFTS_FOR_S, with_drift
from plumewatch.training.verifier.grafts import for_training, refilmed
from plumewatch.vision.evaluation.replay import ANYWHERE, Replay, ReplayedFrame, on_every_core, replay
from plumewatch.vision.imaging.arrays import Vector
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.verifier import FEATURES, Head
from plumewatch.vision.labels.records import LabelledSequence
from plumewatch.vision.tracking.alarm_decision import Verified
from plumewatch.vision.tracking.policy import Policy
from plumewatch.vision.tracking.rule import Rule

EARLY_FOR_S = 720.0
"""Later smoke has long since rung."""
REFILMINGS, STAGINGS, STAGINGS_WITHOUT_FIRE = 4, 8, 24
"""Of each sequence. Footage with no fire of its own gets more, or its landscape would come to mean no smoke."""
NEVER_RINGS = Policy(0.5, Rule(bias=-50), learns_nuisances=True)
_UNUSED = np.zeros(FEATURES, np.float16)
BLANK_HEAD = Head(_UNUSED.astype(np.float32), 0, np.ones(FEATURES, np.float32))


@dataclass(frozen=True)
class Example:
    replay: Replay
    is_real: bool
    """Whether its smoke and its nuisances are the footage's own."""
    is_unseen: bool
    """By the networks that found its detections."""

    def looks(self, head: Head = BLANK_HEAD) -> list[tuple[Verified, bool]]:
        """Each with whether it was at smoke."""
        decided = self.replay.decided(replace(NEVER_RINGS, head=head))
        looks = (
            (one, truth_of(self.replay, frame, one.box)) for frame, made in decided if made for one in made.verified
        )
        return [(one, truth) for one, truth in looks if truth is not None]


def truth_of(made: Replay, frame: ReplayedFrame, box: Box) -> bool | None:
    """Whether a box holds early smoke. None where that is in doubt, as beside a plume."""
    sequence, label = made.sequence, frame.label
    if frame.is_on_plume(box):
        is_early = label.time_s - (sequence.first_seen_s or 0) <= EARLY_FOR_S
        is_mostly_on = any(box.shared_area(one) > 0.3 * min(box.area, one.area) for one in frame.plume)
        return (is_early and is_mostly_on and ANYWHERE not in frame.plume) or None
    if label.has_smoke:
        near = (
            one for late_s in (-DRIFTS_FOR_S, 0, DRIFTS_FOR_S) for one in sequence.nearest_boxes(label.time_s + late_s)
        )
        return False if label.is_complete and not any(box.overlaps(with_drift(one)) for one in near) else None
    return False if made.is_false(frame, box) else None


def examples_of(
    detector: Detector, filmed: Sequence[Replay], progress: Progress, *, seed: int = 0, most: float = math.inf
) -> list[Example]:
    """From each replay as it is, and from at most `most` staged ones. Only these sequences lend plumes."""
    sequences = [one.sequence for one in filmed]
    donors = [(one, clip) for one in sequences if (clip := plume_clip(one))]

    def example(made: Replay, *, is_real: bool) -> Example:
        return Example(_described(made), is_real, not detector.manifest.has_seen(made.sequence))

    def staged(task: tuple[LabelledSequence, int]) -> Example | None:
        host, number = task
        rng = np.random.default_rng([seed, abs(number), number < 0, *host.name.encode()])
        if number < 0:
            return example(replay(detector, host, corruption=refilmed(rng, host)), is_real=True)
        lent = [donors[rng.integers(len(donors))]] if donors else []
        host = replace(host, fires=(*host.fires, *(fire for one, _ in lent for fire in one.fires)))
        stage = for_training(rng, host, [clip for _, clip in lent])
        return example(replay(detector, host, corruption=stage), is_real=False) if stage else None

    tasks = [(one, number) for one in sequences for number in _numbers(one)]
    chosen = [
        tasks[index] for index in np.random.default_rng(seed).permutation(len(tasks))[: int(min(most, len(tasks)))]
    ]
    real = on_every_core(lambda one: example(one, is_real=True), filmed, "Verifying the footage", progress)
    return [*real, *filter(None, on_every_core(staged, chosen, "Verifying staged footage", progress))]


def _numbers(host: LabelledSequence) -> range:
    """Those below 0 film it again."""
    has_subject = any(frame.marks or frame.negatives for frame in host.frames)
    return range(-REFILMINGS * has_subject, STAGINGS if host.onset_s else STAGINGS_WITHOUT_FIRE)


def _described(made: Replay) -> Replay:
    """With the features of all its useful looks at hand, and no pixels."""

    def recorded(frame: ReplayedFrame) -> ReplayedFrame:
        if not (frame.output and (describe := frame.output.describe)):
            return frame

        def noting(box: Box) -> Vector:
            return known.setdefault(box, _UNUSED if truth_of(made, frame, box) is None else describe(box))

        known = noted.setdefault(frame.label.at, {})
        return replace(frame, output=replace(frame.output, describe=noting))

    noted: dict[int, dict[Box, Vector]] = {}
    Example(replace(made, frames=tuple(map(recorded, made.frames))), True, True).looks()
    frames = (
        replace(one, output=replace(one.output, describe=noted[one.label.at].__getitem__))
        if one.output and one.output.describe
        else one
        for one in made.frames
    )
    return replace(made, frames=tuple(frames))
