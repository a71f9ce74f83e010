"""Labelled frames and sequences: what importers read, datasets hold, and training and evaluation take."""

import math
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.labels.outlines import Outline, bounds


class Origin(StrEnum):
    PERSON = "person"
    MODEL = "model"
    IMPORT = "import"


class Truth(StrEnum):
    SMOKE = "smoke"
    """And all of it is outlined."""
    UNBOXED = "unboxed"
    """There is smoke, and perhaps more than is outlined."""
    CLEAR = "clear"
    UNKNOWN = "unknown"


class Split(StrEnum):
    TRAIN = "train"
    VAL = "val"
    TEST = "test"


class Mark(NamedTuple):
    plume: int
    outline: Outline
    by: Origin = Origin.IMPORT


class Negative(NamedTuple):
    """A region that fooled a model and holds no smoke. It says nothing of the rest of its frame."""

    box: Box
    cause: str
    alarm: int


class LabelledFrame(NamedTuple):
    file: str
    time_s: float
    truth: Truth = Truth.UNKNOWN
    marks: tuple[Mark, ...] = ()
    negatives: tuple[Negative, ...] = ()
    width: int = 0
    height: int = 0
    series: int | None = None
    digest: str = ""
    by: Origin | None = None
    """Who said that it is clear, or that it has unboxed smoke."""

    @property
    def path(self) -> Path:
        return Path(self.file)

    @property
    def at(self) -> int:
        return round(self.time_s * 1000)

    @property
    def boxes(self) -> tuple[Box, ...]:
        return tuple(bounds(mark.outline) for mark in self.marks)

    @property
    def has_smoke(self) -> bool:
        return self.truth in {Truth.SMOKE, Truth.UNBOXED}

    @property
    def is_clear(self) -> bool:
        return self.truth is Truth.CLEAR

    @property
    def is_complete(self) -> bool:
        """Whether whatever is not outlined may be taken as free of smoke."""
        return self.truth in {Truth.SMOKE, Truth.CLEAR}


@dataclass(frozen=True, slots=True)
class LabelledSequence:
    name: str
    site: str
    fires: tuple[str, ...]
    frames: tuple[LabelledFrame, ...]
    camera: str = ""
    split: Split = Split.TRAIN
    zone: str = "UTC"
    is_simulated: bool = False
    view: int | None = None
    """The installation's view that has its pose."""
    place: Place | None = None
    """Of its camera, for the sun. It is looked up for a replay, and is no part of a dataset."""

    @property
    def onset_s(self) -> float | None:
        return next((frame.time_s for frame in self.frames if frame.has_smoke), None)

    @property
    def first_seen_s(self) -> float | None:
        """When its plume's clock starts: at the first box, or at onset if it has none."""
        return next((frame.time_s for frame in self.frames if frame.marks), self.onset_s)

    @property
    def site_names(self) -> set[str]:
        """With the code that HPWREN's camera names start with, which is how the shipped model knows its sites."""
        return {self.site, self.camera.partition("-")[0]} if "-mobo" in self.camera else {self.site}

    def nearest_boxes(self, time_s: float, within_s: float = math.inf) -> tuple[Box, ...]:
        boxed = [frame for frame in self.frames if frame.marks and abs(frame.time_s - time_s) <= within_s]
        return min(boxed, key=lambda frame: abs(frame.time_s - time_s)).boxes if boxed else ()
