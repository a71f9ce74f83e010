"""Cameras that turn, cut out of a panorama whose columns are even in angle and start at north."""

import functools
import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from plumewatch.vision.geometry.pinhole import Pose
from plumewatch.vision.imaging.overlay import CAPTION_PX, caption_strip
from tests.support import footage


@dataclass(frozen=True)
class Head:
    size: tuple[int, int] = (480, 270)
    fov: float = 60
    is_pinhole: bool = True
    """Or else its pictures are plain crops."""
    tilt: float = 0
    barrel: float = 0

    def picture(self, panorama, pan):
        (width, height), px_per_radian = self.size, panorama.shape[1] / math.tau
        across, rows = self._rays
        columns = (math.radians(pan) + across) % math.tau * px_per_radian - 0.5
        rows = len(panorama) / 2 - 0.5 + rows * px_per_radian
        places = columns.astype(np.float32), rows.clip(0, len(panorama) - 1).astype(np.float32)
        return cv2.remap(panorama, *places, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP).reshape(height, width, 3)

    @functools.cached_property
    def _rays(self):
        """Each pixel's angle to the right, and its slope downwards."""
        (width, height), aspect = self.size, self.size[0] / self.size[1]
        x, y = np.meshgrid((np.arange(width) + 0.5) / width - 0.5, (np.arange(height) + 0.5) / height - 0.5)
        if not self.is_pinhole:
            return x * math.radians(self.fov), y * math.radians(self.fov) / aspect
        stretch = (1 + self.barrel * 4 * (x**2 + (y / aspect) ** 2)) / (1 + self.barrel)
        bearing, elevation = Pose(180, self.fov, aspect, self.tilt).direction(0.5 + x * stretch, 0.5 + y * stretch)
        return np.radians(bearing - 180), -np.tan(np.radians(elevation))


def turning(minutes, per_turn=8, seed=0):
    """The minute and the heading of each picture, at a turn a minute. No heading comes twice."""
    rng, step = np.random.default_rng(seed), 360 / per_turn
    for minute in minutes:
        start = rng.uniform(0, step)
        for stop in range(per_turn):
            yield minute + stop / per_turn, (start + (stop + rng.uniform(-0.12, 0.12)) * step) % 360


def as_filmed(image, rng, caption=""):
    """With its own exposure and noise, and a caption that turns with the head."""
    noise = cv2.cvtColor(rng.integers(0, 5, image.shape[:2], np.uint8), cv2.COLOR_GRAY2BGR)
    image = cv2.addWeighted(image, rng.uniform(0.95, 1.05), noise, 1, -2)
    if caption:
        strip = caption_strip(caption, 2 * image.shape[1])
        image[-CAPTION_PX // 2 :] = cv2.resize(strip, (image.shape[1], CAPTION_PX // 2), interpolation=cv2.INTER_AREA)
    return image


def set_into(panorama, picture, bearing, fov, within=30):
    """A level pinhole picture, laid over the part of a panorama that lies `within` degrees of its centre."""
    height, width = panorama.shape[:2]
    angles = (np.arange(width) + 0.5) / width * 360 - bearing
    shown = np.flatnonzero(np.abs((angles + 180) % 360 - 180) <= within + 0.1)
    across, focal = np.radians(angles[shown]), picture.shape[1] / 2 / math.tan(math.radians(fov / 2))
    slopes = (np.arange(height) + 0.5 - height / 2) / (width / math.tau)
    xs, ys = np.broadcast_arrays(focal * np.tan(across), focal * np.outer(slopes, 1 / np.cos(across)))
    places = (xs + picture.shape[1] / 2 - 0.5).astype(np.float32), (ys + len(picture) / 2 - 0.5).astype(np.float32)
    panorama[:, shown] = cv2.remap(picture, *places, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


@functools.cache
def _mast():
    """Six level views from the simulated mast, the first straight at its fire, and the panorama that they make."""
    view = footage.burning()
    east, north, _ = np.subtract(view.fire, view.lens.position)
    lens = replace(view.lens, fov=62, size=(552, 440), tilt=0, azimuth=math.degrees(math.atan2(east, north)))
    ahead, panorama = replace(view, lens=lens), np.zeros((300, 2880, 3), np.uint8)
    for turn in range(0, 360, 60):
        set_into(panorama, view.terrain.render(replace(lens, azimuth=lens.azimuth + turn))[0], turn, lens.fov)
    return ahead, panorama


def simulated_panorama(minute, fire_bearing=0):
    """Ignition is at minute 0."""
    ahead, clear = _mast()
    panorama = clear.copy()
    if minute > 0:
        set_into(panorama, ahead.picture(minute), 0, ahead.lens.fov)
    return np.roll(panorama, round(fire_bearing / 360 * clear.shape[1]), axis=1)
