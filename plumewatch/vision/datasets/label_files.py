"""Finds the label files in a folder, whatever their format, and the picture that each of their pages is about."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from os.path import commonpath
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException, ElementTree

from plumewatch.vision.datasets import coco, cvat, voc, yolo
from plumewatch.vision.datasets.drawings import Page, text_of
from plumewatch.vision.errors import InputError
from plumewatch.vision.labels.outlines import bounds
from plumewatch.vision.pictures import Picture
from plumewatch.vision.sources import natural_order

MOST_LABEL_BYTES = 512 * 2**20
Subject = tuple[Path, int | None]
"""A picture, or a video and a frame's number."""


@contextmanager
def blaming(file: Path, root: Path) -> Iterator[None]:
    """Puts the file's name, as the user knows it, before any fault in it."""
    try:
        yield
    except (InputError, json.JSONDecodeError, ParseError, DefusedXmlException, UnicodeError, RecursionError) as error:
        cause = {
            UnicodeDecodeError: "it is not UTF-8 text. Save it as UTF-8",
            RecursionError: "it is nested too deeply",
            json.JSONDecodeError: f"it is not valid JSON: {error}",
            ParseError: f"it is not valid XML: {error}",
        }.get(type(error), str(error).rstrip("."))
        name = file.relative_to(root) if file.is_relative_to(root) and file != root else file.name
        raise InputError(f"{name}: {cause}.") from error


class LabelFiles:
    def __init__(self, root: Path, files: Sequence[Path], pictures: Sequence[Path], videos: Sequence[Path]) -> None:
        self._root, self._files, self._pictures, self._videos = root, files, pictures, videos
        self._by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for picture in pictures:
            parts = _parts(picture.relative_to(root).as_posix(), root.name)
            for start in range(len(parts)):
                self._by_ending[parts[start:]].append(picture)
        self._settings: dict[Path, tuple[dict[int, str], str | None]] = {}
        for file in files:
            if file.suffix.lower() in {".yaml", ".yml"} or file.name.lower() in yolo.CLASS_LISTS:
                with blaming(file, root):
                    if (settings := yolo.read_settings(file))[0]:
                        self._settings.setdefault(file.parent, settings)

    def yolo_settings(self, file: Path) -> tuple[dict[int, str], str | None]:
        return next((self._settings[folder] for folder in file.parents if folder in self._settings), ({}, None))

    def pages(self) -> dict[Subject, tuple[Page, Path]]:
        """Each with the file that it came from. Files that are not labels, such as a readme, are passed over."""
        found: dict[Subject, tuple[Page, Path]] = {}
        for file in self._files:
            with blaming(file, self._root):
                pages = self._read(file)
                for page, subject in zip(pages, self._subjects(file, pages), strict=True):
                    if subject in found and not _agree(found[subject][0], page):
                        raise InputError(
                            f"it labels {subject[0].name}, and so does {found[subject][1].name}, otherwise"
                        )
                    if subject:
                        found.setdefault(subject, (page, file))
        return found

    def _read(self, file: Path) -> list[Page]:
        kind = file.suffix.lower()
        if kind not in {".json", ".xml", ".txt"} or file.name.lower() in yolo.CLASS_LISTS:
            return []
        if file.stat().st_size > MOST_LABEL_BYTES:
            raise InputError(f"it is larger than {MOST_LABEL_BYTES // 2**20} MiB, which is the limit")
        # Its own name, with its labels' folder standing for the pictures'.
        twin = re.sub(r"(?i)(^|/)labels/(?!.*\blabels/)", r"\1images/", file.relative_to(self._root.parent).as_posix())
        if kind == ".json":
            document = json.loads(file.read_bytes())
            if isinstance(document, dict) and "shapes" in document:
                raise InputError("it is LabelMe's format, which is not read. Convert it to COCO")
            return coco.read(document) if coco.is_coco(document) else []
        if kind == ".txt":
            is_label = self._find(twin, file) or (_looks_like_yolo(file) and "ImageSets" not in file.parts)
            return yolo.read(text_of(file), twin, self.yolo_settings(file)[0]) if is_label else []
        root = ElementTree.parse(file).getroot()
        assert root is not None
        if root.tag == "annotation":
            name = twin if self._find(twin, file) else root.findtext("filename") or twin
            return voc.read(root, name, lambda: self._measure(name, file))
        return cvat.read(root) if root.tag == "annotations" else []

    def _subjects(self, file: Path, pages: list[Page]) -> Iterator[Subject | None]:
        """None for a page that need not have a picture."""
        if pages and isinstance(pages[0].picture, int):
            yield from self._numbered(file, pages)
            return
        for page in pages:
            name = str(page.picture)
            if file.parent == self._root.parent and self._root.name.lower() not in _parts(name):
                # A FIgLib sequence shares its label file with its neighbours.
                yield None
            elif picture := self._find(name, file):
                yield picture, None
            elif self._videos and (numbered := re.fullmatch(r"frame_(\d+)", _parts(name)[-1])):
                yield self._video_for(file), int(numbered[1])
            elif page.drawings:
                what = "it has no picture of the same name" if name.endswith(file.name) else f"{name} is missing"
                raise InputError(what)
            else:
                yield None

    def _numbered(self, file: Path, pages: list[Page]) -> Iterator[Subject | None]:
        near = sorted((one for one in self._pictures if one.is_relative_to(file.parent)), key=natural_order)
        named = {int(match[1]): one for one in near if (match := re.fullmatch(r"(?i)frame_(\d+)", one.stem))}
        if self._videos and not near:
            video = self._video_for(file)
            yield from ((video, int(page.picture)) for page in pages)
        elif named:
            # A frame that was deleted in CVAT leaves its labels behind.
            yield from ((named[number], None) if (number := int(page.picture)) in named else None for page in pages)
        elif len(near) == len(pages):
            yield from ((picture, None) for picture in near)
        else:
            raise InputError(f"its tracks run over {len(pages)} frames, but {len(near)} pictures lie beside it")

    def _video_for(self, file: Path) -> Path:
        namesakes = [video for video in self._videos if video.stem.lower() == file.stem.lower()]
        return _nearest(namesakes or self._videos, file, "its video")

    def _find(self, name: str, file: Path) -> Path | None:
        """By as much of the end of its path as any picture has, whatever the suffix."""
        parts = _parts(name)
        for start in range(len(parts)):
            if matches := self._by_ending.get(parts[start:]):
                exact = [one for one in matches if one.suffix.lower() == Path(name).suffix.lower()]
                return _nearest(exact or matches, file, name)
        return None

    def _measure(self, name: str, file: Path) -> tuple[int, int]:
        if not (found := self._find(name, file)):
            raise InputError(f"{name} is missing")
        picture = Picture.from_file(found)
        return picture.width, picture.height


