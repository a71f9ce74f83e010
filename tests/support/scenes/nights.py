"""Draws fires, and the lights that are no fire, into pictures of a night. Time is in minutes since each began."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

ORANGE, WHITE, SODIUM, RED = (0.15, 0.55, 1), (0.95, 1, 1), (0.3, 0.75, 1), (0.1, 0.1, 1)
Draw = Callable[[np.ndarray, float], None]
"""Adds light to a picture of floats."""


def shine(picture, x, y, radius, levels, colour, *, ridge=None, edge=2, stretch=1.0):
    """`ridge` is the row below which the light is hidden, and `edge` is 2 for a soft light and more for a disc."""
    height, width = picture.shape[:2]
    reach = 3 * radius * max(stretch, 1) + 2
    x0, x1, y0, y1 = (
        int(np.clip(at, 0, most))
        for at, most in [(x - reach, width), (x + reach, width), (y - reach, height), (y + reach, height)]
    )
    rows, columns = np.ogrid[y0:y1, x0:x1]
    light = levels * np.exp(-0.5 * (np.hypot((columns - x) / stretch, rows - y) / radius) ** edge)
    if ridge is not None:
        light = light * np.clip(ridge + 0.08 * (columns - x) + 1.5 * np.sin(columns / 9) - rows, 0, 1)
    picture[y0:y1, x0:x1] += light[..., None] * colour


@dataclass
class Fire:
    x: float
    y: float
    radius: float = 2
    spreads: float = 1
    """Pixels of radius a minute."""
    levels: float = 180
    colour: tuple = ORANGE
    flicker: float = 0.2
    is_hidden: bool = False
    """Behind a ridge, so that only the sky above it is lit."""
    edge: float = 2
    stretch: float = 1
    kindles: float = 0
    """Minutes until it is as bright as it gets."""
    seed: int = 0
    creeps: float = 0
    """Sideways with the wind, as a share of its growth."""
    tongues: int = 0
    """Flames that leap about within it."""
    has_halo: bool = False

    @classmethod
    def any(cls, rng, x, y):
        is_hidden, radius = rng.random() < 0.3, rng.uniform(0.8, 4)
        return cls(
            x,
            y,
            radius * (3 if is_hidden else 1),
            radius * np.exp(rng.uniform(np.log(0.07), np.log(1.2))) * (3 if is_hidden else 1),
            rng.uniform(35, 120) if is_hidden else rng.uniform(70, 320),
            ORANGE if rng.random() < 0.6 else WHITE,
            rng.choice([0, *rng.uniform(0.05, 0.45, 6)]),
            is_hidden,
            2 if is_hidden else rng.choice([1.3, 2, 6]),
            rng.uniform(0.8, 2),
            rng.choice([0, 3, 8]),
            int(rng.integers(2**30)),
            rng.choice([0, 0, rng.uniform(-0.7, 0.7)]),
            0 if is_hidden else rng.choice([0, 0, 0, 4]),
            rng.random() < 0.4,
        )

    def __call__(self, picture, minute):
        if minute >= 0:
            rng = np.random.default_rng([self.seed, round(60 * minute)])
            wobble = rng.uniform(-1, 1, 4) * self.flicker
            radius = (self.radius + self.spreads * minute) * (1 + wobble[0] / 3)
            levels = self.levels * (1 + wobble[1]) * min(0.4 + 0.6 * (minute + 1) / (self.kindles + 1), 1)
            x = self.x + self.creeps * self.spreads * minute + wobble[2] * radius / 2
            y = self.y + wobble[3] * radius / 2
            ridge = self.y if self.is_hidden else None
            shine(picture, x, y, radius, levels, self.colour, ridge=ridge, edge=self.edge, stretch=self.stretch)
            for dx, dy in rng.normal(0, 0.6 * radius, (self.tongues, 2)):
                shine(picture, x + dx * self.stretch, y - abs(dy), 0.4 * radius + 0.5, levels / 2, self.colour)
            if self.has_halo:
                shine(picture, x, y - radius, 3 * radius, levels / 6, self.colour, ridge=ridge)


def lamp(rng, x, y) -> Draw:
    """Half on in its first frame, as a long exposure catches it."""
    radius, levels, first = rng.uniform(1, 6), rng.uniform(80, 500), rng.uniform(0.2, 1)
    colour = SODIUM if rng.random() < 0.5 else WHITE

    def draw(picture, minute):
        if minute >= 0:
            shine(picture, x, y, radius, levels * (first if minute < 1 else rng.normal(1, 0.03)), colour)

    return draw


def warming_lamp(rng, x, y) -> Draw:
    radius, levels, minutes = rng.uniform(1, 4), rng.uniform(80, 250), rng.uniform(2, 5)
    return lambda picture, minute: shine(picture, x, y, radius, levels * np.clip(minute / minutes, 0, 1), SODIUM)


def town(rng, x, y) -> Draw:
    """Its windows light up one by one."""
    lamps = [(lamp(rng, x + rng.normal(0, 70), y + rng.normal(0, 15)), rng.integers(0, 14)) for _ in range(14)]

    def draw(picture, minute):
        for one, since in lamps:
            one(picture, minute - since)

    return draw


def traffic(rng, x, y) -> Draw:
    length, slope, cars = rng.uniform(40, 250), rng.uniform(-0.3, 0.3), rng.uniform(1, 8)

    def draw(picture, minute):
        for along in rng.uniform(-length, length, rng.poisson(cars)):
            colour = WHITE if rng.random() < 0.6 else RED
            shine(picture, x + along, y + slope * along, rng.uniform(1, 3), rng.uniform(60, 400), colour, stretch=2)

    return draw


def beacon(rng, x, y) -> Draw:
    radius = rng.uniform(1, 3)
    return lambda picture, minute: shine(picture, x, y, radius, 250 * rng.choice([0, rng.uniform(0.3, 1), 1]), RED)


def moon(rng, x, y, *, rises=False) -> Draw:
    """It moves by half its width a minute. Glare makes it look larger than it is."""
    speed, heading = rng.uniform(1.5, 5), rng.uniform(0.5, 1.4) if rises else rng.uniform(-1, 1)
    radius, colour, clears = speed * rng.uniform(1, 3), SODIUM if rng.random() < 0.3 else WHITE, rng.uniform(0.1, 6)

    def draw(picture, minute):
        at = x + speed * minute * np.cos(heading), y + rises * radius - speed * minute * np.sin(heading)
        through, ridge = (1, y) if rises else (np.clip(minute / clears, 0, 1), None)
        shine(picture, *at, radius, 300 * through, colour, ridge=ridge, edge=6)
        shine(picture, *at, 3 * radius, 30 * through, colour, ridge=ridge)

    return draw


def moonrise(rng, x, y) -> Draw:
    return moon(rng, x, y, rises=True)


def lightning(rng, x, y) -> Draw:
    def draw(picture, minute):
        if minute >= 0 and rng.random() < 0.5:
            at = x + rng.normal(0, 60), y + rng.normal(0, 25)
            shine(picture, *at, rng.uniform(15, 90), rng.uniform(30, 220), (1, 0.85, 0.9), stretch=1.5)

    return draw


def infrared(rng, x, y) -> Draw:
    """The filter flips, and the exposure takes some minutes to settle."""
    gain = rng.uniform(1.3, 3)

    def draw(picture, minute):
        if minute >= 0:
            picture[:] = picture.mean(axis=2, keepdims=True) * (1 + (gain - 1) * min((minute + 1) / 4, 1)) + 15

    return draw


def fog(rng, x, y) -> Draw:
    """It thickens, and every lamp grows a halo."""
    reach = rng.uniform(3, 10)

    def draw(picture, minute):
        if minute > 0:
            lamps = np.maximum(picture - cv2.blur(picture, (31, 31)) - 25, 0)
            picture += cv2.GaussianBlur(lamps, (0, 0), reach) * min(minute, 8) * 0.5

    return draw


NUISANCES = [lamp, warming_lamp, town, traffic, beacon, moon, moonrise, lightning, infrared, fog]


def valley(width=640, height=360):
    """A dark ridge under a dim sky, with a village at its foot."""
    rng, (rows, columns) = np.random.default_rng(0), np.indices((height, width))
    is_sky = rows < height * (0.45 + 0.05 * np.sin(columns / 70))
    picture = np.where(is_sky[..., None], (24, 17, 14), (8, 7, 7)).astype(np.float32)
    for x, y in rng.uniform((0.05, 0.75), (0.45, 0.9), (25, 2)) * (width, height):
        shine(picture, x, y, rng.uniform(0.8, 2), rng.uniform(80, 300), SODIUM)
    return picture.clip(0, 255).astype(np.uint8)


@functools.cache
def _grain(height, width):
    return np.random.default_rng(0).standard_normal((height, width), np.float32)


def filmed(scene, draw: Draw | None, minute, *, is_grey=False, noise=2.0):
    picture = scene.astype(np.float32)
    if draw:
        draw(picture, minute)
    grain = np.roll(_grain(*scene.shape[:2]), round(60 * minute) * 7919) * np.float32(noise)
    pixels = cv2.convertScaleAbs(cv2.max(cv2.add(picture, cv2.merge([grain] * 3)), 0))
    return cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) if is_grey else pixels


def thermal(draw: Draw | None, minute, suffix=".png", size=(320, 256)):
    """A 16-bit file in hundredths of a kelvin: a cold sky over uneven land. A level of light is 0.3 K."""
    rows, columns = np.indices(size[::-1])
    land = 28_800 + cv2.resize(np.random.default_rng(1).normal(0, 150, (24, 30)), size, interpolation=cv2.INTER_CUBIC)
    heat = np.zeros((*rows.shape, 3), np.float32)
    if draw:
        draw(heat, minute)
    scene = np.where(rows < size[1] * (0.35 + 0.05 * np.sin(columns / 40)), 26_000 + 8 * rows, land) + 3 * minute
    grain = np.random.default_rng(round(60 * minute) % 2**31).normal(0, 5, rows.shape)
    return cv2.imencode(suffix, (scene + 30 * heat[..., 2] + grain).astype(np.uint16))[1].tobytes()
