"""What a view's verdicts teach its detector to doubt. It is kept on the view, which each frame loads anyway."""

from datetime import timedelta

from django.utils import timezone

from plumewatch.apps.alarms.models import Reason, State
from plumewatch.apps.cameras.models import View
from plumewatch.vision.boxes import Box
from plumewatch.vision.nuisances import REJECTION_FADES_S, Rejection

REMEMBERED_FOR, MOST_REMEMBERED = timedelta(seconds=3 * REJECTION_FADES_S), 100


def relearn(view: View) -> None:
    """From the standing verdicts, so an undo unlearns. A known burn was smoke, and a fire clears its place's record."""
    since = max(filter(None, [timezone.now() - REMEMBERED_FOR, view.moved_at]))
    answered = view.alarms.filter(state__in=[State.CONFIRMED, State.REJECTED], raised_at__gte=since)
    fires, rejections = list[Box](), []
    for alarm in answered.order_by("-id")[:MOST_REMEMBERED]:
        if alarm.state == State.CONFIRMED:
            fires.append(alarm.box)
        elif alarm.model and alarm.reason != Reason.KNOWN_BURN and not any(map(alarm.box.overlaps, fires)):
            rejections.append(Rejection(alarm.box, alarm.last_seen_at.timestamp()))
    View.objects.filter(pk=view.pk).update(rejections=rejections)


def rejections_of(view: View) -> tuple[Rejection, ...]:
    """None while it may be looking elsewhere."""
    return () if view.misaim else tuple(Rejection(Box(*box), time_s) for box, time_s in view.rejections)
