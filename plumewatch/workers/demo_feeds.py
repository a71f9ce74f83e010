"""The demo's cameras: simulated ones, or recorded footage. Both store frames as any real camera does."""

import itertools
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from plumewatch.apps.cameras.models import Camera, Footage, Site, View
from plumewatch.apps.fleet.columns import LAYOUT
from plumewatch.apps.fleet.imports import import_fleet
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.frames.services import pending_frames
from plumewatch.apps.maps.terrain import add_terrain
from plumewatch.core.errors import PictureError
from plumewatch.core.tables import read_table
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import encode_jpeg
from plumewatch.vision.recordings.sources import Source, camera_list_near, is_named_for
from plumewatch.vision.simulator.network import SimulatedView, simulated_network
from plumewatch.vision.simulator.terrain import place_of

logger = logging.getLogger(__name__)

Feed = Callable[[threading.Event], None]
"""Runs until the event is set."""

BACK_FILL, BURNING_FOR = timedelta(minutes=16), timedelta(minutes=6)
BACK_FILL_STEP, BACK_FILL_PAUSE_S = timedelta(seconds=40), 0.35
LIVE_PAUSE_S = 15.0
REPLAY_PAUSE_S = 0.6


def simulated_feed() -> Feed:
    """It hurries through the last quarter of an hour, in which a fire starts, and then keeps real time."""
    views = [(view, _register(view)) for view in simulated_network()]
    heights = views[0][0].terrain.write_geotiff(settings.DATA_FOLDER / "simulated.tif")
    add_terrain(heights, "Simulated hills")

    def feed(stopped: threading.Event) -> None:
        ignition, time = timezone.now() - BURNING_FOR, timezone.now() - BACK_FILL
        while not stopped.is_set():
            for view, camera in views:
                content = encode_jpeg(view.picture((time - ignition) / timedelta(minutes=1)))
                store_frame(camera=camera, content=content, preset=view.preset, captured_at=time)
            _pause(stopped, BACK_FILL_PAUSE_S if time + BACK_FILL_STEP < timezone.now() else LIVE_PAUSE_S)
            time = min(time + BACK_FILL_STEP, timezone.now())

    return feed


def replayed_feed(sources: Sequence[Source], folder: Path) -> Feed:
    """All sources side by side, with their own capture times, as fast as a person can follow.

    A `cameras.csv` in the folder, or beside it, places those whose names end in one of its cameras.
    """
    if listed := camera_list_near(folder):
        import_fleet(read_table(listed.read_bytes(), LAYOUT)).raise_faults()
    known = list(Camera.objects.select_related("site").order_by("name"))
    Camera.objects.all().delete()
    cameras = [_recorded(source, known) for source in sources]

    def feed(stopped: threading.Event) -> None:
        for frames in itertools.zip_longest(*(_thinned(source) for source in sources)):
            if stopped.is_set():
                return
            for camera, frame in zip(cameras, frames, strict=True):
                if frame:
                    _replay(camera, frame)
            _pause(stopped, REPLAY_PAUSE_S)
        logger.info("The replay has ended. The console stays up until you press Ctrl+C.")

    return feed


def _register(view: SimulatedView) -> Camera:
    latitude, longitude = place_of(view.lens.position)
    place = {
        "latitude": round(latitude, 6),
        "longitude": round(longitude, 6),
        "elevation_m": round(view.lens.position[2]),
    }
    site, _ = Site.objects.get_or_create(name=view.site, defaults=place)
    aim = {"azimuth": round(view.lens.azimuth % 360, 2)}
    of_camera, of_view = ({}, aim) if view.preset else (aim, {})
    camera, _ = site.cameras.get_or_create(
        defaults=of_camera, name=view.camera, fov=view.lens.fov, footage=Footage.SIMULATED
    )
    View.objects.create(camera=camera, preset=view.preset, tilt=view.lens.tilt, pose_error=0.2, **of_view)
    return camera


def _recorded(source: Source, known: list[Camera]) -> Camera:
    names = source.name, source.label, *reversed(source.folders)
    like = next((one for name in names for one in known if is_named_for(name, one.name)), None)
    site = like.site if like else Site.objects.get_or_create(name="Recordings")[0]
    aim = {"azimuth": like.azimuth, "fov": like.fov} if like else {}
    return site.cameras.create(name=source.name[-100:], footage=Footage.REPLAYED, **aim)


def _thinned(source: Source) -> Iterator[Frame]:
    """At most a frame every 20 s of scene time, or a picture a second would replay in slow motion."""
    last_s = float("-inf")
    for frame in source.frames():
        if frame.clock_s - last_s >= 19.9:
            last_s = frame.clock_s
            yield frame


def _replay(camera: Camera, frame: Frame) -> None:
    content = frame.picture.content
    try:
        store_frame(
            camera=camera,
            content=content if isinstance(content, bytes) else encode_jpeg(content, 95),
            captured_at=frame.scene_time,
        )
    except PictureError as error:
        logger.warning("Skipped %s/%s: %s", camera, frame.name, error)


def _pause(stopped: threading.Event, seconds: float) -> None:
    """Also until detection has caught up, so that a slow machine skips nothing."""
    stopped.wait(seconds)
    while pending_frames().exists() and not stopped.wait(0.1):
        pass
