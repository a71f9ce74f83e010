"""Stores a box's frame with what the box found in it.

The server's detector has no say: it would get only a few shrunken frames. Masks, snoozes, burns and verdicts do.
"""

from django.db import transaction

from plumewatch.apps.alarms.models import LIVE_STATES, unpacked
from plumewatch.apps.cameras.models import Camera, View
from plumewatch.apps.detection.results import record
from plumewatch.apps.edge.protocol import FrameFacts, Plume, Receipt
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.frames.models import Frame, FrameStatus
from plumewatch.core.database import alarms_lock
from plumewatch.vision.imaging.boxes import Detection
from plumewatch.vision.pipeline import Decision
from plumewatch.vision.tracking.tracker import Track, Tracker


def take_frame(*, camera: Camera, content: bytes, facts: FrameFacts) -> Receipt:
    """Frames may come in any order, and again."""
    # In one transaction, so that no worker sees it waiting.
    with transaction.atomic():
        frame, is_new = store_frame(
            camera=camera,
            content=content,
            preset=facts.preset,
            captured_at=facts.captured_at,
            # Or a backlog that comes newest first would be taken for a stuck clock.
            arrived_at=facts.captured_at,
            reported=[],
        )
        if is_new:
            status = FrameStatus.SKIPPED if facts.score is None else FrameStatus.PROCESSED
            Frame.objects.filter(pk=frame.pk).update(status=status, score=facts.score, smoke=bool(facts.plumes))
    if not facts.plumes:
        return Receipt()
    with alarms_lock():
        frame.view = view = View.objects.select_related("camera__site").get(pk=frame.view_id)
        recorded = set(frame.detections.values_list("alarm__track", flat=True))
        if plumes := [one for one in facts.plumes if one.track not in recorded]:
            _record(frame, plumes, facts.score or 0)
        ringing = view.alarms.filter(track__in=[one.track for one in facts.plumes], state__in=LIVE_STATES)
        return Receipt(ringing=list(ringing.values_list("track", flat=True)))


def _record(frame: Frame, plumes: list[Plume], score: float) -> None:
    decision = Decision(
        score=score,
        smoke=True,
        detections=tuple(Detection(one.box, one.score, one.track) for one in plumes),
        opened=(),
        restart=None,
        grid=None,
        sources={one.track: one.source for one in plumes},
        appearances={one.track: look for one in plumes if (look := unpacked(one.appearance)) is not None},
    )
    tracker = Tracker(tuple(_track(frame, one) for one in plumes))
    record(frame=frame, decision=decision, tracker=tracker, model=plumes[-1].model)


def _track(frame: Frame, plume: Plume) -> Track:
    """A frame that is older than the alarm's latest gets its box, and changes nothing else."""
    seen = frame.view.alarms.filter(track=plume.track).values_list("last_seen_at", flat=True)
    last_seen_s = max([frame.captured_at, *seen]).timestamp()
    return Track(plume.box, plume.box, plume.score, plume.first_seen_at.timestamp(), last_seen_s, plume.track)
