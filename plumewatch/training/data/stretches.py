"""Which of a sequence's frames one replay takes."""

from itertools import takewhile
from pathlib import Path

from numpy.random import Generator

from plumewatch.core.errors import InputError, PictureError
from plumewatch.vision.channels.data_models import SCREEN_PIXELS
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence

LONGEST_REPLAY, CLOSEST_FRAMES_S = 40, 20.0
ALREADY_BURNING_SHARE = 0.17


def stretch_of(rng: Generator, sequence: LabelledSequence) -> list[LabelledFrame]:
    """Frames from a random start, so that the memory's age says nothing about onset."""
    apart = spaced(sequence.frames)
    clear = list(takewhile(lambda frame: frame.is_clear, apart))
    onsets = [
        index for index, frame in enumerate(apart) if frame.has_smoke and not (index and apart[index - 1].has_smoke)
    ]
    subjects = [
        index for index, frame in enumerate(apart) if frame.negatives or (frame.is_clear and index >= len(clear))
    ]
    if subjects and rng.random() < (0.5 if onsets else 0.8 if clear else 1):
        end = int(rng.choice(subjects)) + int(rng.integers(1, 4))
        frames = apart[max(end - int(rng.integers(8, 25)), 0) : end]
    elif clear and (not onsets or (len(clear) > 8 and rng.random() < 0.35)):
        # Clear weather is as real backwards as forwards.
        frames = clear[:: rng.choice([1, -1])]
        frames = frames[rng.integers(max(len(frames) - 12, 1)) :]
    elif onsets and rng.random() < ALREADY_BURNING_SHARE:
        frames = apart[rng.integers(onsets[0], max(len(apart) - 6, onsets[0] + 1)) :][:14]
    else:
        frames = apart[max(int(rng.choice(onsets or [0])) - int(rng.integers(1, 28)), 0) :]
    if rng.random() < 0.15:
        frames = frames[::2]
    return frames[:LONGEST_REPLAY]


def spaced(frames: tuple[LabelledFrame, ...]) -> list[LabelledFrame]:
    """At a frame a second, a replay would be over before anything had moved."""
    kept = [frames[0]]
    for frame in frames[1:]:
        if frame.negatives or frame.time_s - kept[-1].time_s >= CLOSEST_FRAMES_S:
            kept.append(frame)
    return kept


def source_of(path: Path) -> Pixels:
    try:
        return Picture.from_file(path).reduced(SCREEN_PIXELS)
    except PictureError as error:
        raise InputError(f"{path.name}: {error}") from error
