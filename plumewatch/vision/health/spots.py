"""The patches of a view that have lately been brighter than usual, and what each has done from frame to frame."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from plumewatch.vision.health.lights import Lights
from plumewatch.vision.imaging.arrays import Pixels, Plane, Vector
from plumewatch.vision.imaging.boxes import Box

FAINTEST_BY_SCALE = {1: 14.0, 4: 7.0}
"""In grey levels. Flames are looked for at full size, and a glow behind a ridge in a smaller copy."""
MOST_SPOTS, EDGE_OF_PEAK, LARGEST_SIDE_PX = 8, 0.35, 90
LEAST_FRAMES = 3


class Signs(NamedTuple):
    """What tells a fire from other lights. Sizes, levels and their ratios are logarithms."""

    frames: float
    scale: float
    size: float
    peak: float
    clarity: float
    """Against the changes round it."""
    compactness: float
    warmth: float
    # A fire grows little by little, and a lamp comes on in one step.
    growth: float
    late_growth: float
    gradual_growth: float
    widening: float
    heightening: float
    deepest_dip: float
    flicker: float
    suddenness: float
    # A fire stays where it began, and traffic, cloud and the moon move on.
    drift: float
    wander: float
    straightness: float
    lopsidedness: float
    rootedness: float
    fading: float
    coherence: float
    # A fire is new and alone. Fog, dawn and a change of exposure swell every light that was there.
    old_light: float
    lit_before: float
    darkening: float
    texture: float
    relighting: float
    company: float
    restlessness: float


class Spot(NamedTuple):
    box: Box
    source: tuple[float, float]
    """Where its light was centred at first."""
    since_s: float
    signs: Signs


@dataclass(frozen=True)
class _Scene:
    scale: int
    usual: Pixels
    planes: Sequence[Pixels]
    recent_s: Sequence[float]
    image: Pixels
    company: int
    restlessness: float


def find_spots(lights: Lights, image: Pixels) -> Iterator[Spot]:
    """`image` is the latest picture, in colour."""
    if len(lights.recent) < LEAST_FRAMES:
        return
    whole = [lights.usual, *(one.plane for one in lights.earlier + lights.recent)]
    for scale, faintest in FAINTEST_BY_SCALE.items():
        usual, *planes = (_shrunk(one, scale) for one in whole)
        older, last, now = (_gain(one, usual) for one in planes[-LEAST_FRAMES:])
        patches = list(_patches(cv2.min(now, 2.5 * cv2.min(last, older)), now, faintest))
        restlessness = float(np.mean(cv2.absdiff(last, older) > faintest))
        scene = _Scene(scale, usual, planes, [one.time_s for one in lights.recent], image, len(patches), restlessness)
        yield from filter(None, (_follow(scene, *patch) for patch in patches))


def _shrunk(plane: Pixels, scale: int) -> Pixels:
    small = plane if scale == 1 else cv2.resize(plane, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, (3, 3), 0)


def _gain(plane: Pixels, usual: Pixels) -> Plane:
    """Less what the whole neighbourhood has gained."""
    gain = cv2.subtract(plane, usual, dtype=cv2.CV_32F)
    coarse = cv2.resize(gain, (64, 48), interpolation=cv2.INTER_NEAREST_EXACT)
    shared = cv2.medianBlur((coarse + 128).clip(0, 255).astype(np.uint8), 21).astype(np.float32) - 128
    return cv2.subtract(gain, cv2.resize(shared, plane.shape[::-1]))


def _patches(lasting: Plane, now: Plane, faintest: float) -> Iterator[tuple[int, int, Pixels]]:
    """The corner and the mask of each, the brightest first."""
    flags = 8 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY | 1 << 8
    for _ in range(MOST_SPOTS):
        _, best, _, (x, y) = cv2.minMaxLoc(lasting)
        if best < faintest:
            return
        filled, below = np.zeros(np.add(now.shape, 2), np.uint8), float(now[y, x]) * (1 - EDGE_OF_PEAK)
        x, y, width, height = cv2.floodFill(now, filled, (x, y), (0,), (below,), (512,), flags)[3]
        mask = filled[y + 1 : y + height + 1, x + 1 : x + width + 1]
        if max(width, height) > LARGEST_SIDE_PX:
            lasting[y : y + height, x : x + width][mask > 0] = 0
        else:
            margin = 3 + min(width, height) // 4
            lasting[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin] = 0
            yield x, y, mask


def _relit(stack: Plane, usual: Plane, around: Pixels) -> tuple[Plane, Vector]:
    """Each frame less the usual picture under that frame's exposure, and the level of each round the patch."""
    ring, rings = usual[around], stack[:, around]
    centred, prior = ring - ring.mean(), 25 * len(ring)
    slopes = ((rings @ centred + prior) / (centred @ centred + prior)).clip(0.3, 3)
    offsets = np.median(rings - slopes[:, None] * ring, axis=1)
    return stack - np.minimum(slopes[:, None, None] * usual + offsets[:, None, None], 255), rings.mean(axis=1)


