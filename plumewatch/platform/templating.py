"""Filters that every template has."""

from datetime import UTC, datetime

from django.template import Library
from django.utils.html import format_html

register = Library()


@register.filter
def moment(time: datetime | None, style: str = "full") -> str:
    """A time that the browser restates in its own zone (`full`, `clock`) or keeps current (`ago`)."""
    if time is None:
        return ""
    utc = time.astimezone(UTC)
    stamp, readable = utc.isoformat(timespec="milliseconds"), f"{utc:%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" data-style="{}">{}</time>', stamp, style, readable)
