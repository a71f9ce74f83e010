"""The embedded platform's rate from upload to stored result. The cameras run on the same cores."""

import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.uploading import Uplink
from plumewatch.core.data_folder import DATABASE_FILE
from tests.support.installation import Installation

MOST_WAITING, AT_ONCE = 200, 20


def platform_rate(folder: Path) -> tuple[float, float]:
    """Frames per second, and the server's memory in MB at the end. Each folder in `folder` is one camera."""
    views = [sorted(view.iterdir()) for view in sorted(folder.iterdir())]
    uploads = [(camera, file) for turn in zip(*views, strict=True) for camera, file in enumerate(turn)]
    # Where it is noon, so that no grey picture is taken for night.
    longitude, names = 180 - 15 * time.gmtime().tm_hour, ["north", *(f"camera-{one}" for one in range(len(views)))]
    rows = "".join(f"\n{name},{name},{index / 10},{longitude}" for index, name in enumerate(names))
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Installation(Path(scratch), cameras=f"site,camera,latitude,longitude{rows}")) as platform,
        closing(sqlite3.connect(Path(scratch, "data", DATABASE_FILE))) as database,
    ):
        admin, link = platform.start().client("--role", "admin"), Uplink(platform.port)
        cameras = [one for one in platform.listed("cameras", page_size=1000) if one["name"] != "north"]
        tokens = [admin.post("tokens/", json={"camera": one["id"]}).json()["secret"] for one in cameras]

        def frames_that_are(status: str) -> int:
            return database.execute(f"SELECT count(*) FROM sequences_frame WHERE status = '{status}'").fetchone()[0]

        started = time.perf_counter()
        for first in range(0, len(uploads), AT_ONCE):
            # A longer backlog would be thinned.
            while frames_that_are("pending") > MOST_WAITING:
                time.sleep(0.05)
            for camera, file in uploads[first : first + AT_ONCE]:
                link.upload(tokens[camera], file.read_bytes(), captured_at=file.stem)
        while frames_that_are("pending"):
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        assert frames_that_are("judged") == len(uploads)
        return len(uploads) / seconds, platform.processes["web"].megabytes
