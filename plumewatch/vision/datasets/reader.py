"""Reads a folder, an archive or a video, with labels in any format, as labelled sequences."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os.path import commonpath
from pathlib import Path
from typing import Any

import cv2
from pydantic import ValidationError

from plumewatch.core.errors import InputError, describe, legible
from plumewatch.core.progress import Notify, Progress
from plumewatch.core.zones import find_zone
from plumewatch.vision.datasets.archives import is_archive, title_of, unpack
from plumewatch.vision.datasets.catalogue import CATALOGUE, FACTS, Facts
from plumewatch.vision.datasets.classes import smoke_classes
from plumewatch.vision.datasets.formats import figlib, yolo
from plumewatch.vision.datasets.formats.annotations import Drawing, Page
from plumewatch.vision.datasets.label_files import LabelFiles, Subject, blaming
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg
from plumewatch.vision.labels.outlines import bounds
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence, Mark, Origin, Split, Truth
from plumewatch.vision.labels.sheets import MOST_PLUMES
from plumewatch.vision.recordings.formats import read_picture, sort_files
from plumewatch.vision.recordings.sources import Clips, Reading, picture_times
from plumewatch.vision.recordings.videos import Playback
from plumewatch.vision.recordings.views import View, find_views

MOST_FRAMES = 2000
"""In a sequence. A longer folder or video is cut into several."""
SPLIT_FOLDERS = {split.value: split for split in Split} | {"valid": Split.VAL, "validation": Split.VAL}
TIFF_SUFFIXES = {".tif", ".tiff"}


@dataclass(frozen=True)
class Options:
    site: str = ""
    """For all of it. By default the files say, or else the source's name stands for one site."""
    classes: tuple[str, ...] = ()
    """Those that are smoke, by name or number."""
    every: int = 1
    """Of a video's frames."""
    interval_s: float | None = None
    zone: str = "UTC"
    title: str = ""
    """By default the source's own name."""
    pattern: str = ""
    """How the files' names give their time and camera, where that cannot be told."""


def read_dataset(
    path: Path,
    scratch: Path,
    options: Options = Options(),
    notify: Notify = lambda notice: None,
    progress: Progress = lambda *report: None,
) -> list[LabelledSequence]:
    """Unpacked files and a video's frames are put in `scratch`, which must outlast the sequences."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    title = title_of(path)
    root, files = _files(path, scratch / "unpacked" / (title.strip(".") or "archive"), progress)
    title = options.title or title
    pictures, videos = _footage(files)
    if not pictures and not videos:
        raise InputError(f"{path.name} holds no pictures or videos that can be read.")
    label_files = LabelFiles(root, files, pictures, videos, notify)
    reader = _Reader(root, scratch, options, notify, label_files)
    catalogues = {file.parent: reader.catalogue(file) for file in files if file.name == CATALOGUE}

    sequences, done = list[LabelledSequence](), 0
    if not (views := find_views(pictures, videos, options.pattern, notify)):
        raise InputError(f"No file in {path.name} fits the pattern.")
    pictured = {view.path for view in views if not view.is_video}
    for view in views:
        where, frames = _where(view, root), []
        name = where.stem if where.is_file() else where.name
        listed = next((catalogues[one].get(name) for one in where.parents if one in catalogues), None)
        originals = listed.originals if listed else {}
        for frame in reader.videos(name, view) if view.is_video else reader.folder(name, view, originals):
            frames.append(frame)
            progress("Reading", done := done + 1, 0 if videos else len(pictures))
        if not frames:
            raise InputError(f"{name} has no frame that can be read.")
        sequence = _sequence_of(where, frames, listed, root, replace(options, title=title))
        if view.is_video and view.path in pictured:
            sequence = replace(sequence, name=f"{sequence.name} (video)")
        sequences += _cut(sequence)
    names = [one.name for one in sequences]
    if len(set(names)) < len(names):
        raise InputError(f"Two sequences are named {next(name for name in names if names.count(name) > 1)}.")
    return sequences


def has_labels(path: Path) -> bool:
    """Without reading any footage. An archive is taken to have some."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if is_archive(path):
        return True
    root, files = _files(path, path, lambda *report: None)
    pictures, videos = _footage(files)
    is_figlib = any(figlib.is_after_onset(picture) is not None for picture in pictures)
    return is_figlib or bool(LabelFiles(root, files, pictures, videos).pages())


