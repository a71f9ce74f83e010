"""Keeps, as frames are judged, which sensitivities each plume would have rung at."""

from datetime import UTC, datetime, timedelta

from django.utils import timezone

from plumewatch.apps.cameras.models import View
from plumewatch.apps.sensitivity.models import Suspect
from plumewatch.vision.policy import SENSITIVITIES, Policy
from plumewatch.vision.tracking import Track, Tracker

KEPT_FOR = timedelta(days=7)


def note_suspects(view: View, before: Tracker, after: Tracker, policy: Policy) -> None:
    """Call it once the frame's alarms are stored."""

    def standing(track: Track) -> tuple[int | None, int | None]:
        return next((one for one in SENSITIVITIES if track.peak >= policy.threshold_at(one)), None), track.alarm

    known = {(one.first_seen_s, one.number): standing(one) for one in before.tracks}
    for track in after.tracks:
        rings_from, _ = now = standing(track)
        if rings_from is not None and now != known.get((track.first_seen_s, track.number)):
            alarm = view.alarms.filter(track=track.alarm).order_by("id").last() if track.alarm else None
            Suspect.objects.update_or_create(
                {"rings_from": rings_from, "alarm": alarm},
                view=view,
                first_seen_at=datetime.fromtimestamp(track.first_seen_s, UTC),
                number=track.number,
            )


def forget_old_suspects() -> None:
    Suspect.objects.filter(noted_at__lt=timezone.now() - KEPT_FOR).delete()
