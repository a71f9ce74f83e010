"""Pages, and the time from an upload to an alarm on screen, with 1,000 views, 100,000 alarms and a million frames.

    .venv/bin/python -m benchmarks.console_speed [--cluster]

Each figure stands beside the same one for 8 views, from the same run. Needs the `dev` extra and Chromium.

    .venv/bin/python -m benchmarks.console_speed --fifty [--paced]

What fifty open consoles cost detection, first with no alarm and then with three whose cameras keep sending. With
`--paced`, frames come at a fixed low rate, and only the server's CPU time tells.
"""

import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.consoles import Console, open_consoles
from benchmarks.uploading import Cameras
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
CONSOLES, BURNING, VIEWS, BURNING_EVERY_S, TIMED_S, PACED_RATE, MOST_LOST = 50, 3, 48, 15, 30, 2, 0.1
FIRES, PAGE_MS, ON_SCREEN_MS = 30, 200, 500
UPLOAD_TO_SCREEN = "upload to alarm on screen, p95"
# An alarm counts as on screen one paint after its row's picture has loaded.
WATCH_THE_QUEUE = """window.shown = {};
document.addEventListener("refreshed", () => document.querySelectorAll(".alarm-row").forEach(async (row) => {
  if (row.id in shown) return;
  await Object.assign(new Image(), { src: row.querySelector("image").dataset.href }).decode();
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


@contextmanager
def burning(installation: Installation) -> Iterator[None]:
    cameras, ended = [installation.add_camera(f"fire-{'x' * n}") for n in range(BURNING)], threading.Event()
    pictures = [encode_jpeg(footage.burning((1920, 1080)).picture(minute)) for minute in range(-2, 11)]

    def send(picture: bytes, captured_at: float) -> None:
        for camera in cameras:
            camera.post("frames/", files={"image": picture}, data={"captured_at": captured_at}).raise_for_status()

    def keep_sending() -> None:
        while not ended.wait(BURNING_EVERY_S):
            send(pictures[-1 - int(time.time() / BURNING_EVERY_S) % 2], time.time())

    for index, picture in enumerate(pictures):
        send(picture, time.time() - 60 * (len(pictures) - index))
    installation.settle()
    assert len(installation.listed("alarms", state="open")) >= BURNING
    (thread := threading.Thread(target=keep_sending, daemon=True)).start()
    yield
    ended.set()
    thread.join()


def flow(installation: Installation, cameras: Cameras, consoles: list[Console], seconds: float) -> list[float]:
    """A second's frames, the server's milliseconds of CPU, and the consoles' requests and kilobytes."""
    server = psutil.Process(installation.processes["web"].pid)

    def totals() -> np.ndarray:
        cpu_s = sum(sum(one.cpu_times()[:2]) for one in [server, *server.children(recursive=True)])
        asked = sum(one.requests for one in consoles), sum(one.bytes for one in consoles) / 1000
        return np.array([cameras.sent, 1000 * cpu_s, *asked])

    before, started = totals(), time.monotonic()
    while (taken_s := time.monotonic() - started) < seconds:
        if "--paced" in sys.argv:
            cameras.send(int(before[0] + PACED_RATE * taken_s - cameras.sent), 30)
            time.sleep(0.2)
        else:
            cameras.send(VIEWS, 30)
            while len(installation.listed("frames", status="pending", page_size=VIEWS)) == VIEWS:
                time.sleep(0.1)
    installation.settle()
    return list((totals() - before) / (time.monotonic() - started))


def fifty() -> None:
    with tempfile.TemporaryDirectory() as folder, closing(Installation(Path(folder)).start()) as installation:
        consoles = open_consoles(installation, CONSOLES)
        cameras = Cameras(installation, VIEWS, VIEWS)
        cameras.send(4 * VIEWS, 30)
        installation.settle()
        rows = {"fifty, no alarm": flow(installation, cameras, consoles, TIMED_S)}
        with burning(installation):
            # For every console to load its alarm's loop, which it does once.
            time.sleep(5)
            rows["fifty, three alarms"] = flow(installation, cameras, consoles, TIMED_S)
            for console in consoles:
                console.close()
            rows["no console"] = flow(installation, cameras, [], TIMED_S / 2)
    print(f"{'each second':22}{'frames':>8}{'CPU ms':>8}{'requests':>10}{'kB':>7}{'lost':>7}")
    lost = {name: 1 - row[0] / rows["no console"][0] for name, row in rows.items()}
    for name, (frames, cpu_ms, requests, kilobytes) in rows.items():
        print(f"{name:22}{frames:8.1f}{cpu_ms:8.0f}{requests:10.1f}{kilobytes:7.0f}{lost[name]:7.0%}")
    sys.exit(bool(max(lost.values()) > MOST_LOST))


def main() -> None:
    with ExitStack() as stack:
        postgres = stack.enter_context(closing(Postgres())) if "--cluster" in sys.argv else None
        small, large = measure(8, postgres), measure(1000, postgres)
    print(f"{'milliseconds':44}{'8 views':>9}{'1,000':>9}{'ratio':>7}")
    for name, taken in large.items():
        print(f"{name:44}{small[name]:9.0f}{taken:9.0f}{taken / small[name]:7.1f}")
    sys.exit(any(taken > (ON_SCREEN_MS if name == UPLOAD_TO_SCREEN else PAGE_MS) for name, taken in large.items()))


if __name__ == "__main__":
    fifty() if "--fifty" in sys.argv else main()
