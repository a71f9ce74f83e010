"""When smoke cannot be seen, and when a fire can be seen by its light."""

from datetime import datetime
from enum import Enum, auto

from astral import Observer
from astral.sun import elevation

from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.health.image_stats import Glance

NIGHT_BELOW, DUSK_BELOW, TWILIGHT_BELOW = -6.0, -3.0, 3.0
DARK_BELOW, BLACK_BELOW = 45.0, 22.0


class Light(Enum):
    """What a frame is searched for."""

    DAY = auto()
    """Smoke."""
    DUSK = auto()
    """Smoke and glows: twilight, or a night that the camera sees well in."""
    NIGHT = auto()
    """Glows."""


def sun_elevation(place: Place, time: datetime) -> float:
    return elevation(Observer(*place), time)


def is_night(look: Glance, place: Place | None, captured_at: datetime, received_at: datetime) -> bool:
    """The sun and the picture must agree: a dark picture by day may be thick smoke, and a grey one infrared.

    So must the camera's clock and ours, unless the picture is too black to show smoke at all. Where the sun
    is not known, only that counts: no figure of a picture tells an infrared night from a monochrome camera's day.
    """
    if not place:
        return look.brightness < BLACK_BELOW
    down = [sun_elevation(place, time) <= NIGHT_BELOW for time in (captured_at, received_at)]
    return (all(down) and (look.brightness < DARK_BELOW or look.is_grey)) or (
        any(down) and look.brightness < BLACK_BELOW
    )


def light_of(look: Glance, place: Place | None, captured_at: datetime, received_at: datetime) -> Light:
    if is_night(look, place, captured_at, received_at):
        return Light.NIGHT
    if not place:
        return Light.DUSK if look.brightness < DARK_BELOW else Light.DAY
    down = [sun_elevation(place, time) <= DUSK_BELOW for time in (captured_at, received_at)]
    return Light.DUSK if all(down) or (any(down) and look.brightness < DARK_BELOW) else Light.DAY
