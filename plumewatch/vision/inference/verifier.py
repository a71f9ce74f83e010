"""The default detector's third stage. The networks know what changes; this knows what things are.

A frozen DINOv2 describes a close-up of a detection, and the same place some minutes before. A linear head, which is
each model's own, turns that into the log-odds of smoke.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import cv2
import numpy as np

from plumewatch.core.errors import ModelError
from plumewatch.vision.channels.snapshots import Snapshot
from plumewatch.vision.imaging.arrays import Pixels, Plane, Vector
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.windows import square_at
from plumewatch.vision.inference.runtimes import Network, Runtime, open_network

BACKBONE = Path(__file__).parents[2] / "weights" / "dinov2.onnx"
"""Shared by all models, so that a verdict outlasts a promotion."""
SIDE_PX, GRID, TOKEN_LENGTH = 224, 16, 384
FEATURES = 4 * TOKEN_LENGTH
"""At each of two depths: the mean token in the box less what it was before, and that mean itself."""
CONTEXT, SMALLEST_PX = 2.2, 112
CONTRAST, MOST_GAIN = 45.0, 3.0


@dataclass(frozen=True, eq=False)
class Head:
    weights: Vector
    bias: float
    spread: Vector
    """Of each feature where it was trained, which says how far tuning may move its weight."""

    def log_odds(self, features: Vector) -> float:
        return float(self.weights @ features.astype(np.float32) + self.bias)

    @classmethod
    def read(cls, path: Path) -> "Head":
        try:
            with np.load(path) as stored:
                head = cls(stored["weights"], float(stored["bias"]), stored["spread"])
            if head.spread.shape == (FEATURES,) and math.isfinite(head.log_odds(np.ones(FEATURES))):
                return head
        except FileNotFoundError as error:
            raise ModelError(f"{path} is missing.") from error
        except (OSError, EOFError, ValueError, TypeError, KeyError, BadZipFile):
            pass
        raise ModelError(f"{path} is not a verifier's head.")

    def write(self, path: Path) -> None:
        np.savez(path, weights=self.weights, bias=self.bias, spread=self.spread)


@dataclass
class CloseUps:
    """Describes boxes of one frame, each only once."""

    runtime: Runtime
    image: Callable[[], Pixels]
    earlier: Snapshot
    _known: dict[Box, Vector] = field(default_factory=dict)

    def __call__(self, box: Box) -> Vector:
        if box not in self._known:
            image = self.image()
            self._known[box] = describe(open_backbone(self.runtime), image, self.earlier.aligned_with(image), box)
        return self._known[box]


@functools.cache
def open_backbone(runtime: Runtime) -> Network:
    """On the CPU even beside a GPU, since it runs too seldom to be worth a second copy."""
    return open_network(BACKBONE, Runtime.ONNXRUNTIME if runtime is Runtime.CUDA else runtime)


def describe(backbone: Network, image: Pixels, earlier: Pixels, box: Box) -> Vector:
    height, width = image.shape[:2]
    side_px = max(CONTEXT * box.width * width, CONTEXT * box.height * height, SMALLEST_PX)
    square = square_at(box.centre, side_px, width, height)
    weights = _patch_weights(box.inside(square))
    now, before = (weights @ backbone(one) for one in close_ups([image, earlier], square))
    return np.hstack([now - before, now]).ravel().astype(np.float16)


def appearance_of(features: Vector) -> Vector:
    """What a plume looks like, whatever was there before, as a unit vector."""
    deepest = features[-TOKEN_LENGTH:].astype(np.float32)
    return np.asarray(deepest / max(float(np.linalg.norm(deepest)), 1e-6))


def close_ups(images: list[Pixels], square: Box) -> Pixels:
    """As RGB channels. All get one stretch of contrast, since haze flattens the distance where fires start."""
    x0, y0, x1, y1 = square.pixels(images[0].shape[1], images[0].shape[0])
    kernel = cv2.INTER_AREA if x1 - x0 > SIDE_PX else cv2.INTER_CUBIC
    cuts = np.stack([cv2.resize(one[y0:y1, x0:x1], (SIDE_PX, SIDE_PX), interpolation=kernel) for one in images])
    sample = cuts[:, ::4, ::4]
    gain = min(max(CONTRAST / max(float(sample.std()), 1), 1), MOST_GAIN)
    tones = np.clip((np.arange(256) - sample.mean()) * gain + 120, 0, 255).round().astype(np.uint8)
    return np.ascontiguousarray(tones[cuts][..., ::-1].transpose(0, 3, 1, 2))


def _patch_weights(box: Box) -> Plane:
    """Each patch's share of the box."""
    edges = np.linspace(0, 1, GRID + 1, dtype=np.float32)
    covered = np.outer(np.diff(edges.clip(box.y0, box.y1)), np.diff(edges.clip(box.x0, box.x1))).ravel() + 1e-9
    return np.asarray(covered / covered.sum())
