"""Boxes, in 0..1 from the top left of a frame."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> "Box":
        x0, y0, x1, y1 = zip(*boxes, strict=True)
        return cls(min(x0), min(y0), max(x1), max(y1))

    @classmethod
    def of_pixels(cls, x: float, y: float, across: float, down: float, width: int, height: int) -> "Box":
        """A rectangle of a picture, or of a grid, that is `width` by `height`."""
        return cls(x, y, x + across, y + down).scaled(1 / width, 1 / height)

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def centre(self) -> tuple[float, float]:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    def shared_area(self, other: "Box") -> float:
        width = min(self.x1, other.x1) - max(self.x0, other.x0)
        height = min(self.y1, other.y1) - max(self.y0, other.y0)
        return max(width, 0.0) * max(height, 0.0)

    def overlaps(self, other: "Box") -> bool:
        return self.shared_area(other) > 0

    def holds(self, x: float, y: float) -> bool:
        return self.x0 <= x <= self.x1 and self.y0 <= y <= self.y1

    def iou(self, other: "Box") -> float:
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared) if shared else 0.0

    def grown(self, dx: float, dy: float) -> "Box":
        return Box(self.x0 - dx, self.y0 - dy, self.x1 + dx, self.y1 + dy)

    def moved(self, dx: float, dy: float) -> "Box":
        return Box(self.x0 + dx, self.y0 + dy, self.x1 + dx, self.y1 + dy)

    def scaled(self, sx: float, sy: float) -> "Box":
        return Box(self.x0 * sx, self.y0 * sy, self.x1 * sx, self.y1 * sy)

    def clipped(self) -> "Box":
        return Box(*(min(max(float(edge), 0.0), 1.0) for edge in self))

    def inside(self, window: "Box") -> "Box":
        """This box, measured from `window`'s corner in units of its size."""
        return self.moved(-window.x0, -window.y0).scaled(1 / window.width, 1 / window.height)

    def outside(self, window: "Box") -> "Box":
        """The inverse of `inside`."""
        return self.scaled(window.width, window.height).moved(window.x0, window.y0)

    def pixels(self, width: int, height: int) -> tuple[int, int, int, int]:
        x0, y0, x1, y1 = self.scaled(width, height)
        return round(x0), round(y0), round(x1), round(y1)


@dataclass(frozen=True, slots=True)
class Detection:
    box: Box
    score: float
    alarm: int | None = None
    """The number, within its view, of the open alarm that this detection belongs to."""
