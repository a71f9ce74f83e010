"""Finds the label files in a folder, whatever their format, and the picture that each of their pages is about."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException, ElementTree

from plumewatch.core.errors import InputError
from plumewatch.core.progress import Notify
from plumewatch.vision.datasets.catalogue import CATALOGUE
from plumewatch.vision.datasets.classes import may_be_smoke
from plumewatch.vision.datasets.formats import box_table, coco, cvat, label_studio, labelme, voc, yolo
from plumewatch.vision.datasets.formats.annotations import Page, text_of
from plumewatch.vision.datasets.picture_index import PictureIndex, key_of, nearest
from plumewatch.vision.labels.outlines import bounds
from plumewatch.vision.recordings.formats import VIDEO_SUFFIXES, read_picture
from plumewatch.vision.recordings.views import natural_order

MOST_LABEL_BYTES = 512 * 2**20
FRAME_NAME = re.compile(r"frame_(\d{1,9})", re.IGNORECASE)
NO_LABELS = re.compile(
    r"(readme|licen[cs]e|copying|citation)([._-].*)?|.*\.(md|pdf|cache|py|sh|log)|thumbs\.db|desktop\.ini|obj\.data"
    r"|(train|val|valid|test|trainval|labelmap)\.txt"
)
MASK_FOLDER = re.compile(r"(.*[_ -])?(masks?|segmentations?)", re.IGNORECASE)
NAMED_OF_A_KIND = 3
NO_TWIN = "it has no picture of the same name"
Subject = tuple[Path, int | None]
"""A picture, or a video and a frame's number."""


@contextmanager
def blaming(file: Path, root: Path) -> Iterator[None]:
    """Puts the file's name, as the user knows it, before any fault in it."""
    try:
        yield
    except (InputError, ValueError, ParseError, DefusedXmlException, RecursionError) as error:
        cause = {
            UnicodeDecodeError: "it is not UTF-8 text. Save it as UTF-8",
            ValueError: "it has a number that cannot be read",
            RecursionError: "it is nested too deeply",
            json.JSONDecodeError: f"it is not valid JSON: {error}",
            ParseError: f"it is not valid XML: {error}",
        }.get(type(error), str(error).rstrip("."))
        name = file.relative_to(root) if file.is_relative_to(root) and file != root else file.name
        raise InputError(f"{name}: {cause}.") from error


