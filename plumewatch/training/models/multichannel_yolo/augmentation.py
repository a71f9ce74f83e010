"""The paper's three levels of augmentation. They touch the camera's pictures alone; channels are made afterwards."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.labels.outlines import Outline, bounds, corners
from plumewatch.vision.labels.records import LabelledFrame

TRANSFORMS = ("flip", "enlarge", "shrink", "rotate", "light", "colour", "blur")
"""Run n, from 1, forces the nth. Run 0 is the sequence as it was filmed."""
RUNS = len(TRANSFORMS) + 1
OTHERS_CHANCE, FOG_CHANCE, DENSEST_FOG = 0.2, 0.5, 0.15
SERIES_GAP_S = 10.0


@dataclass(frozen=True)
class SequenceLook:
    """Drawn once, so that the memory channels see one camera."""

    transforms: frozenset[str] = frozenset()
    degrees: float = 0
    gain: float = 1
    offsets: tuple[float, ...] = (0, 0, 0)
    sigma: float = 0

    @classmethod
    def of_run(cls, rng: Generator, run: int) -> "SequenceLook":
        if not run:
            return cls()
        forced = TRANSFORMS[run - 1]
        chosen = {name for name in TRANSFORMS if rng.random() < OTHERS_CHANCE} | {forced}
        if chosen >= {"enlarge", "shrink"}:
            chosen.remove("enlarge" if forced == "shrink" else "shrink")
        gain = rng.uniform(0.8, 1.2) if "light" in chosen else 1
        lift = 128 * (1 - gain) + rng.uniform(-30, 30) if "light" in chosen else 0
        offsets = lift + rng.uniform(-15, 15, 3) * ("colour" in chosen)
        degrees, sigma = rng.uniform(-10, 10) * ("rotate" in chosen), rng.uniform(0.6, 1.5) * ("blur" in chosen)
        return cls(frozenset(chosen), degrees, gain, tuple(offsets), sigma)

    @property
    def scale(self) -> float:
        return 2 if "enlarge" in self.transforms else 0.6 if "shrink" in self.transforms else 1

    def moved(self, image: Pixels) -> Pixels:
        """The geometry alone, which a distance map must follow too."""
        if self.scale != 1:
            blend = cv2.INTER_AREA if self.scale < 1 else cv2.INTER_LINEAR
            image = cv2.resize(image, None, fx=self.scale, fy=self.scale, interpolation=blend)
        if "flip" in self.transforms:
            image = cv2.flip(image, 1)
        if self.degrees:
            height, width = image.shape[:2]
            # Black corners, since a mirrored edge could show the plume twice.
            image = cv2.warpAffine(image, self._turn(width, height), (width, height))
        return image

    def picture(self, image: Pixels) -> Pixels:
        image = self.moved(image)
        if self.transforms & {"light", "colour"}:
            image = cv2.transform(image, np.column_stack([self.gain * np.eye(3), self.offsets]))
        return cv2.GaussianBlur(image, (0, 0), self.sigma) if self.sigma else image

    def box(self, outline: Outline, width: int, height: int) -> Box:
        points = np.reshape(corners(outline), (-1, 2))
        if "flip" in self.transforms:
            points = points * (-1, 1) + (1, 0)
        turned = cv2.transform((points * (width, height))[None], self._turn(width, height))[0] / (width, height)
        return bounds(tuple(turned.ravel().tolist())).clipped()

    def _turn(self, width: int, height: int) -> Plane:
        return cv2.getRotationMatrix2D((width / 2, height / 2), self.degrees, 1)


class Augmentation:
    """Alters one run's frames, in order: the sequence's look, the series' fog, and the frame's sensor noise."""

    def __init__(self, rng: Generator, run: int) -> None:
        self.look, self._rng, self._run = SequenceLook.of_run(rng, run), rng, run
        self._last: LabelledFrame | None = None
        self.fog: Plane | None = None

    def __call__(self, image: Pixels, frame: LabelledFrame) -> Pixels:
        if not self._run:
            return image
        last, self._last = self._last, frame
        if not last or last.series != frame.series or frame.time_s - last.time_s > SERIES_GAP_S:
            patches = self._rng.uniform(0.5, 1, (3, 4)).astype(np.float32)
            self.fog = patches * self._rng.uniform(0, DENSEST_FOG) if self._rng.random() < FOG_CHANCE else None
        image = self.look.picture(image)
        if self.fog is not None:
            fog = cv2.resize(self.fog, image.shape[1::-1])
            image = cv2.blendLinear(image, np.full_like(image, 235), 1 - fog, fog)
        return _with_iso_noise(self._rng, image)


def _with_iso_noise(rng: Generator, image: Pixels) -> Pixels:
    """Mostly in brightness, and a little in colour."""
    height, width = image.shape[:2]
    tile = rng.uniform(0.5, 3) * (rng.standard_normal((97, 89, 1)) + 0.4 * rng.standard_normal((97, 89, 3)))
    noise = np.tile(tile.round().astype(np.int16), (height // 97 + 1, width // 89 + 1, 1))[:height, :width]
    return cv2.add(image, noise, dtype=cv2.CV_8U)
