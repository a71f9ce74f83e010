"""Things that change in a view and are not smoke. Each draws itself at a given minute."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from numpy.random import Generator

from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.simulator.plumes import texture

Point = tuple[float, float]


class Distractor(Protocol):
    def draw(self, image: Pixels, minutes: float) -> None: ...


@dataclass(frozen=True)
class Blob:
    """A ragged patch that drifts, and swells and fades between two times."""

    centre: Point
    radii: Point
    velocity: Point
    start: float
    end: float
    sharpness: float
    raggedness: float
    seed: int

    def cover(self, image: Pixels, minutes: float) -> tuple[Pixels, Plane] | None:
        """The part of `image` under the blob, and how fully each pixel is covered."""
        life = (minutes - self.start) / (self.end - self.start)
        if not 0 < life < 1:
            return None
        x, y = np.add(self.centre, np.multiply(self.velocity, minutes - (self.start + self.end) / 2))
        rx, ry = self.radii
        left, right = max(int(x - 2 * rx), 0), min(int(x + 2 * rx), image.shape[1])
        top, bottom = max(int(y - 2 * ry), 0), min(int(y + 2 * ry), image.shape[0])
        if right - left < 2 or bottom - top < 2:
            return None
        across = ((np.arange(left, right, dtype=np.float32) - float(x)) / rx) ** 2
        down = ((np.arange(top, bottom, dtype=np.float32) - float(y)) / ry) ** 2
        distance = across + down[:, None]
        noise = texture(self.seed, (right - left, bottom - top), max(ry / 12, 0.6), (left - x + minutes, top - y))
        body = min(4 * life, 4 * (1 - life), 1) * 1.5 - 0.5 - distance + self.raggedness * noise
        cover = np.clip(body * self.sharpness, 0, 1) * np.clip(2 - distance / 2, 0, 1)
        return image[top:bottom, left:right], cover[..., None]


@dataclass(frozen=True)
class Veil:
    """A cloud, or a smear of glare: the blob hides what is behind it."""

    blob: Blob
    colour: tuple[float, float, float]
    opacity: float

    def draw(self, image: Pixels, minutes: float) -> None:
        if covered := self.blob.cover(image, minutes):
            patch, cover = covered
            patch[:] = patch + (np.array(self.colour, np.float32) - patch) * (cover * self.opacity) + 0.5


@dataclass(frozen=True)
class Light:
    """A cloud's shadow or a patch of sun: the blob scales what is behind it, and keeps its detail."""

    blob: Blob
    gain: float
    ridge: tuple[float, float] | None = None
    """A grey level and a tolerance. Haze gives each ridge its own level, and the light keeps to that one."""

    def draw(self, image: Pixels, minutes: float) -> None:
        if covered := self.blob.cover(image, minutes):
            patch, cover = covered
            if self.ridge:
                levels = cv2.blur(patch[..., 1].astype(np.float32), (5, 3))
                cover = cover * np.exp(-(((levels - self.ridge[0]) / self.ridge[1]) ** 2))[..., None]
            # Haze is bluish and lies in front of the land, so the light changes red the most.
            per_colour = (self.gain - 1) * np.array([0.7, 1, 1.15], np.float32)
            patch[:] = np.clip(patch * (1 + cover * per_colour) + 0.5, 0, 255)


@dataclass(frozen=True)
class Solid:
    """A vehicle, bird, insect or glint. One that leaves is a ghost in the view's memory."""

    outline: Plane
    velocity: Point
    colour: tuple[float, float, float]
    start: float
    end: float

    def draw(self, image: Pixels, minutes: float) -> None:
        if self.start <= minutes < self.end:
            outline = self.outline + np.multiply(self.velocity, minutes - self.start)
            cv2.fillPoly(image, [outline.round().astype(np.int32)], self.colour, cv2.LINE_AA)


