"""Recorded footage as views: each folder of pictures, and each video, in capture order."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

import av
import numpy as np
from PIL import Image

from plumewatch.core.errors import InputError, PictureError
from plumewatch.core.progress import Notify
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture, read_exif
from plumewatch.vision.recordings.capture_time import capture_time

PICTURE_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png"}
VIDEO_SUFFIXES = {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".flv"}
ASSUMED_INTERVAL_S = 60.0
TIME_LAPSE_UNDER_S = 60.0
EPOCH = datetime.fromtimestamp(0, UTC)
# Cameras file one view's pictures under folders for the day, hour and minute.
_DATED_FOLDERS = re.compile(r"/(?:19|20)\d\d([-_/]?)[01]\d\1[0-3]\d(?:/\d{3}/jpg)?(?:/\d\d){0,2}$")


@dataclass(frozen=True)
class Reading:
    """How to fill in what the files do not say, and whom to tell."""

    notify: Notify
    zone: tzinfo = UTC
    interval_s: float | None = None
    on_damage: Notify | None = None
    """Is told of a video that cannot be read to its end, in place of `notify`."""
    locate: Callable[[Path, str], tuple[Place | None, tzinfo]] | None = None
    """From a path that was asked for and the name of a view in it: its position, and its zone in place of `zone`."""


@dataclass(frozen=True)
class Source:
    name: str
    length: int
    """Its number of frames; for a video, as the container claims."""
    frames: Callable[[], Iterator[Frame]]
    place: Place | None = None


def find_sources(paths: Iterable[Path], reading: Reading) -> list[Source]:
    views: dict[Path, set[Path]] = defaultdict(set)
    asked_for: dict[Path, Path] = {}
    for path in paths:
        for file in _footage(path):
            view = view_folder(file, path) if file.suffix.lower() in PICTURE_SUFFIXES else file
            views[view].add(file)
            asked_for[view] = path
    names, sources = _distinct_names(list(views)), []
    for view, files in views.items():
        own_name = view.name if view.is_dir() else view.stem
        place, zone = reading.locate(asked_for[view], own_name) if reading.locate else (None, reading.zone)
        own = replace(reading, zone=zone)
        source = _folder(names[view], files, own) if view.is_dir() else _video(names[view], view, own)
        sources.append(replace(source, place=place))
    return sources


def camera_list_near(path: Path) -> Path | None:
    """A `cameras.csv` in the folder, or beside it."""
    places = path.absolute(), path.resolve().parent
    return next((file for place in places if (file := place / "cameras.csv").is_file()), None)


def is_named_for(view: str, camera: str) -> bool:
    # FIgLib drops the "-c" of some colour cameras.
    return bool(camera) and view.lower().endswith((camera.lower(), camera.lower().removesuffix("-c")))


def _footage(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    root = Path(path).absolute() if path.is_file() else path.resolve()
    if root.is_file():
        return [root]
    files = [
        file
        for file in root.rglob("*")
        if file.suffix.lower() in PICTURE_SUFFIXES | VIDEO_SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(root).parts)
    ]
    if not files:
        raise InputError(f"{path} holds no JPEG or PNG pictures and no videos.")
    return sorted(files)


def view_folder(file: Path, asked_for: Path) -> Path:
    undated = Path(_DATED_FOLDERS.sub("", file.parent.as_posix()) or "/")
    if asked_for.is_file():
        return file.parent
    return undated if undated.is_relative_to(asked_for.resolve()) else asked_for.resolve()


def _distinct_names(views: list[Path]) -> dict[Path, str]:
    """Each view's own name, with as many parent folders as it takes to tell it from the others."""
    names: dict[Path, str] = {}
    for depth in range(1, max(len(view.parts) for view in views) + 1):
        sharing = defaultdict(list)
        for view in set(views) - set(names):
            sharing["/".join(view.parts[-depth:])].append(view)
        names |= {same[0]: name for name, same in sharing.items() if len(same) == 1}
    return names


def _folder(name: str, files: set[Path], reading: Reading) -> Source:
    ordered = sorted(files, key=natural_order)
    times = {file: time for file in ordered if (time := capture_time(read_exif(file), file.as_posix(), reading.zone))}
    if 2 * len(times) < len(ordered) or (len(ordered) > 1 and len(set(times.values())) == 1):
        interval_s = reading.interval_s or ASSUMED_INTERVAL_S
        if not reading.interval_s:
            reading.notify(f"{name}: no capture times, so taking a frame every {interval_s:g} s in order of name.")
        times = {file: EPOCH + timedelta(seconds=index * interval_s) for index, file in enumerate(ordered)}
    for file in ordered:
        if file not in times:
            reading.notify(f"Skipped {file}: unlike the pictures beside it, it has no capture time.")

    def frames() -> Iterator[Frame]:
        for file in sorted(times, key=lambda file: times[file].timestamp()):
            try:
                yield Frame(Picture.from_file(file), times[file].astimezone(UTC), file.name)
            except PictureError as error:
                reading.notify(f"Skipped {file}: {error}")

    return Source(name, len(times), frames)


def natural_order(file: Path) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(file).lower()))]


def _video(name: str, path: Path, reading: Reading) -> Source:
    try:
        with av.open(path) as container:
            stream = container.streams.video[0]
            rate = float(stream.average_rate or 25)
            plays_for_s = (container.duration or 0) / av.time_base
            length = stream.frames or round(plays_for_s * rate)
            start = _video_start(container.metadata, path, reading.zone)
    except (av.FFmpegError, IndexError):
        (reading.on_damage or reading.notify)(f"Skipped {path}: it is not a JPEG, a PNG or a video that can be read.")
        return Source(name, 0, lambda: iter(()))
    is_time_lapse = not reading.interval_s and 0 < plays_for_s < TIME_LAPSE_UNDER_S
    if is_time_lapse:
        reading.notify(
            f"{name}: plays for only {plays_for_s:.0f} s, so it is judged as a time-lapse of a frame a minute."
        )

    def frames() -> Iterator[Frame]:
        try:
            with av.open(path) as container:
                stream = container.streams.video[0]
                stream.thread_type = "AUTO"
                first_s = None
                for index, decoded in enumerate(container.decode(stream)):
                    played_s = index / rate if decoded.time is None else decoded.time
                    first_s = played_s if first_s is None else first_s
                    offset_s = index * reading.interval_s if reading.interval_s else played_s - first_s
                    upright = np.rot90(decoded.to_ndarray(format="bgr24"), round(decoded.rotation / 90))
                    yield Frame(
                        Picture.from_pixels(np.ascontiguousarray(upright)),
                        start + timedelta(seconds=offset_s),
                        f"{path.name}#{index}",
                        lapse_s=index * ASSUMED_INTERVAL_S - offset_s if is_time_lapse else 0,
                    )
        except (av.FFmpegError, PictureError) as error:
            (reading.on_damage or reading.notify)(f"Skipped the rest of {path}: {error}")

    return Source(name, length, frames)


def _video_start(metadata: dict[str, str], path: Path, zone: tzinfo) -> datetime:
    """The name comes first: a container's own time is often that of the export."""
    if named := capture_time(Image.Exif(), path.as_posix(), zone):
        return named.astimezone(UTC)
    with suppress(KeyError, ValueError):
        created = datetime.fromisoformat(metadata["creation_time"])
        return created.replace(tzinfo=created.tzinfo or UTC).astimezone(UTC)
    return EPOCH
