"""Stores what the detector decided about frames, and opens or extends their alarms."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import cv2
from django.db.models import QuerySet

from plumewatch.apps.alarms.events import announce
from plumewatch.apps.alarms.incidents.models import OVER_STAGES
from plumewatch.apps.alarms.lifecycle import STILL_SHOWING, admit, reconsider
from plumewatch.apps.alarms.locks import alarms_lock_near
from plumewatch.apps.alarms.models import LIVE_STATES, NEAR, Alarm, Detection, State, packed
from plumewatch.apps.alarms.suppression.rules import MARKED_GROWTH, YOUNG_FOR
from plumewatch.apps.cameras.models import SILENT_AFTER, Health, View
from plumewatch.apps.frames.age import is_old
from plumewatch.apps.frames.models import Frame, FrameStatus
from plumewatch.apps.frames.services import LEAD_IN, LEAD_OUT, keep_around
from plumewatch.apps.frames.sweeps import as_seen_from, sweep_of
from plumewatch.core.rows import prepared, update_rows
from plumewatch.vision.imaging.arrays import Vector
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.pipeline import Decision
from plumewatch.vision.tracking.tracker import Track, Tracker

FAINTEST_HEAT = 0.05


class _Sighting(NamedTuple):
    frame: Frame
    track: Track
    score: float
    source: tuple[float, float]
    appearance: Vector | None


class Result(NamedTuple):
    frame: Frame
    decision: Decision
    tracker: Tracker
    """After the frame."""
    model: str


def record(*, frame: Frame, decision: Decision, tracker: Tracker, model: str) -> None:
    record_all([Result(frame, decision, tracker, model)])


def record_all(results: Sequence[Result]) -> list[dict[int | None, Alarm]]:
    """For each frame, the alarms that show in it, by their tracks' numbers."""
    update_rows(Frame, [(one.frame.pk, _note(one.frame, one.decision)) for one in results])
    showing = [_follow_alarms(*one) for one in results]
    Detection.objects.bulk_create(
        Detection(frame=frame, alarm=alarms.get(found.alarm), score=found.score, **found.box._asdict())
        for (frame, decision, *_), alarms in zip(results, showing, strict=True)
        for found in decision.detections
    )
    unsettled = {}
    for frame, decision, *_ in results:
        if decision.restart or frame.view.fresh_starts:
            frame.view.fresh_starts = frame.view.fresh_starts + 1 if decision.restart else 0
            unsettled[frame.view_id] = {"fresh_starts": frame.view.fresh_starts}
    update_rows(View, unsettled.items())
    return showing


def _note(frame: Frame, decision: Decision) -> dict[str, object]:
    # A frame of the night must not join the memory for smoke, or be drawn for a curator.
    frame.status = FrameStatus.NIGHT if decision.is_night else FrameStatus.PROCESSED
    frame.score, frame.smoke = decision.score, decision.smoke
    if decision.grid is not None and decision.grid.max() >= FAINTEST_HEAT:
        frame.heat = cv2.imencode(".png", cv2.convertScaleAbs(decision.grid, alpha=255))[1].tobytes()
    return {name: getattr(frame, name) for name in ("status", "score", "smoke", "heat", "is_spoilt")}


def _follow_alarms(frame: Frame, decision: Decision, tracker: Tracker, model: str) -> dict[int | None, Alarm]:
    alarms: dict[int | None, Alarm] = {}
    for track in tracker.tracks:
        if track.alarm and (source := decision.sources.get(track.alarm)):
            score = max(found.score for found in decision.detections if found.alarm == track.alarm)
            sighting = _Sighting(frame, track, score, source, decision.appearances.get(track.alarm))
            with alarms_lock_near(frame.view.camera.site):
                if not (alarm := _alarm_of(frame.view, track.alarm)):
                    alarm = _open(sighting, model)
                elif track.last_seen_s == frame.captured_at.timestamp():
                    alarm = _extend(alarm, sighting)
            alarms[track.alarm] = alarm
    return alarms


def _alarm_of(view: View, track: int) -> Alarm | None:
    for alarm in _latest_on_track(view.pk, track):
        alarm.view = view
        return alarm
    return None


@prepared
def _latest_on_track(view_id: int, track: int) -> QuerySet[Alarm]:
    alarms = Alarm.objects.select_related("sequence", "acknowledged_by")
    return alarms.filter(view=view_id, track=track).order_by("-id")[:1]