def _parts(name: str, *above: str) -> tuple[str, ...]:
    """However a path is spelt. Only a known suffix is dropped, since CVAT names frames without one."""
    plain = re.sub(r"\.(jpe?g|jpe|jfif|png|tiff?|txt|xml)$", "", unquote(name).strip().lower())
    return *map(str.lower, above), *re.split(r"[/\\]+", plain)


def _nearest(matches: Sequence[Path], file: Path, what: str) -> Path:
    """The one that shares the most folders with the label file, or lies in the split that the file is named for."""

    def nearness(match: Path) -> tuple[int, int]:
        return len(commonpath([match, file])), sum(part in file.stem for part in match.parts[1:-1])

    best, *others = sorted(matches, key=nearness, reverse=True)
    if others and nearness(others[0]) == nearness(best):
        rivals = " or ".join("/".join(one.parts[-2:]) for one in (best, others[0]))
        raise InputError(f"{what} could be {rivals}")
    return best


def _looks_like_yolo(file: Path) -> bool:
    with suppress(UnicodeError), file.open(encoding="utf-8-sig") as lines:
        return bool(re.match(r"\s*\d+(\s+[\d.]+){4}", lines.read(200)))
    return False


def _agree(first: Page, second: Page) -> bool:
    """Datasets are often published in two formats at once."""
    ours, theirs = (sorted(drawing.outline for drawing in page.drawings) for page in (first, second))
    return len(ours) == len(theirs) and all(
        bounds(one).iou(bounds(other)) > 0.8 for one, other in zip(ours, theirs, strict=True)
    )
