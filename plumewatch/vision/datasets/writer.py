"""Writes labelled sequences as COCO, CVAT or YOLO.

All three take whatever is not outlined for background, so only complete frames go out whole, and negatives as crops.
"""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
from PIL import ExifTags

from plumewatch.core.errors import InputError
from plumewatch.core.progress import Progress
from plumewatch.vision.channels.data_models import DATA_MODELS, pixels_for
from plumewatch.vision.datasets.catalogue import CATALOGUE, CROPS, FACTS, Facts
from plumewatch.vision.datasets.formats import coco, cvat, yolo
from plumewatch.vision.datasets.formats.annotations import Exported, Files
from plumewatch.vision.datasets.inputs import Distances, channels_of, distances_for, no_distances, picture_of
from plumewatch.vision.imaging.arrays import Channels, Plane
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.pictures import MIN_SIDE, Picture, encode_jpeg
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence, Split, Truth


class Format(StrEnum):
    COCO = "coco"
    CVAT = "cvat"
    YOLO = "yolo"


def check_export(kind: Format, data_model: str) -> None:
    if data_model not in DATA_MODELS:
        raise InputError(f"'{data_model}' is none of the data models: {', '.join(DATA_MODELS)}.")
    if data_model != "rgb" and kind is not Format.YOLO:
        raise InputError(f"Only YOLO takes the data model '{data_model}'. COCO and CVAT hold plain pictures.")


def export(
    sequences: Sequence[LabelledSequence],
    target: Path,
    kind: Format,
    data_model: str = "rgb",
    distances: Distances = no_distances,
    progress: Progress = lambda *report: None,
) -> int:
    """To a zip file or a folder, by `target`'s suffix. It appears only when whole. Gives the number of pictures."""
    check_export(kind, data_model)
    ordered = sorted(sequences, key=lambda one: list(Split).index(one.split))
    metres = [distances_for(one, data_model, distances) for one in ordered]
    total, written = sum(frame.is_complete + len(frame.negatives) for one in ordered for frame in one.frames), []
    if not total:
        raise InputError("No frame is fully labelled or clear, and there are no negatives, so nothing would go out.")

    def files() -> Files:
        catalogue: dict[str, Facts] = {}
        for sequence, folder, distance_m in zip(ordered, _folder_names(ordered), metres, strict=True):
            for one, content in _pictures(sequence, folder, data_model, distance_m):
                written.append(one)
                _, subfolder, name = one.name.split("/")
                if subfolder not in catalogue:
                    catalogue[subfolder] = Facts.model_validate(one.sequence, from_attributes=True)
                catalogue[subfolder].originals[name] = one.frame.digest
                progress("Writing", len(written), total)
                yield f"images/{one.name}", content
        if kind is Format.YOLO:
            yield from yolo.write(written, data_model)
        else:
            yield from (coco if kind is Format.COCO else cvat).write(written)
        yield CATALOGUE, FACTS.dump_json(catalogue, indent=2)

    _store(files(), target)
    return len(written)


def _folder_names(sequences: Sequence[LabelledSequence]) -> Iterator[str]:
    """Safe on any file system, and distinct there."""
    uses: dict[str, int] = defaultdict(int)
    for sequence in sequences:
        name = re.sub(r"[^\w-]+", "_", sequence.name, flags=re.ASCII).strip("_") or "sequence"
        uses[name.lower()] += 1
        yield name if uses[name.lower()] == 1 else f"{name}.{uses[name.lower()]}"


def _pictures(
    sequence: LabelledSequence, folder: str, data_model: str, distance_m: Plane | None
) -> Iterator[tuple[Exported, bytes]]:
    inputs: Iterator[tuple[LabelledFrame, Channels | None]] = ((frame, None) for frame in sequence.frames)
    if data_model != "rgb":
        inputs = channels_of(sequence, data_model, pixels_for(data_model), distance_m)
    crops, last_at = replace(sequence, fires=()), -1
    for frame, channels in inputs:
        # The name carries the capture time, and two frames may share one.
        last_at = max(frame.at, last_at + 1)
        stamp = f"{datetime.fromtimestamp(last_at // 1000, UTC):%Y-%m-%dT%H-%M-%S}.{last_at % 1000:03}Z"
        if not (frame.is_complete or frame.negatives):
            continue
        source = picture_of(frame, sequence) if channels is None else channels
        if frame.is_complete:
            content, suffix, _ = _encoded(source, None)
            yield Exported(f"{sequence.split}/{folder}/{stamp}{suffix}", frame, sequence), content
        for negative in frame.negatives:
            content, suffix, (width, height) = _encoded(source, negative.box)
            name = f"{sequence.split}/{folder}{CROPS}{negative.alarm}/{stamp}{suffix}"
            crop = LabelledFrame(frame.file, frame.time_s, Truth.CLEAR, width=width, height=height, digest=frame.digest)
            yield Exported(name, crop, crops), content


def _encoded(source: Picture | Channels, region: Box | None) -> tuple[bytes, str, tuple[int, int]]:
    """A picture's own bytes where they will do. Tools disagree on EXIF's rotation, so that is applied here."""
    if isinstance(source, Picture):
        if not region and isinstance(source.content, bytes) and source.exif.get(ExifTags.Base.Orientation, 1) == 1:
            return (
                source.content,
                {"PNG": ".png", "TIFF": ".tiff"}.get(str(source.format), ".jpg"),
                (source.width, source.height),
            )
        x0, y0, x1, y1 = (region or Box(0, 0, 1, 1)).pixels(source.width, source.height)
        return encode_jpeg(source.native[y0:y1, x0:x1], quality=95), ".jpg", (x1 - x0, y1 - y0)
    x0, y0, x1, y1 = (region or Box(0, 0, 1, 1)).pixels(source.shape[2], source.shape[1])
    zoom = max(MIN_SIDE / min(x1 - x0, y1 - y0), 1)
    size = round((x1 - x0) * zoom), round((y1 - y0) * zoom)
    return yolo.encode_channels([cv2.resize(plane[y0:y1, x0:x1], size) for plane in source]), ".tiff", size


def _store(files: Files, target: Path) -> None:
    if target.exists():
        raise InputError(f"{target} already exists.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
        partial = Path(scratch) / target.name
        if target.suffix.lower() == ".zip":
            with zipfile.ZipFile(partial, "w") as archive:
                for name, content in files:
                    archive.writestr(name, content, None if name.startswith("images/") else zipfile.ZIP_DEFLATED)
        else:
            for name, content in files:
                (partial / name).parent.mkdir(parents=True, exist_ok=True)
                (partial / name).write_bytes(content)
        partial.rename(target)
