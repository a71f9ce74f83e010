"""The editor's tracing and suggestions. Neither saves anything: the curator does."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from django.utils.translation import gettext as _

from plumewatch.apps.curation.evidence import Evidence, moment_of
from plumewatch.apps.registry.detectors import live_detector
from plumewatch.core.errors import InputError, PictureError
from plumewatch.core.sampling import evenly
from plumewatch.core.storage import store
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.labels import proposals, tracer
from plumewatch.vision.labels.outlines import bounds, fitted
from plumewatch.vision.labels.records import LabelledFrame, Origin
from plumewatch.vision.labels.sheets import Key, Plume

TRACER = "trace"
MOST_TRACED, MOST_MARKS, MOST_PROPOSED = 120, 40, 400
REACH_MS = 60 * 60_000
TRACED_PIXELS = 1920 * 1080


def trace(evidence: Evidence, plume: Plume) -> Plume:
    """Earlier tracing is done afresh, from the keys that anyone else made.

    It stays out of frames marked clear, and within the start and the end that a curator gave the plume.
    """
    given = [key for key in plume.keys if key.who != TRACER or key.by is not Origin.MODEL]
    stored = store().present(frame.file for frame in evidence.frames.values())
    frames = {frame.at: frame for frame in evidence.frames.values() if frame.file in stored}
    marks = {key.at: key for key in evenly([key for key in given if key.at in frames], MOST_MARKS)}
    if not marks:
        raise InputError(_("Mark the plume on a frame where it is plain to see, and then trace it."))
    first, last = min(marks), max(marks)
    near = [at for at in frames if first - REACH_MS <= at <= last + REACH_MS]
    times = sorted({*evenly(near, MOST_TRACED), *marks})
    boxes = tracer.trace(
        (_picture(frames[at]).reduced(TRACED_PIXELS) for at in times),
        _picture(frames[first]).reduced(TRACED_PIXELS),
        times,
        {times.index(at): bounds(key.outline) for at, key in marks.items()},
    )
    clear = [at for at, frame in frames.items() if frame.is_clear]
    after = max((at for at in clear if at < first), default=-1)
    if given[0].starts:
        after = max(after, given[0].at)
    before = min((at for at in clear if at > last), default=times[-1] + 1)
    keys, given_times = {key.at: key for key in given}, [key.at for key in given]
    for index, box in boxes.items():
        place = bisect_left(given_times, at := times[index])
        if at not in keys and after < at < before and not (place and given[place - 1].ends):
            nearest = min(given, key=lambda key: abs(key.at - at))
            keys[at] = Key(at, fitted(nearest.outline, box), Origin.MODEL, who=TRACER)
    return replace(plume, keys=tuple(keys[at] for at in sorted(keys)), is_draft=False)


def propose(evidence: Evidence) -> list[Plume]:
    """What the live model finds that nobody has outlined."""
    frames = evenly(list(evidence.frames.values()), MOST_PROPOSED)
    drawn = {frame.at: frame.boxes for frame in frames}

    def is_drawn(key: Key) -> bool:
        return any(bounds(key.outline).overlaps(box) for box in drawn[key.at])

    found = proposals.propose(live_detector(evidence.labelling.sequence.view.camera_id), _footage(frames))
    return [plume for plume in found if 2 * sum(map(is_drawn, plume.keys)) < len(plume.keys)]


def _footage(frames: Sequence[LabelledFrame]) -> Iterator[tuple[int, Frame]]:
    for frame in frames:
        with suppress(FileNotFoundError, PictureError):
            yield frame.at, Frame(_picture(frame), moment_of(frame.at), series=frame.series)


def _picture(frame: LabelledFrame) -> Picture:
    return Picture.from_bytes(store().read(frame.file))
