"""Labelled sequences in FIgLib's layout, with COCO boxes beside them.

A file's name holds its offset from the first visible smoke. That is the answer, so only
training and evaluation may import this module.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from pydantic import BaseModel, PositiveInt, ValidationError

from plumewatch.vision.boxes import Box
from plumewatch.vision.errors import InputError, describe

FRAME_NAME = re.compile(r"(\d{9,10})_([+-]?\d+)\.(?:jpe?g|png)", re.IGNORECASE)
FOLDER_NAME = re.compile(r"(?P<fire>\d{8}[_-].+)_(?P<camera>(?P<site>[^_-]+)-[^_]+)")
ANNOTATIONS = "annotations.json"


@dataclass(frozen=True, slots=True)
class LabelledFrame:
    path: Path
    time_s: float
    since_onset_s: float
    boxes: tuple[Box, ...]

    @property
    def has_smoke(self) -> bool:
        """True from onset on, boxed or not."""
        return self.since_onset_s >= 0


@dataclass(frozen=True, slots=True)
class LabelledSequence:
    name: str
    site: str
    fire: str
    frames: tuple[LabelledFrame, ...]

    def nearest_boxes(self, time_s: float) -> tuple[Box, ...]:
        boxed = [frame for frame in self.frames if frame.boxes]
        return min(boxed, key=lambda frame: abs(frame.time_s - time_s)).boxes if boxed else ()


class _CocoImage(BaseModel):
    id: int | str
    file_name: str
    width: PositiveInt
    height: PositiveInt


class _CocoAnnotation(BaseModel):
    image_id: int | str
    bbox: tuple[float, float, float, float]


class _Coco(BaseModel):
    images: list[_CocoImage]
    annotations: list[_CocoAnnotation]


def read_sequences(paths: Iterable[Path]) -> list[LabelledSequence]:
    """Every sequence at or below `paths`, in the order of their folders."""
    by_folder: dict[Path, set[Path]] = defaultdict(set)
    for path in paths:
        files = [file for file in path.resolve().rglob("*") if FRAME_NAME.fullmatch(unquote(file.name))]
        if not files:
            raise InputError(f"{path} holds no labelled frames. They are named like 1499546263_+00060.jpg.")
        for file in files:
            by_folder[file.parent].add(file)
    boxes = {parent: _read_boxes(parent / ANNOTATIONS) for parent in {folder.parent for folder in by_folder}}
    return [_sequence(folder, by_folder[folder], boxes[folder.parent]) for folder in sorted(by_folder)]


def _sequence(folder: Path, files: set[Path], boxes: dict[tuple[str, ...], list[Box]]) -> LabelledSequence:
    frames = []
    for file in files:
        time_s, since_onset_s = unquote(file.stem).split("_")
        frames.append(LabelledFrame(file, float(time_s), float(since_onset_s), tuple(boxes.get(_key(str(file)), ()))))
    frames.sort(key=lambda frame: frame.time_s)
    if any(frame.has_smoke for frame in frames) and not any(frame.boxes for frame in frames):
        raise InputError(f"{folder.name} has frames after onset, but {folder.parent / ANNOTATIONS} boxes none of them.")
    named = FOLDER_NAME.fullmatch(folder.name)
    site, fire = (named["site"], named["fire"]) if named else (folder.name, folder.name)
    return LabelledSequence(folder.name, site, fire, tuple(frames))


def _read_boxes(file: Path) -> dict[tuple[str, ...], list[Box]]:
    if not file.exists():
        return {}
    try:
        coco = _Coco.model_validate_json(file.read_text(encoding="utf-8-sig", errors="replace"))
    except ValidationError as error:
        raise InputError(f"{file} is not a COCO file: {describe(error)}") from error
    images = {image.id: image for image in coco.images}
    boxes = defaultdict(list)
    for annotation in coco.annotations:
        if not (image := images.get(annotation.image_id)):
            raise InputError(f"{file} has a box on image {annotation.image_id}, which it does not list.")
        x, y, width, height = annotation.bbox
        box = Box(x, y, x + width, y + height).scaled(1 / image.width, 1 / image.height)
        boxes[_key(image.file_name)].append(box.clipped())
    return boxes


def _key(file_name: str) -> tuple[str, ...]:
    """A frame's folder and name, however the path is spelt."""
    return tuple(re.split(r"[/\\]", unquote(file_name))[-2:])
