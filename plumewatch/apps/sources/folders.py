"""The pictures in a folder that something else fills."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from plumewatch.apps.sources.errors import SourceError
from plumewatch.vision.recordings.sources import PICTURE_SUFFIXES

CAMERA_SUFFIXES = PICTURE_SUFFIXES | {".tif", ".tiff"}
"""Thermal cameras also write TIFF."""


def pictures_in(folder: Path, among: Iterable[Path] | None = None) -> list[tuple[int, Path]]:
    """Each with the time that it last changed, in that order. A copy keeps its old modification time, but not this."""
    if not folder.is_dir():
        raise SourceError(_("The folder does not exist on the server."))
    if (settings.DATA_FOLDER / "frames").is_relative_to(folder.resolve()):
        raise SourceError(_("The folder holds Plumewatch's own frames."))
    found = []
    places = [folder] if among is None else among
    for file in {file for place in places for file in (place.rglob("*") if place.is_dir() else [place])}:
        if file.suffix.lower() in CAMERA_SUFFIXES and not any(
            part[0] == "." for part in file.relative_to(folder).parts
        ):
            with suppress(FileNotFoundError):
                found += [(file.stat().st_ctime_ns, file)] if file.is_file() else []
    return sorted(found)
