"""A service's log of fires: a spreadsheet with the camera, when each started and, if known, when it was called in."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta, tzinfo
from pathlib import Path

from plumewatch.core.errors import InputError
from plumewatch.core.progress import Notify
from plumewatch.core.tables import Layout, Row, read_table
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.recordings.capture_time import parse_clock
from plumewatch.vision.recordings.sources import Source
from plumewatch.vision.trial.cameras import camera_names, views_named

MOST_BYTES, MOST_FIRES = 16 * 2**20, 20_000
_TIMES = {
    "started": ("started", "start", "fire_started", "fire_start", "ignition", "onset"),
    "called": ("called", "called_in", "call", "first_call", "first_called", "first_called_in", "reported"),
    "ended": ("ended", "end"),
}
LAYOUT = Layout(
    {
        f"{name}{word}{zone}": f"{column}_utc" if zone == "_utc" else column
        for column, names in _TIMES.items()
        for name in names
        for word in ("", "_at", "_time")
        for zone in ("", "_local", "_local_time", "_utc")
    }
    | dict.fromkeys(["camera", "cameras", "camera_name", "cam"], "camera")
    | dict.fromkeys(["fire", "fire_name"], "fire")
    | dict.fromkeys(["date", "start_date"], "date"),
    required=("camera",),
)
_UNKNOWN = re.compile(
    r"[-\u2013\u2014?]+|n/?a|#n/a|none|no|never|unknown|not known|not called( in)?|null|nan", re.IGNORECASE
)
_CLOCK_BEGINS = re.compile(r"(?:^|(?<=[\sT,_]))\d\d?(?:[:h]\d\d|\.\d\d(?:\.\d\d)?$)|(?:^|(?<=T))\d{4}(?:\d\d)?Z?$")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001


@dataclass(frozen=True)
class Fire:
    camera: str
    """As the log has it."""
    views: tuple[str, ...]
    started: datetime
    called: datetime | None = None
    ended: datetime | None = None
    name: str = ""
    plume: Callable[[float], Sequence[Box]] | None = field(default=None, repr=False, compare=False)
    """Where its smoke is at a time, if it was boxed."""


def read_fires(file: Path, sources: Sequence[Source], notify: Notify) -> list[Fire]:
    """In order of time. A time with no zone is in its camera's. Rows with one `fire` and one start are one fire."""
    try:
        if file.stat().st_size > MOST_BYTES:
            raise InputError(f"The log is larger than {MOST_BYTES // 2**20} MiB, which is the limit.")
        rows = list(read_table(file.read_bytes(), LAYOUT))
        if len(rows) > MOST_FIRES:
            raise InputError(f"The log has more than {MOST_FIRES:,} rows, which is the limit.")
        for row in [row for row in rows if row.cells.keys() <= {"camera", "fire"}]:
            if not _views(row.cells.get("camera", ""), sources):
                notify(f"Line {row.line} of the log has no time and no known camera, so it is passed over.")
                rows.remove(row)
        views = {name: _views(name, sources) for name in {row.cells.get("camera", "") for row in rows}}
        fires = _in_the_likelier_order(rows, views, sources[0].zone, notify)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    unknown, known = sorted(name for name in views if not views[name]), sorted(set(camera_names(sources).values()))
    if unknown:
        cause = f"The log names {_listed(unknown)}, but the footage's cameras are {_listed(known)}."
        if len(unknown) == len(views):
            raise InputError(f"{cause} Give each folder the name that its camera has in the log.")
        notify(f"{cause} Their fires are left out.")
    merged = dict[object, Fire]()
    for fire in sorted(fires, key=lambda one: one.started):
        key = (fire.name, fire.started) if fire.name else (fire.views or fire.camera, fire.started)
        if (first := merged.setdefault(key, fire)) is not fire:
            merged[key] = replace(
                first,
                camera=first.camera if fire.views == first.views else f"{first.camera}, {fire.camera}",
                views=tuple(dict.fromkeys(first.views + fire.views)),
                called=min(filter(None, [first.called, fire.called]), default=None),
            )
    return list(merged.values())


