"""When a picture was taken, from its EXIF, its name or its path."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from urllib.parse import unquote

from PIL import ExifTags, Image

_UNIX = re.compile(r"(?<![0-9a-z])(1\d{9})(\d{3}|\.\d{1,6})?(?![0-9a-z])", re.IGNORECASE)
_DATE = r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<gap>[-_./:]?)(?P<month>[01]\d)(?P=gap)(?P<day>[0-3]\d)"
_CLOCK = (
    r"(?P<hour>[0-2]\d)[-_.:;h/]?(?P<minute>[0-5]\d)(?:[-_.:;m/]?(?P<second>[0-5]\d)(?:[.,_-]?(?P<milli>\d{3}))?)?"
    r"(?!\d)(?P<zone>Z(?![a-z])|[+-][01]\d:[0-5]\d|\+[01]\d[0-5]\d(?!\d))?"
)
_STAMP = re.compile(rf"{_DATE}(?:[-_T. ]|__| at )?{_CLOCK}", re.IGNORECASE)
# Dahua puts a channel and "jpg" between the date's folder and the hour's.
_STAMP_IN_PATH = re.compile(rf"{_DATE}/(?:\d{{3}}/jpg/)?{_CLOCK}", re.IGNORECASE)


def capture_time(exif: Image.Exif, path: str, zone: tzinfo) -> datetime | None:
    """The first time found, those that carry their own zone first. The others are read in `zone`."""
    found = list(_candidates(exif, unquote(path).replace("\\", "/")))
    if absolute := next((time for time in found if time.tzinfo), None):
        return absolute
    return found[0].replace(tzinfo=zone) if found else None


def _candidates(exif: Image.Exif, path: str) -> Iterator[datetime]:
    tags, base = exif.get_ifd(ExifTags.IFD.Exif), ExifTags.Base
    original = tags.get(base.DateTimeOriginal, exif.get(base.DateTimeOriginal))
    yield from _exif_time(original, tags.get(base.SubsecTimeOriginal), tags.get(base.OffsetTimeOriginal))
    name = path.rpartition("/")[2]
    stamps = list(_stamps(_STAMP, name))
    yield from stamps
    # Beside a spelt-out time, ten digits are a serial number.
    if not stamps and (unix := _UNIX.search(name)):
        yield datetime.fromtimestamp(float(f"{unix[1]}.{(unix[2] or '0').lstrip('.')}"), UTC)
    yield from _stamps(_STAMP_IN_PATH, path)
    # Last, since an editor that saves the picture overwrites it.
    yield from _exif_time(exif.get(base.DateTime), None, None)


def _exif_time(stamp: object, fraction: object, offset: object) -> Iterator[datetime]:
    for time in _stamps(_STAMP, str(stamp).strip("\0 ") + str(offset or "").strip("\0 ")):
        digits = re.match(r"\d{0,6}", str(fraction or ""))
        yield time.replace(microsecond=int(digits[0].ljust(6, "0")) if digits else 0)


def _stamps(pattern: re.Pattern[str], text: str) -> Iterator[datetime]:
    for match in pattern.finditer(text):
        parts = match.groupdict(default="00") | {"zone": (match["zone"] or "").upper()}
        with suppress(ValueError):
            yield datetime.fromisoformat("{year}-{month}-{day}T{hour}:{minute}:{second}.{milli}{zone}".format(**parts))
