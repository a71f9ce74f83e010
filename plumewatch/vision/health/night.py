"""When smoke cannot be seen, and the one thing that is watched for then: a glow that grows."""

from dataclasses import dataclass
from datetime import datetime

import cv2
import numpy as np
from astral import Observer
from astral.sun import elevation

from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.health.image_stats import ImageStats
from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.imaging.boxes import Box

NIGHT_BELOW, TWILIGHT_BELOW = -6.0, 3.0
DARK_BELOW, BLACK_BELOW = 45.0, 22.0
GLOW_SIZE = (320, 180)
GLOW_LEVELS, GLOW_LEAST_PX, GLOW_GROWTH, GLOW_LASTS_S, GLOW_FRAMES = 35, 6, 2.0, 180.0, 3
LIGHTS_SETTLE_S = 1800.0


def sun_elevation(place: Place, time: datetime) -> float:
    return elevation(Observer(*place), time)


def is_night(look: ImageStats, place: Place | None, captured_at: datetime, received_at: datetime) -> bool:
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


@dataclass(frozen=True)
class Patch:
    box: Box
    first_area: int
    area: int
    since_s: float
    frames: int = 1
    growths: int = 0


@dataclass(frozen=True)
class GlowWatch:
    lights: Plane
    """The night as it usually is: towns, roads and the sky."""
    time_s: float
    patches: tuple[Patch, ...] = ()

    @classmethod
    def start(cls, image: Pixels, time_s: float) -> "GlowWatch":
        return cls(_red_and_warmth(image)[0], time_s)

    def observe(self, image: Pixels, time_s: float) -> tuple["GlowWatch", Box | None]:
        """Also gives a glow that has stayed put and kept growing. A lamp does not grow, and a car does not stay."""
        red, warmth = _red_and_warmth(image)
        gain = red - cv2.dilate(self.lights, np.ones((3, 3), np.uint8))
        lit = ((gain - np.median(gain) > GLOW_LEVELS) & (warmth > -3)).astype(np.uint8)
        _, _, found, _ = cv2.connectedComponentsWithStats(lit)
        patches = []
        for x, y, width, height, area in sorted(found[1:].tolist(), key=lambda row: -row[4])[:20]:
            box = Box.of_pixels(x, y, width, height, *GLOW_SIZE)
            if old := next((one for one in self.patches if one.box.overlaps(box)), None):
                patches.append(
                    Patch(box, old.first_area, area, old.since_s, old.frames + 1, old.growths + (area > old.area))
                )
            else:
                patches.append(Patch(box, area, area, time_s))
        # What is being watched is not learnt as usual, unless it has long stopped growing.
        weight = np.where(lit, 0.2, 1) * min(abs(time_s - self.time_s) / LIGHTS_SETTLE_S, 0.2)
        after = GlowWatch((self.lights + weight * (red - self.lights)).astype(np.float32), time_s, tuple(patches))
        return after, next((one.box for one in patches if _is_growing(one, time_s)), None)


def _is_growing(patch: Patch, time_s: float) -> bool:
    has_lasted = patch.frames >= GLOW_FRAMES and time_s - patch.since_s >= GLOW_LASTS_S
    return has_lasted and patch.growths >= 2 and patch.area >= max(GLOW_GROWTH * patch.first_area, GLOW_LEAST_PX)


def _red_and_warmth(image: Pixels) -> tuple[Plane, Plane]:
    small = cv2.resize(image, GLOW_SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
    return small[..., 2], small[..., 2] - small[..., 0]