def _views(cell: str, sources: Sequence[Source]) -> list[Source]:
    return views_named(cell, sources) or [
        one for name in re.split(r"[,;+]", cell) for one in views_named(name, sources)
    ]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"'{name}'" for name in names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def _in_the_likelier_order(
    rows: Sequence[Row], views: dict[str, list[Source]], usual_zone: tzinfo, notify: Notify
) -> list[Fire]:
    """Of day and month. Where the log does not tell, the days of the footage may."""
    readings, faults = dict[str, list[Fire]](), list[tuple[int, InputError]]()
    for order in ("%d %m", "%m %d"):
        fires = list[Fire]()
        try:
            for row in rows:
                fires.append(_fire(row, views[row.cells.get("camera", "")], usual_zone, order))
            readings[order] = fires
        except InputError as error:
            faults.append((len(fires), error))
    if not readings:
        raise max(faults, key=lambda fault: fault[0])[1]
    one, other = next(iter(readings.values())), next(reversed(readings.values()))
    if one == other:
        return one

    def filmed(fires: list[Fire]) -> int:
        spans = ((fire.started.timestamp(), view.span_s) for fire in fires for view in views[fire.camera])
        return sum(first_s - 86_400 <= start_s <= last_s + 86_400 for start_s, (first_s, last_s) in spans)

    if filmed(one) == filmed(other):
        row = next(row for row, ours, theirs in zip(rows, one, other, strict=True) if ours != theirs)
        raise InputError(f"On line {row.line}, the day cannot be told from the month. Write dates as 2026-07-04.")
    is_day_first = filmed(one) > filmed(other)
    notify(f"The log's dates are read with the {'day' if is_day_first else 'month'} first, as that fits the footage.")
    return one if is_day_first else other


def _fire(row: Row, views: list[Source], usual_zone: tzinfo, order: str) -> Fire:
    times, zone = dict[str, datetime](), views[0].zone if views else usual_zone
    if "camera" not in row.cells:
        raise InputError(f"Line {row.line} names no camera.")
    for column in _TIMES:
        cell = row.cells.get(column) or row.cells.get(f"{column}_utc", "")
        if not cell or _UNKNOWN.fullmatch(cell):
            if column == "started":
                raise InputError(f"Line {row.line} does not say when the fire started. It needs a column 'started'.")
            continue
        try:
            own_zone = zone if column in row.cells else UTC
            times[column] = _moment(cell, row.cells.get("date", ""), times.get("started"), own_zone, order)
        except (ValueError, OverflowError):
            raise InputError(
                f"On line {row.line}, {column} is '{cell}'. It needs a date and a time, such as 2026-07-14 13:05."
            ) from None
        if column != "started" and times[column] < times["started"] - timedelta(hours=12 * (column == "called")):
            raise InputError(f"On line {row.line}, {column} is '{cell}', which is before the fire started.")
    started, called, ended = (times[one].astimezone(zone) if one in times else None for one in _TIMES)
    names = tuple(one.name for one in views)
    return Fire(row.cells["camera"], names, started or times["started"], called, ended, row.cells.get("fire", ""))


def _moment(cell: str, date_cell: str, started: datetime | None, zone: tzinfo, order: str) -> datetime:
    """A time of day alone is on the day in the `date` column, or else the nearest to the start."""
    if re.fullmatch(r"1\d{9}(\.\d+)?", cell):
        return datetime.fromtimestamp(float(cell), UTC)
    if re.fullmatch(r"\d{5}[.,]\d+", cell):
        seconds = round(float(cell.replace(",", ".")) * 86_400)
        return (_SPREADSHEET_EPOCH + timedelta(seconds=seconds)).replace(tzinfo=zone)
    if not (begins := _CLOCK_BEGINS.search(cell)):
        raise ValueError
    clock, day_text = parse_clock(cell[begins.start() :]), re.sub(r"(T|\bat|[\s,_-])+$", "", cell[: begins.start()])
    zone = clock.tzinfo or zone
    if day_text or not started:
        return datetime.combine(_day(day_text or date_cell.removesuffix(" 00:00:00"), order), clock, zone)
    same_day = datetime.combine(started.astimezone(zone).date(), clock, zone)
    return same_day + timedelta(days=same_day < started - timedelta(hours=3))


def _day(text: str, order: str) -> date:
    if re.fullmatch(r"\d{5}", text):
        return _SPREADSHEET_EPOCH.date() + timedelta(days=int(text))
    words = re.sub(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", "", text)
    words = " ".join(re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[A-Za-z]{3})[A-Za-z]+", "", words)))
    for spelling in ("%Y %m %d", "%Y%m%d", f"{order} %Y", f"{order} %y", "%d %b %Y", "%d %b %y", "%b %d %Y"):
        with suppress(ValueError):
            return datetime.strptime(words, spelling).date()  # noqa: DTZ007
    raise ValueError
