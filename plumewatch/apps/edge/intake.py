"""Stores a box's frame with what the box found in it.

The server's detector has no say: it would get only a few shrunken frames. Masks, snoozes, burns and verdicts do.
"""

from django.db import transaction

from plumewatch.apps.alarms.locks import alarms_lock_near
from plumewatch.apps.alarms.models import LIVE_STATES, unpacked
from plumewatch.apps.cameras.models import Camera, View
from plumewatch.apps.detection.results import record
from plumewatch.apps.edge.protocol import FrameFacts, Plume, Receipt
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.frames.models import Frame, FrameStatus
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
            stored = Frame.objects.filter(pk=frame.pk)
            stored.update(status=_status(facts), score=facts.score, smoke=bool(facts.plumes))
        if facts.azimuth is not None:
            unaimed = View.objects.filter(pk=frame.view_id, azimuth=None).exclude(preset="")
            unaimed.update(azimuth=facts.azimuth, fov=facts.fov)
    if not facts.plumes:
        return Receipt()
    with alarms_lock_near(camera.site):
        frame.view = view = View.objects.select_related("camera__site").get(pk=frame.view_id)
        recorded = set(frame.detections.values_list("alarm__track", flat=True))
        for plume in facts.plumes:
            if plume.track not in recorded:
                _record(frame, plume, facts.score or 0)
        Frame.objects.filter(pk=frame.pk).update(status=_status(facts))
        ringing = view.alarms.filter(track__in=[one.track for one in facts.plumes], state__in=LIVE_STATES)
        return Receipt(ringing=list(ringing.values_list("track", flat=True)))


def _status(facts: FrameFacts) -> FrameStatus:
    if facts.is_night:
        return FrameStatus.NIGHT
    return FrameStatus.SKIPPED if facts.score is None else FrameStatus.PROCESSED


def _record(frame: Frame, plume: Plume, score: float) -> None:
    appearance = unpacked(plume.appearance)
    decision = Decision(
        score=score,
        smoke=True,
        detections=(Detection(plume.box, plume.score, plume.track),),
        opened=(),
        restart=None,
        grid=None,
        sources={plume.track: plume.source},
        appearances={} if appearance is None else {plume.track: appearance},
    )
    record(frame=frame, decision=decision, tracker=Tracker((_track(frame, plume),)), model=plume.model)


def _track(frame: Frame, plume: Plume) -> Track:
    """A frame that is older than the alarm's latest gets its box, and changes nothing else."""
    seen = frame.view.alarms.filter(track=plume.track).values_list("last_seen_at", flat=True)
    last_seen_s = max([frame.captured_at, *seen]).timestamp()
    return Track(plume.box, plume.box, plume.score, plume.first_seen_at.timestamp(), last_seen_s, plume.track)
