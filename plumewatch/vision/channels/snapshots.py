"""Pictures of a view from some minutes ago, which the verifier holds a plume against."""

from dataclasses import dataclass, replace

from plumewatch.vision.imaging.alignment import shift_over
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg

EVERY_S, KEPT = 300.0, 3


@dataclass(frozen=True, slots=True)
class Snapshot:
    time_s: float
    jpeg: bytes
    shift: tuple[int, int] = (0, 0)
    """How many pixels the scene has slid since."""

    def aligned_with(self, image: Pixels) -> Pixels:
        """`image` shows where the snapshot does not reach."""
        return shift_over(Picture.from_bytes(self.jpeg).native, *self.shift, image)


def with_frame(
    snapshots: tuple[Snapshot, ...], image: Pixels, time_s: float, shift: tuple[int, int]
) -> tuple[Snapshot, ...]:
    """The oldest comes first."""
    moved = tuple(replace(one, shift=(one.shift[0] + shift[0], one.shift[1] + shift[1])) for one in snapshots)
    if moved and abs(time_s - moved[-1].time_s) < EVERY_S:
        return moved
    return (*moved, Snapshot(time_s, encode_jpeg(image)))[-KEPT:]