def _follow(scene: _Scene, x: int, y: int, mask: Pixels) -> Spot | None:
    """None unless the patch has been lit for some frames in a row."""
    (height, width), margin = mask.shape, max(round(0.75 * max(mask.shape)), 12)
    left, top = max(x - margin, 0), max(y - margin, 0)
    window = np.s_[top : y + height + margin, left : x + width + margin]
    usual = scene.usual[window].astype(np.float32)
    outside = np.ones(usual.shape, np.uint8)
    outside[y - top : y - top + height, x - left : x - left + width] = 1 - mask
    distance = cv2.distanceTransform(outside, cv2.DIST_L2, 3)
    within, near, around = distance <= 1, distance <= 3, distance > 0.4 * margin
    around[1::2] = False
    if around.sum() < 10:
        return None
    gains, levels = _relit(np.stack([one[window] for one in scene.planes]).astype(np.float32), usual, around)
    recent, faintest = len(scene.recent_s), FAINTEST_BY_SCALE[scene.scale]
    clutter = max(float(np.median(np.percentile(np.abs(gains[-recent:, around]), 97, axis=1))), 1.5)
    peaks, fluxes = gains[:, within].max(axis=1), gains[:, within].mean(axis=1)
    is_lit = (peaks >= max(faintest / 2, 1.2 * clutter, 0.1 * peaks[-1])) & (fluxes > max(0.015 * fluxes[-1], 0.1))
    if (frames := int(np.cumprod(is_lit[::-1][:recent]).sum())) < LEAST_FRAMES:
        return None

    run, logs, peak, half = gains[-frames:, near], np.log(fluxes[-frames:]), peaks[-1], min(frames // 2, 2)
    cores = run >= 0.5 * peaks[-frames:, None]
    areas, points = cores.sum(axis=1), np.argwhere(near)[:, ::-1].astype(np.float32)
    centres = cores @ points / areas[:, None]
    sides = np.sqrt(np.maximum(cores @ points**2 / areas[:, None] - centres**2, 0) + 0.25)
    widening, heightening = np.log(sides[-half:]).mean(axis=0) - np.log(sides[:half]).mean(axis=0)
    radii, steps = np.sqrt(areas / math.pi) + 1, np.linalg.norm(np.diff(centres, axis=0), axis=1)
    drift, units = np.linalg.norm(centres[-1] - centres[0]), run / np.linalg.norm(run, axis=1, keepdims=True)
    leaps = np.diff(gains[-frames - 1 :, near], axis=0).max(axis=0)
    scale, (rows, columns) = scene.scale, usual.shape
    colours = scene.image[top * scale : (top + rows) * scale, left * scale : (left + columns) * scale]
    tint = cv2.resize(colours[..., 2].astype(np.float32) - colours[..., 0], (columns, rows))
    signs = Signs(
        frames=frames,
        scale=math.log(scale),
        size=math.log(radii[-1] * scale),
        peak=math.log(peak),
        clarity=min(math.log(peaks[-2:].mean() / clutter), 3),
        compactness=mask.sum() / max(mask.shape) ** 2,
        warmth=np.clip((tint[within].mean() - np.median(tint[around])) / fluxes[-1], -0.5, 1),
        growth=logs[-half:].mean() - logs[:half].mean(),
        late_growth=logs[-1] - logs[-3],
        gradual_growth=np.ptp(logs) - np.diff(np.sort(logs)).max(),
        widening=widening,
        heightening=heightening,
        deepest_dip=np.clip(-np.diff(logs).min(), -0.3, 1.5),
        flicker=math.log(max(np.diff(logs, 2).max(), 0) + 0.03),
        suddenness=min(leaps[cores[-1]].mean() / run[-1, cores[-1]].mean(), 1.5),
        drift=math.log(drift / radii[-1] + 0.1),
        wander=math.log(steps.max() / radii[-1] + 0.1),
        straightness=drift / (steps.sum() + 0.5),
        lopsidedness=math.log((drift + 0.3) / (max(radii[-1] - radii[0], 0) + 0.3)),
        rootedness=np.clip(((cores @ run[-1]) / (cores * run).sum(axis=1))[:-1].min(), 0, 1.5),
        fading=min((gains[-frames:].max(axis=0) - gains[-1].clip(0))[distance <= 0.4 * margin].max() / peak, 1.5),
        coherence=(units[1:] * units[:-1]).sum(axis=1).min(),
        old_light=math.log((usual - np.percentile(usual[around], 75) - 10).clip(0)[near].mean() / fluxes[-1] + 0.03),
        lit_before=np.clip(fluxes[:-frames].max() / fluxes[-1], 0, 1.5),
        darkening=np.clip(-gains[-1].min() / peak, 0, 1.5),
        texture=math.log(usual.std() / peak + 0.05),
        relighting=min(np.ptp(np.log(levels[-frames - 1 :] + 10)), 1),
        company=math.log(scene.company),
        restlessness=math.log(scene.restlessness + 0.002),
    )
    size = scene.usual.shape[::-1]
    across, down = (centres[:half].mean(axis=0) + np.array([left, top]) + 0.5) / size
    box = Box.of_pixels(x, y, width, height, *size).grown(2 / size[0], 2 / size[1]).clipped()
    return Spot(box, (float(across), float(down)), scene.recent_s[-frames], signs)
