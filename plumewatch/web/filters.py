"""Filters and tags that every template has."""

from collections.abc import Iterable
from datetime import UTC, datetime
from html import escape

from django.db.models import Model, QuerySet
from django.template import Library
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from plumewatch.vision.geometry import notation
from plumewatch.vision.geometry.earth import on_compass

register = Library()
UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))


@register.filter
def moment(time: datetime | None, style: str = "full") -> str:
    """A time that the browser restates in its own zone (`full`, `clock`) or keeps current (`ago`)."""
    if not time:
        return ""
    utc = time.astimezone(UTC)
    stamp, readable = utc.isoformat(timespec="milliseconds"), f"{timezone.localtime(time):%Y-%m-%d %H:%M:%S %Z}"
    return format_html('<time datetime="{}" data-style="{}">{}</time>', stamp, style, readable)


@register.filter
def with_code(text: str) -> str:
    """What stands between backticks, set as code."""
    parts = text.split("`")
    return format_html_join(
        "", "{}", ([format_html("<code>{}</code>", part) if index % 2 else part] for index, part in enumerate(parts))
    )


@register.filter
def compass(bearing: float | None) -> str:
    return "" if bearing is None else f"{on_compass(bearing):.1f}°"


@register.filter
def distance(metres: float) -> str:
    return f"{metres / 1000:.1f} km" if metres >= 995 else f"{round(metres, -1):.0f} m"


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    unit, length = next((one for one in UNITS if abs(seconds) >= 1.5 * one[1]), UNITS[-1])
    return f"{abs(seconds) / length:.0f} {unit}"


for spelling in (notation.decimal, notation.dms, notation.utm):
    register.filter(spelling)


@register.simple_tag
def ticks(field: str, records: QuerySet[Model], chosen: Iterable[Model] = ()) -> SafeString:
    """A box for each record, by its name. A template's loop is too slow for the thousands that a network has."""
    ticked = {one.pk for one in chosen}
    box = '<label><input type="checkbox" name="{}" value="{}"{}> {}</label>'
    rows = records.values_list("pk", "name")
    return SafeString("".join(box.format(field, pk, " checked" * (pk in ticked), escape(name)) for pk, name in rows))
