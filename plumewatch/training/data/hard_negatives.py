"""Finds where a model is wrong on frames that are known to be clear, so that training can dwell there."""

from dataclasses import replace

from plumewatch.vision.datasets.inputs import Distances
from plumewatch.vision.evaluation.replay import replay
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.odds import EVEN_ODDS
from plumewatch.vision.labels.frame_labels import crop_round
from plumewatch.vision.labels.records import LabelledSequence, Negative

SHARE_OF_CLEAR = 0.5
"""Near misses count too: tomorrow's cloud will be a little more like smoke than today's."""


def with_mistakes(detector: Detector, sequence: LabelledSequence, distances: Distances) -> LabelledSequence:
    last_clear = max((index for index, frame in enumerate(sequence.frames) if frame.is_clear), default=-1)
    replayed = replay(detector, replace(sequence, frames=sequence.frames[: last_clear + 1]), distances=distances).frames
    least = SHARE_OF_CLEAR * (EVEN_ODDS if detector.manifest.rule else detector.manifest.threshold)
    frames = list(sequence.frames)
    for index, one in enumerate(replayed):
        if one.label.is_clear:
            wrong = (Negative(crop_round(found.box, one.label), "", 0) for found in one.found if found.score >= least)
            frames[index] = one.label._replace(negatives=(*one.label.negatives, *wrong))
    return replace(sequence, frames=tuple(frames))