class LabelFiles:
    def __init__(
        self,
        root: Path,
        files: Sequence[Path],
        pictures: Sequence[Path],
        videos: Sequence[Path],
        notify: Notify = lambda notice: None,
    ) -> None:
        self._root, self._files, self._pictures, self._videos = root, files, pictures, videos
        self._index, self._notify = PictureIndex(root, pictures), notify
        self._setting_files: set[Path] = set()
        sidecars = {file.parent for file in files if file.suffix.lower() in {".txt", ".xml"} and file.parent != root}
        # With one folder of each, their names do not matter.
        self._is_one_pair = self._index.is_one_folder and len(sidecars) == 1
        self._settings: dict[Path, tuple[dict[int, str], str | None]] = {}
        for file in files:
            if file.suffix.lower() in {".yaml", ".yml"} or file.name.lower() in yolo.CLASS_LISTS:
                with blaming(file, root):
                    if (settings := yolo.read_settings(file))[0]:
                        self._settings.setdefault(file.parent, settings)
                        self._setting_files.add(file)

    def yolo_settings(self, file: Path) -> tuple[dict[int, str], str | None]:
        only = next(iter(self._settings.values())) if len(self._settings) == 1 else ({}, None)
        return next((self._settings[folder] for folder in file.parents if folder in self._settings), only)

    def pages(self) -> dict[Subject, tuple[Page, Path]]:
        """Each with the file that it came from. Whatever may hold labels and is not read is named in a notice."""
        found: dict[Subject, tuple[Page, Path]] = {}
        unread = []
        for file in self._files:
            with blaming(file, self._root):
                if (pages := self._read(file)) is None:
                    unread.append(file)
                    continue
                for page, subject in zip(pages, self._subjects(file, pages), strict=True):
                    if subject in found and not _agree(found[subject][0], page):
                        raise InputError(
                            f"it labels {subject[0].name}, and so does {found[subject][1].name}, otherwise"
                        )
                    if subject:
                        found.setdefault(subject, (page, file))
        self._name_unread(unread)
        _settle_unread_shapes([page for page, _ in found.values()], self._notify)
        return found

    def _read(self, file: Path) -> list[Page] | None:
        """None for a file in no format that is known."""
        kind = file.suffix.lower()
        if kind not in {".json", ".xml", ".txt", *box_table.SUFFIXES} or file.name.lower() in yolo.CLASS_LISTS:
            return None
        if file.stat().st_size > MOST_LABEL_BYTES:
            raise InputError(f"it is larger than {MOST_LABEL_BYTES // 2**20} MiB, which is the limit")
        if kind in box_table.SUFFIXES:
            return box_table.read(file.read_bytes(), partial(self._measure_named, file))
        if kind == ".json":
            return self._read_json(file)
        if kind == ".txt":
            twin = self._index.twin_of(file, anywhere=self._is_one_pair)
            is_frame = self._videos and FRAME_NAME.fullmatch(file.stem)
            is_label = twin or is_frame or (_looks_like_yolo(file) and "ImageSets" not in file.parts)
            return yolo.read(text_of(file), twin or file, self.yolo_settings(file)[0]) if is_label else None
        root = ElementTree.parse(file).getroot()
        assert root is not None
        if root.tag == "annotation":
            picture = self._picture_of(file, root.findtext("filename", ""))
            read = labelme.read_xml if labelme.is_labelme_xml(root) else voc.read
            return read(root, picture, lambda: _measure(picture, file))
        return cvat.read(root) if root.tag == "annotations" else None

    def _read_json(self, file: Path) -> list[Page] | None:
        document = json.loads(file.read_bytes())
        if label_studio.is_label_studio(document):
            return label_studio.read(document, lambda notice: self._notify(f"{file.name}: {notice}"))
        if labelme.is_labelme(document):
            picture = self._picture_of(file, str(document.get("imagePath")))
            return labelme.read(document, picture, lambda: _measure(picture, file))
        return coco.read(document) if coco.is_coco(document) else None

    def _picture_of(self, file: Path, named: str) -> Path:
        """For a file that labels one picture. With no such picture, the file itself."""
        twin = self._index.twin_of(file, anywhere=self._is_one_pair)
        return twin or self._index.named(re.split(r"[/\\]", named.strip())[-1], file) or file

    def _measure_named(self, file: Path, name: str) -> tuple[int, int]:
        if not (picture := self._index.named(name, file)):
            raise InputError(f"{name} is missing")
        return _measure(picture, file)

    def _name_unread(self, files: list[Path]) -> None:
        """A few of each suffix, so that a thousand of a recorder's index files hide no table."""
        footage, by_suffix = {*self._pictures, *self._videos}, defaultdict(list)
        for file in files:
            inside = file.relative_to(self._root) if file.is_relative_to(self._root) else Path(file.name)
            if file in footage:
                may_label = any(map(MASK_FOLDER.fullmatch, inside.parts[:-1]))
            else:
                is_known = file in self._setting_files or file.name == CATALOGUE or "ImageSets" in inside.parts
                may_label = not (
                    is_known or file.suffix.lower() in VIDEO_SUFFIXES or NO_LABELS.fullmatch(file.name.lower())
                )
            if may_label:
                by_suffix[file.suffix.lower()].append(inside.as_posix())
        named = [name for names in by_suffix.values() for name in names[:NAMED_OF_A_KIND]][:30]
        if named:
            rest = sum(map(len, by_suffix.values())) - len(named)
            listed = ", ".join(named) + (f" and {rest:,} more" if rest else "")
            self._notify(f"These files may hold labels, but not in a form that can be read: {listed}.")

    def _subjects(self, file: Path, pages: list[Page]) -> Iterator[Subject | None]:
        """None for a page that need not have a picture."""
        if pages and isinstance(pages[0].picture, int):
            yield from self._numbered(file, pages)
            return
        for page in pages:
            name = page.picture.name if isinstance(page.picture, Path) else str(page.picture)
            if file.parent == self._root.parent and self._root.name.lower() not in re.split(r"[/\\]", name.lower()):
                # A FIgLib sequence shares its label file with its neighbours.
                yield None
            elif isinstance(page.picture, Path) and page.picture != file:
                yield page.picture, None
            elif isinstance(page.picture, str) and (picture := self._named(name, page.subset, file)):
                yield picture, None
            elif self._videos and (numbered := FRAME_NAME.fullmatch(key_of(name)[-1])):
                yield self._video_for(file), int(numbered[1])
            elif page.drawings:
                raise InputError(NO_TWIN if page.picture == file else f"{name} is missing")
            else:
                yield None

    def _named(self, name: str, subset: str, file: Path) -> Path | None:
        in_subset = self._index.named(f"{subset}/{name}", file) if subset else None
        return in_subset or self._index.named(name, file)

    def _numbered(self, file: Path, pages: list[Page]) -> Iterator[Subject | None]:
        near = sorted((one for one in self._pictures if one.is_relative_to(file.parent)), key=natural_order)
        named = {int(match[1]): one for one in near if (match := FRAME_NAME.fullmatch(one.stem))}
        numbers = [int(str(page.picture)) for page in pages]
        if self._videos and not near:
            yield from ((self._video_for(file), number) for number in numbers)
        elif len(near) == len(pages):
            yield from ((picture, None) for picture in near)
        elif len(named) == len(near) > 0 and numbers[0] <= min(named) and max(named) <= numbers[-1]:
            # A frame that was deleted in CVAT leaves its labels behind.
            yield from ((named[number], None) if number in named else None for number in numbers)
        else:
            raise InputError(f"its tracks run over {len(pages)} frames, but {len(near)} pictures lie beside it")

    def _video_for(self, file: Path) -> Path:
        if namesakes := [video for video in self._videos if video.stem.lower() == file.stem.lower()]:
            return nearest(namesakes, file, "its video")
        if file.suffix.lower() == ".xml" and not re.search(r"annotat|label|default|frame_", file.stem.lower()):
            raise InputError("no video has its name. Give the two the same name")
        return nearest(self._videos, file, "its video")


