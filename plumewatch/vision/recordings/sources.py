"""Recorded footage as views, each with its frames in capture order, however many files they are in."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import av

from plumewatch.core.errors import InputError, PictureError
from plumewatch.core.progress import Notify
from plumewatch.vision.channels.memory import LONG_GAP_S
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.imaging.frames import EPOCH, Frame, is_dated
from plumewatch.vision.recordings.formats import read_picture, sort_files
from plumewatch.vision.recordings.videos import TOLERANCE_S, Playback, read_facts
from plumewatch.vision.recordings.views import Entry, View, find_views

PICTURE_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png"}
"""Those that the server takes."""
ASSUMED_INTERVAL_S = TIME_LAPSE_UNDER_S = SHORTEST_GAP_S = 60.0
SNAPSHOTS_PER_CLIP = 3
ASK_FOR_A_PATTERN = "If the names hold the time, say how with --pattern."


class Located(NamedTuple):
    place: Place | None
    zone: tzinfo
    clock_zone: tzinfo
    """That of the times in its files, where the camera's clock is set to another."""


@dataclass(frozen=True)
class Reading:
    """How to fill in what the files do not say, and whom to tell."""

    notify: Notify
    zone: tzinfo = UTC
    interval_s: float | None = None
    on_skip: Notify | None = None
    """Is told of footage that is left out, in place of `notify`."""
    locate: Callable[[Path, str], Located] | None = None
    """From a path that was asked for and the name of a view in it: its position, and its zone in place of `zone`."""
    every_s: float = 0.0
    """The least time between two frames taken from a video. A time-lapse gives all of its own."""
    pattern: str = ""

    @property
    def skip(self) -> Notify:
        return self.on_skip or self.notify


class Position(NamedTuple):
    """The last frame that was read."""

    name: str = ""
    clock_s: float = -math.inf


@dataclass(frozen=True)
class Source:
    name: str
    length: int
    """About how many frames it gives."""
    frames: Callable[[], Iterator[Frame]]
    place: Place | None = None
    zone: tzinfo = UTC
    frames_after: Callable[[Position], Iterator[Frame]] | None = None
    files: tuple[Path, ...] = field(default=(), repr=False)
    folders: tuple[str, ...] = ()
    """The names of those that it lies in, below the path that was asked for. Dated ones are left out."""
    label: str = ""
    """What its files' names call the camera."""
    longest_step_s: float = LONG_GAP_S
    """Between frames further apart than this, nobody was watching."""
    span_s: tuple[float, float] = (0, 0)
    """About when it begins and ends."""


def find_sources(paths: Iterable[Path], reading: Reading) -> list[Source]:
    asked_for, pictures, videos = dict[Path, Path](), set[Path](), set[Path]()
    for path in paths:
        found = sort_files(files := _files(path))
        if path.is_dir() and not found.pictures and not found.videos:
            raise InputError(f"{path} holds no pictures or videos that can be read.")
        for suffix, count in Counter(file.suffix.lower() or "no suffix" for file in found.unread).items():
            reading.skip(f"Skipped {count:,} of the files in {path} ({suffix}): no picture or video is found in them.")
        asked_for |= dict.fromkeys(files, path)
        pictures.update(found.pictures)
        videos.update(found.videos)
    views = find_views(_without_snapshots(pictures, videos, reading), list(videos), reading.pattern, reading.skip)
    order = {path: index for index, path in enumerate(dict.fromkeys(asked_for.values()))}
    views.sort(key=lambda view: order[asked_for[view.entries[0].file]])
    sources = []
    for view, name in zip(views, _distinct_names(views), strict=True):
        first = view.entries[0].file
        root = asked_for[first]
        inside = first.parent.relative_to(root.resolve()).parts if root.is_dir() else ()
        folders = tuple(part for part in inside if part in view.folder.parts)
        own_name = view.path.stem if view.path == first else view.path.name
        known_as = "/".join([view.folder.name, *folders, view.label, own_name])
        place, zone, clock_zone = (
            reading.locate(root, known_as) if reading.locate else (None, reading.zone, reading.zone)
        )
        source = (_clips if view.is_video else _pictures)(name, view, replace(reading, zone=clock_zone))
        files = [one.file for one in view.entries]
        sources.append(replace(source, place=place, zone=zone, files=tuple(files), folders=folders, label=view.label))
    return sources


