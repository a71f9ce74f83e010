"""Gathers what is known of a stretch of a view: its frames, its sheets and its alarms."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import QuerySet

from plumewatch.apps.alarms.models import Alarm, Detection, Reason
from plumewatch.apps.curation.models import Labelling
from plumewatch.apps.frames.models import Frame, FrameStatus, Sequence
from plumewatch.vision.imaging import boxes
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.labels.frame_labels import Lesson, Sighted, resolve, standing_plumes
from plumewatch.vision.labels.outlines import bounds, tidy
from plumewatch.vision.labels.proposals import keys_of
from plumewatch.vision.labels.records import LabelledFrame, Origin
from plumewatch.vision.labels.sheets import Key, Plume, Sheet
from plumewatch.vision.labels.stretches import round_plumes

EPOCH = datetime.fromtimestamp(0, UTC)
EDGES = ("x0", "y0", "x1", "y1")


def milliseconds(time: datetime) -> int:
    return (time - EPOCH) // timedelta(milliseconds=1)


def moment_of(at: int) -> datetime:
    return EPOCH + timedelta(milliseconds=at)


def unlabelled(frames: QuerySet[Frame]) -> dict[int, LabelledFrame]:
    """By id, in capture order."""
    rows = frames.order_by("captured_at", "id").values_list(
        "pk", "file", "captured_at", "width", "height", "series", "digest"
    )
    return {
        pk: LabelledFrame(file, milliseconds(time) / 1000, width=width, height=height, series=series, digest=digest)
        for pk, file, time, width, height, series, digest in rows
    }


def sighted(alarms: QuerySet[Alarm]) -> list[tuple[Any, Sighted]]:
    """Each with its `view_id`, `sequence_id` and `incident_id`. What it showed by night was a glow, and is left out."""
    found = defaultdict(list)
    detections = Detection.objects.filter(alarm__in=alarms.values("pk")).exclude(frame__status=FrameStatus.NIGHT)
    for alarm_id, time, score, *edges in detections.values_list("alarm", "frame__captured_at", "score", *EDGES):
        found[alarm_id].append((milliseconds(time), boxes.Detection(Box(*edges), score)))
    fields = ["pk", "view_id", "sequence_id", "incident_id", "lesson", "reason", "model", "first_seen_at"]
    results = []
    for row in alarms.order_by("id").values_list(*fields, "last_seen_at", "frame__status", *EDGES, named=True):
        first, last, box = milliseconds(row.first_seen_at), milliseconds(row.last_seen_at), Box(*row[-4:])
        if row.frame__status == FrameStatus.NIGHT:
            last = max((at for at, _ in found[row.pk]), default=last)
        keys, lesson = keys_of(found[row.pk], row.model), Lesson(row.lesson)
        # The box of an alarm raised by hand is only a pointer: good enough to crop, but no outline of smoke.
        if not keys and lesson is Lesson.NEGATIVE:
            keys = (Key(last, tidy(box), Origin.MODEL),)
        reach = Box.around([box, *(bounds(key.outline) for key in keys)])
        results.append((row, Sighted(row.pk, lesson, row.reason or Reason.OTHER.value, first, last, reach, keys)))
    return results


def labelled(frames: Iterable[LabelledFrame], sheets: list[Sheet], alarms: list[Sighted]) -> list[LabelledFrame]:
    return resolve(list(frames), standing_plumes(sheets, alarms), sheets, alarms)


@dataclass(frozen=True)
class Evidence:
    """For one sequence. Others may share its frames, so their labels show too, as plumes after its own."""

    labelling: Labelling
    sheet: Sheet
    plumes: list[Plume]
    others: list[Plume]
    frames: dict[int, LabelledFrame]
    alarms: list[Sighted]

    @classmethod
    def of(cls, sequence: Sequence) -> "Evidence":
        sharing = Sequence.objects.filter(
            view=sequence.view_id, starts_at__lte=sequence.ends_at, ends_at__gte=sequence.starts_at
        )
        labellings = Labelling.objects.filter(sequence__in=sharing).select_related("changed_by").order_by("pk")
        labelling = next((one for one in labellings if one.pk == sequence.pk), Labelling(sequence=sequence))
        sheets = {one.pk: one.sheet for one in labellings}
        alarms = sighted(Alarm.objects.filter(sequence__in=sharing))
        sheet, ours = sheets.get(sequence.pk, Sheet()), [one for row, one in alarms if row.sequence_id == sequence.pk]
        plumes = standing_plumes([sheet], ours)
        others = standing_plumes(
            [one for pk, one in sheets.items() if pk != sequence.pk],
            [one for row, one in alarms if row.sequence_id != sequence.pk],
        )
        frames = unlabelled(sequence.frames)
        resolved = resolve(list(frames.values()), plumes + others, list(sheets.values()), [one for _, one in alarms])
        sheet = replace(sheet, stretches=round_plumes(sheet.stretches, plumes + others))
        return cls(labelling, sheet, plumes, others, dict(zip(frames, resolved, strict=True)), ours)
