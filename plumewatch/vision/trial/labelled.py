"""Labelled sequences as a trial: each is a view, and its labels stand in for the log."""

from collections.abc import Iterator
from datetime import UTC, datetime

from plumewatch.core.zones import find_zone
from plumewatch.vision.datasets.inputs import picture_of
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.labels.records import LabelledSequence
from plumewatch.vision.recordings.sources import Source
from plumewatch.vision.trial.fire_log import Fire


def source_of(sequence: LabelledSequence) -> Source:
    def frames() -> Iterator[Frame]:
        for one in sequence.frames:
            yield Frame(picture_of(one, sequence), datetime.fromtimestamp(one.time_s, UTC), one.path.name, one.series)

    return Source(sequence.name, len(sequence.frames), frames, sequence.place, find_zone(sequence.zone))


def fire_of(sequence: LabelledSequence) -> Fire | None:
    if not (smoking := [one for one in sequence.frames if one.has_smoke]):
        return None
    started, ended = (datetime.fromtimestamp(one.time_s, find_zone(sequence.zone)) for one in (smoking[0], smoking[-1]))
    plume = sequence.nearest_boxes if any(one.marks for one in smoking) else None
    return Fire(
        sequence.camera or sequence.name, (sequence.name,), started, None, ended, ", ".join(sequence.fires), plume
    )