def _settle_unread_shapes(pages: list[Page], notify: Notify) -> None:
    """A point on smoke still says that the frame is not clear. A skeleton of a person is no class to ask about."""
    drawings = [one for page in pages for one in page.drawings]
    outlined, unread = {one.label for one in drawings if one.outline}, {one for one in drawings if one.unread}
    others = {one for one in unread if outlined and one.label not in outlined and not may_be_smoke(one.label)}
    for page in pages:
        page.drawings[:] = [one for one in page.drawings if one not in others]
    for fate, group in (("Left out", others), ("Taken as tags on their whole frames", unread - others)):
        if kinds := sorted(f"'{one.label}' ({one.unread})" for one in group):
            notify(f"{fate}, since they give no outline: the shapes of {', '.join(kinds[:20])}.")


def _measure(found: Path, file: Path) -> tuple[int, int]:
    if found == file:
        raise InputError(NO_TWIN)
    picture = read_picture(found)
    return picture.width, picture.height


def _looks_like_yolo(file: Path) -> bool:
    with suppress(UnicodeError), file.open(encoding="utf-8-sig") as lines:
        return bool(re.match(r"\s*\d+(\s+[\d.]+){4}", lines.read(200)))
    return False


def _agree(first: Page, second: Page) -> bool:
    """Datasets are often published in two formats at once."""
    ours, theirs = (sorted(one.outline for one in page.drawings if one.outline) for page in (first, second))
    return len(ours) == len(theirs) and all(
        bounds(one).iou(bounds(other)) > 0.8 for one, other in zip(ours, theirs, strict=True)
    )
