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
    waiting, is_seen = scope.of(Alarm.objects.filter(state=State.OPEN)), IsNull(F("acknowledged_at"), False)
    order = is_seen, F("score").desc(nulls_first=True), "-rang_at"
    # A fire's score starts low, and must not keep it off a full screen.
    newest = waiting.filter(acknowledged_at=None).order_by("-rang_at").values_list("pk", flat=True)[: most // 2]
    chosen = list(dict.fromkeys([*newest, *waiting.order_by(*order).values_list("pk", flat=True)[:most]]))[:most]
    return list(SHOWN_ALARMS.filter(pk__in=chosen).order_by(*order))
