"""Stepping a frame in the editor, and cutting a dataset version, each on a small and a large input in one run.

    .venv/bin/python -m benchmarks.curation_speed

A step is timed from the key to the paint, on simulated 1080p frames, at eight steps a second. A version is cut through
the API, from sequences of 80 frames: half are confirmed alarms, and half have a curator's labels.
"""

import sys
import tempfile
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import numpy as np

from plumewatch.platform.startup import start_django
from plumewatch.vision.imaging.pictures import encode_jpeg
from tests.support import footage
from tests.support.browser import chromium
from tests.support.editor import Editor
from tests.support.installation import Installation
from tests.support.processes import run

STEP_MS, CUT_S, SEQUENCE_FRAMES, STEPS = 50, 10, 80, 38
TIME_STEPS = """window.steps = [];
let pressed = null;
addEventListener("keydown", ({ key, timeStamp }) => key === "ArrowRight" && (pressed = timeStamp), true);
document.querySelector("#player").addEventListener("drawn", () => {
  const since = pressed;
  pressed = null;
  if (since) requestAnimationFrame(() => setTimeout(() => steps.push(performance.now() - since)));
});"""


def step_times(frames: int) -> dict[str, float]:
    pictures = [encode_jpeg(footage.burning((1920, 1080)).picture(minute)) for minute in range(20)]
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Installation(Path(folder))) as site,
        chromium() as browser,
    ):
        (source := Path(folder) / "source").mkdir()
        for index in range(frames):
            (source / f"{index}.jpg").write_bytes(pictures[index % len(pictures)] + str(index).encode())
            (source / f"{index}.txt").write_text("0 0.5 0.5 0.1 0.1")
        site.command("datasets", "import", source)
        page = browser.new_page()
        page.goto(site.start().login_link("script", "curator"))
        times = {}
        for name, keys in {"step, p95, ms": ["Home"], "step with Changes on, p95, ms": ["Home", "d"]}.items():
            page.goto(f"{site.url}/sequences/1/labels/")
            Editor(page).press(*keys)
            time.sleep(1)
            page.evaluate(TIME_STEPS)
            for _ in range(STEPS):
                page.keyboard.press("ArrowRight")
                time.sleep(0.125)
            times[name] = float(np.percentile(page.evaluate("steps"), 95))
        return times


def fill(frames: int) -> None:
    from plumewatch.apps.alarms.models import Alarm, Detection
    from plumewatch.apps.cameras.models import Camera, Site
    from plumewatch.apps.curation.evidence import milliseconds
    from plumewatch.apps.curation.models import Labelling
    from plumewatch.apps.frames.intake import store_frame
    from plumewatch.apps.frames.models import Frame

    sample, _ = store_frame(camera=Camera.objects.get(), content=footage.jpeg())
    views = [Site.objects.create(name=name).cameras.create(name=name).views.create() for name in map(str, range(40))]
    stored = {"file": sample.file, "width": 1920, "height": 1080, "status": "judged"}
    box = {"x0": 0.4, "y0": 0.4, "x1": 0.45, "y1": 0.5}
    for number in range(frames // SEQUENCE_FRAMES):
        view = views[number % len(views)]
        times = [footage.NOON + timedelta(hours=3 * number, minutes=minute) for minute in range(SEQUENCE_FRAMES)]
        rows = Frame.objects.bulk_create(
            Frame(view=view, captured_at=at, repeat_key=str(at), digest=str(at), **stored) for at in times
        )
        sequence, (first, onset, last) = view.sequences.create(starts_at=times[0], ends_at=times[-1]), times[::39]
        if number % 2:
            seen = {"first_seen_at": onset, "opened_at": onset, "last_seen_at": times[-1], "source_x": 0, "source_y": 0}
            alarm = Alarm.objects.create(view=view, sequence=sequence, frame=rows[-1], lesson="smoke", **seen, **box)
            Detection.objects.bulk_create(Detection(frame=row, alarm=alarm, score=0.8, **box) for row in rows[40:])
        else:
            keys = [
                {"at": milliseconds(at), "outline": [0.4, 0.4, 0.5, 0.4, 0.45, 0.6]} for at in (onset, last, times[-1])
            ]
            clear = {"first": milliseconds(first), "last": milliseconds(onset), "says": "clear"}
            Labelling.objects.create(sequence=sequence, document={"plumes": [{"keys": keys}], "stretches": [clear]})


def cut_time(frames: int) -> float:
    with tempfile.TemporaryDirectory() as folder, closing(Installation(Path(folder))) as site:
        filled = run(frames, env=site.env, command=[sys.executable, "-m", "benchmarks.curation_speed"])
        assert not filled.returncode, filled.stderr
        answer = site.start().client("--role", "curator").post("datasets/").raise_for_status()
        assert answer.json()["figures"]["frames"] == frames
        return answer.elapsed.total_seconds()


def main() -> None:
    (few, many), (small, large) = map(step_times, (40, 2000)), map(cut_time, (10_000, 100_000))
    for name in few:
        print(f"{name}: {few[name]:.0f} in 40 frames, {many[name]:.0f} in 2,000, {many[name] / few[name]:.1f}x")
    print(f"cut, s: {small:.1f} for 10,000 frames, {large:.1f} for 100,000, {large / small:.1f}x")
    sys.exit(max(*few.values(), *many.values()) > STEP_MS or large > CUT_S)


if __name__ == "__main__":
    if sys.argv[1:]:
        from django.db import transaction

        start_django()
        transaction.atomic(fill)(int(sys.argv[1]))
    else:
        main()
