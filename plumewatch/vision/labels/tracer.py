"""Follows a plume from where a curator marked it: back to its first frame, between the marks, and on while it shows.

It compares frames with the scene before the smoke, and uses no network, since the fires
most worth labelling are those that the model missed.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import cv2
import numpy as np
from scipy.ndimage import median_filter

from plumewatch.vision.imaging import alignment
from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.imaging.boxes import Box

WIDEST_REGION_PX = 320
BACKGROUND_FRAMES, BACKGROUND_LAG = 5, 1
FAINTEST_LEVELS = 2.0
ONSET_SHARE_OF_PEAK, ONSET_ABOVE_NOISE = 0.12, 1.3
FIRST_SIZE = 0.6
"""Of the first mark. People draw loosely round a young plume."""
TRUST = 0.4
"""In what the pixels say of an edge, against an even course from one mark to the next."""
TAILS = (0.05, 0.95)
BRIGHTNESS = np.array([0.45, 0.3, 0.25], np.float32)
Edges = Plane
"""x0, y0, x1, y1 in pixels of the region."""


def trace(images: Iterable[Pixels], reference: Pixels, times: Sequence[float], marks: dict[int, Box]) -> dict[int, Box]:
    """A box for each frame that shows the plume, by index. `reference` is the picture of one of the `marks`."""
    around, (height, width) = Box.around(marks.values()), reference.shape[:2]
    pixels = around.grown(0.04 + around.width, 0.04 + around.height).clipped().pixels(width, height)
    region = Box(*pixels).scaled(1 / width, 1 / height)
    return _follow(np.stack([_registered(image, reference, pixels) for image in images]), region, times, marks)


def _follow(crops: Plane, region: Box, times: Sequence[float], marks: dict[int, Box]) -> dict[int, Box]:
    height, width = crops.shape[1:3]
    marked = {index: np.array(box.inside(region).scaled(width, height)) for index, box in sorted(marks.items())}
    first, last = min(marked), max(marked)
    start = _first_frame(crops, first, marked[first])
    background = _background(crops, start)
    change = {index: _change(crops[index], background) for index in range(start, len(crops))}
    # How the curator's boxes lie round what has changed: loose or tight, the whole drift or the column.
    margins = {
        index: edges - seen for index, edges in marked.items() if (seen := _extent(change[index], edges)) is not None
    }

    found = _onwards(change, last, marked[last], margins.get(last))
    for before, after in pairwise([start, *marked] if start < first else marked):
        indices = range(before, after + 1)
        shares = np.array([[(times[index] - times[before]) / (times[after] - times[before])] for index in indices])
        if before in marked:
            course = marked[before] + shares * (marked[after] - marked[before])
        else:
            seed = _seed(np.minimum(change[start + 1], change[min(start + 2, first)]), marked[first])
            course = seed + shares**0.6 * (marked[first] - seed)
        strays = np.zeros_like(course)
        if known := [margins[index] for index in (before, after) if index in margins]:
            for row, index in enumerate(indices):
                if (seen := _extent(change[index], course[row])) is not None:
                    strays[row] = seen + known[0] + shares[row] * (known[-1] - known[0]) - course[row]
        found |= zip(indices, course + TRUST * median_filter(strays, (5, 1), mode="nearest"), strict=True)
    boxes = {
        index: Box(*edges).scaled(1 / width, 1 / height).outside(region).clipped() for index, edges in found.items()
    }
    return {index: box for index, box in boxes.items() if min(box.width, box.height) > 1e-3} | marks


def _registered(image: Pixels, reference: Pixels, pixels: tuple[int, int, int, int]) -> Plane:
    image = cv2.resize(image, reference.shape[1::-1], interpolation=cv2.INTER_AREA)
    motion, _ = alignment.find_motion(*(cv2.cvtColor(one, cv2.COLOR_BGR2GRAY) for one in (reference, image)))
    x0, y0, x1, y1 = pixels
    motion[:, 2] += motion[:, :2] @ (x0, y0)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(image, motion, (x1 - x0, y1 - y0), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    scale = min(WIDEST_REGION_PX / max(crop.shape[:2]), 1)
    crop = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(crop.astype(np.float32), (0, 0), 1)


def _background(crops: Plane, index: int) -> Plane:
    end = max(index - BACKGROUND_LAG, 1)
    return np.asarray(np.median(crops[max(end - BACKGROUND_FRAMES, 0) : end], axis=0))


def _difference(crop: Plane, background: Plane) -> Plane:
    """In brightness, less the change of exposure, and most of the haze that lies in level bands."""
    gain = np.median((crop[::3, ::3] + 4) / (background[::3, ::3] + 4), axis=(0, 1))
    difference = (crop - background * gain) @ BRIGHTNESS
    return np.asarray(difference - 0.7 * np.median(difference[:, ::3], axis=1, keepdims=True), np.float32)


def _change(crop: Plane, background: Plane) -> Plane:
    return np.asarray(np.abs(_difference(crop, background)))


def _first_frame(crops: Plane, marked: int, edges: Edges) -> int:
    """Where the strongest change that lasts until the mark begins."""
    if not marked:
        return 0
    x0, y0, x1, y1 = edges.clip(0).astype(int)
    strengths = []
    for start in range(1, marked + 1):
        background = _background(crops, start)
        later = {start, min(start + 1, marked), min(start + 2, marked), (start + marked) // 2, marked}
        changes = np.stack([_difference(crops[index], background)[y0 : y1 + 1, x0 : x1 + 1] for index in later])
        lasting = np.maximum(changes.min(axis=0), -changes.max(axis=0)).clip(0)
        strengths.append(float(cv2.blur(lasting, (3, 3)).max()))
    start = int(np.argmax(strengths))
    if strengths[start] < FAINTEST_LEVELS:
        return marked
    noise = float(np.median(strengths[: max(start - 8, 1)]))
    level = max(ONSET_SHARE_OF_PEAK * strengths[start], min(ONSET_ABOVE_NOISE * noise, strengths[start] / 2))
    while start and strengths[start - 1] >= level:
        start -= 1
    return start + 1


def _extent(change: Plane, near: Edges, slack: float = 0.15) -> Edges | None:
    """Round most of the change in and near a box. Quantiles, since smoke has no edge for a threshold to find."""
    box = Box(*near)
    x0, y0, x1, y1 = np.clip(box.grown(2 + slack * box.width, 2 + slack * box.height), 0, None).round().astype(int)
    part = change[y0:y1, x0:x1]
    if not part.size or part.max() < FAINTEST_LEVELS:
        return None
    floor = max(0.15 * part.max(), 2.5 * float(np.median(change[::3, ::3])))
    if not (mass := (part - floor).clip(0, floor)).any():
        return None
    (left, right), (top, bottom) = (
        np.interp(TAILS, np.append(0, line.cumsum() / line.sum()), np.arange(len(line) + 1))
        for line in (mass.sum(axis=0), mass.sum(axis=1))
    )
    return np.array([left + x0, top + y0, right + x0, bottom + y0])


def _seed(change: Plane, mark: Edges) -> Edges:
    """The mark, shrunk towards where the smoke first shows."""
    seen = _extent(change, mark, slack=0)
    source = np.tile((Box(*mark).centre[0], mark[3]) if seen is None else Box(*seen).centre, 2)
    return np.asarray(source + FIRST_SIZE * (mark - source))


def _onwards(change: dict[int, Plane], marked: int, edges: Edges, margin: Edges | None) -> dict[int, Edges]:
    """Until it fades. With nothing seen in the mark itself there is nothing to follow."""
    found = {}
    for index in range(marked + 1, max(change) + 1):
        if margin is None or (seen := _extent(change[index], edges)) is None:
            break
        found[index] = edges = edges + TRUST * (seen + margin - edges)
    return found
