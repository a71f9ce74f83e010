"""Three masts with fixed and patrolling cameras, and one fire that two of them see."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.imaging.overlay import CAPTION_PX, caption_strip
from plumewatch.vision.simulator.plumes import Plume
from plumewatch.vision.simulator.terrain import Lens, Point, Terrain

SIZE = (1280, 720)
MAST_M = 120.0
"""Taller than any real one, since the terrain has too little detail to be seen from close by."""
RISE_M_PER_MIN, EAST_WIND_M_PER_MIN = 130.0, 95.0


@dataclass(frozen=True)
class SimulatedView:
    site: str
    camera: str
    preset: str
    """Empty for a fixed camera."""
    lens: Lens
    terrain: Terrain
    fire: Point

    @property
    def sees_fire(self) -> bool:
        column, _, depth = self.lens.project(self.fire)
        return depth > 0 and 0 < column < self.lens.size[0]

    def picture(self, minutes_since_ignition: float) -> Pixels:
        """The view at a moment, labelled as simulated. Before ignition the minutes are negative."""
        backdrop, depth = self._scenery
        image = backdrop.copy()
        if self.sees_fire:
            column, row, fire_depth = self.lens.project(self.fire)
            scale = self.lens.focal_px / fire_depth
            wind = EAST_WIND_M_PER_MIN * math.cos(math.radians(self.lens.azimuth)) * scale
            plume = Plume((column, row), RISE_M_PER_MIN * scale, wind, (218, 218, 220), density=1.3, seed=3)
            plume.draw(image, minutes_since_ignition)
            np.copyto(image, backdrop, where=(depth < 0.9 * fire_depth)[..., None])
        rng = np.random.default_rng(round(minutes_since_ignition * 60_000) % 2**32)
        grain = cv2.cvtColor(rng.integers(0, 5, depth.shape, np.uint8), cv2.COLOR_GRAY2BGR)
        image = cv2.addWeighted(image, 1 + 0.02 * math.sin(minutes_since_ignition / 3), grain, 1, -2)
        image[-CAPTION_PX:] = self._label
        return image

    @cached_property
    def _scenery(self) -> tuple[Pixels, Plane]:
        return self.terrain.render(self.lens)

    @cached_property
    def _label(self) -> Pixels:
        preset = f", preset {self.preset}" if self.preset else ""
        return caption_strip(f"SIMULATED   {self.camera}{preset}", self.lens.size[0])


def simulated_network(size: tuple[int, int] = SIZE) -> list[SimulatedView]:
    terrain = Terrain(seed=4)
    fire = terrain.summit_near(0, 0, 500)
    views = []
    for site, (about_east, about_north), cameras in [
        ("Heron Ridge", (-4200, -4600), {"heron-front": [0], "heron-back": [150]}),
        ("Cork Hill", (5600, -3400), {"cork-ptz": [-55, 0, 55]}),
        ("Larch Peak", (1500, 9000), {"larch-fixed": [130]}),
    ]:
        east, north, ground = terrain.summit_near(about_east, about_north, 1500)
        # Aimed a little to one side, as no fire starts in the middle of a picture.
        near_fire = round(math.degrees(math.atan2(fire[0] - east, fire[1] - north)), -1) - 10
        for camera, turns in cameras.items():
            for preset, turn in enumerate(turns):
                lens = Lens((east, north, ground + MAST_M), (near_fire + turn) % 360, 55, size)
                views.append(SimulatedView(site, camera, str(preset) if len(turns) > 1 else "", lens, terrain, fire))
    return views


def views_of_a_fire(terrain: Terrain, range_m: float, seed: int) -> list[SimulatedView]:
    """Two hilltop masts about `range_m` from a random fire, both with a clear line to its foot."""
    rng = np.random.default_rng(seed)
    while True:
        fire, first = terrain.ground_at(*rng.uniform(-8000, 8000, 2)), rng.uniform(0, 360)
        views: list[SimulatedView] = []
        for bearing in (first, first + rng.uniform(50, 130)):
            away = range_m * math.sin(math.radians(bearing)), range_m * math.cos(math.radians(bearing))
            east, north, ground = terrain.summit_near(fire[0] - away[0], fire[1] - away[1], 600)
            lens = Lens((east, north, ground + MAST_M), (bearing + rng.uniform(-20, 20)) % 360, 55, SIZE)
            if terrain.is_in_sight(lens.position, fire):
                views.append(
                    SimulatedView(f"Mast {len(views) + 1}", f"camera-{len(views) + 1}", "", lens, terrain, fire)
                )
        if len(views) == 2:
            return views
