"""A labelled sequence's frames as a network's input, built by the code that live detection uses."""

from collections.abc import Callable, Iterator

from plumewatch.vision.arrays import Channels, Pixels, Plane
from plumewatch.vision.data_models import DATA_MODELS
from plumewatch.vision.errors import InputError, PictureError
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence
from plumewatch.vision.memory import observe
from plumewatch.vision.pictures import Picture

Distances = Callable[[LabelledSequence], Plane | None]
"""Gives metres to the terrain at each pixel, where that is known."""
Pictures = Callable[[LabelledFrame, LabelledSequence], Picture]


def no_distances(sequence: LabelledSequence) -> None:
    return None


def distances_for(sequence: LabelledSequence, data_model: str, distances: Distances) -> Plane | None:
    if "distance" not in DATA_MODELS[data_model]:
        return None
    if (metres := distances(sequence)) is None:
        raise InputError(
            f"The data model '{data_model}' needs terrain and a calibrated view, and {sequence.name} has none."
        )
    return metres


def picture_of(frame: LabelledFrame, sequence: LabelledSequence) -> Picture:
    try:
        return Picture.from_file(frame.path)
    except PictureError as error:
        raise InputError(f"{frame.path.name} of {sequence.name}: {error}") from error


def channels_of(
    sequence: LabelledSequence,
    data_model: str,
    max_pixels: int,
    distance_m: Plane | None = None,
    alter: Callable[[Pixels, LabelledFrame], Pixels] = lambda image, frame: image,
) -> Iterator[tuple[LabelledFrame, Channels]]:
    """`alter` changes the camera's picture, before any channel is made of it."""
    memory = None
    for frame in sequence.frames:
        image = alter(picture_of(frame, sequence).reduced(max_pixels), frame)
        seen = observe(memory, image, frame.time_s, data_model, series=frame.series, distance_m=distance_m)
        memory = seen.memory
        yield frame, seen.channels
