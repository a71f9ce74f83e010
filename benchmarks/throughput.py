"""The embedded platform's rate from upload to stored result, and the CPU time that each frame takes.

    .venv/bin/python -m benchmarks.throughput [FOLDER...]

The footage is that of `speed`, which also times the rivals. The cameras run on the same cores. Each sends its next
frame once the last is acknowledged, and up to eight send at a time.
"""

import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.footage import link_views, write_views
from benchmarks.uploading import CONNECTIONS, Uplink, noon_longitude
from plumewatch.core.data_folder import DATABASE_FILE
from tests.support.installation import Installation

FRAMES, MANY_VIEWS = 2000, 200
MOST_WAITING, AT_ONCE = 60, 40


class Speed(NamedTuple):
    rate: float
    """Frames per second."""
    megabytes: float
    cpu_ms: float
    """For each frame. The cameras' own is left out."""


def cpu_s(pid: int) -> float:
    parent = psutil.Process(pid)
    return sum(sum(process.cpu_times()[:2]) for process in [parent, *parent.children(recursive=True)])


def platform_speed(folder: Path) -> Speed:
    """Each folder in `folder` is one camera."""
    views = [sorted(view.iterdir()) for view in sorted(folder.iterdir())]
    uploads = [(camera, file) for turn in zip(*views, strict=True) for camera, file in enumerate(turn)]
    longitude, names = noon_longitude(), ["north", *(f"camera-{one}" for one in range(len(views)))]
    rows = "".join(f"\n{name},{name},{index / 10},{longitude}" for index, name in enumerate(names))
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Installation(Path(scratch), cameras=f"site,camera,latitude,longitude{rows}")) as platform,
        closing(sqlite3.connect(Path(scratch, "data", DATABASE_FILE))) as database,
        ThreadPoolExecutor(min(len(views), CONNECTIONS)) as connections,
    ):
        admin, link = platform.start().client("--role", "admin"), Uplink(platform.port)
        cameras = [one for one in platform.listed("cameras", page_size=1000) if one["name"] != "north"]
        tokens = [admin.post("tokens/", json={"camera": one["id"]}).json()["secret"] for one in cameras]

        def frames_that_are(status: str) -> int:
            return database.execute(f"SELECT count(*) FROM sequences_frame WHERE status = '{status}'").fetchone()[0]

        def send(upload: tuple[int, Path]) -> None:
            camera, file = upload
            link.upload(tokens[camera], file.read_bytes(), captured_at=file.stem)

        server = platform.processes["web"]
        started, cpu_before_s = time.perf_counter(), cpu_s(server.pid)
        for first in range(0, len(uploads), AT_ONCE):
            # A longer backlog would be thinned.
            while frames_that_are("pending") > MOST_WAITING:
                time.sleep(0.05)
            list(connections.map(send, uploads[first : first + AT_ONCE]))
        while frames_that_are("pending"):
            time.sleep(0.02)
        seconds, used_s = time.perf_counter() - started, cpu_s(server.pid) - cpu_before_s
        assert frames_that_are("judged") == len(uploads)
        return Speed(len(uploads) / seconds, server.megabytes, 1000 * used_s / len(uploads))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        views = write_views(Path(scratch, "footage"), [Path(one) for one in sys.argv[1:]])
        for count in (1, MANY_VIEWS):
            speed = platform_speed(link_views(Path(scratch, str(count)), views, count, FRAMES // count))
            print(f"{count:3} views: {speed.rate:5.1f} frames/s, {speed.cpu_ms:4.1f} ms of CPU for each")


if __name__ == "__main__":
    main()
