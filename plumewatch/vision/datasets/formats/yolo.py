"""YOLO's text files, and the multichannel TIFFs that Ultralytics trains on."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePosixPath

import cv2
import numpy as np
import yaml

from plumewatch.core.errors import InputError
from plumewatch.vision.channels.data_models import DATA_MODELS
from plumewatch.vision.datasets.formats.annotations import (
    SMOKE,
    Drawing,
    Exported,
    Files,
    Page,
    number_in,
    outline_in,
    text_of,
)
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.labels.outlines import bounds, corners, is_polygon
from plumewatch.vision.labels.records import Split

CLASS_LISTS = ("classes.txt", "obj.names", "_darknet.labels")
MOST_OVERHANG = 1.5
"""Numbers past this are pixels, not a box that pokes out of its picture."""


def read_settings(file: Path) -> tuple[dict[int, str], str | None]:
    """The class names and the data model that a dataset's YAML or list of classes gives."""
    if file.name.lower() in CLASS_LISTS:
        return dict(enumerate(filter(None, map(str.strip, text_of(file).splitlines())))), None
    try:
        # Every value as text: `no` may be a class's name, and nothing is constructed.
        settings = yaml.load(text_of(file), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"it is not YAML: {' '.join(str(error).split())}") from error
    if not isinstance(settings, dict) or not isinstance(names := settings.get("names"), dict | list):
        return {}, None
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    data_model = settings.get("data_model")
    return (
        {int(key): name for key, name in numbered if str(key).isdecimal() and isinstance(name, str)},
        data_model if isinstance(data_model, str) else None,
    )


def read(text: str, picture: Path, names: dict[int, str]) -> list[Page]:
    """A line is a class and then a box's centre and size, or a polygon; a confidence and a track may follow."""
    drawings = []
    for number, line in enumerate(text.splitlines(), 1):
        if not (content := line.partition("#")[0].strip().strip(",;")):
            continue
        what = f"line {number}"
        words = [word.rstrip(",").replace(",", ".") for word in re.split(r"[\s;]+", content)]
        kind, *parts = (number_in(word, f"a value on {what}") for word in (words if words[1:] else content.split(",")))
        if len(parts) < 4 or kind < 0 or not kind.is_integer():
            raise InputError(f"{what} must be a class number, then the centre, width and height of a box")
        is_box = len(parts) < 6 or (len(parts) == 6 and _ends_with_track(words))
        shape_length = 4 if is_box else len(parts) // 2 * 2
        shape, extra = parts[:shape_length], parts[shape_length:]
        if max(shape) > MOST_OVERHANG:
            raise InputError(f"{what} is in pixels, but YOLO's numbers run from 0 to 1")
        if is_box:
            x, y, width, height = shape
            shape = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        track = f"{extra[-1]:.0f}" if extra and extra[-1].is_integer() else None
        drawings.append(Drawing.of(names.get(int(kind), f"{kind:.0f}"), partial(outline_in, shape, 1, 1, what), track))
    return [Page(picture, drawings)]


def _ends_with_track(words: list[str]) -> bool:
    """Seven columns are a triangle, or a box with its confidence and its track."""
    return words[-1].isdecimal() and int(words[-1]) >= 1


def write(pictures: Sequence[Exported], data_model: str) -> Files:
    for name, frame, _ in pictures:
        outlines = [mark.outline for mark in frame.marks]
        # Ultralytics refuses a file that mixes the two kinds of line.
        if any(map(is_polygon, outlines)):
            rows = [corners(outline) for outline in outlines]
        else:
            rows = [(*box.centre, box.width, box.height) for box in map(bounds, outlines)]
        lines = "".join(f"0 {' '.join(f'{number:.6f}' for number in row)}\n" for row in rows)
        yield f"labels/{PurePosixPath(name).with_suffix('.txt')}", lines.encode()
    present = {one.sequence.split for one in pictures}
    folders = {split.value: f"images/{split}" for split in Split if split in present}
    channels = DATA_MODELS[data_model]
    settings = {"val": "images/train"} | folders | {"names": {0: SMOKE}, "channels": len(channels)}
    notes = [f"Channels: {', '.join(channels)}."]
    if Split.VAL not in present:
        notes.append("No site is held out, so figures on `val` show adaptation only.")
    if data_model == "temporal":
        notes.append("Train with hsv_h=0 hsv_s=0: Ultralytics takes any three channels for colours.")
    text = "".join(f"# {note}\n" for note in notes) + yaml.safe_dump(settings | {"data_model": data_model})
    yield "data.yaml", text.encode()


def encode_channels(channels: list[Pixels]) -> bytes:
    """A grey page for each. Ultralytics reads exactly three as one colour page, in BGR."""
    pages = [np.dstack(channels[::-1])] if len(channels) == 3 else channels
    return cv2.imencodemulti(".tiff", pages)[1].tobytes()


def colours_of(file: Path, data_model: str | None) -> Pixels:
    """The picture in an exported TIFF, in BGR."""
    if DATA_MODELS.get(data_model or "", ())[:3] != DATA_MODELS["rgb"]:
        raise InputError("only the TIFFs of a Plumewatch export with red, green and blue can be imported")
    is_read, pages = cv2.imreadmulti(str(file), 0, 3, flags=cv2.IMREAD_GRAYSCALE)
    if not is_read or len(pages) < 3 or len({page.shape for page in pages}) > 1:
        raise InputError("it is not a TIFF with a page for each channel")
    return np.dstack(pages[::-1])
