"""How soon a live fire rings on `plumewatch up` behind a day of its camera's old frames, which hold a fire too.

    .venv/bin/python -m benchmarks.processes.backlog

The link comes back, and the camera sends a simulated 1080p JPEG for each minute of the day, the oldest first.
Times count from when the last of them, which is of this minute, was acknowledged.
"""

import functools
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime
from pathlib import Path

from benchmarks.uploading import CONNECTIONS, Uplink
from plumewatch.vision.imaging.pictures import encode_jpeg
from tests.support import footage
from tests.support.installation import CAMERA, Installation
from tests.support.processes import eventually

DAY, BURNS_FOR, OLD_FIRE_AT, LIVE_FIRE_AT = 1440, 7, -840, -6
"""In minutes."""


@functools.cache
def jpeg(minute_of_fire: int) -> bytes:
    return encode_jpeg(footage.burning((1920, 1080)).picture(minute_of_fire), 90)


def picture_at(minute: int) -> bytes:
    burning = [minute - start for start in (OLD_FIRE_AT, LIVE_FIRE_AT) if 0 <= minute - start < BURNS_FOR]
    return jpeg(burning[0] if burning else -1 - minute % 4)


def main() -> None:
    pictures = {minute: picture_at(minute) for minute in range(1 - DAY, 1)}
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Installation(Path(scratch))) as platform,
        ThreadPoolExecutor(CONNECTIONS) as connections,
    ):
        token, link = platform.start().command("token", "create", *CAMERA), Uplink(platform.port)
        now_s = int(time.time())
        list(connections.map(lambda at: link.upload(token, pictures[at], captured_at=now_s + 60 * at), pictures))
        sent_s = time.time()
        eventually(lambda: not platform.listed("frames", status="pending", page_size=1), 240)
        print(f"The day was sent in {sent_s - now_s:.0f} s, and searched {time.time() - sent_s:.0f} s later.")
        alarms = sorted(platform.listed("alarms"), key=lambda one: one["raised_at"])
    for alarm in alarms:
        opened_s, raised_s = (datetime.fromisoformat(alarm[name]).timestamp() for name in ("opened_at", "raised_at"))
        mark = "marked as old" if alarm["is_old"] else "live"
        print(f"Smoke of {(now_s - opened_s) / 3600:4.1f} hours ago, {mark}: rang at {raised_s - sent_s:+.1f} s")
    sys.exit(sorted(one["is_old"] for one in alarms) != [False, True])


if __name__ == "__main__":
    main()
