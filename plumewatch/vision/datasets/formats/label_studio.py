"""Label Studio's JSON and JSON-MIN, for pictures. Its numbers are percentages of the picture's sides."""

import re
from collections import Counter, defaultdict
from functools import partial
from typing import Any
from urllib.parse import parse_qs, urlsplit

from pydantic import AliasChoices, BaseModel, Field, PositiveFloat, TypeAdapter, ValidationError

from plumewatch.core.errors import InputError, describe
from plumewatch.core.progress import Notify
from plumewatch.vision.datasets.formats.annotations import Drawing, Page, ellipse, outline_in, turned
from plumewatch.vision.datasets.picture_index import PICTURE_SUFFIXES
from plumewatch.vision.labels.outlines import Outline, corners, scaled

BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
"""The fields of JSON-MIN that are neither a task's data nor its labels."""


class _Value(BaseModel, extra="allow"):
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    radius_x: float | None = Field(None, alias="radiusX")
    radius_y: float | None = Field(None, alias="radiusY")
    rotation: float = 0
    points: list[tuple[float, float]] | None = None
    rle: list[int] | None = None
    choices: list[str] = []
    taxonomy: list[list[str]] = []

    @property
    def labels(self) -> list[str]:
        """They are under the name of the tool that drew them, such as `rectanglelabels`."""
        lists = (value for name, value in (self.model_extra or {}).items() if name.endswith("labels"))
        return [str(label) for value in lists if isinstance(value, list) for label in value]


class _Result(BaseModel, coerce_numbers_to_str=True):
    id: str | None = None
    original_width: PositiveFloat | None = None
    original_height: PositiveFloat | None = None
    value: _Value = _Value()


class _Annotation(BaseModel):
    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = Field([], validation_alias=AliasChoices("annotations", "completions"))


_TASKS = TypeAdapter(list[_Task])


def is_label_studio(document: object) -> bool:
    tasks = document if isinstance(document, list) else [document]
    return any(
        isinstance(one, dict)
        and (
            {"annotator", "annotation_id"} <= one.keys()
            or (isinstance(one.get("data"), dict) and bool(one.keys() & {"annotations", "completions", "predictions"}))
        )
        for one in tasks
    )


def read(document: object, notify: Notify) -> list[Page]:
    """A task that nobody submitted says nothing of its picture. One submitted with no labels says that it is clear."""
    try:
        tasks = _TASKS.validate_python([*map(_in_full, document if isinstance(document, list) else [document])])
    except ValidationError as error:
        raise InputError(f"it is not Label Studio's JSON: task {describe(error)}") from error
    pages, doubts = [], Counter[str]()
    for number, task in enumerate(tasks, 1):
        submitted = [one for one in task.annotations if not one.was_cancelled]
        if not (picture := _picture_in(task.data)):
            doubts["Tasks left out because they name no picture (labels on video are not read)"] += 1
        elif not submitted:
            doubts["Tasks left out because they were skipped, or hold only drafts or a model's predictions"] += 1
        else:
            # Where people disagree on whether there is smoke, taking it for background is the worse mistake.
            results = max(reversed(submitted), key=lambda one: (one.ground_truth, bool(one.result))).result
            doubts["Tasks with several annotations, of which the ground truth or the last was taken"] += (
                len(submitted) > 1
            )
            if (page := _page(picture, results, f"a region of task {number}")).drawings or not results:
                pages.append(page)
            else:
                doubts["Tasks left out because their answers are neither regions nor choices"] += 1
    for doubt, count in (+doubts).items():
        notify(f"{doubt}: {count}.")
    return pages


def _in_full(task: object) -> object:
    """JSON-MIN puts a task's data and its results side by side, under names that the project's owner chose."""
    if not isinstance(task, dict) or isinstance(task.get("data"), dict):
        return task
    results: list[object] = []
    for name, value in task.items():
        values = value if isinstance(value, list) else [value]
        if name.lower().startswith("choice"):
            results += [{"value": one if isinstance(one, dict) else {"choices": [one]}} for one in values]
        elif name not in BOOKKEEPING and not _picture_in({name: value}):
            results += [one | {"value": one} if isinstance(one, dict) else {} for one in values]
    return {"data": task, "annotations": [{"result": results}] if task.get("annotation_id") else []}


def _picture_in(data: dict[str, Any]) -> str | None:
    """Its path, from an upload's, a local file's or a bucket's address."""
    for value in data.values():
        if isinstance(value, str):
            address = urlsplit(value) if re.match(r"\w+://|/data/", value) else None
            path = f"/{parse_qs(address.query).get('d', [address.path])[0].lstrip('/')}" if address else value
            if path.lower().endswith(tuple(PICTURE_SUFFIXES)):
                return path
    return None


def _page(picture: str, results: list[_Result], what: str) -> Page:
    sizes = ((one.original_width, one.original_height) for one in results if one.original_width and one.original_height)
    size = next(sizes, None)
    # A region's shape, its class and any answers about it can be separate results with one id.
    regions = defaultdict(list)
    for index, one in enumerate(results):
        regions[one.id or index].append(one.value)
    drawings = [drawing for values in regions.values() for drawing in _drawings(values, size or (100, 100), what)]
    return Page(picture, drawings, size[0] / size[1] if size else None)


def _drawings(values: list[_Value], size: tuple[float, float], what: str) -> list[Drawing]:
    shape = next((one for one in values if one.x is not None or one.points or one.rle), None)
    labels = [label for one in values for label in one.labels] or [
        label for one in values for label in (*one.choices, *(path[-1] for path in one.taxonomy if path))
    ]
    if shape is None:
        return [Drawing(label, ()) for label in labels]
    if shape.points or shape.height is not None or shape.radius_y is not None:
        return [Drawing.of(label, partial(_outline, shape, size, what)) for label in labels or [""]]
    return [Drawing(label, (), unread="brush mask" if shape.rle else "point") for label in labels or [""]]


def _outline(shape: _Value, size: tuple[float, float], what: str) -> Outline:
    if shape.points:
        return outline_in([part for point in shape.points for part in point], 100, 100, what)
    extent = (shape.width, shape.height) if shape.radius_y is None else (shape.radius_x, shape.radius_y)
    # A turn is in pixels, about a box's first corner or an ellipse's centre.
    x, y, across, down = scaled((part or 0 for part in (shape.x, shape.y, *extent)), size[0] / 100, size[1] / 100)
    if shape.radius_y is not None:
        return outline_in(ellipse(x, y, across, down, shape.rotation), *size, what)
    return outline_in(turned(corners((x, y, x + across, y + down)), shape.rotation, (x, y)), *size, what)
