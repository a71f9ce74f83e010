"""Which files are pictures and which are videos, and pictures in the formats that the server does not take."""

import functools
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from PIL import Image, ImageOps

from plumewatch.core.errors import PictureError
from plumewatch.vision.imaging.pictures import (
    FORMATS,
    Picture,
    check_length,
    check_size,
    exif_of,
    is_thermal,
    pillow_open,
)
from plumewatch.vision.recordings.videos import open_video

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".asf", ".flv"}
    | {".dav", ".264", ".h264", ".265", ".h265", ".hevc", ".mjpg", ".mjpeg", ".mxg", ".3gp", ".ogv", ".vob", ".mxf"}
)
"""A file of any other kind is a video too if FFmpeg finds one in it."""
FFMPEG_PICTURE_SUFFIXES = frozenset({".heic", ".heif"})
SIDECAR_SUFFIXES = frozenset(
    {".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".xml", ".txt", ".md", ".yaml", ".yml", ".names", ".data", ".cache"}
    | {".idx", ".thumb", ".db", ".ini", ".log", ".html", ".pdf", ".srt", ".m3u8", ".m3u"}
)
"""What recorders and people keep beside footage. Nobody is told that these were passed over."""
# Pillow only names these, or hands them to another program, or they are no camera's.
_NOT_PICTURES = {"BUFR", "GRIB", "HDF5", "MPEG", "WMF", "EPS", "ICO", "ICNS", "CUR", "IPTC"}
_TRIED_OF_A_KIND = 3


class Files(NamedTuple):
    pictures: list[Path]
    videos: list[Path]
    unread: list[Path]


def sort_files(files: Iterable[Path]) -> Files:
    by_suffix, found = defaultdict[str, list[Path]](list), Files([], [], [])
    for file in files:
        by_suffix[file.suffix.lower()].append(file)
    for suffix, alike in by_suffix.items():
        if suffix in SIDECAR_SUFFIXES:
            continue
        if suffix == ".gif":
            for file in alike:
                (found.videos if _holds_video(file) else found.pictures).append(file)
        elif suffix in _pillow_formats() or suffix in FFMPEG_PICTURE_SUFFIXES:
            found.pictures.extend(alike)
        elif suffix in VIDEO_SUFFIXES or any(map(_holds_video, alike[:_TRIED_OF_A_KIND])):
            found.videos.extend(alike)
        else:
            found.unread.extend(alike)
    return Files(*map(sorted, found))


def read_picture(file: Path) -> Picture:
    """Any but a JPEG, a PNG or a thermal TIFF comes as pixels."""
    try:
        check_length(file.stat().st_size)
        if file.suffix.lower() in FFMPEG_PICTURE_SUFFIXES:
            return _through_ffmpeg(file)
        if _pillow_formats().get(file.suffix.lower()) in FORMATS:
            # Nearly always it is what its name says, and then its header need be read only once.
            with suppress(PictureError):
                return Picture.from_file(file)
        with _open(file) as image:
            if image.format in {*FORMATS, "MPO"} or is_thermal(image):
                return Picture.from_file(file)
            check_size(*image.size)
            upright = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I"):
                upright = Image.fromarray((np.asarray(upright) >> 8).clip(0, 255).astype(np.uint8))
            return Picture.from_pixels(cv2.cvtColor(np.asarray(upright.convert("RGB")), cv2.COLOR_RGB2BGR))
    except PictureError:
        raise
    except Exception as error:  # Each of Pillow's readers has errors of its own.
        cause = getattr(error, "strerror", None) or "it is damaged, or is no picture"
        raise PictureError(f"The file cannot be read: {cause}.") from error


def read_exif(file: Path) -> Image.Exif:
    """Without reading the pixels; empty if the file is unreadable."""
    with suppress(Exception), _open(file) as image:
        return exif_of(image)
    return Image.Exif()


def _open(file: Path) -> Image.Image:
    return pillow_open(file, formats=list(dict.fromkeys([*FORMATS, *_pillow_formats().values()])))


@functools.cache
def _pillow_formats() -> dict[str, str]:
    known = Image.registered_extensions().items()
    return {suffix: kind for suffix, kind in known if kind in Image.OPEN and kind not in _NOT_PICTURES}


def _through_ffmpeg(file: Path) -> Picture:
    with open_video(file) as (container, stream):
        if len(container.streams.video) > 2:
            raise PictureError("The picture is stored in tiles, which cannot be read. Save it as a JPEG.")
        return Picture.from_pixels(np.asarray(next(container.decode(stream)).to_ndarray(format="bgr24"), np.uint8))


def _holds_video(file: Path) -> bool:
    with suppress(av.FFmpegError, IndexError), open_video(file) as (container, stream):
        frames = container.decode(stream)
        # FFmpeg would play a text file, as a terminal shows it.
        return container.format.name not in {"tty", "bin"} and bool(next(frames, None) and next(frames, None))
    return False