@prepared
def _raised_by_hand(view_id: int, seen_since: datetime) -> QuerySet[Alarm]:
    return Alarm.objects.filter(view=view_id, track=None, state__in=LIVE_STATES, last_seen_at__gte=seen_since)


def count_fresh_start(view: View, *, is_fresh: bool = True) -> None:
    view.fresh_starts = view.fresh_starts + 1 if is_fresh else 0
    view.save(update_fields=["fresh_starts"])


def _open(sighting: _Sighting, model: str) -> Alarm:
    frame, track, _, source, _ = sighting
    if frame.view.misaim == Health.STUCK:
        # Every preset of a stuck head shows the same plume.
        siblings = Alarm.objects.filter(
            view__camera=frame.view.camera_id, heard_at__gte=frame.received_at - SILENT_AFTER
        )
        if twin := next(
            (
                one
                for one in siblings.filter(state__in=LIVE_STATES).exclude(view=frame.view).order_by("-id")
                if one.box.overlaps(track.box)
            ),
            None,
        ):
            return twin
    if twin := _in_next_sector(sighting):
        return twin
    by_hand = _raised_by_hand(frame.view_id, frame.captured_at - LEAD_IN)
    if marked := next((alarm for alarm in by_hand if alarm.rises_from(Box.around([track.origin, track.box]))), None):
        marked.view, marked.track = frame.view, track.alarm
        return _extend(marked, sighting)
    first_seen_at = min(datetime.fromtimestamp(track.first_seen_s, UTC), frame.captured_at)
    alarm = Alarm(
        view=frame.view,
        sequence=keep_around(view=frame.view, first=first_seen_at, last=frame.captured_at),
        track=track.alarm,
        model=model,
        source_x=source[0],
        source_y=source[1],
        first_seen_at=first_seen_at,
        opened_at=frame.captured_at,
    )
    _see(alarm, sighting)
    admit(alarm)
    return alarm


def _in_next_sector(sighting: _Sighting) -> Alarm | None:
    """Sectors overlap, so two may show one plume. It is asked at every frame, until this sector needs its own alarm."""
    frame, track, _, source, _ = sighting
    if not frame.view.preset or not (sweep := sweep_of(frame.view)):
        return None
    first_seen_at = datetime.fromtimestamp(track.first_seen_s, UTC)
    others = Alarm.objects.filter(
        view__in=sweep.sectors.exclude(view=frame.view).values("view"),
        last_seen_at__gte=first_seen_at - STILL_SHOWING,
        first_seen_at__lte=frame.captured_at + STILL_SHOWING,
    )
    for other in others.exclude(state=State.SUPERSEDED).select_related("incident").order_by("-id"):
        plume = Box.around([other.box, Box(*(other.source_x, other.source_y) * 2)])
        if not (there := as_seen_from(sweep, frame.view_id, other.view_id, plume)):
            continue
        is_over = other.incident and other.incident.state in OVER_STAGES
        if other.state in LIVE_STATES and not is_over:
            if there.grown(NEAR, NEAR).overlaps(Box.around([track.origin, track.box])):
                return other
        # A quiet alarm speaks for this plume only while its own sector can see it grow.
        elif (
            there.grown(NEAR, NEAR).holds(*source)
            and frame.captured_at - other.last_seen_at <= STILL_SHOWING
            and track.box.area < MARKED_GROWTH * other.box.area
        ):
            return other
    return None


def _extend(alarm: Alarm, sighting: _Sighting) -> Alarm:
    _see(alarm, sighting)
    following = reconsider(alarm, sighting.source)
    if following is alarm:
        alarm.save()
        alarm.sequence.reach(sighting.frame.captured_at + LEAD_OUT)
        announce(alarm, "updated")
    return following


def _see(alarm: Alarm, sighting: _Sighting) -> None:
    frame, track, score, _, appearance = sighting
    alarm.is_look_alike, alarm.is_old = bool(track.hold), is_old(frame)
    if appearance is not None:
        alarm.appearance = packed(appearance)
    alarm.frame, alarm.box, alarm.last_seen_at, alarm.heard_at = frame, track.box, frame.captured_at, frame.received_at
    alarm.score, alarm.largest_area = max(alarm.score or 0, score), max(alarm.largest_area, track.box.area)
    if frame.captured_at - alarm.opened_at <= YOUNG_FOR and alarm.state != State.CONFIRMED:
        alarm.base_area = alarm.largest_area
