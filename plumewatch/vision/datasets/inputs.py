"""A labelled sequence's frames as a network's input, built by the code that live detection uses."""

from collections.abc import Callable, Iterator

from plumewatch.core.errors import InputError, PictureError
from plumewatch.vision.channels.data_models import DATA_MODELS
from plumewatch.vision.channels.memory import observe
from plumewatch.vision.imaging.arrays import Channels, Pixels, Plane
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence

Distances = Callable[[LabelledSequence], Plane | None]
"""Gives metres to the terrain at each pixel, where that is known."""
Pictures = Callable[[LabelledFrame, LabelledSequence], Picture]
Sizing = Callable[[int, int], int]
"""From a frame's width and height to the area that a model works at."""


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
    pixels: int | Sizing,
    distance_m: Plane | None = None,
    alter: Callable[[Pixels, LabelledFrame], Pixels] = lambda image, frame: image,
) -> Iterator[tuple[LabelledFrame, Channels]]:
    """`pixels` is the most, or a model's own choice. `alter` changes the picture before any channel is made of it."""
    memory = None
    for frame in sequence.frames:
        picture = picture_of(frame, sequence)
        size = picture.width, picture.height
        image = alter(picture.reduced(pixels) if isinstance(pixels, int) else picture.resized(pixels(*size)), frame)
        seen = observe(
            memory, image, frame.time_s, data_model, series=frame.series, distance_m=distance_m, filmed_size=size
        )
        memory = seen.memory
        yield frame, seen.channels