@dataclass(frozen=True)
class Rustle:
    """Leaves in the wind, or heat shimmer: what is behind the blob shifts a little in every frame."""

    blob: Blob
    reach_px: float
    grain: float

    def draw(self, image: Pixels, minutes: float) -> None:
        if covered := self.blob.cover(image, minutes):
            patch, cover = covered
            height, width = patch.shape[:2]
            x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
            gust = self.blob.seed + round(minutes * 977)
            across, down = (
                texture(seed, (width, height), self.grain, (0, 0)) * cover[..., 0] * self.reach_px
                for seed in (gust, gust + 101)
            )
            patch[:] = cv2.remap(patch, x + across, y + down / 2, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def scatter_distractors(rng: Generator, backdrop: Pixels, land_y: float, minutes: float) -> list[Distractor]:
    """A random day's weather and traffic, for a view whose land begins about `land_y`."""
    height, width = backdrop.shape[:2]
    wind = rng.normal(0, 4)
    sky_y = max(land_y - rng.uniform(0.05, 0.11) * height, 1)

    def blob(y: float, radius: float, flatness: float, speed: float, sharpness: float, raggedness: float) -> Blob:
        start = rng.uniform(-10, minutes)
        velocity = (speed * rng.uniform(0.3, 1.5), abs(speed) * rng.normal(0, 0.15))
        centre, radii = (rng.uniform(0, width), y), (radius, radius * flatness)
        end = start + log_uniform(rng, 4, 40)
        return Blob(centre, radii, velocity, start, end, sharpness, raggedness, int(rng.integers(1 << 30)))

    def cloud() -> Veil:
        y = sky_y * (1 - rng.random() ** 1.5)
        overhead = 1 + 2 * (1 - y / sky_y)
        radius = log_uniform(rng, 6, 30) * overhead
        shape = blob(y, radius, rng.uniform(0.2, 0.6), wind * overhead, log_uniform(rng, 0.5, 4), 0.45)
        white = rng.uniform(165, 250)
        return Veil(shape, (white, white - rng.uniform(0, 14), white - rng.uniform(0, 22)), rng.uniform(0.25, 1))

    def light() -> Light:
        nearness = rng.random() ** 1.5
        y, radius = land_y + nearness * (height - land_y), log_uniform(rng, 15, 70) * (1 + nearness)
        shape = blob(y, radius, 0.08 + 0.3 * nearness, wind * (1 + 2 * nearness), log_uniform(rng, 1, 4), 0.45)
        depth = rng.uniform(0.3, 1) * (0.15 + 0.4 * nearness)
        return Light(shape, 1 - depth if rng.random() < 0.65 else 1 + depth)

    def lit_ridge() -> Light:
        y, radius = land_y + rng.normal(0.01, 0.03) * height, log_uniform(rng, 15, 110)
        shape = blob(y, radius, rng.uniform(0.1, 0.35), wind / 2, log_uniform(rng, 0.7, 3), 0.45)
        level = float(cv2.getRectSubPix(backdrop, (5, 3), shape.centre)[..., 1].mean())
        return Light(shape, 1 + rng.choice([-1, 1]) * log_uniform(rng, 0.02, 0.12), (level, rng.uniform(6, 25)))

    def glare() -> Veil:
        shape = blob(rng.uniform(0, height), log_uniform(rng, 8, 50), 1, rng.normal(0, 1), log_uniform(rng, 1, 8), 0)
        blue, green, red = rng.uniform(140, 255, 3)
        return Veil(shape, (blue, green, red), rng.uniform(0.05, 0.3))

    def haze() -> Veil:
        y, white = land_y + rng.normal(0, 0.025 * height), rng.uniform(170, 240)
        shape = blob(y, log_uniform(rng, 110, 400), rng.uniform(0.05, 0.15), wind / 3, log_uniform(rng, 0.3, 0.8), 0.1)
        return Veil(shape, (white, white, white - rng.uniform(0, 12)), rng.uniform(0.04, 0.22))

    def sunspot() -> Light:
        """The sun creeping onto a wall or a slope."""
        y, radius = rng.uniform(min(land_y + 0.05 * height, height), height), log_uniform(rng, 3, 25)
        shape = blob(y, radius, log_uniform(rng, 0.3, 2), rng.normal(0, 0.4), log_uniform(rng, 2, 8), 0.3)
        return Light(shape, log_uniform(rng, 1.1, 1.8))

    def fog() -> Veil:
        y, white = land_y + abs(rng.normal(0, 0.05 * height)), rng.uniform(175, 240)
        shape = blob(y, log_uniform(rng, 50, 160), rng.uniform(0.05, 0.16), wind / 2, log_uniform(rng, 0.6, 2.5), 0.35)
        return Veil(shape, (white, white - rng.uniform(0, 6), white - rng.uniform(0, 14)), rng.uniform(0.15, 0.9))

    def leaves() -> Rustle:
        y = height - (height - land_y) * rng.random() ** 1.3
        shape = blob(y, log_uniform(rng, 10, 60), rng.uniform(0.6, 1.2), 0, 3, 0.4)
        return Rustle(shape, log_uniform(rng, 0.6, 3), log_uniform(rng, 0.3, 1.2))

    def shimmer() -> Rustle:
        everywhere = Blob(
            (width / 2, land_y), (width, 0.2 * height), (0, 0), -1e3, 1e3, 1, 0, int(rng.integers(1 << 30))
        )
        return Rustle(everywhere, log_uniform(rng, 0.12, 0.5), 0.3)

    def solid() -> Solid:
        fleeting = rng.random() < 0.6
        y = rng.uniform(0 if fleeting and rng.random() < 0.4 else land_y, height)
        extent = log_uniform(rng, 1.5, 5 + 22 * abs(y - land_y) / height)
        angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(4, 8)))
        outline = np.stack([np.cos(angles), np.sin(angles) * rng.uniform(0.4, 1.2)], axis=1) * extent
        start = rng.uniform(-10, minutes)
        blue, green, red = np.clip(rng.choice([20, 120, 200, 250]) + rng.normal(0, 20, 3), 0, 255)
        velocity = (rng.normal(0, 15), rng.normal(0, 3)) if fleeting else (0.0, 0.0)
        end = start + (rng.uniform(1, 3) if fleeting else rng.uniform(5, 40))
        return Solid(np.add(outline, (rng.uniform(0, width), y)), velocity, (blue, green, red), start, end)

    def some(chance: float, most: int) -> range:
        return range(rng.integers(1, most + 1) if rng.random() < chance else 0)

    return [
        *(leaves() for _ in some(0.4, 8)),
        *(shimmer() for _ in some(0.25, 1)),
        *(haze() for _ in some(0.35, 3)),
        *(light() for _ in some(0.55, 14)),
        *(sunspot() for _ in some(0.3, 6)),
        *(fog() for _ in some(0.15, 6)),
        *(lit_ridge() for _ in some(0.45, 10)),
        *(solid() for _ in some(0.8, 30)),
        *(cloud() for _ in some(0.55, 16)),
        *(glare() for _ in some(0.25, 3)),
    ]
