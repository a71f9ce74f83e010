"""200 snapshot cameras, a tenth of which accept the connection and never answer.

    .venv/bin/python -m benchmarks.polling [MINUTES]

`plumewatch up` polls, stores and searches them, every 15 s each. Lateness is measured at the cameras.
"""

import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import numpy as np

from plumewatch.vision.imaging.pictures import encode_jpeg
from plumewatch.workers.sources.schedule import next_turn
from tests.support import footage
from tests.support.devices import Handler, WebCamera
from tests.support.installation import Installation

CAMERAS, HANGING_EVERY, SLOW_EVERY, INTERVAL_S, SLOW_S = 200, 10, 4, 15, 2
MOST_LATE_S, MOST_GROWTH = 1.0, 1.1


def serve(device: WebCamera) -> list[str]:
    """Each camera's path. A quarter take two seconds to answer."""
    picture = encode_jpeg(footage.quiet((1280, 720)).picture(0))

    def answer(handler: Handler) -> None:
        number = int(handler.path[1:])
        if not device.closed.wait(None if number % HANGING_EVERY == 0 else SLOW_S * (number % SLOW_EVERY == 1)):
            # Bytes after the picture's end, so that no two answers are a repeat.
            handler.reply(200, picture + str(time.time()).encode())

    device.routes = {f"/{number}": answer for number in range(CAMERAS)}
    return list(device.routes)


def main() -> None:
    seconds = 60 * float(sys.argv[1] if sys.argv[1:] else 5)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(WebCamera()) as device,
        closing(Installation(Path(folder))) as site,
    ):
        rows = [f"{path},{path},40,-8,{device.url}{path},{INTERVAL_S}" for path in serve(device)]
        (listed := Path(folder) / "fleet.csv").write_text(
            "\n".join(["site,camera,latitude,longitude,url,interval_s", *rows])
        )
        site.command("cameras", "import", listed)
        started, megabytes = time.time(), []
        site.start()
        while time.time() < started + seconds:
            time.sleep(5)
            megabytes.append(site.processes["web"].megabytes)
        ids = {camera["name"]: camera["id"] for camera in site.listed("cameras", page_size=1000)}
        waiting = len(site.listed("frames", status="pending"))

    polls = defaultdict(list)
    for path, asked_at, _ in device.requests:
        if int(path[1:]) % HANGING_EVERY:
            polls[path].append(asked_at)
    # A camera's first poll is at start-up, and off the schedule.
    late = [
        at - next_turn(before, INTERVAL_S, ids[path])
        for path, times in polls.items()
        for before, at in pairwise(times[1:])
    ]
    middle, last = (max(part) for part in np.array_split(megabytes, 3)[1:])
    print(f"{len(late)} polls of {len(polls)} working cameras; {waiting} frames waiting at the end")
    print(f"Late by {np.median(late):.3f} s at the median, {max(late):.3f} s at most")
    print(f"Memory: {middle:.0f} MB in the middle third, {last:.0f} MB in the last, {last / middle:.2f}x")
    sys.exit(max(late) > MOST_LATE_S or last / middle > MOST_GROWTH)


if __name__ == "__main__":
    main()
