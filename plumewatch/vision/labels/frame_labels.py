"""From curators' sheets and the verdicts on alarms to each frame's labels.

Wherever the two leave room for smoke that nobody outlined, the frame is not complete and the region is no negative.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.pictures import MIN_SIDE
from plumewatch.vision.labels.outlines import bounds, tidy
from plumewatch.vision.labels.records import LabelledFrame, Mark, Negative, Truth
from plumewatch.vision.labels.sheets import CAUTION, Key, Plume, Says, Sheet, Stretch

UNSEEN_FOR_MS = 10 * 60_000
"""How long smoke may be there before it is first boxed, and after it is last."""
NEGATIVES_APART_MS = 20_000
CROP_MARGIN, DRIFT = 0.25, 0.02


class Lesson(StrEnum):
    NONE = ""
    SMOKE = "smoke"
    NEGATIVE = "negative"
    UNSURE = "unsure"


@dataclass(frozen=True, slots=True)
class Sighted:
    """An alarm, and what its verdict teaches."""

    alarm: int
    lesson: Lesson
    cause: str
    first: int
    last: int
    box: Box
    """Round all of its boxes."""
    keys: tuple[Key, ...]


def standing_plumes(sheets: Sequence[Sheet], alarms: Sequence[Sighted]) -> list[Plume]:
    """The curators' own, less those of overturned alarms, and a draft for each other alarm that stands as smoke."""
    smoke = {one.alarm: one for one in alarms if one.lesson is Lesson.SMOKE}
    drawn = [plume for sheet in sheets for plume in sheet.plumes if plume.alarm is None or plume.alarm in smoke]
    taken_over = {plume.alarm for plume in drawn}
    return drawn + [Plume(one.keys, one.alarm, is_draft=True) for one in smoke.values() if one.alarm not in taken_over]


def resolve(
    frames: Sequence[LabelledFrame], plumes: Sequence[Plume], sheets: Sequence[Sheet], alarms: Sequence[Sighted]
) -> list[LabelledFrame]:
    """`frames`, in capture order, with their labels. Marks are numbered by their place in `plumes`, from 1."""
    times = [frame.at for frame in frames]

    def during(first: int, last: int) -> range:
        return range(bisect_left(times, first), bisect_right(times, last))

    said: dict[int, Stretch] = {}
    for sheet in sheets:
        for index, last in {index: one for one in sheet.stretches for index in during(one.first, one.last)}.items():
            if index not in said or CAUTION[last.says] > CAUTION[said[index].says]:
                said[index] = last
    marks: dict[int, list[Mark]] = defaultdict(list)
    for number, plume in enumerate(plumes, 1):
        for index, outline, by in plume.shapes(times):
            marks[index].append(Mark(number, outline, by))
    last_keys = {plume.alarm: plume.keys[-1] for plume in plumes if plume.keys and not plume.is_draft}
    doubts: dict[int, list[Sighted]] = defaultdict(list)
    for one in alarms:
        key = last_keys.get(one.alarm)
        # A curator's word covers an alarm as far as they drew it. It may have gone on since.
        if one.lesson is not Lesson.NEGATIVE and not (key and key.ends):
            for index in during(key.at + 1 if key else one.first - UNSEEN_FOR_MS, one.last + UNSEEN_FOR_MS):
                doubts[index].append(one)
    negatives: dict[int, list[Negative]] = defaultdict(list)
    for index, negative in _negatives(frames, times, plumes, alarms):
        if all(not one.box.grown(DRIFT, DRIFT).overlaps(negative.box) for one in doubts[index]):
            negatives[index].append(negative)

    labelled = []
    for index, frame in enumerate(frames):
        stretch = said.get(index)
        says = stretch.says if stretch else Says.NOTHING
        if says is not Says.LEAVE_OUT:
            truth = _truth(times[index], says, marks[index], doubts[index])
            is_anywhere = says is Says.MORE_SMOKE or (says is Says.SMOKE and not marks[index])
            frame = frame._replace(
                truth=truth,
                marks=tuple(marks[index]),
                negatives=() if is_anywhere else tuple(negatives[index]),
                by=stretch.by if stretch and (truth is Truth.CLEAR or is_anywhere) else None,
            )
        labelled.append(frame)
    return labelled


def _truth(at: int, says: Says, marks: list[Mark], doubts: list[Sighted]) -> Truth:
    if says is Says.MORE_SMOKE:
        return Truth.UNBOXED
    if marks:
        is_all_boxed = all(any(one.box.overlaps(bounds(mark.outline)) for mark in marks) for one in doubts)
        return Truth.SMOKE if is_all_boxed else Truth.UNBOXED
    showing = {one.lesson for one in doubts if one.first <= at <= one.last}
    if says is Says.SMOKE or Lesson.SMOKE in showing:
        return Truth.UNBOXED
    return Truth.CLEAR if says is Says.CLEAR and Lesson.UNSURE not in showing else Truth.UNKNOWN


def _negatives(
    frames: Sequence[LabelledFrame], times: list[int], plumes: Sequence[Plume], alarms: Sequence[Sighted]
) -> Iterator[tuple[int, Negative]]:
    rejected = [one for one in alarms if one.lesson is Lesson.NEGATIVE]
    reaches = [
        (plume.keys[0].at, plume.keys[-1].at, Box.around(bounds(key.outline) for key in plume.keys).grown(DRIFT, DRIFT))
        for plume in (plumes if rejected else ())
        if plume.keys
    ]
    for one in rejected:
        due = 0
        for key in one.keys:
            index = bisect_left(times, key.at)
            if key.at < due or times[index : index + 1] != [key.at]:
                continue
            due, crop = key.at + NEGATIVES_APART_MS, crop_round(bounds(key.outline), frames[index])
            near = (box for first, last, box in reaches if first - UNSEEN_FOR_MS <= key.at <= last + UNSEEN_FOR_MS)
            if not any(crop.overlaps(box) for box in near):
                yield index, Negative(crop, one.cause, one.alarm)


def crop_round(box: Box, frame: LabelledFrame) -> Box:
    """The box with a little of its surroundings, moved inside the frame, and large enough to be a picture."""
    width, height = (
        min(max(side * (1 + 2 * CROP_MARGIN), (MIN_SIDE + 1) / pixels), 1)
        for side, pixels in ((box.width, frame.width), (box.height, frame.height))
    )
    left = min(max(box.centre[0] - width / 2, 0), 1 - width)
    top = min(max(box.centre[1] - height / 2, 0), 1 - height)
    return Box(*tidy((left, top, left + width, top + height)))
