"""Time zones: by name, however it is spelt, and by position."""

import functools
from zoneinfo import ZoneInfo, available_timezones

import tzfpy

from plumewatch.core.errors import InputError


def find_zone(name: str) -> ZoneInfo:
    if known := _zone_names().get(name.strip().lower().replace(" ", "_")):
        return ZoneInfo(known)
    raise InputError(f"'{name}' is not a time zone. Use a name such as Europe/Lisbon.")


def zone_at(latitude: float, longitude: float) -> ZoneInfo:
    """Needs no network. The open sea has the zone of its longitude, and a point that is not on Earth has UTC."""
    name = tzfpy.get_tz(longitude, latitude)
    return ZoneInfo("UTC" if name in {"", "Etc/GMT"} else name)


@functools.cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}
