"""Sorts an archive's files into views, whichever recorder named them.

What is left of a path without its time names the camera. Where that leaves doubt, the times settle it:
one camera does not make two recordings at once.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from PIL import Image

from plumewatch.core.progress import Notify
from plumewatch.vision.imaging.frames import EPOCH, is_dated
from plumewatch.vision.recordings.capture_time import (
    EVENT_FOLDER,
    Stamp,
    best_time,
    days_in,
    find_stamp,
    is_day_first,
    without_dates,
)
from plumewatch.vision.recordings.formats import read_exif
from plumewatch.vision.recordings.patterns import Pattern
from plumewatch.vision.recordings.videos import read_facts

SHORTEST_SEGMENT_S, SHORTEST_RECORDING_S, MOST_COMPARED = 5.0, 60.0, 20
# Recorders say in a name what a file is, or why it was made. That tells no camera from another.
_FILLER = re.compile(
    r"(?i:(?:md|sd)?alarm|motion|detection|timing|timer|scheduled?|manual|periodic|continuous|event|dst|[ap]m|gmt|utc"
    r"|snap(?:shot)?s?|im(?:g|age)s?|pic(?:ture)?s?|rec(?:ord(?:ing)?)?s?|videos?|clips?|jpe?g|dav|mp4)"
)
_SERIAL_NUMBER = re.compile(r"[\dA-F]{4,}|[\da-f]*\d[\da-f]{3,}|\d+|[TZ]|[PMCE][SD]T|(?:\d*[ap]m|[TSs]?\d+[HhZ]?)")
_UNKNOWN_ZONE = timezone(timedelta(0), "unknown")
Item = TypeVar("Item")
Key = TypeVar("Key")


@dataclass(frozen=True, slots=True)
class Entry:
    file: Path
    time: datetime | None = None
    """With no zone until the view's is known, unless the file gives one."""
    before: str = ""
    after: str = ""
    """The words of its name on each side of its time."""

    @property
    def time_s(self) -> float:
        return self.time.replace(tzinfo=self.time.tzinfo or UTC).timestamp() if self.time else 0.0


@dataclass(frozen=True)
class View:
    folder: Path
    """As it would be without its dated folders, so it may not exist."""
    label: str
    """What its files' names call the camera, if anything."""
    entries: tuple[Entry, ...]
    is_video: bool
    shares_folder: bool = False

    @property
    def path(self) -> Path:
        """It ends in the view's name."""
        if self.is_video and len(self.entries) == 1 and self.entries[0].file.parent == self.folder:
            return self.entries[0].file
        return self.folder / self.label if self.shares_folder and self.label else self.folder

    def in_zone(self, zone: tzinfo) -> list[Entry]:
        """In order of time, and those that have none in order of name."""
        entries = (
            replace(one, time=one.time.replace(tzinfo=one.time.tzinfo or zone).astimezone(UTC)) if one.time else one
            for one in self.entries
        )
        return sorted(entries, key=lambda one: one.time_s)


def natural_order(file: Path) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(file).lower()))]


def find_views(pictures: Sequence[Path], videos: Sequence[Path], pattern: str, skip: Notify) -> list[View]:
    given, views = Pattern(pattern) if pattern else None, list[View]()
    day_first = is_day_first(file.as_posix() for file in (*pictures, *videos))
    for files, is_video in [(pictures, False), (videos, True)]:
        files = sorted(files, key=natural_order)
        stamps = _trusted({file: find_stamp(file.as_posix(), day_first=day_first, is_clip=is_video) for file in files})
        folders = defaultdict[tuple[Path, str], list[Entry]](list)
        for file in files:
            named = given.read(file) if given else None
            if given and not named:
                skip(f"Skipped {file}: its name does not fit the pattern.")
            elif named and named.time:
                folders[named.folder, named.camera].append(Entry(file, named.time))
            else:
                key = _undated_folder(file, stamps[file]), named.camera if named else ""
                folders[key].append(_entry(file, stamps[file], is_video=is_video))
        for (folder, camera), entries in folders.items():
            cameras = [(camera, entries)] if camera else list(_cameras(entries, is_video=is_video))
            is_shared = len(cameras) > 1 or camera not in {"", folder.name}
            for label, own in cameras:
                views.append(View(folder, label, tuple(_end_to_end(own) if is_video else own), is_video, is_shared))
    return sorted(_without_lone_channels(views), key=lambda view: (view.path, view.is_video))


