"""A trial's figures: which fires were found and how soon, and how often it rang for nothing."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from enum import StrEnum

from plumewatch.vision.evaluation.report import FalseAlarmFigures, false_alarm_rate
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.frames import is_dated
from plumewatch.vision.inference.manifest import Manifest
from plumewatch.vision.recordings.coverage import Span
from plumewatch.vision.recordings.sources import Source
from plumewatch.vision.tracking.policy import SENSITIVITIES
from plumewatch.vision.trial.alarms import Opening, Plume, Watched
from plumewatch.vision.trial.cameras import camera_names
from plumewatch.vision.trial.fire_log import Fire

BURNS_FOR_S = 3 * 3600.0
"""Where the log does not say when a fire ended."""
JUST_BEFORE_S = 15 * 60.0
LEVELS = dict(zip(SENSITIVITIES, ["lowest", "low", "standard", "high", "highest"], strict=True))


class Outcome(StrEnum):
    FOUND = "found"
    MISSED = "missed"
    NO_FOOTAGE = "no footage"


class Verdict(StrEnum):
    FOUND_A_FIRE = "found a fire"
    DURING_A_FIRE = "during a fire"
    FALSE = "false"


@dataclass(frozen=True)
class Finding:
    alarm: int
    delay_s: float
    ahead_of_call_s: float | None


@dataclass(frozen=True)
class FireResult:
    name: str
    camera: str
    views: tuple[str, ...]
    started: datetime
    called: datetime | None
    outcome: Outcome
    delay_s: float | None
    ahead_of_call_s: float | None
    """These three are at the standard sensitivity."""
    is_place_checked: bool
    notes: tuple[str, ...]
    sensitivities: dict[str, Finding | None]


@dataclass(frozen=True)
class Alarm:
    number: int
    camera: str
    view: str
    time: datetime
    file: str
    box: Box
    verdict: Verdict
    """These four are at the sensitivity nearest to standard at which it rang."""
    sensitivities: dict[str, Verdict]


@dataclass(frozen=True)
class FireFigures:
    fires: int
    """Those of which there is footage."""
    found: int
    missed: int
    median_delay_s: float | None
    longest_delay_s: float | None
    called: int
    """Of them, those with a time of the first call."""
    found_before_the_call: int
    median_ahead_of_call_s: float | None
    """Of those that were found and called in; below 0 if the call came first."""


@dataclass(frozen=True)
class Level:
    fires: FireFigures
    false_alarms: FalseAlarmFigures


@dataclass(frozen=True)
class Camera:
    name: str
    zone: str
    watched_hours: float
    night_hours: float
    missing_hours: float
    false_alarms: FalseAlarmFigures
    sensitivities: dict[str, FalseAlarmFigures]
    days: dict[str, FalseAlarmFigures]
    """At the standard sensitivity. Footage with no times has none."""


@dataclass(frozen=True)
class Trial:
    model: str
    has_log: bool
    """Without one, `false_alarms` counts every alarm."""
    found_within_s: float
    watched_hours: float
    night_hours: float
    missing_hours: float
    fires: FireFigures
    false_alarms: FalseAlarmFigures
    sensitivities: dict[str, Level]
    cameras: tuple[Camera, ...]
    log: tuple[FireResult, ...]
    alarms: tuple[Alarm, ...]
    skipped: tuple[str, ...]
    notes: tuple[str, ...]


class Scoring:
    def __init__(self, sources: Sequence[Source], watched: Watched, fires: Sequence[Fire], within_s: float) -> None:
        self._watched, self._fires, self._within_s = watched, fires, within_s
        self._zones, self._cameras = {one.name: one.zone for one in sources}, camera_names(sources)
        self._plumes = dict(enumerate(sorted(watched.plumes, key=lambda one: one.shown.time_s), 1))
        self._in_view = {view: [at for at, one in enumerate(fires) if view in one.views] for view in self._zones}
        self._findings, self._verdicts = dict[tuple[int, int], Finding](), dict[tuple[int, int], Verdict]()
        """By the place of a fire in the log, or the number of an alarm, and by sensitivity."""
        openings = ((one, number) for number, plume in self._plumes.items() for one in plume.openings.values())
        for opening, number in sorted(openings, key=lambda pair: pair[0].time_s):
            self._verdicts[number, opening.sensitivity] = self._settle(number, opening)

    def trial(self, manifest: Manifest, skipped: Iterable[str], notes: Iterable[str], *, has_log: bool) -> Trial:
        log = tuple(self._fire(index, fire) for index, fire in enumerate(self._fires))
        cameras = tuple(self._camera(name) for name in dict.fromkeys(self._cameras.values()))
        levels = {}
        for level in LEVELS.values():
            each = [one.sensitivities[level] for one in cameras]
            false_alarms = false_alarm_rate(sum(one.count for one in each), sum(one.clear_hours for one in each))
            levels[level] = Level(_fire_figures(log, level), false_alarms)
        return Trial(
            manifest.name,
            has_log,
            self._within_s,
            sum(one.watched_hours for one in cameras),
            sum(one.night_hours for one in cameras),
            sum(one.missing_hours for one in cameras),
            levels["standard"].fires,
            levels["standard"].false_alarms,
            levels,
            cameras,
            log,
            tuple(self._alarm(number, plume) for number, plume in self._plumes.items()),
            tuple(skipped),
            tuple(notes),
        )

    def _burning(self, fire: Fire) -> tuple[float, float]:
        start_s = fire.started.timestamp()
        return start_s, fire.ended.timestamp() if fire.ended else start_s + max(BURNS_FOR_S, self._within_s)

    def _settle(self, number: int, opening: Opening) -> Verdict:
        """An alarm finds one fire at most: of those that wait, the one that started last."""
        verdict, time_s = Verdict.FALSE, opening.time_s
        for index in reversed(self._in_view[self._plumes[number].view]):
            fire = self._fires[index]
            start_s, end_s = self._burning(fire)
            if start_s <= time_s <= end_s and (not fire.plume or any(map(opening.box.overlaps, fire.plume(time_s)))):
                verdict = Verdict.DURING_A_FIRE
                if time_s - start_s <= self._within_s and (index, opening.sensitivity) not in self._findings:
                    ahead_s = fire.called.timestamp() - time_s if fire.called else None
                    self._findings[index, opening.sensitivity] = Finding(number, time_s - start_s, ahead_s)
                    return Verdict.FOUND_A_FIRE
        return verdict

    def _fire(self, index: int, fire: Fire) -> FireResult:
        findings = {name: self._findings.get((index, level)) for level, name in LEVELS.items()}
        found, start_s = findings["standard"], fire.started.timestamp()
        spans = [
            span
            for view in fire.views
            for span in self._watched.coverage[view].spans
            if span.start_s <= start_s + self._within_s and span.end_s >= start_s
        ]
        return FireResult(
            fire.name,
            fire.camera,
            fire.views,
            fire.started,
            fire.called,
            Outcome.FOUND if found else Outcome.MISSED if spans else Outcome.NO_FOOTAGE,
            found.delay_s if found else None,
            found.ahead_of_call_s if found else None,
            bool(fire.plume),
            tuple(self._notes(fire, spans, is_found=bool(found))),
            findings,
        )

    def _notes(self, fire: Fire, spans: Sequence[Span], *, is_found: bool) -> Iterator[str]:
        start_s, end_s = self._burning(fire)
        if not spans:
            own = [span for view in fire.views for span in self._watched.coverage[view].spans]
            if not own:
                yield "There is no footage from this camera."
            elif not is_dated(own[-1].end_s):
                yield "This camera's footage has no capture times."
            else:
                away_s = min(max(span.start_s - start_s, start_s - span.end_s) for span in own)
                hint = " Check the time zone." if away_s < 15 * 3600 else ""
                away = f"{away_s / 3600:.1f} hours" if away_s < 2 * 86_400 else f"{away_s / 86_400:,.0f} days"
                yield f"This camera's nearest footage is {away} away.{hint}"
            return
        if (late_s := min(span.start_s for span in spans) - start_s) >= 60:
            yield f"The footage begins {late_s / 60:.0f} min after the fire started."
        if is_found:
            return
        searched_s = sum(span.overlap_s(start_s, start_s + self._within_s) for span in spans)
        if all(span.is_night for span in spans):
            yield "It was night, when a fire is found only by its glow."
        elif searched_s < self._within_s - 120:
            yield f"Only {searched_s / 60:.0f} min of footage follow the start."
        rung = sorted(
            one.openings[0].time_s for one in self._plumes.values() if one.view in fire.views and 0 in one.openings
        )
        if early := [start_s - at for at in rung if 0 < start_s - at <= JUST_BEFORE_S]:
            yield f"An alarm rang {early[-1] / 60:.1f} min before the logged start, and counts as false. Check the log."
        if late := [at - start_s for at in rung if start_s + self._within_s < at <= end_s]:
            yield f"An alarm rang after {late[0] / 60:.0f} min, too late to count."

    def _camera(self, name: str) -> Camera:
        views = [view for view, camera in self._cameras.items() if camera == name]
        zone, coverage = self._zones[views[0]], [self._watched.coverage[view] for view in views]
        clear_s = defaultdict[date, float](float)
        for view in views:
            for day, seconds in _by_day(self._clear_spans(view), zone):
                clear_s[day] += seconds
        false = [
            one
            for number, plume in self._plumes.items()
            for one in plume.openings.values()
            if plume.view in views and self._verdicts[number, one.sensitivity] is Verdict.FALSE
        ]
        counts, hours = Counter(one.sensitivity for one in false), sum(clear_s.values()) / 3600
        daily = Counter(datetime.fromtimestamp(one.time_s, zone).date() for one in false if one.sensitivity == 0)
        return Camera(
            name,
            str(zone),
            sum(one.watched_s for one in coverage) / 3600,
            sum(one.night_s for one in coverage) / 3600,
            sum(one.missing_s for one in coverage) / 3600,
            false_alarm_rate(counts[0], hours),
            {label: false_alarm_rate(counts[level], hours) for level, label in LEVELS.items()},
            {
                day.isoformat(): false_alarm_rate(daily[day], clear_s[day] / 3600)
                for day in sorted({*clear_s, *daily})
                if day.year > 1970
            },
        )

    def _clear_spans(self, view: str) -> Iterator[tuple[float, float]]:
        """By day and by night, so that a rate is for a whole day."""
        burning = sorted(self._burning(self._fires[index]) for index in self._in_view[view])
        for start_s, end_s, _ in self._watched.coverage[view].spans:
            for lit_s, out_s in burning:
                if lit_s < end_s and out_s > start_s:
                    yield start_s, lit_s
                    start_s = out_s
            yield start_s, end_s

    def _alarm(self, number: int, plume: Plume) -> Alarm:
        shown, view = plume.shown, plume.view
        return Alarm(
            number,
            self._cameras[view],
            view,
            datetime.fromtimestamp(shown.time_s, self._zones[view]),
            shown.file,
            shown.box,
            self._verdicts[number, shown.sensitivity],
            {name: self._verdicts[number, level] for level, name in LEVELS.items() if level in plume.openings},
        )


def _by_day(spans: Iterable[tuple[float, float]], zone: tzinfo) -> Iterator[tuple[date, float]]:
    for start_s, end_s in spans:
        while start_s < end_s:
            day = datetime.fromtimestamp(start_s, zone).date()
            midnight_s = datetime.combine(day + timedelta(days=1), time(), zone).timestamp()
            yield day, min(end_s, midnight_s) - start_s
            start_s = midnight_s


def _fire_figures(log: Sequence[FireResult], level: str) -> FireFigures:
    filmed = [one for one in log if one.outcome is not Outcome.NO_FOOTAGE]
    findings = [found for one in filmed if (found := one.sensitivities[level])]
    delays = [one.delay_s for one in findings]
    ahead = [one.ahead_of_call_s for one in findings if one.ahead_of_call_s is not None]
    return FireFigures(
        len(filmed),
        len(findings),
        len(filmed) - len(findings),
        statistics.median(delays) if delays else None,
        max(delays, default=None),
        sum(one.called is not None for one in filmed),
        sum(seconds > 0 for seconds in ahead),
        statistics.median(ahead) if ahead else None,
    )
