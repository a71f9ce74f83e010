"""Finds the picture that a label file means. A namesake in another sequence's folder is never it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from os.path import commonpath
from pathlib import Path
from urllib.parse import unquote

from PIL import Image

from plumewatch.core.errors import InputError
from plumewatch.vision.recordings.formats import FFMPEG_PICTURE_SUFFIXES, VIDEO_SUFFIXES

Key = tuple[str, ...]
_KINDS_OF_FILE = re.compile(r"labels?|annot(ation)?s?|(jpeg)?images?|imgs?|xmls?|txts?|yolo|voc|coco|json|labelme")
PICTURE_SUFFIXES = (Image.registered_extensions().keys() | FFMPEG_PICTURE_SUFFIXES) - VIDEO_SUFFIXES
_SUFFIXES = PICTURE_SUFFIXES | {".txt", ".xml", ".json"}


class PictureIndex:
    def __init__(self, root: Path, pictures: Sequence[Path]) -> None:
        self._root, self.is_one_folder = root, len({picture.parent for picture in pictures}) == 1
        self._by_key: dict[Key, list[Path]] = defaultdict(list)
        self._by_ending: dict[Key, list[Path]] = defaultdict(list)
        self._by_upload: dict[str, list[Path]] = defaultdict(list)
        for picture in pictures:
            self._by_key[key := self._key_of(picture)].append(picture)
            self._by_upload[_as_uploaded(key[-1])].append(picture)
            for start in range(len(key)):
                self._by_ending[key[start:]].append(picture)

    def twin_of(self, file: Path, *, anywhere: bool = False) -> Path | None:
        """The picture with a label file's own name, in a folder that corresponds to its own."""
        key = self._key_of(file)
        return self._find(key[-1:] if anywhere else key, file, file.name)

    def named(self, name: str, file: Path) -> Path | None:
        """The picture that a label file names: from its own folder, from any above, or from another machine's root."""
        key = key_of(name)
        if file.is_relative_to(self._root):
            folder = self._key_of(file)[:-1]
            for depth in range(len(folder), 0, -1):
                if matches := self._by_key.get(folder[:depth] + key):
                    return nearest(matches, file, name)
        endings = range(len(key)) if re.match(r"[/\\]|\w:|\.\.", name) else (0,)
        if found := next(filter(None, (self._find(key[start:], file, name) for start in endings)), None):
            return found
        originals = self._by_upload.get(_as_uploaded(key[-1])) if "upload" in key else None
        return nearest(originals, file, name) if originals else None

    def _find(self, key: Key, file: Path, name: str) -> Path | None:
        """One path must be the end of the other."""
        shorter = (self._by_key.get(key[start:]) for start in range(len(key)))
        matches = self._by_key.get(key) or self._by_ending.get(key) or next(filter(None, shorter), None)
        return nearest(matches, file, name) if matches else None

    def _key_of(self, file: Path) -> Key:
        return key_of(file.relative_to(self._root).as_posix())


def key_of(path: str) -> Key:
    """However it is spelt, without the folders that only say what kind of file they hold, and without its suffix."""
    plain = re.sub(r"\.\w+$", lambda end: "" if end[0] in _SUFFIXES else end[0], unquote(path).strip().lower())
    *folders, stem = re.split(r"[/\\]+", plain)
    return *filter(None, (_KINDS_OF_FILE.sub("", folder).strip("_-. ") for folder in folders)), stem


def _as_uploaded(stem: str) -> str:
    """Label Studio puts eight random digits before an upload's name, and drops its odd characters."""
    return re.sub(r"^([0-9a-f]{8}(-|__))+|[^-\w.]", "", stem.replace(" ", "_"))


def nearest(matches: Sequence[Path], file: Path, name: str) -> Path:
    """The one of the named suffix, that shares the most folders with the label file or lies in the split it names."""
    if len(matches) == 1:
        return matches[0]

    def nearness(match: Path) -> tuple[bool, int, int]:
        in_split = sum(part in file.stem for part in match.parts[1:-1])
        return match.suffix.lower() == Path(name).suffix.lower(), len(commonpath([match, file])), in_split

    best, second, *_ = sorted(matches, key=nearness, reverse=True)
    if nearness(second) == nearness(best):
        raise InputError(f"{name} could be {' or '.join('/'.join(one.parts[-2:]) for one in (best, second))}")
    return best
