"""Keeps, as frames are processed, which sensitivities each plume would have rung at."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from django.utils import timezone

from plumewatch.apps.alarms.bearings import set_bearing
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.alarms.suppression.rules import find_suppression
from plumewatch.apps.cameras.models import View
from plumewatch.apps.sensitivity.models import Candidate
from plumewatch.core.database import best_effort
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.tracking.policy import SENSITIVITIES, Policy
from plumewatch.vision.tracking.tracker import Track, Tracker

KEPT_FOR = timedelta(days=7)


def record_candidates(
    view: View, before: Tracker, after: Tracker, policy: Policy, alarms: Mapping[int | None, Alarm]
) -> None:
    """`alarms` are those that show in the frame, by their tracks' numbers."""

    def standing(track: Track) -> tuple[int | None, int | None]:
        return next((one for one in SENSITIVITIES if track.peak >= policy.threshold_at(one)), None), track.alarm

    known = {(one.first_seen_s, one.number): standing(one) for one in before.tracks}
    for track in after.tracks:
        rings_from, _ = now = standing(track)
        has_changed = now != known.get((track.first_seen_s, track.number))
        # One with no alarm is followed frame by frame, since it may grow out of a mask.
        if rings_from is None or not (has_changed or (not track.alarm and track.last_seen_s == after.time_s)):
            continue
        which = {"view": view, "first_seen_at": datetime.fromtimestamp(track.first_seen_s, UTC), "number": track.number}
        candidate = Candidate.objects.filter(**which).first() or Candidate(is_quieted=True, **which)
        candidate.rings_from, candidate.alarm = rings_from, alarms.get(track.alarm)
        candidate.is_quieted = candidate.is_quieted and not track.alarm and _would_be_quieted(view, track)
        candidate.box = list(map(float, Box.around([track.origin, track.box])))
        candidate.last_seen_at = datetime.fromtimestamp(track.last_seen_s, UTC)
        candidate.save()


def _would_be_quieted(view: View, track: Track) -> bool:
    """Asks the rules that quiet alarms about the alarm that this plume would open."""
    first, last = (datetime.fromtimestamp(time_s, UTC) for time_s in (track.first_seen_s, track.last_seen_s))
    alarm = Alarm(view=view, first_seen_at=first, last_seen_at=last, base_area=track.box.area)
    alarm.box, alarm.source_x, alarm.source_y = track.box, track.origin.centre[0], track.origin.y1
    with best_effort():
        if view.latest_frame:
            alarm.frame = view.latest_frame
            set_bearing(alarm)
        return find_suppression(alarm)[0] is not None
    return False


def delete_old_candidates() -> None:
    Candidate.objects.filter(noted_at__lt=timezone.now() - KEPT_FOR).delete()
