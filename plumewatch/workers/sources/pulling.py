"""Snapshots on a schedule, and a picture now and then from a stream."""

import time
from contextlib import closing

from plumewatch.apps.sources.addresses import LoginError
from plumewatch.apps.sources.http import CameraClient
from plumewatch.apps.sources.streams import stream_pictures
from plumewatch.vision.errors import InputError
from plumewatch.workers.sources.inlet import Inlet
from plumewatch.workers.sources.schedule import next_turn


def poll_snapshots(inlet: Inlet) -> None:
    connection = inlet.connection
    with closing(CameraClient(connection)) as client:
        while not inlet.stopped.is_set():
            try:
                inlet.store(client.fetch(connection.url).content, is_live=True)
            except LoginError:
                raise
            except InputError as error:
                inlet.report(str(error))
            now = time.time()
            inlet.stopped.wait(next_turn(now, connection.interval_s, connection.pk) - now)


def sample_stream(inlet: Inlet) -> None:
    due = 0.0
    with closing(stream_pictures(inlet.connection)) as offers:
        for take in offers:
            if inlet.stopped.is_set():
                return
            if (now := time.monotonic()) >= due:
                due = next_turn(now, inlet.connection.interval_s, inlet.connection.pk)
                inlet.store(take(), is_live=True)
