"""A view's memory: it turns each frame into a network's input, and knows when to start again."""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np

from plumewatch.core.errors import ModelError
from plumewatch.vision.channels.change import LEVEL, ChangeMemory, LumaMemory, aligned_luma, in_levels, luma_of, tint_of
from plumewatch.vision.channels.data_models import COLOURS, DATA_MODELS, DEFAULT_DATA_MODEL
from plumewatch.vision.channels.multichannel import ForegroundMemory, TemporalMemory, distance_channel, to_bytes
from plumewatch.vision.channels.snapshots import Snapshot, with_frame
from plumewatch.vision.imaging import alignment
from plumewatch.vision.imaging.arrays import Channels, Fixed, Pixels, Plane
from plumewatch.vision.imaging.layout import interleaved

LONG_GAP_S = 30 * 60.0
MOVED_FRACTION = 0.05
FOLLOW_FROM_PX = 1.0
TURNING_FROM_FRACTION = 0.3
"""A camera that slides this far one way, without a pause, is turning: no place stays in its memory for long."""


class Restart(StrEnum):
    FIRST_FRAME = "first frame"
    NEW_SIZE = "new size"
    GAP = "gap"
    MOVED = "moved"


@dataclass(frozen=True, slots=True)
class ViewMemory:
    time_s: float
    series: int | None
    luma: LumaMemory
    filmed_size: tuple[int, int]
    """Of the camera's pictures. Two sizes may be worked on at one, but they differ in sharpness."""
    snapshots: tuple[Snapshot, ...] = ()
    change: ChangeMemory | None = None
    temporal: TemporalMemory | None = None
    foreground: ForegroundMemory | None = None
    slid_px: int = 0
    """Sideways, since it last stood still or turned back."""

    @property
    def size(self) -> int:
        """In bytes."""
        planes = [one.plane for one in self.luma.averages]
        if self.change:
            planes += self.change.planes
        if self.temporal:
            planes += [self.temporal.short, self.temporal.long, *(plane for _, plane in self.temporal.snapshots)]
        if self.foreground:
            planes += [self.foreground.background, self.foreground.threshold]
        return sum(plane.nbytes for plane in planes) + sum(len(one.jpeg) for one in self.snapshots)


@dataclass(frozen=True, slots=True)
class Observation:
    memory: ViewMemory
    channels: Channels
    restart: Restart | None
    shift: tuple[float, float]
    """How far the scene slid since the last frame, as fractions of the frame."""


def observe(
    memory: ViewMemory | None,
    image: Pixels,
    time_s: float,
    data_model: str,
    *,
    series: int | None = None,
    distance_m: Plane | None = None,
    filmed_size: tuple[int, int] | None = None,
    takes_snapshots: bool = False,
) -> Observation:
    """Add a BGR frame to a view's memory. Detection and training both build their input here."""
    names = DATA_MODELS[data_model]
    planes: dict[str, Pixels] = dict(zip(COLOURS, cv2.split(image), strict=True))
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    height, width = grey.shape
    luma = luma_of(grey)

    filmed_size = filmed_size or (width, height)
    restart, dx, dy = _reason_to_restart(memory, grey, filmed_size, time_s), 0, 0
    if memory and not restart:
        if followed := _follow_camera(memory.luma, grey, luma):
            remembered, luma, (dx, dy) = followed
        else:
            restart = Restart.MOVED
    slid_px = dx + memory.slid_px if memory and dx * memory.slid_px > 0 else dx
    if abs(slid_px) > TURNING_FROM_FRACTION * width:
        restart = Restart.MOVED
    if restart or not memory:
        memory = ViewMemory(time_s, series, remembered := LumaMemory.start(luma), filmed_size)

    elapsed_s = max(time_s - memory.time_s, 0)
    new_series = None if series is None else series != memory.series
    change = temporal = foreground = None
    if "recent" in names:
        tint, change = tint_of(planes["blue"], planes["red"]), memory.change
        if change and (dx or dy):
            change = change.shifted(dx, dy, tint)
        change, changes = (change or ChangeMemory.start(tint)).observe(remembered, luma, tint, elapsed_s)
        planes |= changes
    if "short" in names:
        blue = planes["blue"].astype(np.float32) / 255
        temporal = (memory.temporal or TemporalMemory.start(blue)).observe(blue, time_s, new_series=new_series)
        planes |= {"short": to_bytes(temporal.short), "long": temporal.long}
    if "difference" in names:
        intensity = grey.astype(np.float32) / 255
        foreground = memory.foreground or ForegroundMemory.start(intensity)
        foreground, difference = foreground.observe(intensity, new_series=new_series)
        planes |= {"difference": to_bytes(difference), "threshold": to_bytes(foreground.threshold)}
    if "distance" in names:
        if distance_m is None:
            raise ModelError(f"The data model '{data_model}' needs a distance map, and this view has none.")
        planes["distance"] = cv2.resize(to_bytes(distance_channel(distance_m)), (width, height))

    # Each in the layout that its networks read.
    ordered = [planes[name] for name in names]
    channels = interleaved(ordered) if data_model == DEFAULT_DATA_MODEL else np.stack(ordered)
    snapshots = with_frame(memory.snapshots, image, time_s, (dx, dy)) if takes_snapshots else ()
    remembered = remembered.after(luma, elapsed_s)
    memory = ViewMemory(time_s, series, remembered, filmed_size, snapshots, change, temporal, foreground, slid_px)
    return Observation(memory, channels, restart, (dx / width, dy / height))


def _reason_to_restart(
    memory: ViewMemory | None, grey: Pixels, filmed_size: tuple[int, int], time_s: float
) -> Restart | None:
    if memory is None:
        return Restart.FIRST_FRAME
    if (memory.filmed_size, memory.luma.recent.plane.shape) != (filmed_size, grey.shape):
        return Restart.NEW_SIZE
    return Restart.GAP if abs(time_s - memory.time_s) > LONG_GAP_S else None


def _follow_camera(
    remembered: LumaMemory, grey: Pixels, luma: Fixed
) -> tuple[LumaMemory, Fixed, tuple[int, int]] | None:
    """Memory and frame brought into register, and the memory's shift; None if the camera has moved away.

    The memory takes the whole pixels of the shift and the frame the rest, so the memory
    never blurs and no strip of the frame goes unsearched.
    """
    height, width = grey.shape
    motion, is_same = alignment.find_motion(in_levels(remembered.medium.plane), in_levels(luma))
    slide = alignment.displacement(motion, width / 2, height / 2)
    if abs(slide[0]) > MOVED_FRACTION * width or abs(slide[1]) > MOVED_FRACTION * width:
        return None
    dx, dy = (round(part) if abs(part) > FOLLOW_FROM_PX else 0 for part in slide)
    if dx or dy:
        remembered = remembered.shifted(dx, dy, luma)
        motion[:, 2] -= motion[:, :2] @ (dx, dy)
    if not alignment.is_still(motion, width, height):
        luma = aligned_luma(grey, motion)
    is_another = not is_same and alignment.shows_another_scene(remembered.recent.plane, luma, LEVEL)
    return None if is_another else (remembered, luma, (dx, dy))
