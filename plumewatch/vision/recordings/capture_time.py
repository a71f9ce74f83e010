"""When a picture was taken or a clip began, from its EXIF, its name or its path.

Recorders differ in punctuation, and in how much of a time they put in folders. All give a date and then a clock.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import NamedTuple
from urllib.parse import unquote

from PIL import ExifTags, Image

EVENT_FOLDER = re.compile(r"(?<!(?:/\d\d){5})/(\d+)/\1-[a-z][^/]*$", re.IGNORECASE)
"""ZoneMinder's `1234/1234-video.mp4`, whose number is neither a time nor a camera."""

_YEAR, _MONTH, _DAY = r"(?P<year>(?:19|20)\d\d)", r"(?P<month>[01]\d)", r"(?P<day>[0-3]\d)"
_YEAR_LAST = re.compile(rf"(?<!\d)(?P<first>[0-3]?\d)(?P<gap>[-_.])(?P<second>[0-3]?\d)(?P=gap){_YEAR}(?!\d)")
_DATES = (
    re.compile(rf"(?<!\d){_YEAR}/?{_MONTH}/?{_DAY}(?=(?:\d\d){{0,3}}(?!\d)|\d{{9}}(?!\d))"),
    re.compile(
        rf"(?<!\d){_YEAR}(?P<gap>[-_.:/Y])(?P<month>[01]?\d)(?:(?P=gap)|[/M])(?P<day>[0-3]?\d)"
        r"(?:D|(?=(?:\d{6})?(?!\d)))"
    ),
    _YEAR_LAST,
    # A year of two digits could be a day, except in Axis's uploads and ZoneMinder's deep folders.
    re.compile(rf"(?<!\d)(?P<year>\d\d)[-/]{_MONTH}[-/]{_DAY}(?=_\d\d(?:-\d\d){{3}}(?!\d)|(?:/\d\d){{3}}/(?!\d\d/))"),
)
_CLOCK = (
    r"(?P<hour>[0-2]\d|\d(?=[.:h]))(?P<mark>[-_.:;h ]?)(?P<minute>[0-5]\d)"
    r"(?:[-_.:;m ]?(?P<second>[0-5]\d)s?(?P<fraction>[.,_-]?\d{3}|\.\d{1,9}|(?<=\D\d\d)[-_]\d{6})?)?(?!\d)"
    r"(?:[ _]?(?P<half>[ap])m(?![a-z]))?"
    r"(?P<zone>(?:[ _]?(?:GMT|UTC))(?:[+-]\d\d?(?:[:._]?[0-5]\d)?(?!\d))?|Z(?![a-z])|[ _][PMCE][SD]T(?![a-z])"
    r"|-[01]\d:[0-5]\d|\+[01]\d[:._]?[0-5]\d(?!\d)|-[01]\d[03]0(?!\d))?"
)
_CLOCK_AFTER_DATE = re.compile(rf"(?P<lead>[-_T.,@ ]{{0,3}}| at ){_CLOCK}", re.IGNORECASE)
_WHOLE_CLOCK = re.compile(
    rf"(?<![\d+])(?<!\d\.)(?=\d{{6}}(?:\d{{3}})?(?!\d)|\d\d?([-_.:;])\d\d\1\d\d(?!\d)|\d\d?h\d\dm){_CLOCK}",
    re.IGNORECASE,
)
_CLOCK_FOLDER = re.compile(r"[-_T ]?\d\d(?:h|(?:[-_.:]\d\d){0,2})", re.IGNORECASE)
_END_OF_CLOCK = re.compile(r"(?:(?<![\da-z])\d\d[-_.:m]?\d\d|(?<!\d)\d\d)(?=$|\[|s\d*$)", re.IGNORECASE)
_UNIX = re.compile(r"(?<![0-9a-z])(1\d{9})(\d{3}|\.\d{1,6})?(?![0-9a-z])", re.IGNORECASE)
_FRIGATE = re.compile(r"\d{4}-\d\d-\d\d/\d\d/[^/]+/\d\d\.\d\d$")
"""Its folders are in UTC, wherever it runs."""
_AMERICAN_ZONES = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4}