def _footage(files: list[Path]) -> tuple[list[Path], list[Path]]:
    pictures, videos, _ = sort_files(files)
    # FIgLib's folders come with a video of the same frames.
    filmed = {picture.parent for picture in pictures if figlib.is_after_onset(picture) is not None}
    return pictures, [file for file in videos if file.parent not in filmed]


def _where(view: View, root: Path) -> Path:
    """Its path, kept inside a root that is itself a dated folder."""
    if view.path.is_relative_to(root):
        return view.path
    folder = Path(commonpath([one.file.parent for one in view.entries]))
    return folder / view.label if view.shares_folder else folder


def _sequence_of(
    view: Path, frames: list[tuple[LabelledFrame, list[Drawing]]], listed: Facts | None, root: Path, options: Options
) -> LabelledSequence:
    """Its name, site and split are the catalogue's, or FIgLib's, or else its folders'."""
    name = view.stem if view.is_file() else view.name
    facts: dict[str, Any] = (
        listed.model_dump(exclude={"originals"}) if listed else _figlib_facts(name, frames[0][0].path)
    )
    if not facts and not view.is_file():
        name = "/".join(dict.fromkeys([options.title, *view.relative_to(root).parts]))
    folder_names = [part.lower() for part in (root.name, *view.relative_to(root).parts)]
    split = next((SPLIT_FOLDERS[part] for part in reversed(folder_names) if part in SPLIT_FOLDERS), Split.TRAIN)
    facts = {"site": options.title, "fires": (), "zone": options.zone, "split": split} | facts
    whole = LabelledSequence(legible(name)[-100:], frames=tuple(_numbered(frames)), **facts)
    site, fires = legible(options.site or whole.site), tuple(map(legible, whole.fires))
    return replace(whole, site=site, camera=legible(whole.camera), fires=fires)


def _figlib_facts(name: str, picture: Path) -> dict[str, object]:
    """Other folders have a date, an underscore and a hyphen too, and the piece between is not their site."""
    is_figlib = figlib.is_after_onset(picture) is not None or re.search(r"-(mobo|iqeye)", name)
    facts = figlib.facts_of(name) if is_figlib else {}
    return facts | {"zone": figlib.ZONE} if facts else {}


def _files(path: Path, unpacked: Path, progress: Progress) -> tuple[Path, list[Path]]:
    if is_archive(path):
        progress("Unpacking", 0, 0)
        root, beside = unpack(path, unpacked).resolve(), []
    elif path.is_file():
        if not sort_files([path]).videos:
            raise InputError(f"{path.name} is not a video, a zip or a tar. Give the folder with pictures and labels.")
        video = path.parent.resolve() / path.name
        return video.parent, [
            file for file in (video, *map(video.with_suffix, (".xml", ".json", ".csv"))) if file.is_file()
        ]
    else:
        root = path.resolve()
        beside = [root.parent / figlib.ANNOTATIONS] if figlib.facts_of(root.name) else []
    hidden = re.compile(r"\.|@eaDir$|__MACOSX$|Segmentation(Class|Object)$")
    inside = (file for file in root.rglob("*") if not any(map(hidden.match, file.relative_to(root).parts)))
    return root, [file for file in (*sorted(inside), *beside) if file.is_file()]


