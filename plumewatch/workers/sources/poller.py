"""Snapshots on a schedule, and a picture now and then from a stream."""

import time
from contextlib import closing

from plumewatch.apps.sources.errors import LoginError
from plumewatch.apps.sources.http import CameraClient
from plumewatch.apps.sources.streams import stream_pictures
from plumewatch.core.errors import InputError
from plumewatch.workers.sources.feed import CameraFeed, wall_time
from plumewatch.workers.sources.schedule import interval_now, next_turn

HANG_UP_FROM_S = 60.0
"""At this interval and above a stream is closed between pictures, since it costs data for as long as it is open."""


def poll_snapshots(feed: CameraFeed) -> None:
    connection = feed.connection
    with closing(CameraClient(connection, feed.count)) as client:
        while not feed.stopped.is_set():
            try:
                content = client.fetch(connection.url).content
                feed.store(content, is_live=True, arrived_at=wall_time(client.answered_at))
            except LoginError:
                raise
            except InputError as error:
                feed.report(str(error))
            now = time.time()
            feed.stopped.wait(next_turn(now, interval_now(connection), connection.pk) - now)


def sample_stream(feed: CameraFeed) -> None:
    while not feed.stopped.is_set():
        feed.stopped.wait(_sample_until_a_pause(feed) - time.monotonic())


def _sample_until_a_pause(feed: CameraFeed) -> float:
    """Gives the time at which the next picture is due."""
    connection, due = feed.connection, 0.0
    with closing(stream_pictures(connection, feed.count)) as offers:
        for offer in offers:
            if feed.stopped.is_set():
                break
            if (now := time.monotonic()) >= due:
                due = next_turn(now, interval_s := interval_now(connection), connection.pk)
                feed.store(offer(), is_live=True, arrived_at=wall_time(offer.at))
                if interval_s >= HANG_UP_FROM_S:
                    break
    return due
