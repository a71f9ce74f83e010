"""A sequence's labels as a curator edits them. Times are Unix milliseconds, so no label hangs on a frame's number."""

import zlib
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby, pairwise
from typing import Annotated

from pydantic import AfterValidator, Field, FiniteFloat, TypeAdapter

from plumewatch.vision.labels.outlines import Outline, between, bounds, tidy
from plumewatch.vision.labels.records import LabelledFrame, Origin, Truth

MOST_CORNERS, MOST_PLUMES, MOST_KEYS, MOST_STRETCHES = 5000, 500, 25_000, 5000
Milliseconds = Annotated[int, Field(ge=0, le=10**13)]
Name = Annotated[str, Field(max_length=150, pattern=r"^[^\x00-\x1f]*$")]


def _drawable(numbers: Outline) -> Outline:
    if len(numbers) % 2 or not bounds(outline := tidy(numbers)).area:
        raise ValueError("an outline needs pairs of x and y that enclose part of the picture")
    return outline


@dataclass(frozen=True, slots=True)
class Key:
    at: Milliseconds
    outline: Annotated[
        tuple[FiniteFloat, ...], Field(min_length=4, max_length=2 * MOST_CORNERS), AfterValidator(_drawable)
    ]
    by: Origin = Origin.PERSON
    ends: bool = False
    """The plume is not carried on from here to the next key."""
    who: Name = ""
    starts: bool = False
    """A person said that the plume begins here, so a trace goes back no further."""


def _in_order(keys: tuple[Key, ...]) -> tuple[Key, ...]:
    if len({key.at for key in keys}) < len(keys):
        raise ValueError("a plume has two keyframes at one time")
    return tuple(sorted(keys, key=lambda key: key.at))


@dataclass(frozen=True, slots=True)
class Plume:
    keys: Annotated[tuple[Key, ...], Field(max_length=MOST_KEYS), AfterValidator(_in_order)]
    alarm: int | None = None
    """It counts only while this alarm stands as smoke."""
    is_draft: bool = False
    """Still its alarm's own boxes, which no curator has touched."""
    id: Name = ""
    """Tells it from the sheet's others through every edit. One that comes with none is named by its content."""

    def __post_init__(self) -> None:
        if self.alarm is not None:
            object.__setattr__(self, "id", f"alarm-{self.alarm}")
        elif self.keys and not self.id:
            content = repr([(key.at, key.outline) for key in (self.keys[0], self.keys[-1])])
            object.__setattr__(self, "id", f"{zlib.crc32(content.encode()):08x}")

    def shapes(self, times: Sequence[int]) -> Iterator[tuple[int, Outline, Origin]]:
        """For each of the sorted `times` that it shows at, by index. It never outlasts its last key."""
        for key in self.keys:
            for index in range(bisect_left(times, key.at), bisect_right(times, key.at)):
                yield index, key.outline, key.by
        for key, following in pairwise(self.keys):
            by = following.by if key.by is Origin.PERSON else key.by
            for index in () if key.ends else range(bisect_right(times, key.at), bisect_left(times, following.at)):
                yield (
                    index,
                    between(key.outline, following.outline, (times[index] - key.at) / (following.at - key.at)),
                    by,
                )


class Says(StrEnum):
    """Where two sequences share a frame and disagree, the later of these holds."""

    NOTHING = "nothing"
    CLEAR = "clear"
    SMOKE = "smoke"
    """That is not outlined yet."""
    MORE_SMOKE = "more_smoke"
    """Than is outlined."""
    LEAVE_OUT = "leave_out"


CAUTION = {says: rank for rank, says in enumerate(Says)}


@dataclass(frozen=True, slots=True)
class Stretch:
    first: Milliseconds
    last: Milliseconds
    says: Says
    by: Origin = Origin.PERSON
    who: Name = ""


@dataclass(frozen=True, slots=True)
class Sheet:
    plumes: Annotated[tuple[Plume, ...], Field(max_length=MOST_PLUMES)] = ()
    stretches: Annotated[tuple[Stretch, ...], Field(max_length=MOST_STRETCHES)] = ()
    """Where they overlap, the later one holds."""
    fire: Name = ""
    """Sequences that give the same name are kept in one split."""

    @classmethod
    def of_frames(cls, frames: Sequence[LabelledFrame], fire: str = "") -> "Sheet":
        """The sheet that gives exactly these frames their labels."""
        keys = defaultdict(list)
        for frame, following in pairwise([*frames, LabelledFrame("", 0)]):
            going_on = {mark.plume for mark in following.marks}
            for mark in frame.marks:
                keys[mark.plume].append(Key(frame.at, mark.outline, mark.by, ends=mark.plume not in going_on))
        stretches = []
        runs = groupby(frames, lambda frame: (frame.truth, bool(frame.marks), frame.by or Origin.IMPORT))
        for (truth, has_marks, by), group in runs:
            if says := {Truth.CLEAR: Says.CLEAR, Truth.UNBOXED: Says.MORE_SMOKE if has_marks else Says.SMOKE}.get(
                truth
            ):
                run = list(group)
                stretches.append(Stretch(run[0].at, run[-1].at, says, by))
        return cls(tuple(Plume(tuple(keys[plume])) for plume in sorted(keys)), tuple(stretches), fire)


SHEET = TypeAdapter(Sheet)
