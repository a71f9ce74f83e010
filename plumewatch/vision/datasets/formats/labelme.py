"""LabelMe: the desktop program's JSON and the web tool's XML. Each has one file for each picture."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from pydantic import BaseModel, ValidationError

from plumewatch.core.errors import InputError, describe
from plumewatch.vision.datasets.formats.annotations import Drawing, Page, ellipse, number_in, outline_in

OPEN_SHAPES = {"point": "point", "points": "point", "line": "line", "linestrip": "line"}
Measure = Callable[[], tuple[int, int]]


class _Shape(BaseModel, coerce_numbers_to_str=True):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None


class _File(BaseModel):
    shapes: list[_Shape]
    flags: dict[str, bool] | None = None
    imageWidth: float | None = None  # noqa: N815
    imageHeight: float | None = None  # noqa: N815


def is_labelme(document: object) -> bool:
    return isinstance(document, dict) and "shapes" in document


def read(document: object, picture: Path, measure: Measure) -> list[Page]:
    """A flag that is set is a tag on the whole picture."""
    try:
        file = _File.model_validate(document)
    except ValidationError as error:
        raise InputError(f"it is not LabelMe's JSON: {describe(error)}") from error
    tags = [Drawing(flag, ()) for flag, is_set in (file.flags or {}).items() if is_set]
    return [_page(picture, file.shapes, tags, _size(file.imageWidth, file.imageHeight, measure))]


def is_labelme_xml(root: Element) -> bool:
    return any(root.find(path) is not None for path in ("imagesize", "object/polygon/pt"))


def read_xml(root: Element, picture: Path, measure: Measure) -> list[Page]:
    shapes = []
    for number, one in enumerate(root.findall("object"), 1):
        places = [(point.findtext("x"), point.findtext("y")) for point in one.findall("polygon/pt")] or [
            (one.findtext(f"segm/box/x{edge}"), one.findtext(f"segm/box/y{edge}")) for edge in ("min", "max")
        ]
        if one.findtext("deleted", "").strip() != "1":
            what = f"a point of object {number}"
            points = [(number_in(x, what), number_in(y, what)) for x, y in places]
            shapes.append(_Shape(label=one.findtext("name", "").strip(), points=points))
    width, height = (number_in(root.findtext(f"imagesize/{side}") or "0", side) for side in ("ncols", "nrows"))
    return [_page(picture, shapes, [], _size(width, height, measure))]


def _size(width: float | None, height: float | None, measure: Measure) -> tuple[float, float]:
    return (width, height) if width and height and 0 < width < math.inf and 0 < height < math.inf else measure()


def _page(picture: Path, shapes: list[_Shape], tags: list[Drawing], size: tuple[float, float]) -> Page:
    drawings = []
    for number, shape in enumerate(shapes, 1):
        numbers = tuple(part for point in shape.points for part in point)
        if shape.shape_type == "circle" and len(shape.points) == 2:
            radius = math.dist(*shape.points)
            numbers = ellipse(*shape.points[0], radius, radius, 0)
        if shape.shape_type in OPEN_SHAPES:
            drawings.append(Drawing(shape.label, (), unread=OPEN_SHAPES[shape.shape_type]))
        else:
            drawings.append(Drawing.of(shape.label, partial(outline_in, numbers, *size, f"shape {number}")))
    return Page(picture, drawings + tags, size[0] / size[1])
