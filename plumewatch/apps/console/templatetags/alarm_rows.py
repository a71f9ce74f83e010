from collections.abc import Hashable

from django.db.models import Model
from django.template import Library
from django.template.loader import render_to_string
from django.utils import timezone, translation

from plumewatch.apps.alarms.models import Alarm
from plumewatch.web.sharing import MadeOnce

ROWS_KEPT = 1024

register = Library()
_rows = MadeOnce(ROWS_KEPT)


@register.simple_tag
def alarm_row(alarm: Alarm, alarms: int = 1) -> str:
    """For one of `queue.FOR_ROWS`. Most of a long queue stays as it was, so a row is rendered only when it changes."""
    likeness = (alarm.likeness.levels > 0) - (alarm.likeness.levels < 0)
    key = _loaded(alarm), alarms, likeness, translation.get_language(), timezone.get_current_timezone_name()
    context = {"alarm": alarm, "alarms": alarms, "likeness": likeness}
    return _rows(key, lambda: render_to_string("alarms/_row.html", context))


def _loaded(row: Model | None) -> Hashable:
    """All that was read of it and of its relations."""
    if row is None:
        return None
    own = (value for name, value in vars(row).items() if name not in {"_state", "likeness"})
    return *own, *map(_loaded, row._state.fields_cache.values())