def _trusted(stamps: dict[Path, Stamp | None]) -> dict[Path, Stamp | None]:
    """Without the doubtful times that the files beside them show to be counters, or their folder's."""
    for alike in _grouped(stamps, lambda file: (file.parent, re.sub(r"\d", "0", file.name))).values():
        if len(alike) > 1 and (found := [stamp for file in alike if (stamp := stamps[file]) and stamp.is_doubtful]):
            numbers = [int(re.findall(r"\d+", f"0 {file.stem}")[-1]) for file in alike]
            is_counted = numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
            is_shared = len({stamp.time for stamp in found}) == 1 and len({_shape(one.before) for one in found}) == 1
            if 4 * len(found) < 3 * len(alike) or is_shared or (is_counted and found[0].time.hour == 0):
                stamps |= dict.fromkeys(alike)
    return stamps


def _entry(file: Path, stamp: Stamp | None, *, is_video: bool) -> Entry:
    time = best_time(Image.Exif() if is_video else read_exif(file), stamp, _UNKNOWN_ZONE)
    if time and time.tzinfo is _UNKNOWN_ZONE:
        time = time.replace(tzinfo=None)
    if not stamp:
        return Entry(file, _start_inside(file), file.stem) if is_video else Entry(file, time)
    after = [word for word in _words(without_dates(stamp.after)) if not _SERIAL_NUMBER.fullmatch(word)]
    before = "" if EVENT_FOLDER.search(file.as_posix()) else stamp.before
    return Entry(file, time, "_".join(_words(before)), "_".join(after))


def _start_inside(file: Path) -> datetime | None:
    """The container's own time. Or else the file was last written as it ended, if that was on its folder's day."""
    if not (facts := read_facts(file)):
        return None
    if facts.created and is_dated(facts.created.timestamp()):
        return facts.created
    start = datetime.fromtimestamp(file.stat().st_mtime - facts.plays_for_s, UTC)
    is_its_day = any(abs((start.date() - day).days) <= 1 for day in days_in(file.parent.as_posix()))
    return start if is_its_day and EVENT_FOLDER.search(file.as_posix()) else None


def _undated_folder(file: Path, stamp: Stamp | None) -> Path:
    folder = file.parent.parent if EVENT_FOLDER.search(file.as_posix()) else file.parent
    # One folder for a date that takes several, and a year or a month above its days.
    path = re.sub(r"/(?:(?:19|20)\d\d[-_/]?[01]?\d/[0-3]?\d|\d\d(?:/\d\d){5})(?=/|$)", "/20000101", folder.as_posix())
    path = re.sub(r"/((?:19|20)\d\d)(?:[-_/]?[01]\d(?=/|$)|(?=/\1))", "/20000101", path)
    parts = Path(path).parts
    dated = [index for index, part in enumerate(parts) if _is_dated_folder(part)]
    if not dated:
        return folder
    clock = re.findall(r"\d\d", f"{stamp.time:%H%M%S}") if stamp and not stamp.time.tzinfo else None
    kept = list(parts[: dated[0]])
    for index, part in enumerate(parts[dated[0] :], dated[0]):
        # Two digits are an hour or a minute, unless the file's own time shows them to be a camera's number.
        is_clock = re.fullmatch(r"\d\d(?:[hH]|(?:[-_.:]?\d\d){2}|[-_.:]\d\d)?", part) and (
            len(part) > 2 or clock is None or part in clock or index < dated[-1]
        )
        if index not in dated and not is_clock and _words(part):
            kept.append(part)
    return Path(*kept)


