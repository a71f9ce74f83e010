"""Gives some frames other outlines, and leaves every other frame, and each plume's tie to its alarm, as it was."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from plumewatch.vision.labels.outlines import bounds
from plumewatch.vision.labels.records import LabelledFrame
from plumewatch.vision.labels.sheets import Key, Plume, Sheet


def amend(plumes: Sequence[Plume], times: Sequence[int], corrections: Mapping[int, LabelledFrame]) -> Sheet:
    """`corrections` are by their place in `times`. The sheet's stretches are only those that they add."""
    unclaimed, amended = {index: list(frame.marks) for index, frame in corrections.items()}, []
    for plume in plumes:
        given = {key.at: key for key in plume.keys}
        keys = {
            index: given.get(times[index], Key(times[index], outline, by)) for index, outline, by in plume.shapes(times)
        }
        if not (touched := keys.keys() & corrections.keys()):
            amended.append(plume)
            continue
        for index in touched:
            box = bounds(keys.pop(index).outline)
            overlaps = {mark: box.iou(bounds(mark.outline)) for mark in unclaimed[index]}
            if any(overlaps.values()):
                unclaimed[index].remove(heir := max(overlaps, key=overlaps.__getitem__))
                keys[index] = Key(times[index], heir.outline, heir.by)
        # It ends wherever the next frame lost it, or never had it though a later one does.
        ending = {index for index in keys if index + 1 not in keys and (index + 1 in touched or index < max(keys))}
        kept = (replace(key, ends=key.ends or index in ending) for index, key in sorted(keys.items()))
        amended.append(Plume(tuple(kept), plume.alarm, id=plume.id))
    rest = Sheet.of_frames(
        [
            corrections[index]._replace(time_s=at / 1000, marks=tuple(unclaimed[index]))
            if index in corrections
            else LabelledFrame("", at / 1000)
            for index, at in enumerate(times)
        ]
    )
    return replace(rest, plumes=(*amended, *rest.plumes))
