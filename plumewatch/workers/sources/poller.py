"""Snapshots on a schedule, and a picture now and then from a stream."""

import time
from contextlib import closing

from plumewatch.apps.sources.errors import LoginError
from plumewatch.apps.sources.http import CameraClient
from plumewatch.apps.sources.streams import stream_pictures
from plumewatch.core.errors import InputError
from plumewatch.workers.sources.feed import CameraFeed
from plumewatch.workers.sources.schedule import next_turn


def poll_snapshots(feed: CameraFeed) -> None:
    connection = feed.connection
    with closing(CameraClient(connection)) as client:
        while not feed.stopped.is_set():
            try:
                feed.store(client.fetch(connection.url).content, is_live=True)
            except LoginError:
                raise
            except InputError as error:
                feed.report(str(error))
            now = time.time()
            feed.stopped.wait(next_turn(now, connection.interval_s, connection.pk) - now)


def sample_stream(feed: CameraFeed) -> None:
    due = 0.0
    with closing(stream_pictures(feed.connection)) as offers:
        for take in offers:
            if feed.stopped.is_set():
                return
            if (now := time.monotonic()) >= due:
                due = next_turn(now, feed.connection.interval_s, feed.connection.pk)
                feed.store(take(), is_live=True)
