"""Pages, and the time from an upload to an alarm on screen, with 1,000 views, 100,000 alarms and a million frames.

    .venv/bin/python -m benchmarks.console_speed [--cluster]

Each figure stands beside the same one for 8 views, from the same run. Needs the `dev` extra and Chromium.
"""

import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import numpy as np

from plumewatch.vision.imaging.pictures import encode_jpeg
from tests.support import footage
from tests.support.browser import chromium
from tests.support.installation import AS_A_BROWSER, Installation
from tests.support.processes import run
from tests.support.servers import Postgres

PAGES = [
    *["/", "/alarms/400/", "/alarms/", "/alarms/?first_day=", "/alarms/?first_day=&page=999999"],
    *["/alarms/?first_day=&reason=fog", "/alarms/?first_day=&site=2", "/incidents/", "/incidents/?closed"],
    *["/incidents/400/", "/map/?place=40.05,-8", "/cameras/", "/wall/", "/views/5/", "/sequences/", "/log/", "/quiet/"],
    *["/api/v1/alarms/", "/api/v1/frames/", "/api/v1/frames/?view=5", "/api/v1/frames/?camera=camera-0"],
    *["/api/v1/frames/?ordering=-captured_at", "/api/v1/frames/?status=pending", "/api/v1/frames/?smoke=true"],
    *[
        "/api/v1/frames/?status=failed",
        "/api/v1/incidents/",
        "/api/v1/map/masts/",
        "/review/",
        "/datasets/",
        "/find/",
        "/spot-checks/",
    ],
]
FIRES, PAGE_MS, ON_SCREEN_MS = 30, 200, 500
UPLOAD_TO_SCREEN = "upload to alarm on screen, p95"
# An alarm counts as on screen one paint after its row's picture has loaded.
WATCH_THE_QUEUE = """window.shown = {};
document.addEventListener("refreshed", () => document.querySelectorAll(".alarm-row").forEach(async (row) => {
  if (row.id in shown) return;
  await Object.assign(new Image(), { src: row.querySelector("image").href.baseVal }).decode();
  requestAnimationFrame(() => setTimeout(() => (shown[row.id] ??= Date.now())));
}));"""


def page_times(installation: Installation, link: str, paths: list[str] = PAGES) -> dict[str, float]:
    with httpx.Client(base_url=installation.url, timeout=60) as browser:
        browser.get(link, headers=AS_A_BROWSER)
        return {
            path: 1000
            * statistics.median(browser.get(path).raise_for_status().elapsed.total_seconds() for _ in range(7))
            for path in paths
        }


def alarm_delays(installation: Installation, link: str) -> list[float]:
    """From just before the alarming 1080p frame is sent, with the console open and playing another alarm."""
    pictures = {minute: encode_jpeg(footage.burning((1920, 1080)).picture(minute)) for minute in range(-2, 9)}
    delays = []
    with chromium() as browser:
        page = browser.new_page()
        page.add_init_script(WATCH_THE_QUEUE)
        page.goto(link)
        for fire in range(FIRES):
            camera = installation.add_camera(f"fire-{fire}")
            before = installation.listed("alarms", page_size=1)[0]["id"]
            for minute, picture in pictures.items():
                fields = {"captured_at": str(time.time() + 60 * (minute - 9))}
                sent = time.time()
                frame = camera.post("frames/", files={"image": picture}, data=fields).json()
                time.sleep(0.25)
                while installation.operator.get(f"frames/{frame['id']}/").json()["status"] == "pending":
                    time.sleep(0.1)
                if (alarm := installation.listed("alarms", page_size=1)[0]["id"]) != before:
                    delays.append(page.wait_for_function(f"() => shown['row-{alarm}']").json_value() - 1000 * sent)
                    installation.operator.post("verdicts/", json={"alarm": alarm, "decision": "rejected"})
                    break
    return delays


def measure(views: int, postgres: Postgres | None) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, closing(Installation(Path(folder), postgres)) as installation:
        filled = run(views, 1000 * views, env=installation.env, command=[sys.executable, "-m", "benchmarks.season"])
        if filled.returncode:
            sys.exit(filled.stderr)
        installation.start()
        figures = page_times(installation, installation.login_link("reader", "admin"))
        delays = alarm_delays(installation, installation.login_link("watcher", "operator"))
        if len(delays) < FIRES:
            sys.exit(f"Only {len(delays)} of {FIRES} fires alarmed.")
        return figures | {UPLOAD_TO_SCREEN: float(np.percentile(delays, 95))}


def main() -> None:
    with ExitStack() as stack:
        postgres = stack.enter_context(closing(Postgres())) if "--cluster" in sys.argv else None
        small, large = measure(8, postgres), measure(1000, postgres)
    print(f"{'milliseconds':44}{'8 views':>9}{'1,000':>9}{'ratio':>7}")
    for name, taken in large.items():
        print(f"{name:44}{small[name]:9.0f}{taken:9.0f}{taken / small[name]:7.1f}")
    sys.exit(any(taken > (ON_SCREEN_MS if name == UPLOAD_TO_SCREEN else PAGE_MS) for name, taken in large.items()))


if __name__ == "__main__":
    main()