class Stamp(NamedTuple):
    """The time that a path spells."""

    time: datetime
    """With a zone only if the path gives one."""
    before: str = ""
    after: str = ""
    """The rest of the file's name, on each side of the time."""
    is_doubtful: bool = False
    """Bare digits away from the date may be a counter, and a folder's time may be that of many files."""


def capture_time(exif: Image.Exif, path: str, zone: tzinfo) -> datetime | None:
    """The first time found, those that carry their own zone first. The others are read in `zone`."""
    return best_time(exif, find_stamp(path), zone)


def best_time(exif: Image.Exif, stamp: Stamp | None, zone: tzinfo) -> datetime | None:
    tags, base = exif.get_ifd(ExifTags.IFD.Exif), ExifTags.Base
    original = tags.get(base.DateTimeOriginal, exif.get(base.DateTimeOriginal))
    candidates = (
        _exif_time(original, tags.get(base.SubsecTimeOriginal), tags.get(base.OffsetTimeOriginal)),
        stamp.time if stamp else None,
        # Last, since an editor that saves the picture overwrites it.
        _exif_time(exif.get(base.DateTime), None, None),
    )
    found = [one for one in candidates if one]
    if absolute := next((one for one in found if one.tzinfo), None):
        return absolute
    return found[0].replace(tzinfo=zone) if found else None


def find_stamp(path: str, *, day_first: bool | None = None, is_clip: bool = False) -> Stamp | None:
    """`day_first` settles a date such as 05-07-2018, which is otherwise read only where its punctuation tells."""
    path = re.sub(r"\.(?:[a-z]\w{1,4}|26\d|3g\w)$", "", unquote(path).replace("\\", "/"), flags=re.IGNORECASE)
    name = path.rpartition("/")[2]
    unix = _unix_stamp(name)
    for day, match in _dates(name, day_first):
        if (clock := _CLOCK_AFTER_DATE.match(name, match.end())) and (spelt := _at(day, clock)):
            # Beside a spelt-out time, ten digits are a serial number, unless they are that time in some zone.
            apart_s = abs((unix.time - spelt.replace(tzinfo=UTC)).total_seconds()) if unix else 60
            is_same = apart_s <= 14 * 3600 and (apart_s + 2) % 900 <= 4
            return Stamp(unix.time if unix and is_same else spelt, name[: match.start()], name[clock.end() :])
    if unix:
        return unix
    nearest_first = sorted(_dates(path, day_first), key=lambda found: -found[1].end())
    stamps = (_in_folders(day, path, match.end(), is_clip=is_clip) for day, match in nearest_first)
    stamp = next(filter(None, stamps), None)
    return stamp._replace(time=stamp.time.replace(tzinfo=UTC)) if stamp and is_clip and _FRIGATE.search(path) else stamp


def parse_clock(text: str) -> time:
    """A time of day as people write it, with its zone if it has one. Raises ValueError."""
    tidied = re.sub(r"(?i)(?<=[ap])\.? ?m\.?| ?h(rs?)?$| (?=[+-])", lambda found: "m" * ("m" in found[0].lower()), text)
    tidied = re.sub(r"([+-]\d\d):?(\d\d)?$", lambda found: f"{found[1]}:{found[2] or '00'}", tidied)
    if not (clock := _CLOCK_AFTER_DATE.fullmatch(tidied)) or not (spelt := _at(date.min, clock)):
        raise ValueError(text)
    return spelt.timetz()


def days_in(path: str) -> list[date]:
    return [day for day, _ in _dates(path, None)]


def without_dates(text: str) -> str:
    for pattern in _DATES:
        text = pattern.sub(" ", text)
    return text


def is_day_first(paths: Iterable[str]) -> bool | None:
    """Of dates that end in their year. None unless some tell, by a day over 12, and those agree."""
    dates = (match for path in paths for match in _YEAR_LAST.finditer(path))
    told = {int(one["first"]) > 12 for one in dates if (int(one["first"]) > 12) != (int(one["second"]) > 12)}
    return told.pop() if len(told) == 1 else None