class _Reader:
    def __init__(self, root: Path, scratch: Path, options: Options, notify: Notify, label_files: LabelFiles) -> None:
        self._root, self._scratch, self._options, self._notify = root, scratch, options, notify
        self._label_files, self._pages, self._written = label_files, label_files.pages(), 0
        labels = {one.label for page, _ in self._pages.values() for one in page.drawings}
        self._smoke = smoke_classes(labels, options.classes, notify)
        self._reading = Reading(notify, find_zone(options.zone), options.interval_s)
        scratch.mkdir(parents=True, exist_ok=True)

    def catalogue(self, file: Path) -> dict[str, Facts]:
        with blaming(file, self._root):
            try:
                listed = FACTS.validate_json(file.read_bytes())
            except ValidationError as error:
                raise InputError(describe(error)) from error
            return {name: one.model_copy(update={"zone": find_zone(one.zone).key}) for name, one in listed.items()}

    def folder(self, name: str, view: View, originals: dict[str, str]) -> Iterator[tuple[LabelledFrame, list[Drawing]]]:
        for file, time in picture_times(name, view, self._reading, keeps_all=True).items():
            with blaming(file, self._root):
                if file.suffix.lower() in TIFF_SUFFIXES and cv2.imcount(str(file)) > 1:
                    picture = Picture.from_pixels(yolo.colours_of(file, self._label_files.yolo_settings(file)[1]))
                else:
                    picture = read_picture(file)
                picture.check_whole()
            stored = file if picture.format else self._write(cv2.imencode(".png", picture.native)[1].tobytes(), ".png")
            frame, drawings = self._labelled((file, None), stored, picture, time.timestamp())
            yield frame._replace(digest=originals.get(file.name, "")), drawings

    def videos(self, name: str, view: View) -> Iterator[tuple[LabelledFrame, list[Drawing]]]:
        damage, count = list[str](), 0
        clips = Clips(name, view, replace(self._reading, on_skip=damage.append))
        for clip in clips.entries:
            file, index = clip.file, -1
            labelled = sorted(number for video, number in self._pages if video == file and number is not None)
            # Counted among the labelled frames, if there are any: a task may itself have taken every fifth.
            wanted = set(labelled[:: self._options.every])
            for index, frame in enumerate(clips.frames_of(clip, Playback(file))):
                if index in wanted if labelled else (count + index) % self._options.every == 0:
                    stored = self._write(encode_jpeg(frame.picture.native, quality=95), ".jpg")
                    yield self._labelled((file, index), stored, frame.picture, frame.clock_s)
            count += index + 1
            # A recorder's last clip is often cut short. That costs no label, so it need not cost the import.
            if damage and (labelled or len(clips.entries) == 1):
                raise InputError(f"{file.name} is damaged, or is not a video.")
            while damage:
                self._notify(damage.pop())
            if labelled and index < labelled[-1]:
                raise InputError(f"{file.name} has {index + 1} frames, but needs {labelled[-1] + 1}.")

    def _labelled(
        self, subject: Subject, stored: Path, picture: Picture, time_s: float
    ) -> tuple[LabelledFrame, list[Drawing]]:
        page, label_file = self._pages.get(subject, (Page(""), None))
        if (
            label_file
            and page.drawings
            and page.aspect
            and abs(page.aspect * picture.height / picture.width - 1) > 0.03
        ):
            with blaming(label_file, self._root):
                raise InputError(f"it takes {subject[0].name} for another shape than {picture.width}x{picture.height}")
        smoke = [one for one in page.drawings if one.label in self._smoke]
        if label_file and (fault := next((one.fault for one in smoke if one.fault), "")):
            with blaming(label_file, self._root):
                raise InputError(fault)
        drawings = [one for one in smoke if one.outline]
        if len(drawings) > MOST_PLUMES:
            raise InputError(f"{subject[0].name} has more than {MOST_PLUMES} plumes, which is the limit.")
        has_smoke = figlib.is_after_onset(subject[0])
        if smoke or has_smoke:
            truth = Truth.SMOKE if drawings else Truth.UNBOXED
        else:
            truth = Truth.CLEAR if label_file or has_smoke is False else Truth.UNKNOWN
        by = Origin.IMPORT if truth in {Truth.CLEAR, Truth.UNBOXED} else None
        return LabelledFrame(str(stored), time_s, truth, width=picture.width, height=picture.height, by=by), drawings

    def _write(self, content: bytes, suffix: str) -> Path:
        self._written += 1
        (file := self._scratch / f"{self._written}{suffix}").write_bytes(content)
        return file


def _numbered(frames: Iterable[tuple[LabelledFrame, list[Drawing]]]) -> Iterator[LabelledFrame]:
    """Gives each frame a millisecond of its own, and each drawing a plume: its track's, or one that it overlaps."""
    tracks: dict[str, int] = {}
    before, last_at = list[Mark](), -1
    for frame, drawings in frames:
        marks: dict[int, Mark] = {}
        for one in sorted(drawings, key=lambda one: one.track is None):
            if one.track is None:
                box = bounds(one.outline)
                likely = [mark.plume for mark in before if box.overlaps(bounds(mark.outline))]
            else:
                likely = [tracks.setdefault(one.track, len(tracks) % MOST_PLUMES + 1)]
            plume = next(number for number in (*likely, *range(1, len(drawings) + 1)) if number not in marks)
            marks[plume] = Mark(plume, one.outline, one.by)
        before, last_at = sorted(marks.values()), max(frame.at, last_at + 1)
        yield frame._replace(time_s=last_at / 1000, marks=tuple(before))


def _cut(sequence: LabelledSequence) -> Iterator[LabelledSequence]:
    for part, start in enumerate(range(0, len(sequence.frames), MOST_FRAMES), 1):
        name = sequence.name if part == 1 else f"{sequence.name} ({part})"
        yield replace(sequence, name=name, frames=sequence.frames[start : start + MOST_FRAMES])
