"""The CPU time and the queries of every page, with 20,000 cameras on 5,000 masts.

    .venv/bin/python -m benchmarks.page_speed

Pages are asked for inside this process, on SQLite, so that the database's work counts too.
"""

import logging
import os
import random
import sys
import tempfile
import time

from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from benchmarks import season
from plumewatch.platform.startup import start_django

MASTS, CAMERAS_PER_MAST, PAGE_MS = 5000, 4, 200
VARIANTS = [
    *["/cameras/?troubled", "/cameras/?q=mast+49", "/cameras/?page=800", "/setup/?page=300", "/map/?place=40.05,-8"],
    *["/alarms/?first_day=", "/api/v1/map/masts/", "/api/v1/map/situation/", "/api/v1/cameras/", "/api/v1/sites/"],
]


def add_cameras() -> None:
    from plumewatch.apps.cameras.models import Camera, Site, View
    from plumewatch.apps.frames.models import Frame

    rng, now = random.Random(0), timezone.now()
    Site.objects.create(name="Ridge", latitude=40, longitude=-8).cameras.create(name="north", azimuth=0, fov=60)
    season.fill(40, 400)
    sites = Site.objects.bulk_create(
        Site(name=f"Mast {100 + n}", latitude=rng.uniform(36, 44), longitude=rng.uniform(-9, 3)) for n in range(MASTS)
    )
    cameras = Camera.objects.bulk_create(
        Camera(site=site, name=f"{site}-{n}", azimuth=90 * n, fov=90) for site in sites for n in range(CAMERAS_PER_MAST)
    )
    views = View.objects.bulk_create(View(camera=camera, heard_at=now) for camera in cameras)
    stored = Frame.objects.values("file", "width", "height").first() or {}
    Frame.objects.bulk_create(
        Frame(view=view, captured_at=now, received_at=now, repeat_key="0", status="judged", **stored) for view in views
    )
    with connection.cursor() as cursor:
        newest = f"SELECT MAX(id) FROM {Frame._meta.db_table} WHERE view_id = cameras_view.id"
        cursor.execute(f"UPDATE cameras_view SET latest_frame_id = ({newest})")


def cost(browser: Client, path: str) -> tuple[float, int, float] | None:
    """Milliseconds of CPU, queries and kilobytes, after a first call that compiles the templates."""
    if browser.get(path).status_code != 200:
        return None
    with CaptureQueriesContext(connection) as queries:
        started = time.process_time()
        answer = browser.get(path)
        return 1000 * (time.process_time() - started), len(queries), len(answer.content) / 1000


def main() -> None:
    from plumewatch.apps.accounts.models import User
    from plumewatch.apps.registry.models import StoredModel
    from plumewatch.apps.registry.storage import starting_model
    from tests.support.routes import served

    with transaction.atomic():
        add_cameras()
    # The page of a model that is not live has a box for each camera.
    StoredModel.objects.create(name="candidate", digest="0", facts=starting_model().facts)
    browser = Client()
    admin = User.objects.create(username="reader", role="admin")
    browser.force_login(admin, "django.contrib.auth.backends.ModelBackend")
    pages = [route.replace("#", "2") for route in served() if not route.startswith(("/api/", "/log", "/pyronear/"))]
    costs = {path: found for path in [*pages, "/log/", *VARIANTS] if (found := cost(browser, path))}
    print(f"{'':40}{'CPU ms':>8}{'queries':>9}{'kB':>7}")
    for path, (ms, queries, kilobytes) in sorted(costs.items(), key=lambda one: -one[1][0]):
        print(f"{path:40}{ms:8.0f}{queries:9}{kilobytes:7.0f}")
    sys.exit(max(costs.values())[0] > PAGE_MS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PLUMEWATCH_DATA"] = folder
        start_django()
        # Routes that need other records are refused, and left out.
        logging.disable(logging.ERROR)
        main()