def _dates(text: str, day_first: bool | None) -> Iterator[tuple[date, re.Match[str]]]:
    for pattern in _DATES:
        for match in pattern.finditer(text):
            with suppress(ValueError):
                month, day = _month_and_day(match, day_first) if pattern is _YEAR_LAST else match.group("month", "day")
                yield date(int(f"20{match['year']}"[-4:]), int(month), int(day)), match


def _month_and_day(match: re.Match[str], day_first: bool | None) -> tuple[int, int]:
    first, second = int(match["first"]), int(match["second"])
    if first > 12 or second > 12 or first == second:
        return min(first, second), max(first, second)
    if day_first is None:
        # UniFi writes the American way, with a comma after the year. Dots are European.
        is_american = match.string[match.end() :].startswith(",")
        if not is_american and match["gap"] != ".":
            raise ValueError
        day_first = not is_american
    return (second, first) if day_first else (first, second)


def _in_folders(day: date, path: str, start: int, *, is_clip: bool) -> Stamp | None:
    """From what follows a date that begins in a folder's name."""
    *folders, name = path[start:].split("/")
    own_name = name
    if EVENT_FOLDER.search(path):
        folders, own_name = folders[:-1], ""
    fields = [field for one in folders if _CLOCK_FOLDER.fullmatch(one) for field in re.findall(r"\d\d", one)]
    clock = _WHOLE_CLOCK.search(own_name)
    if not clock and not fields and len(folders) <= 1:
        clock = _CLOCK_AFTER_DATE.match(own_name)
    if clock and (spelt := _at(day, clock)):
        return Stamp(spelt, name[: clock.start()], name[clock.end() :], is_doubtful=not clock["mark"])
    end = _END_OF_CLOCK.search(own_name) if 0 < len(fields) < 3 else None
    if end or len(fields) > 1:
        clock = _CLOCK_AFTER_DATE.match(":".join([*fields, *re.findall(r"\d\d", end[0] if end else "")][:3]))
    elif is_clip and folders:
        clock = _CLOCK_AFTER_DATE.match(folders[0]) or _CLOCK_AFTER_DATE.fullmatch(folders[-1])
    if not clock or not (spelt := _at(day, clock)):
        return None
    return Stamp(spelt, name[: end.start()], name[end.end() :]) if end else Stamp(spelt, name, is_doubtful=is_clip)


def _at(day: date, clock: re.Match[str]) -> datetime | None:
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"].lower() == "p")
    microsecond = int((clock["fraction"] or "").lstrip(".,_-")[:6].ljust(6, "0"))
    try:
        return datetime.combine(
            day, time(hour, int(clock["minute"]), int(clock["second"] or 0), microsecond), _zone_of(clock)
        )
    except ValueError:
        return None


def _zone_of(clock: re.Match[str]) -> tzinfo | None:
    zone = (clock["zone"] or "").strip(" _").upper()
    is_iso = clock["mark"] or clock.groupdict().get("lead") == "T"
    if not zone or (re.fullmatch(r"-\d{4}", zone) and not (is_iso and clock["second"])):
        # After a run of digits, -0100 is a counter or the time at which the clip ends.
        return None
    if not (offset := re.search(r"([+-])(\d\d?)[:._]?(\d\d)?$", zone)):
        return timezone(timedelta(hours=_AMERICAN_ZONES.get(zone, 0)))
    return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))


def _unix_stamp(name: str) -> Stamp | None:
    if not (unix := _UNIX.search(name)):
        return None
    seconds = float(f"{unix[1]}.{(unix[2] or '0').lstrip('.')}")
    return Stamp(datetime.fromtimestamp(seconds, UTC), name[: unix.start()], name[unix.end() :])


def _exif_time(stamp: object, fraction: object, offset: object) -> datetime | None:
    if not stamp or not (found := find_stamp(str(stamp).strip("\0 ") + str(offset or "").strip("\0 "))):
        return None
    digits = re.match(r"\d{0,6}", str(fraction or ""))
    return found.time.replace(microsecond=int(digits[0].ljust(6, "0")) if digits else 0)
