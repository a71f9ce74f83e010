"""A plume's shape on one frame: four numbers are a box, and six or more are a polygon's x, y, x, y…, in 0..1."""

from collections.abc import Iterable

from plumewatch.vision.imaging.boxes import Box

Outline = tuple[float, ...]
DECIMALS = 5


def tidy(numbers: Iterable[float]) -> Outline:
    """Inside the frame, and rounded well below a pixel. An upright rectangle becomes a box."""
    outline = tuple(round(min(max(float(number), 0.0), 1.0), DECIMALS) for number in numbers)
    if len(outline) == 4 or (len(outline) == 8 and set(points(outline)) == set(points(corners(bounds(outline))))):
        return tuple(bounds(outline))
    return outline


def bounds(outline: Outline) -> Box:
    xs, ys = outline[::2], outline[1::2]
    return Box(min(xs), min(ys), max(xs), max(ys))


def is_polygon(outline: Outline) -> bool:
    return len(outline) > 4


def points(outline: Outline) -> list[tuple[float, float]]:
    return list(zip(outline[::2], outline[1::2], strict=True))


def corners(outline: Outline) -> Outline:
    """As a polygon."""
    if is_polygon(outline):
        return outline
    x0, y0, x1, y1 = outline
    return x0, y0, x1, y0, x1, y1, x0, y1


def scaled(outline: Iterable[float], across: float, down: float) -> Outline:
    return tuple(number * (down if index % 2 else across) for index, number in enumerate(outline))


def between(first: Outline, second: Outline, share: float) -> Outline:
    """The nearer one's shape, in bounds that move evenly. Matching corners by their order would twist a polygon."""
    target = Box(*(a + (b - a) * share for a, b in zip(bounds(first), bounds(second), strict=True)))
    return fitted(first if share < 0.5 else second, target)


def fitted(shape: Outline, target: Box) -> Outline:
    source = bounds(shape)
    return tuple(
        round(number, DECIMALS)
        for x, y in points(shape)
        for number in Box(x, y, x, y).inside(source).outside(target)[:2]
    )
