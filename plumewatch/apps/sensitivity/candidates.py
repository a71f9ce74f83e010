"""Keeps, as frames are processed, which sensitivities each plume would have rung at."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import View
from plumewatch.apps.sensitivity.models import Candidate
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
        if rings_from is not None and now != known.get((track.first_seen_s, track.number)):
            Candidate.objects.update_or_create(
                {"rings_from": rings_from, "alarm": alarms.get(track.alarm)},
                view=view,
                first_seen_at=datetime.fromtimestamp(track.first_seen_s, UTC),
                number=track.number,
            )


def delete_old_candidates() -> None:
    Candidate.objects.filter(noted_at__lt=timezone.now() - KEPT_FOR).delete()
