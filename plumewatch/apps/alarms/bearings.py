"""Gives an alarm its bearing and, with terrain, its range."""

import logging

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Health
from plumewatch.apps.maps.terrain import terrain_near
from plumewatch.core.errors import InputError
from plumewatch.vision.geometry.earth import Place, on_compass
from plumewatch.vision.geometry.panorama import sight_from

logger = logging.getLogger(__name__)

UNCALIBRATED_ERROR = 3.0


def set_bearing(alarm: Alarm) -> None:
    """Sets the fields, and leaves saving to the caller."""
    view, site, source = alarm.view, alarm.view.camera.site, (alarm.source_x, alarm.source_y)
    alarm.bearing = alarm.bearing_error = alarm.elevation = alarm.range_m = None
    # A picture from a stuck head stays misaimed, whatever the head does later.
    alarm.misaim = alarm.misaim if alarm.misaim == Health.STUCK else view.misaim
    if not (pose := view.pose(alarm.frame.aspect)):
        return
    aim = site.place or Place(0, 0), site.elevation_m, pose, source, view.pose_error or UNCALIBRATED_ERROR
    try:
        files = terrain_near(site.place) if site.place and view.tilt is not None and not alarm.misaim else []
        sight = sight_from(files, *aim)
    except (InputError, OSError):
        logger.exception("A terrain file cannot be read, so %s gives no range", view)
        sight = sight_from([], *aim)
    alarm.bearing, alarm.bearing_error = on_compass(sight.bearing), sight.error
    alarm.range_m, alarm.range_error_m = sight.range_m, sight.range_error_m
    alarm.elevation = None if view.tilt is None else float(pose.direction(*source)[1])