def camera_list_near(path: Path) -> Path | None:
    """A `cameras.csv` in the folder, or beside it."""
    places = path.absolute(), path.resolve().parent
    return next((file for place in places if (file := place / "cameras.csv").is_file()), None)


def is_named_for(view: str, camera: str) -> bool:
    # FIgLib drops the "-c" of some colour cameras.
    return bool(camera) and view.lower().endswith((camera.lower(), camera.lower().removesuffix("-c")))


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_file():
        return [path.parent.resolve() / path.name]
    files, folders, seen = [], [path.resolve()], set[Path]()
    # Unlike rglob, this follows a link to a camera's folder on another disk.
    for folder in folders:
        if (real := folder.resolve()) not in seen:
            seen.add(real)
            # A NAS keeps thumbnails and deleted files in @eaDir and #recycle.
            visible = sorted(
                one for one in folder.iterdir() if not one.name.startswith((".", "@", "#recycle", "lost+"))
            )
            folders += [one for one in visible if one.is_dir()]
            files += [one for one in visible if one.is_file()]
    return files


def _without_snapshots(pictures: set[Path], videos: set[Path], reading: Reading) -> list[Path]:
    """Many recorders save a picture or two of each clip beside it."""
    clips, beside = Counter(file.parent for file in videos), Counter(file.parent for file in pictures)
    kept = [file for file in pictures if beside[file.parent] > SNAPSHOTS_PER_CLIP * clips[file.parent]]
    if left := len(pictures) - len(kept):
        reading.skip(f"Skipped {left:,} of the pictures, as snapshots of the clips beside them.")
    return kept


def _distinct_names(views: Sequence[View]) -> list[str]:
    """Each view's own name, with as many parent folders as it takes to tell it from the others."""
    names, paths = dict[Path, str](), {view.path for view in views}
    for depth in range(1, max((len(path.parts) for path in paths), default=0) + 1):
        sharing = defaultdict(list)
        for path in paths - set(names):
            sharing["/".join(path.parts[-depth:])].append(path)
        names |= {same[0]: name for name, same in sharing.items() if len(same) == 1}
    counts, distinct = Counter[str](), []
    for view in views:
        counts[name := names[view.path]] += 1
        distinct.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return distinct


def picture_times(name: str, view: View, reading: Reading, *, keeps_all: bool = False) -> dict[Path, datetime]:
    """In order. A picture with no time among others that have one is skipped, unless it `keeps_all`."""
    times = {one.file: one.time for one in view.in_zone(reading.zone) if one.time and one.time_s >= 0}
    is_untimed = len(times) < len(view.entries) / (1 if keeps_all else 2)
    if is_untimed or (len(view.entries) > 1 and len(set(times.values())) == 1):
        interval_s = reading.interval_s or ASSUMED_INTERVAL_S
        if not reading.interval_s:
            reading.notify(
                f"{name}: {'not all have' if len(set(times.values())) > 1 else 'no'} capture times, so taking a frame "
                f"every {interval_s:g} s in order of name. {ASK_FOR_A_PATTERN}"
            )
        return {one.file: EPOCH + timedelta(seconds=index * interval_s) for index, one in enumerate(view.entries)}
    for one in view.entries:
        if one.file not in times:
            reading.skip(f"Skipped {one.file}: unlike the pictures beside it, it has no capture time.")
    return times


def _pictures(name: str, view: View, reading: Reading) -> Source:
    times = picture_times(name, view, reading)

    def frames_after(last: Position) -> Iterator[Frame]:
        done = (at for at, file in enumerate(times, 1) if (file.name, times[file].timestamp()) == last)
        for file in list(times)[next(done, 0) if last.name else 0 :]:
            try:
                yield Frame(read_picture(file), times[file], file.name)
            except PictureError as error:
                reading.skip(f"Skipped {file}: {error}")

    usual_s = statistics.median([(b - a).total_seconds() for a, b in pairwise(times.values())] or [0])
    span_s = min(times.values()).timestamp(), max(times.values()).timestamp()
    longest_s = min(5 * max(usual_s, SHORTEST_GAP_S), LONG_GAP_S)
    return Source(
        name,
        len(times),
        lambda: frames_after(Position()),
        frames_after=frames_after,
        longest_step_s=longest_s,
        span_s=span_s,
    )


def _clips(name: str, view: View, reading: Reading) -> Source:
    clips = Clips(name, view, reading)
    return Source(
        name, clips.length, lambda: clips.frames_after(Position()), frames_after=clips.frames_after, span_s=clips.span_s
    )


