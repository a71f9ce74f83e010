"""A trial as one HTML file that needs no other, with a loop of every alarm and every miss."""

import base64
from collections.abc import Mapping
from datetime import datetime
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np

from plumewatch.core.errors import legible
from plumewatch.core.progress import Progress
from plumewatch.core.sampling import evenly
from plumewatch.vision.evaluation.replay import on_every_core
from plumewatch.vision.imaging import windows
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.imaging.frames import is_dated
from plumewatch.vision.imaging.overlay import caption_strip, with_close_up
from plumewatch.vision.imaging.pictures import Picture, encode_loop
from plumewatch.vision.trial.alarms import STILLS_FOR_S
from plumewatch.vision.trial.results import BURNS_FOR_S, LEVELS, Alarm, FireResult, Outcome, Trial, Verdict

Stills = Mapping[str, Mapping[float, Path]]
"""By view and time."""

FIRE_PIXELS, ALARM_PIXELS, SMALLEST_PIXELS = 720 * 405, 480 * 270, 240 * 135
FULL_SIZE_LOOPS, MOST_LOOPS = 100, 2000
"""With more, loops shrink, so that the file can still be sent and opened."""
ALARM_FRAMES, MISS_FRAMES, QUALITY = 8, 12, 65


def render(trial: Trial, stills: Stills, progress: Progress) -> str:
    found = {one.alarm for fire in trial.log if (one := fire.sensitivities["standard"])}
    alarms = sorted(trial.alarms, key=lambda one: (one.number not in found, "standard" not in one.sensitivities))
    pixels = max(ALARM_PIXELS * FULL_SIZE_LOOPS // max(len(alarms), FULL_SIZE_LOOPS), SMALLEST_PIXELS)
    shown = alarms[:MOST_LOOPS]
    loops = on_every_core(
        lambda one: _alarm_loop(one, stills[one.view], FIRE_PIXELS if one.number in found else pixels),
        shown,
        "Making loops",
        progress,
    )
    templates = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters |= {"minutes": _minutes, "figure": _figure, "when": _when}
    folder = files(__package__)
    page = templates.from_string(folder.joinpath("report.html").read_text(encoding="utf-8")).render(
        trial=trial,
        style=folder.joinpath("report.css").read_text(encoding="utf-8"),
        levels=list(LEVELS.values()),
        loops={one.number: loop for one, loop in zip(shown, loops, strict=True)},
        misses=[
            _miss_loop(one, stills, trial.found_within_s) if one.outcome is Outcome.MISSED else "" for one in trial.log
        ],
        others=[one for one in trial.alarms if one.number not in found],
        days=sorted({day for camera in trial.cameras for day in camera.days}),
        burns_for_s=max(BURNS_FOR_S, trial.found_within_s),
        Outcome=Outcome,
        Verdict=Verdict,
    )
    return legible(page)


def _alarm_loop(alarm: Alarm, stills: Mapping[float, Path], pixels: int) -> str:
    alarm_s = alarm.time.timestamp()
    before = [at for at in stills if -3600 <= at - alarm_s < -1e-3][-ALARM_FRAMES // 2 + 1 :]
    after = [at for at in stills if -1e-3 <= at - alarm_s <= STILLS_FOR_S + 1]
    pictures = []
    for time_s in before + evenly(after, ALARM_FRAMES - len(before)):
        both = with_close_up(Picture.from_file(stills[time_s]), alarm.box, pixels, is_marked=time_s in after)
        caption = _clock(time_s, alarm.time) + ("   alarm" if time_s in after else "")
        pictures.append(np.vstack([both, caption_strip(caption, both.shape[1])]))
    return _address(pictures)


def _miss_loop(fire: FireResult, stills: Stills, within_s: float) -> str:
    start_s = fire.started.timestamp()
    each = ({at: file for at, file in stills[view].items() if -120 <= at - start_s <= within_s} for view in fire.views)
    near, pictures = max(each, key=len), []
    for time_s in evenly(list(near), MISS_FRAMES):
        picture = Picture.from_file(near[time_s])
        image = windows.shrunk(picture.native, picture.size_within(2 * FIRE_PIXELS))
        caption = f"{_clock(time_s, fire.started)}   {(time_s - start_s) / 60:+.0f} min"
        pictures.append(np.vstack([image, caption_strip(caption, image.shape[1])]))
    return _address(pictures)


def _address(pictures: list[Pixels]) -> str:
    """The last picture comes first too, since that is the one that is printed."""
    loop = encode_loop([pictures[-1], *pictures], QUALITY) if pictures else b""
    return f"data:image/webp;base64,{base64.b64encode(loop).decode()}" if loop else ""


def _clock(time_s: float, like: datetime) -> str:
    return (
        f"{datetime.fromtimestamp(time_s, like.tzinfo):%H:%M:%S}" if is_dated(time_s) else f"{time_s / 60:.0f} min in"
    )


def _when(time: datetime) -> str:
    if not is_dated(time.timestamp()):
        return f"{time.timestamp() / 60:.0f} min into the footage"
    return f"{time.day} {time:%b %Y, %H:%M}"


def _minutes(seconds: float) -> str:
    return f"{abs(seconds) / 60:,.{1 if abs(seconds) < 600 else 0}f}\N{NO-BREAK SPACE}min"


def _figure(number: float) -> str:
    """No more digits than a reader needs."""
    return f"{number:,.{0 if number >= 20 or not number else 1 if number >= 0.1 else 2}f}"
