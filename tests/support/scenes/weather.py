"""What comes between a camera and the skyline: haze, cloud, near trees, a crooked mount and a lens that bends lines."""

from dataclasses import dataclass

import cv2
import numpy as np

from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.simulator.plumes import standardised

CLOUD, TREES = np.array([236, 232, 230], np.float32), np.array([38, 56, 44], np.float32)


@dataclass(frozen=True)
class Conditions:
    visibility_m: float = np.inf
    """The distance at which 2% of the land's contrast is left, on top of the simulator's own haze."""
    cloud: float = 0.0
    """About the share of the sky that it covers."""
    cloud_on_ridges: bool = False
    trees: float = 0.0
    """The share of the picture's width in which they stand above the skyline."""
    roll: float = 0.0
    distortion: float = 0.0
    """Barrel distortion: by what share the centre is enlarged against the sides."""

    def apply(self, picture: Pixels, depth: Plane, seed: int) -> Pixels:
        rng, (height, width) = np.random.default_rng(seed), depth.shape
        is_sky, (columns, rows) = np.isinf(depth), np.meshgrid(np.arange(width), np.arange(height))
        skyline = is_sky.sum(0)
        # Each row of far land fades into the sky of that row, so that no outline is left of it.
        sky = picture[np.clip(np.arange(height), 0, max(skyline.max() - 4, 0)), skyline.argmax()][:, None]
        left = np.exp(-3.9 * np.minimum(depth, 36_000) / self.visibility_m)[..., None]
        image = sky + (picture.astype(np.float32) - sky) * left

        def noise(across: int, down: int) -> Plane:
            layers = (rng.normal(size=(down * n, across * n)).astype(np.float32) / n for n in (1, 2, 4, 8))
            return standardised(np.sum([cv2.resize(one, (width, height), interpolation=2) for one in layers], axis=0))

        puffs = noise(5, 10)
        cover = np.clip(2 * (puffs - np.quantile(puffs, 1 - self.cloud)), 0, 1) * is_sky
        if self.cloud_on_ridges:
            base = np.quantile(skyline, 0.7) + 0.015 * height * noise(6, 1)
            cover = np.maximum(cover, np.clip((base - rows) / 3, 0, 1))
        image += (CLOUD * (1 + 0.03 * noise(5, 10)[..., None]) - image) * cover[..., None]
        tops = skyline.min() - height * (0.06 + 0.02 * noise(8, 1)[0])
        is_tree = (rows > tops) & ((columns / width + rng.uniform()) % 1 < self.trees)
        image = np.where(is_tree[..., None], TREES * (1 + 0.2 * noise(20, 12)[..., None]), image)

        right, down = (columns + 0.5) * 2 / width - 1, (rows + 0.5 - height / 2) * 2 / width
        stretch = (1 + self.distortion * (right**2 + down**2)) / (1 + self.distortion)
        source = (right + 1j * down) * stretch * np.exp(1j * np.radians(self.roll)) * width / 2
        maps = [part.astype(np.float32) for part in (source.real + width / 2 - 0.5, source.imag + height / 2 - 0.5)]
        image = cv2.remap(image.astype(np.float32), maps[0], maps[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(np.clip(image + rng.normal(0, 1.5, (height, width, 1)), 0, 255), np.uint8)