class Clips:
    """A camera's videos, as one."""

    def __init__(self, name: str, view: View, reading: Reading) -> None:
        self.entries, self._reading = view.in_zone(reading.zone), reading
        facts = next(filter(None, (read_facts(one.file) for one in self.entries)), None)
        plays_for_s, frames = (facts.plays_for_s, facts.frames) if facts else (0, 0)
        steps = [b.time_s - a.time_s for a, b in pairwise(self.entries) if b.time_s > a.time_s]
        # Played at a frame a minute, a short clip of an ordinary recording would run into the next.
        has_room = (frames - 1) * ASSUMED_INTERVAL_S < min(steps, default=math.inf) and (frames > 1 or not steps)
        self._is_time_lapse = not reading.interval_s and 0 < plays_for_s < TIME_LAPSE_UNDER_S and has_room
        self._every_s = 0 if self._is_time_lapse or reading.interval_s else reading.every_s
        if self._is_time_lapse:
            reading.notify(
                f"{name}: plays for only {plays_for_s:.0f} s, so it is taken as a time-lapse of a frame a minute. "
                "--interval gives the true pace."
            )
        if facts and not is_dated(self.entries[0].time_s):
            joined = f"its {len(self.entries):,} clips are joined in order of name and" if steps else "it is"
            reading.notify(f"{name}: no start time is found, so {joined} dated from 1970. {ASK_FOR_A_PATTERN}")
        pace_s = reading.interval_s or ASSUMED_INTERVAL_S * self._is_time_lapse
        self.span_s = self.entries[0].time_s, self.entries[-1].time_s + (frames * pace_s or plays_for_s)
        sampled = len(self.entries) * plays_for_s / self._every_s if self._every_s else math.inf
        self.length = math.ceil(min(len(self.entries) * frames, sampled))

    def frames_after(self, last: Position) -> Iterator[Frame]:
        last_s, recorded_until_s, unrecorded_s = last.clock_s, math.inf, 0.0
        for clip, following in zip(self.entries, [*self.entries[1:], None], strict=True):
            due_s = last_s + max(self._every_s, 10 * TOLERANCE_S)
            if clip.time_s - recorded_until_s > SHORTEST_GAP_S:
                unrecorded_s += clip.time_s - recorded_until_s
            is_done = following and following.time_s <= last.clock_s
            if following and (is_done or last_s <= clip.time_s < following.time_s <= due_s):
                # No frame of it is wanted, and opening a file costs as much as searching one.
                recorded_until_s = following.time_s
                continue
            playback, began_after_s = Playback(clip.file), last_s
            for frame in self.frames_of(clip, playback, due_s):
                yield replace(frame, unrecorded_s=unrecorded_s)
                last_s, unrecorded_s = frame.clock_s, 0
            recorded_until_s = max(clip.time_s + playback.played_s, last_s)
            if began_after_s != last.clock_s and min(began_after_s - clip.time_s, playback.played_s) > SHORTEST_GAP_S:
                self._reading.skip(
                    f"Skipped the part of {clip.file} that repeats the time of the clip before. "
                    "If they are of two cameras, tell them apart with --pattern."
                )

    def frames_of(self, clip: Entry, playback: Playback, due_s: float = -math.inf) -> Iterator[Frame]:
        start, interval_s, count = clip.time or EPOCH, self._reading.interval_s, 0
        shots = playback.sampled(due_s - clip.time_s, self._every_s) if self._every_s else playback.every_frame()
        try:
            for count, shot in enumerate(shots, 1):  # noqa: B007
                offset_s = shot.number * interval_s if interval_s else shot.played_s
                lapse_s = shot.number * ASSUMED_INTERVAL_S - offset_s if self._is_time_lapse else 0
                if self._every_s or clip.time_s + offset_s + lapse_s >= due_s:
                    time = start + timedelta(seconds=offset_s)
                    yield Frame(shot.picture, time, f"{clip.file.name}#{shot.number}", lapse_s=lapse_s)
        except (av.FFmpegError, IndexError, PictureError) as error:
            cause = getattr(error, "strerror", None) or (
                error if isinstance(error, PictureError) else "it has no video"
            )
            self._reading.skip(f"Skipped {'the rest of ' * bool(count)}{clip.file}: {str(cause).rstrip('.')}.")
        else:
            if playback.is_damaged or not playback.played_s:
                self._reading.skip(f"Skipped frames of {clip.file} that cannot be decoded.")
