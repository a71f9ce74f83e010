"""Runs a candidate on live frames after the live model. It raises no alarm, and gives way when detection is behind."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db.models import Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.models import NEAR, Alarm
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.registry.models import ShadowAlarm, StoredModel
from plumewatch.apps.registry.watching import assigned_models
from plumewatch.core.database import MODELS_LOCK, exclusively
from plumewatch.core.errors import InputError

SAME_PLUME_WITHIN = timedelta(minutes=10)
MOST_TALLIED = 2000


@exclusively(MODELS_LOCK)
def set_shadow(model: StoredModel, *, is_on: bool, user: User | None) -> None:
    """One at a time, since each costs as much as detection itself. Its tally starts afresh."""
    if is_on and set(assigned_models()) == {model}:
        raise InputError(_("%(model)s is live on every camera, so it has no other to shadow.") % {"model": model})
    StoredModel.objects.filter(**({} if is_on else {"pk": model.pk})).update(shadow_since=None)
    if is_on:
        model.shadow_states.all().delete()
        model.shadow_alarms.all().delete()
        StoredModel.objects.filter(pk=model.pk).update(shadow_since=timezone.now())
    log_record(Action.CHANGED, model, user, " (shadow on)" if is_on else " (shadow off)")


@dataclass(frozen=True)
class Tally:
    frames: int
    both: int
    only_shadow: list[ShadowAlarm]
    only_live: list[Alarm]


def tally(model: StoredModel) -> Tally | None:
    """Since the shadow began, or since the oldest frame that is still kept."""
    if not model.shadow_since:
        return None
    ours = list(model.shadow_alarms.select_related("frame__view__camera").order_by("-id")[:MOST_TALLIED])
    since = ours[-1].frame.received_at if len(ours) == MOST_TALLIED else model.shadow_since
    since = max(since, timezone.now() - timedelta(hours=settings.KEEP_HOURS))
    # A view that the shadow never searched, for want of terrain or of time, says nothing against it.
    searched = model.shadow_states.filter(frames__gt=0).values("view")
    alarms = Alarm.objects.filter(heard_at__gte=since, view__in=searched).select_related("view__camera", "frame")
    live = alarms.order_by("-id")[:MOST_TALLIED]
    by_view = defaultdict(list)
    for alarm in live:
        by_view[alarm.view_id].append(alarm)
    matched, only_shadow = set(), []
    for one in ours:
        time, reach = one.frame.captured_at, one.box.grown(NEAR, NEAR)
        twins = {
            alarm.pk
            for alarm in by_view[one.frame.view_id]
            if alarm.first_seen_at - SAME_PLUME_WITHIN <= time <= alarm.last_seen_at + SAME_PLUME_WITHIN
            and (reach.overlaps(alarm.box) or reach.holds(alarm.source_x, alarm.source_y))
        }
        matched |= twins
        only_shadow += [] if twins else [one]
    only_live = [alarm for alarm in live if alarm.pk not in matched and alarm.raised_at >= since]
    return Tally(model.shadow_states.aggregate(sum=Sum("frames"))["sum"] or 0, len(matched), only_shadow, only_live)
