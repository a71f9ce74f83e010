"""Unpacks zip and tar files: plain files only, inside the target folder, and within limits."""

import lzma
import re
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from plumewatch.core.errors import InputError

SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
MOST_FILES, MOST_BYTES, MOST_DEPTH = 1_000_000, 200 * 2**30, 32
MOST_SWELLING, ALWAYS_ALLOWED_BYTES = 100, 256 * 2**20


def is_archive(path: Path) -> bool:
    return path.is_file() and path.name.lower().endswith(SUFFIXES)


def unpack(archive: Path, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    allowed = min(MOST_BYTES, max(MOST_SWELLING * archive.stat().st_size, ALWAYS_ALLOWED_BYTES))
    room, total = shutil.disk_usage(folder).free // 2, 0
    try:
        with ExitStack() as stack:
            for count, (name, size, content) in enumerate(_members(archive, stack), 1):
                total += size
                if count > MOST_FILES:
                    raise InputError(f"it holds more than {MOST_FILES:,} files, which is the limit")
                if total > allowed:
                    raise InputError(f"it unpacks to more than {allowed / 2**20:,.0f} MiB, the limit for its size")
                if total > room:
                    raise InputError("the disk has no room for it")
                target = _inside(folder, name)
                if content:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with content, target.open("xb") as written:
                        shutil.copyfileobj(content, written)
    except FileExistsError as error:
        raise InputError(f"{archive.name} cannot be unpacked: it holds {name} twice.") from error
    except (InputError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError) as error:
        raise InputError(f"{archive.name} cannot be unpacked: {error}.") from error
    except (OSError, RuntimeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, encrypted or compressed in an unknown way"
        raise InputError(f"{archive.name} cannot be unpacked: {cause}.") from error
    return folder


def _members(archive: Path, stack: ExitStack) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    """Both libraries stop reading a member at its stated size, so that size can be trusted. A folder has no content."""
    if archive.suffix.lower() == ".zip":
        zipped = stack.enter_context(zipfile.ZipFile(archive))
        for entry in zipped.infolist():
            if stat.S_ISLNK(entry.external_attr >> 16):
                raise InputError(f"{entry.filename} is a link")
            yield entry.filename, entry.file_size, None if entry.filename.endswith(("/", "\\")) else zipped.open(entry)
        return
    tarred = stack.enter_context(tarfile.open(archive))  # noqa: SIM115
    for member in tarred:
        if not (member.isfile() or member.isdir()):
            raise InputError(f"{member.name} is a link or a device")
        yield member.name, member.size, tarred.extractfile(member)


def _inside(folder: Path, name: str) -> Path:
    parts = re.split(r"[/\\]", name)
    if ".." in parts or re.match(r"[/\\]|\w:", name):
        raise InputError(f"{name} would land outside its folder")
    if len(parts) > MOST_DEPTH:
        raise InputError(f"{name[:100]}… is more than {MOST_DEPTH} folders deep")
    return folder.joinpath(*parts)


def title_of(path: Path) -> str:
    return re.sub(r"(\.tar)?\.\w+$", "", path.name) if path.is_file() else path.resolve().name
