"""What a frame is fit for. The server, `scan` and replays all ask here, before the detector runs."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.health.condition import Comparison, Condition, Fault
from plumewatch.vision.health.image_stats import Glance, ImageStats
from plumewatch.vision.health.night import DARK_BELOW, TWILIGHT_BELOW, Light, light_of, sun_elevation
from plumewatch.vision.health.stillness import is_unchanged

TWILIGHT_DIMMER_THAN = 90


@dataclass(frozen=True)
class Inspection:
    light: Light = Light.DAY
    condition: Condition | None = None
    """The view's, with this frame; None if the frame says nothing of the camera."""

    @property
    def is_night(self) -> bool:
        return self.light is Light.NIGHT

    @property
    def is_spoilt(self) -> bool:
        """Covered or smeared: it is searched, but not remembered."""
        return self.condition is not None and self.condition.seen is Fault.COVERED


def inspect(
    before: Condition | None,
    look: Glance,
    place: Place | None,
    captured_at: datetime,
    received_at: datetime,
    is_stuck: Callable[[ImageStats], bool] = lambda stats: False,
) -> Inspection:
    light, time_s = light_of(look, place, captured_at, received_at), captured_at.timestamp()
    # Failing light looks like every fault at once. With no position, a black picture may as well be a covered lens.
    if place and (
        light is Light.NIGHT
        or (look.brightness < TWILIGHT_DIMMER_THAN and sun_elevation(place, received_at) < TWILIGHT_BELOW)
    ):
        return Inspection(light)
    if not before:
        return Inspection(light, Condition.start(look.stats(), time_s))
    if before.may_skip(look, time_s):
        return Inspection(light, before)
    stats, is_same = look.stats(), _comparison(look, place, light)
    return Inspection(light, before.after(stats, time_s, is_stuck=is_stuck(stats), is_same=is_same))


def _comparison(look: Glance, place: Place | None, light: Light) -> Comparison:
    """Little need change in a night, and with no position a dark or grey picture may be of one."""
    if light is Light.NIGHT:
        return lambda first, second: False
    return is_unchanged if place or not (look.brightness < DARK_BELOW or look.is_grey) else operator.eq
