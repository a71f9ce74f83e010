"""Gives an alarm its bearing and, with terrain, its range."""

import logging

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Health, View
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.frames.sweeps import sweep_of
from plumewatch.apps.maps.terrain import terrain_near
from plumewatch.core.errors import InputError
from plumewatch.vision.geometry.earth import Place, on_compass
from plumewatch.vision.geometry.panorama import sight_from
from plumewatch.vision.geometry.pinhole import Pose

logger = logging.getLogger(__name__)

UNCALIBRATED_ERROR = 3.0


def set_bearing(alarm: Alarm) -> None:
    """Sets the fields, and leaves saving to the caller."""
    view, site, source = alarm.view, alarm.view.camera.site, (alarm.source_x, alarm.source_y)
    alarm.bearing = alarm.bearing_error = alarm.elevation = alarm.range_m = None
    # A picture from a stuck head stays misaimed, whatever the head does later.
    alarm.misaim = alarm.misaim if alarm.misaim == Health.STUCK else view.misaim
    if not (aimed := _aim(view, alarm.frame, source)):
        return
    pose, source = aimed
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


def _aim(view: View, frame: Frame, source: tuple[float, float]) -> tuple[Pose, tuple[float, float]] | None:
    """The frame's pose, and where a pinhole camera would show the source."""
    pose, sweep, fov = view.pose(frame.aspect), sweep_of(view), view.field_of_view
    # The azimuth of a camera that turns says nothing of any one picture.
    if not pose or (sweep and sweep.view_id == view.pk):
        pose = None if frame.pan is None or fov is None else Pose(frame.pan, fov, frame.aspect)
    if pose and sweep and not view.pose_error and sweep.lens.is_panoramic:
        across = sweep.lens.angle(2 * source[0] - 1)
        source = float(Pose(0, pose.fov, pose.aspect).point(across, 0)[0]), source[1]
    return (pose, source) if pose else None
