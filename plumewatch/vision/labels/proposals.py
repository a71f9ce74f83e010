"""The model's guess at a sequence's plumes, for a curator to accept or ignore."""

from collections import defaultdict
from collections.abc import Iterable

from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.labels.outlines import tidy
from plumewatch.vision.labels.records import Origin
from plumewatch.vision.labels.sheets import Key, Plume
from plumewatch.vision.pipeline import ViewState, step

WEAKEST_KEPT = 0.3


def keys_of(sightings: Iterable[tuple[int, Detection]], model: str) -> tuple[Key, ...]:
    """From one alarm's detections and their times: a box for each frame on which the model was fairly sure."""
    by_time = defaultdict(list)
    for at, found in sightings:
        if found.score >= WEAKEST_KEPT and found.box.clipped().area:
            by_time[at].append(found.box)
    return tuple(Key(at, tidy(Box.around(by_time[at])), Origin.MODEL, who=model) for at in sorted(by_time))


def propose(detector: Detector, frames: Iterable[tuple[int, Frame]]) -> list[Plume]:
    state, by_alarm = ViewState(), defaultdict(list)
    for at, frame in frames:
        state, decision = step(detector, state, frame)
        for found in decision.detections:
            if found.alarm:
                by_alarm[found.alarm].append((at, found))
    return [Plume(keys) for found in by_alarm.values() if (keys := keys_of(found, detector.manifest.name))]
