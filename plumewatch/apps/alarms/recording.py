"""Stores what the detector decided about a frame, and opens or extends its alarms."""

import logging
from datetime import UTC, datetime, timedelta

from django.utils import timezone

from plumewatch.apps.alarms.events import announce
from plumewatch.apps.alarms.models import Alarm, Detection, State
from plumewatch.apps.sequences.models import Frame, Progress
from plumewatch.apps.sequences.services import LEAD_OUT, keep_around
from plumewatch.vision.manifest import Manifest
from plumewatch.vision.pipeline import Decision
from plumewatch.vision.tracking import Track, Tracker

logger = logging.getLogger(__name__)

REJECTION_LASTS = timedelta(minutes=30)
MARKED_GROWTH = 3.0


def record(*, frame: Frame, decision: Decision, tracker: Tracker, manifest: Manifest) -> None:
    frame.status, frame.score, frame.smoke = Progress.JUDGED, decision.score, decision.smoke
    frame.save(update_fields=["status", "score", "smoke"])
    alarms: dict[int | None, Alarm] = {}
    for track in tracker.tracks:
        if track.alarm and (scores := [found.score for found in decision.detections if found.alarm == track.alarm]):
            alarms[track.alarm] = _follow(frame, track, max(scores), manifest)
    Detection.objects.bulk_create(
        Detection(frame=frame, alarm=alarms.get(found.alarm), score=found.score, **found.box._asdict())
        for found in decision.detections
    )


def _follow(frame: Frame, track: Track, score: float, manifest: Manifest) -> Alarm:
    alarm = Alarm.objects.select_for_update().filter(view=frame.view, track=track.alarm or 0).order_by("id").last()
    is_clear = score >= manifest.threshold
    if alarm and not is_clear:
        return alarm
    is_new = not alarm or _outlives_rejection(alarm, frame, track)
    if is_new or not alarm:
        alarm = _new_alarm(frame, track, manifest, is_repeat=bool(alarm))
    alarm.frame, alarm.box, alarm.last_seen_at = frame, track.box, frame.captured_at
    alarm.score, alarm.largest_area = max(alarm.score, score), max(alarm.largest_area, track.box.area)
    alarm.save()
    alarm.sequence.reach(frame.captured_at + LEAD_OUT)
    announce(alarm, "opened" if is_new else "updated")
    if is_new:
        logger.info("Alarm %d: smoke in %s", alarm.pk, frame.view)
    return alarm


def _new_alarm(frame: Frame, track: Track, manifest: Manifest, *, is_repeat: bool) -> Alarm:
    first_seen_at = frame.captured_at if is_repeat else datetime.fromtimestamp(track.first_seen_s, UTC)
    origin = track.origin.clipped()
    return Alarm(
        view=frame.view,
        sequence=keep_around(view=frame.view, first=first_seen_at, last=frame.captured_at),
        track=track.alarm or 0,
        model=manifest.name,
        score=0,
        source_x=origin.centre[0],
        source_y=origin.y1,
        first_seen_at=first_seen_at,
        opened_at=frame.captured_at,
        largest_area=0,
    )


def _outlives_rejection(alarm: Alarm, frame: Frame, track: Track) -> bool:
    """A rejection must never hide a fire: it ends by itself, and gives way to a plume that grows."""
    if alarm.state != State.REJECTED or not (verdict := alarm.verdicts.last()):
        return False
    elapsed = max(frame.captured_at - verdict.seen_until, timezone.now() - verdict.given_at)
    return elapsed >= REJECTION_LASTS or track.box.area >= MARKED_GROWTH * verdict.seen_area
