"""What every label format is read into, before its names are matched with pictures."""

import cmath
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from plumewatch.core.errors import InputError
from plumewatch.vision.labels.outlines import Outline, bounds, points, scaled, tidy
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence, Origin
from plumewatch.vision.labels.sheets import MOST_CORNERS

SMOKE = "smoke"


class Drawing(NamedTuple):
    label: str
    outline: Outline
    track: str | None = None
    by: Origin = Origin.IMPORT
    fault: str = ""
    """Why it has no outline. With none, it is a tag on the whole picture."""
    unread: str = ""
    """Its kind, for a shape that gives no outline, such as a point. It counts as a tag."""

    @classmethod
    def of(
        cls, label: str, outline: Callable[[], Outline], track: str | None = None, by: Origin = Origin.IMPORT
    ) -> "Drawing":
        """A bad shape matters only if its class turns out to be smoke."""
        try:
            return cls(label, outline(), track, by)
        except InputError as error:
            return cls(label, (), fault=str(error))


@dataclass(frozen=True)
class Page:
    """All that a label file says of one picture. With no drawings, it says that there is no smoke."""

    picture: Path | str | int
    """The file, its name, or a frame's number in a video or a task."""
    drawings: list[Drawing] = field(default_factory=list)
    aspect: float | None = None
    subset: str = ""
    """The folder in which to look first for a name."""


class Exported(NamedTuple):
    """A picture in an export, at `name` below the folder of images."""

    name: str
    frame: LabelledFrame
    sequence: LabelledSequence


Files = Iterator[tuple[str, bytes]]


def outline_in(numbers: Iterable[float], width: float, height: float, what: str) -> Outline:
    """From pixels of a picture of that size."""
    given = scaled(numbers, 1 / width, 1 / height)
    if len(given) % 2 or not 4 <= len(given) <= 2 * MOST_CORNERS or not all(map(math.isfinite, given)):
        raise InputError(f"{what} needs 2 to {MOST_CORNERS:,} pairs of numbers")
    if not bounds(outline := tidy(given)).area:
        raise InputError(f"{what} is empty, or lies outside its picture")
    return outline


def turned(polygon: Outline, degrees: float, about: tuple[float, float]) -> Outline:
    """Clockwise, as the picture shows it."""
    pivot, spin = complex(*about), cmath.rect(1, math.radians(degrees % 360))
    moved = (pivot + (complex(*point) - pivot) * spin for point in points(polygon))
    return tuple(part for point in moved for part in (point.real, point.imag))


def ellipse(x: float, y: float, across: float, down: float, degrees: float) -> Outline:
    """The upright box round an ellipse with that centre, those radii and that turn."""
    spin = cmath.rect(1, math.radians(degrees % 360))
    wide, high = math.hypot(across * spin.real, down * spin.imag), math.hypot(across * spin.imag, down * spin.real)
    return x - wide, y - high, x + wide, y + high


def number_in(text: str | None, what: str) -> float:
    try:
        return float(text or "")
    except ValueError:
        raise InputError(f"{what} is {repr(text[:40]) if text else 'missing'}, not a number") from None


def size_in(element: Element | None) -> tuple[float, float] | None:
    """A width and a height, from attributes or from children. Some tools write zeros for unknown."""
    if element is None:
        return None
    width, height = (
        number_in(element.get(side) or element.findtext(side) or "0", side) for side in ("width", "height")
    )
    return (width, height) if 0 < width < math.inf and 0 < height < math.inf else None


def text_of(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig")


def origin_of(said: object) -> Origin:
    """Of an export's `made_by`. Any other file's labels are an import's."""
    return next((origin for origin in Origin if origin == said), Origin.IMPORT)
