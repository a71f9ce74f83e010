"""Joins two people's changes to one sheet. Only changes to the same plume, or to the fire's name, can clash."""

from collections import defaultdict
from dataclasses import replace
from typing import Literal, TypeVar

from plumewatch.core.errors import ConflictError
from plumewatch.vision.labels.outlines import bounds
from plumewatch.vision.labels.sheets import Plume, Sheet
from plumewatch.vision.labels.stretches import Said, combine, more_cautious, says_of

SAME_SMOKE_IOU = 0.3
Side = Literal["mine", "theirs"]
Part = TypeVar("Part")


def merge(base: Sheet, mine: Sheet, theirs: Sheet, keep: Side | None = None) -> Sheet:
    """Both started from `base`. Where they clash, `keep` says whose change stands; without it, that is a conflict."""

    def pick(before: Part, ours: Part, other: Part) -> Part:
        if before in (ours, other) or ours == other:
            return other if ours == before else ours
        if not keep:
            raise ConflictError
        return ours if keep == "mine" else other

    was, my, their = (_by_id(sheet) for sheet in (base, mine, theirs))
    their_new = [plume for plume in theirs.plumes if plume.id not in was and plume.id not in my]
    for name in [name for name in my if name not in was and name not in their]:
        # Both may have outlined the same new smoke, which must not go in twice.
        if twin := next((one for one in their_new if one.id not in my and _is_same_smoke(my[name][0], one)), None):
            my[twin.id] = [replace(plume, id=twin.id) for plume in my.pop(name)]
    plumes = [plume for name in their | my for plume in pick(was.get(name, []), my.get(name, []), their.get(name, []))]
    stretches = combine(_pick_said, base.stretches, mine.stretches, theirs.stretches)
    return Sheet(tuple(plumes), stretches, pick(base.fire, mine.fire, theirs.fire))


def _pick_said(base: Said, mine: Said, theirs: Said) -> Said:
    if says_of(mine) is says_of(base):
        return theirs
    return mine if says_of(theirs) is says_of(base) else more_cautious(theirs, mine)


def _by_id(sheet: Sheet) -> dict[str, list[Plume]]:
    groups = defaultdict(list)
    for plume in sheet.plumes:
        groups[plume.id].append(plume)
    return dict(groups)


def _is_same_smoke(first: Plume, second: Plume) -> bool:
    times = sorted({key.at for key in (*first.keys, *second.keys)})
    boxes = {index: bounds(outline) for index, outline, _ in first.shapes(times)}
    return any(
        index in boxes and boxes[index].iou(bounds(outline)) > SAME_SMOKE_IOU
        for index, outline, _ in second.shapes(times)
    )
