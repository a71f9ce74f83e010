"""COCO's JSON, for boxes and polygons."""

import json
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any

import shapely
from pydantic import BaseModel, PositiveFloat, ValidationError

from plumewatch.core.errors import InputError, describe
from plumewatch.vision.datasets.formats.annotations import SMOKE, Drawing, Exported, Files, Page, origin_of, outline_in
from plumewatch.vision.labels.outlines import Outline, bounds, corners, is_polygon, points, scaled


class _Record(BaseModel, coerce_numbers_to_str=True):
    pass


class _Image(_Record):
    id: str
    file_name: str
    width: PositiveFloat
    height: PositiveFloat


class _Annotation(_Record):
    image_id: str
    category_id: str = ""
    bbox: list[float] | None = None
    segmentation: list[list[float]] | list[float] | dict[str, Any] | None = None
    track_id: str | None = None
    attributes: dict[str, Any] | None = None


class _Category(_Record):
    id: str
    name: str


class _Coco(_Record):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def is_coco(document: object) -> bool:
    return isinstance(document, dict) and not {"images", "annotations"}.isdisjoint(document)


def read(document: object) -> list[Page]:
    try:
        coco = _Coco.model_validate(document)
    except ValidationError as error:
        raise InputError(f"it is not COCO: {describe(error)}") from error
    images, labels = {image.id: image for image in coco.images}, {one.id: one.name for one in coco.categories}
    if len(images) < len(coco.images):
        raise InputError("two of its images have one id")
    pages = {image.id: Page(image.file_name, [], image.width / image.height) for image in coco.images}
    for index, one in enumerate(coco.annotations):
        what = f"annotations.{index}"
        if not (image := images.get(one.image_id)):
            raise InputError(f"{what} is on image {one.image_id}, which the file does not list")
        if labels and one.category_id not in labels:
            raise InputError(f"{what} has the category '{one.category_id}', which the file does not list")
        more = one.attributes or {}
        track = one.track_id or (str(more["track_id"]) if "track_id" in more else None)
        by = origin_of(more.get("made_by"))
        label = labels.get(one.category_id, one.category_id)
        pages[image.id].drawings.append(Drawing.of(label, partial(_outline, one, image, what), track, by))
    return list(pages.values())


def _outline(annotation: _Annotation, image: _Image, what: str) -> Outline:
    """A mask, or a polygon in several pieces, is taken by its box."""
    pieces = annotation.segmentation if isinstance(annotation.segmentation, list) else []
    if len(pieces) == 1 and isinstance(pieces[0], list) and len(pieces[0]) >= 6:
        return outline_in(pieces[0], image.width, image.height, what)
    if len(annotation.bbox or ()) != 4 or not annotation.bbox:
        raise InputError(f"{what} needs a bbox of x, y, width and height")
    x, y, width, height = annotation.bbox
    return outline_in((x, y, x + width, y + height), image.width, image.height, what)


def write(pictures: Sequence[Exported]) -> Files:
    for split, group in groupby(pictures, lambda one: one.sequence.split):
        images: list[dict[str, object]] = []
        annotations: list[dict[str, object]] = []
        for number, (name, frame, _) in enumerate(group, 1):
            file_name = name.removeprefix(f"{split}/")
            images.append({"id": number, "file_name": file_name, "width": frame.width, "height": frame.height})
            for mark in frame.marks:
                outline = tuple(round(part, 3) for part in scaled(mark.outline, frame.width, frame.height))
                box = bounds(outline)
                annotations.append(
                    {
                        "id": len(annotations) + 1,
                        "image_id": number,
                        "category_id": 1,
                        "bbox": [box.x0, box.y0, round(box.width, 3), round(box.height, 3)],
                        "segmentation": [outline] if is_polygon(outline) else [],
                        "area": round(shapely.Polygon(points(corners(outline))).area, 1),
                        "iscrowd": 0,
                        "attributes": {"track_id": mark.plume, "made_by": mark.by},
                    }
                )
        categories = [{"id": 1, "name": SMOKE}]
        document = {"info": {}, "licenses": [], "images": images, "annotations": annotations, "categories": categories}
        yield f"annotations/instances_{split}.json", json.dumps(document).encode()
