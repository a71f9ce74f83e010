"""Time zones by name, however it is spelt."""

import functools
from zoneinfo import ZoneInfo, available_timezones

from plumewatch.core.errors import InputError


def find_zone(name: str) -> ZoneInfo:
    if known := _zone_names().get(name.strip().lower().replace(" ", "_")):
        return ZoneInfo(known)
    raise InputError(f"'{name}' is not a time zone. Use a name such as Europe/Lisbon.")


@functools.cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}
