"""What is added to one replay: drawn plumes and distractors, and real ones from another sequence."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator

from plumewatch.training.augmentation.copy_paste import Paste, nuisance_clip, plume_clip
from plumewatch.training.augmentation.distractors import Distractor, log_uniform, scatter_distractors
from plumewatch.training.augmentation.foreground import STRUCTURE_WIDTH, Structure, Sun
from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.labels.records import LabelledSequence
from plumewatch.vision.simulator.plumes import Mark, Plume

DISTRACTED_SHARE, SUNLIT_SHARE, BUILT_UP_SHARE = 0.6, 0.1, 0.5
LONG_BURNING_SHARE, BEHIND_A_RIDGE_SHARE, RIDGE_WITHIN_PX = 0.1, 0.45, 18
PLACES_TRIED, DARKEST_LAND, BRIGHTEST_LAND, OPEN_LAND = 4, 30, 215, 35


@dataclass
class Added:
    marks: list[tuple[Mark, float]] = field(default_factory=list)
    """Smoke, with its age in minutes."""
    unknown: list[Box] = field(default_factory=list)
    awaited: list[Box] = field(default_factory=list)


@dataclass(frozen=True)
class Compositor:
    distractors: list[Distractor]
    nuisances: list[Paste]
    real_plumes: list[Paste]
    drawn_plumes: list[tuple[Plume, float]]
    """With the minute of ignition."""

    @classmethod
    def random(
        cls,
        rng: Generator,
        backdrop: Pixels,
        land_y: float,
        minutes: Sequence[float],
        donor: LabelledSequence | None,
        zoom: float,
        fire_x: float,
    ) -> "Compositor":
        (height, width), span = backdrop.shape[:2], minutes[-1]
        distractors = scatter_distractors(rng, backdrop, land_y, span) if rng.random() < DISTRACTED_SHARE else []
        if rng.random() < SUNLIT_SHARE:
            distractors.append(Sun.random(rng, width, land_y))
        left = int(rng.uniform(0, width - STRUCTURE_WIDTH + 1)) if width >= STRUCTURE_WIDTH else -1
        if rng.random() < BUILT_UP_SHARE and left >= 0 and abs(left + STRUCTURE_WIDTH / 2 - fire_x) > STRUCTURE_WIDTH:
            distractors.append(Structure.random(rng, left, height))
            distractors[-1].draw(backdrop := backdrop.copy(), 0)
        nuisances, real_plumes = [], []
        if nuisance := donor and nuisance_clip(rng, donor):
            for _ in range(rng.integers(1, 4)):
                clip = nuisance.varied(rng, zoom * log_uniform(rng, 0.35, 1.2), log_uniform(rng, 0.25, 1.2))
                place = rng.uniform(0, width), land_y + rng.normal(-0.02, 0.07) * height
                nuisances.append(Paste(clip, place, max(len(minutes) - len(clip.changes), 0)))
        if plume := donor and plume_clip(donor):
            for _ in range(rng.integers(1, 3)):
                clip = plume.varied(rng, zoom * log_uniform(rng, 0.4, 1.3), log_uniform(rng, 0.5, 1.4))
                earliest = max(len(minutes) - len(clip.changes), 1)
                first = rng.integers(earliest, max(len(minutes) - 5, earliest + 1))
                real_plumes.append(Paste(clip, place_for_a_fire(rng, backdrop, land_y)[:2], int(first)))
        drawn_plumes = [
            (
                random_plume(rng, backdrop, land_y),
                -rng.uniform(3, 60) if rng.random() < LONG_BURNING_SHARE else rng.uniform(0, max(span - 3, 1)),
            )
            for _ in range(rng.integers(0, 2) if real_plumes else rng.integers(1, 4))
        ]
        return cls(distractors, nuisances, real_plumes, drawn_plumes)

    def draw(self, image: Pixels, frame: int, minutes: float) -> Added:
        added, (height, width) = Added(), image.shape[:2]

        def awaited(x: float, y: float) -> None:
            added.awaited.append(Box.of_pixels(x - 8, y - 16, 16, 16, width, height))

        for distractor in self.distractors:
            distractor.draw(image, minutes)
        for nuisance in self.nuisances:
            nuisance.draw(image, frame)
        for real in self.real_plumes:
            if drawn := real.draw(image, frame):
                added.unknown.append(drawn[0])
                added.marks += [(drawn[1], frame - real.first_frame)] if drawn[1] else []
            else:
                awaited(*real.place)
        for plume, ignition in self.drawn_plumes:
            if mark := plume.draw(image, minutes - ignition):
                added.unknown.append(mark.box.grown(0.02, 0.02))
                added.marks.append((mark, minutes - ignition))
            else:
                awaited(*plume.source)
        return added


def place_for_a_fire(rng: Generator, backdrop: Pixels, land_y: float) -> tuple[float, float, float]:
    """Its x, its y and how near it is, from 0 to 1. Most are far off, and not on a mast, a near tree or the sun."""
    height, width = backdrop.shape[:2]

    def clutter(place: tuple[float, float, float]) -> float:
        around = cv2.getRectSubPix(backdrop, (24, 24), (place[0], place[1] - 6))[..., 1].astype(np.float32)
        return float(np.abs(np.diff(around, axis=1)).max()) + 255 * (
            not DARKEST_LAND <= around.mean() <= BRIGHTEST_LAND
        )

    nearness = rng.random() ** 4 * 0.6
    y = min(max(land_y + nearness * (height - land_y) + rng.uniform(0, 12), 0), height - 1)
    places = [(rng.uniform(0, width), y, nearness) for _ in range(PLACES_TRIED)]
    return min(places, key=lambda place: max(clutter(place), OPEN_LAND))


def _ridge_near(backdrop: Pixels, y: float) -> Plane:
    """For each column, the row near `y` at which the picture darkens most: the edge of a nearer ridge."""
    top = max(int(y) - RIDGE_WITHIN_PX, 0)
    band = cv2.GaussianBlur(backdrop[top : int(y) + RIDGE_WITHIN_PX, :, 1].astype(np.float32), (0, 0), 5, sigmaY=1)
    rows = np.diff(band, axis=0).argmin(axis=0).astype(np.uint8)
    return np.ravel(top + 1 + cv2.blur(cv2.medianBlur(rows[None], 15).astype(np.float32), (7, 1)))


def random_plume(rng: Generator, backdrop: Pixels, land_y: float) -> Plume:
    x, y, nearness = place_for_a_fire(rng, backdrop, land_y)
    rise, ridge = log_uniform(rng, 0.6, 11) * (1 + 2 * nearness), None
    if rng.random() < BEHIND_A_RIDGE_SHARE:
        ridge = _ridge_near(backdrop, y)
        y = min(float(ridge[int(x)]) + rng.uniform(0, 0.8) * rise, len(backdrop) - 1)
    # Smoke is lit by the sky, and seen through the same haze as the land behind it.
    sky = np.median(backdrop[: max(int(land_y), 8) : 4, ::8].reshape(-1, 3), axis=0)
    behind = backdrop[int(y), int(x)].astype(float)
    if rng.random() < 0.25:
        # Soot: dark, and bluish over bright land or brown against the sky.
        colour = (
            (behind + behind.mean()) / 2 * rng.uniform(0.45, 0.95) * (1 + rng.normal(0.03, 0.1) * np.array([1, 0, -1]))
        )
    else:
        white = max(rng.uniform(140, 235), behind.mean() + 15)
        colour = white * (1 + rng.uniform(-0.1, 0.12) * np.array([1, 0, -1]))
        colour += rng.uniform(0, 0.5) * ((sky + behind) / 2 - colour)
    blue, green, red = colour
    return Plume(
        source=(x, y),
        rise=rise,
        wind=rise * rng.normal(0, rng.choice([1.0, 1.5, 4 + 4 / rise])),
        colour=(blue, green, red),
        density=log_uniform(rng, 0.12, 1.2),
        lifetime=rng.uniform(3, 12),
        spread=rng.uniform(0.07, 0.35),
        roughness=rng.uniform(0.15, 0.65),
        seed=int(rng.integers(1 << 20)),
        ridge=ridge,
    )