def _is_dated_folder(name: str) -> bool:
    rest = without_dates(name)
    return rest != name and all(_SERIAL_NUMBER.fullmatch(word) and len(word) > 1 for word in _words(rest))


def _words(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", re.sub(r"\[[^]]*]", " ", text))
    return [word for word in words if not _FILLER.fullmatch(word)]


def _cameras(entries: list[Entry], *, is_video: bool) -> Iterator[tuple[str, list[Entry]]]:
    """The cameras that share a folder, each with its label."""
    if not is_video and 2 * sum(not one.time for one in entries) > len(entries):
        yield "", entries
        return
    kinds = _grouped(entries, lambda one: (bool(one.time), _shape(one.before)) if is_video else (True, ""))
    for (is_timed, _), alike in kinds.items():
        by_name = _grouped(alike, lambda one: one.before)
        if not is_timed:
            is_joined = _are_segments(alike)
            yield from [(_stem(alike), alike)] if is_joined else ((one.file.name, [one]) for one in alike)
            continue
        # Clips that each have a number of their own are counted, and the number is not a camera's.
        is_counted = not is_video or 2 * len(by_name) > len(alike)
        if len(by_name) > 1 and is_counted and not _are_at_once(by_name.values(), is_video=is_video):
            by_name = {_stem(alike): alike}
        for label, named in by_name.items():
            by_ending = _grouped(named, lambda one: one.after)
            if len(by_ending) > 1 and _are_at_once(by_ending.values(), is_video=is_video):
                yield from ((f"{label}_{ending}".strip("_"), own) for ending, own in by_ending.items())
            else:
                yield label, named


def _are_at_once(groups: Iterable[list[Entry]], *, is_video: bool) -> bool:
    spans = []
    for group in sorted(groups, key=lambda group: min(one.time_s for one in group))[:MOST_COMPARED]:
        timed = sorted((one for one in group if one.time), key=lambda one: one.time_s)
        if len(timed) > (0 if is_video else 1):
            facts = read_facts(timed[-1].file) if is_video else None
            # A clip often begins with the last seconds of the one before.
            spans.append((timed[0].time_s, timed[-1].time_s + (facts.plays_for_s / 2 if facts else 0)))
    return any(later[0] < earlier[1] for earlier, later in pairwise(spans))


def _are_segments(clips: list[Entry]) -> bool:
    """Whether clips with no times are one recording, cut into numbered parts of one length."""
    if all(EVENT_FOLDER.search(one.file.as_posix()) for one in clips):
        return True
    if len(clips) < 2 or not all(re.search(r"\d{3}", one.file.stem) for one in clips):
        return False
    lengths = [facts.plays_for_s for one in clips[:-1][:MOST_COMPARED] if (facts := read_facts(one.file))] or [0]
    is_even = min(lengths) >= max(SHORTEST_SEGMENT_S, 0.5 * max(lengths))
    return is_even and len(clips) * min(lengths) >= SHORTEST_RECORDING_S


def _end_to_end(clips: list[Entry]) -> Iterator[Entry]:
    """If none has a time, they are dated from 1970."""
    if any(one.time for one in clips):
        yield from clips
        return
    start = EPOCH
    for one in clips:
        yield replace(one, time=start)
        start += timedelta(seconds=facts.plays_for_s if len(clips) > 1 and (facts := read_facts(one.file)) else 0)


def _without_lone_channels(views: list[View]) -> list[View]:
    """Dahua files each channel under a number, below the date. A camera that has only one goes by its own name."""

    def is_channel(folder: Path) -> bool:
        return bool(re.fullmatch(r"(?:pic_|video_)?\d+", folder.name)) and not folder.is_dir()

    channels = Counter(folder.parent for folder in {view.folder for view in views} if is_channel(folder))
    return [
        replace(view, folder=view.folder.parent)
        if is_channel(view.folder) and channels[view.folder.parent] == 1
        else view
        for view in views
    ]


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _stem(entries: list[Entry]) -> str:
    return re.sub(r"[\d_-]*\d[\d_-]*", " ", entries[0].before).strip()


def _grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
