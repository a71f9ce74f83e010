"""When a camera is next asked for a picture."""

from typing import TYPE_CHECKING

from django.utils import timezone

from plumewatch.vision.health.night import NIGHT_BELOW, sun_elevation

if TYPE_CHECKING:
    from plumewatch.apps.sources.models import Connection

GOLDEN_RATIO = 0.618034


def night_interval_now(connection: "Connection") -> float | None:
    """None by day, and for a camera that has none or whose site has no position."""
    place = connection.camera.site.place if connection.night_interval_s else None
    return connection.night_interval_s if place and sun_elevation(place, timezone.now()) <= NIGHT_BELOW else None


def interval_now(connection: "Connection") -> float:
    return night_interval_now(connection) or connection.interval_s


def next_turn(now: float, interval_s: float, camera_id: int) -> float:
    """On a fixed grid, so that a slow answer delays no later poll. Each camera's is offset, to spread the load."""
    return now + interval_s - (now - camera_id * GOLDEN_RATIO % 1 * interval_s) % interval_s
