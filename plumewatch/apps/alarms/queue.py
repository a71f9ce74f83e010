"""The alarms that wait for an operator, as the console and the wall show them."""

from django.db.models import F
from django.db.models.lookups import IsNull

from plumewatch.apps.accounts.scope import Scope
from plumewatch.apps.alarms.models import Alarm, State

SHOWN_ALARMS = Alarm.objects.select_related(
    "view__camera__site", "view__latest_frame", "frame", "incident", "acknowledged_by", "quieted_by"
).order_by("-raised_at")


def open_alarms(scope: Scope, most: int) -> list[Alarm]:
    """Those that nobody has acknowledged first; then what a person raised; then by score."""
    order = IsNull(F("acknowledged_at"), False), F("score").desc(nulls_first=True), "-rang_at"
    chosen = scope.of(Alarm.objects.filter(state=State.OPEN)).order_by(*order).values_list("pk", flat=True)[:most]
    return list(SHOWN_ALARMS.filter(pk__in=list(chosen)).order_by(*order))
