"""Alarms at chosen places, recorded as the detector's would be, without running it."""

from datetime import timedelta

from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Site
from plumewatch.apps.detection.results import record
from plumewatch.apps.frames.intake import store_frame
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.pipeline import Decision
from plumewatch.vision.tracking.tracker import Hold, Track, Tracker
from tests.support import footage

WEST, EAST = Place(40, -8.1), Place(40, -7.9)
FIRE, OTHER_FIRE = Place(40.06, -8.03), Place(40.09, -7.97)


class Mast:
    def __init__(self, name, place, camera=None, facing=FIRE):
        site, _ = Site.objects.get_or_create(name=name, timezone="Europe/Lisbon", **place._asdict())
        self.camera = site.cameras.create(name=camera or name.lower(), azimuth=place.towards(facing)[0], fov=90)
        self.facing = facing
        self.view, self.start = self.camera.views.create(pose_error=0.2), timezone.now()

    def x_of(self, fire):
        return float(self.view.pose().point(self.camera.site.place.towards(fire)[0], 0)[0])

    def sees(self, fire=FIRE, *, minute=0, size=0.02, drift=0.0, track=1, is_held=False):
        """Returns the alarm that follows the plume."""
        time, x = self.start + timedelta(minutes=minute), self.x_of(fire)
        frame, _ = store_frame(camera=self.camera, content=footage.jpeg(), captured_at=time)
        box = Box(x - size / 2, 0.5 - size, x + size / 2, 0.5).moved(drift, 0)
        plume = Track(box, box, 0.9, time.timestamp(), time.timestamp(), track, hold=Hold(0, 1) if is_held else None)
        decision = Decision(0.9, True, (Detection(box, 0.9, track),), (), None, None, {track: (x + drift, 0.5)})
        record(frame=frame, decision=decision, tracker=Tracker((plume,)), model="scripted")
        return Alarm.objects.filter(view=self.view, track=track).latest("id")
