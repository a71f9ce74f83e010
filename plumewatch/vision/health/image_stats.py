"""What a picture says of the camera that took it: how bright, how detailed, how sharp, and of which scene."""

from dataclasses import dataclass

import cv2
import numpy as np

from plumewatch.vision.health.stillness import fingerprint
from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.imaging.quantiles import quantile

SIGNATURE = (96, 54)
CAPTION_ROWS = 7
FEATURELESS_BELOW = 0.004
SAME_SCENE = 0.2
SAME_PICTURE = 0.45


@dataclass(frozen=True)
class ImageStats:
    brightness: float
    is_grey: bool
    detail: float
    """The contrast of coarse features, as a share of the brightness."""
    sharpness: float
    """Fine detail against coarse."""
    smear: float
    """The share of rows, from the bottom up, that only repeat the one above: what a broken transfer leaves."""
    signature: bytes
    fingerprint: bytes = b""
    """The signature tells one scene from another, and this one picture of it from the next."""

    @property
    def is_featureless(self) -> bool:
        return self.detail < FEATURELESS_BELOW


@dataclass(frozen=True, eq=False)
class Glance:
    """The figures that every frame needs, since they tell night and a covered lens. The others come on demand."""

    brightness: float
    is_grey: bool
    contrast: float
    smear: float
    grey: Pixels
    small: Plane

    @classmethod
    def at(cls, image: Pixels) -> "Glance":
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        small = cv2.resize(grey, (2 * SIGNATURE[0], 2 * SIGNATURE[1]), interpolation=cv2.INTER_AREA).astype(np.float32)
        coarse = np.abs(cv2.Laplacian(cv2.GaussianBlur(small, (0, 0), 1), cv2.CV_32F))
        columns = grey[:, ::4].copy()
        changing = np.flatnonzero(
            cv2.reduce(cv2.absdiff(columns[1:], columns[:-1]), 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F) > 0.25
        )
        colours = image[::16, ::16].astype(np.int16)
        return cls(
            brightness=float(small.mean()),
            is_grey=float(np.abs(colours[..., 0] - colours[..., 2]).mean()) < 3,
            # A percentile, since a burnt-in caption stays sharp on a covered lens.
            contrast=quantile(coarse, 0.75),
            smear=1 - (int(changing[-1]) + 2 if len(changing) else 0) / len(grey),
            grey=grey,
            small=small,
        )

    @property
    def detail(self) -> float:
        return self.contrast / (self.brightness + 20)

    def stats(self) -> ImageStats:
        fine = cv2.mean(cv2.convertScaleAbs(cv2.Laplacian(self.grey, cv2.CV_16S)[::3])[:, ::3].clip(0, 30))[0]
        return ImageStats(
            self.brightness,
            self.is_grey,
            self.detail,
            sharpness=fine / (self.contrast + 0.2),
            smear=self.smear,
            signature=_signature(self.small),
            fingerprint=fingerprint(self.grey, self.small),
        )


def likeness(first: bytes, second: bytes) -> float:
    """From about 0 for two scenes to 1 for one picture."""
    a, b = _plane(first), _plane(second)
    return float(np.vdot(a, b) / max(float(np.linalg.norm(a) * np.linalg.norm(b)), 1))


def likeness_nearby(first: bytes, second: bytes) -> float:
    """The same, allowing for a head that returns to a preset up to 4% off."""
    return float(cv2.matchTemplate(_plane(first), _plane(second)[3:-3, 4:-4], cv2.TM_CCORR_NORMED).max())


def blend(old: bytes, new: bytes, weight: float) -> bytes:
    return (_plane(old) * (1 - weight) + _plane(new) * weight).round().astype(np.int8).tobytes()


def _signature(small: Plane) -> bytes:
    """Where the edges are, and not which side is lit, so that it outlasts the sun's course and a switch to infrared."""
    strength = cv2.magnitude(cv2.Sobel(small, cv2.CV_32F, 1, 0), cv2.Sobel(small, cv2.CV_32F, 0, 1))
    edges: Plane = cv2.resize(np.log1p(strength / 8), SIGNATURE, interpolation=cv2.INTER_AREA)
    edges -= cv2.GaussianBlur(edges, (0, 0), 2)
    # Every preset of a camera has the same captions, and much the same level horizon.
    edges -= cv2.blur(edges, (15, 1))
    edges[:CAPTION_ROWS] = edges[-CAPTION_ROWS:] = 0
    return bytes(np.clip(100 * edges, -60, 60).astype(np.int8).tobytes())


def _plane(signature: bytes) -> Plane:
    return np.frombuffer(signature, np.int8).reshape(SIGNATURE[::-1]).astype(np.float32)
