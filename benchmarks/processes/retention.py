"""What retention costs as a network grows, up to 10,000 cameras of eight views.

    .venv/bin/python -m benchmarks.processes.retention [--cluster]

Each view has four hourly frames, and two that have just grown old. They are rows without files, so deleting files is
left out. A batch's transaction is what others may have to wait for: on SQLite every writer, and else only its views.
"""

import os
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import timedelta
from typing import Any

from django.db import connection
from django.utils import timezone

from plumewatch.platform.startup import start_django
from tests.support.servers import Postgres

VIEWS, PRESETS, BATCHES = (2000, 80_000), 8, 10


def grow_to(views: int) -> None:
    from plumewatch.apps.cameras.models import Camera, Site, View
    from plumewatch.apps.frames.models import Frame

    site, known = Site.objects.get_or_create(name="Mast")[0], View.objects.count()
    cameras = Camera.objects.bulk_create(Camera(site=site, name=f"c{n}") for n in range(known, views, PRESETS))
    View.objects.bulk_create((View(camera=one, preset=str(n)) for one in cameras for n in range(PRESETS)), 2000)
    hour = timezone.now().replace(minute=0) - timedelta(hours=75)
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {Frame._meta.db_table}")
        for minute, tier in [*((-60 * n, "hourly") for n in (3, 2, 1, 0)), (1, "recent"), (2, "recent")]:
            at = connection.ops.adapt_datetimefield_value(hour + timedelta(minutes=minute))
            cursor.execute(
                f"INSERT INTO {Frame._meta.db_table} (view_id, captured_at, received_at, repeat_key, tier, digest,"
                " file, width, height, size, is_spoilt, status, attempts) SELECT id, %s, %s, %s, %s, '',"
                f" 'frames/' || id, 1, 1, 1, false, 'judged', 0 FROM {View._meta.db_table}",
                [at, at, str(minute), tier],
            )
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")


def one_batch() -> tuple[float, float, float]:
    """Milliseconds in all, of this process's CPU, and inside its transaction."""
    from plumewatch.apps.frames.models import Tier
    from plumewatch.apps.operations.retention import _clear

    inside = []

    def note(execute: Any, *query: Any) -> Any:
        if connection.in_atomic_block and not inside:
            inside.append(time.perf_counter())
            connection.on_commit(lambda: inside.append(time.perf_counter()))
        return execute(*query)

    started, cpu_before = time.perf_counter(), time.process_time()
    with connection.execute_wrapper(note):
        assert _clear(Tier.RECENT, timezone.now() - timedelta(hours=72), keeps_hourly=True)
    seconds = time.perf_counter() - started, time.process_time() - cpu_before, inside[1] - inside[0]
    return 1000 * seconds[0], 1000 * seconds[1], 1000 * seconds[2]


def main() -> None:
    with ExitStack() as stack:
        os.environ["PLUMEWATCH_DATA"] = stack.enter_context(tempfile.TemporaryDirectory())
        if "--cluster" in sys.argv:
            os.environ["DATABASE_URL"] = stack.enter_context(closing(Postgres())).new_database()
        start_django()
        from plumewatch.apps.operations.deletion import BATCH

        for views in VIEWS:
            grow_to(views)
            taken, cpu, held = map(statistics.median, zip(*(one_batch() for _ in range(BATCHES)), strict=True))
            print(f"{views:6} views: {1000 * BATCH / taken:.0f} frames/s. A batch of {BATCH} takes", end=" ")
            print(f"{taken:.0f} ms, {cpu:.0f} ms of this process's CPU, and {held:.0f} ms in its transaction.")
        connection.close()


if __name__ == "__main__":
    main()
