"""Sets a view's pose from landmarks that someone found on both the picture and the map."""

import math
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.incidents.grouping import update_bearings
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.cameras.models import View
from plumewatch.apps.health.inspection import accept_scene
from plumewatch.apps.maps.terrain import terrain_near
from plumewatch.core.errors import InputError
from plumewatch.vision.geometry.calibration import Landmark, calibrate
from plumewatch.vision.geometry.earth import apparent_elevation, turn
from plumewatch.vision.geometry.notation import decimal
from plumewatch.vision.geometry.panorama import Panorama
from plumewatch.vision.geometry.pinhole import Pose
from plumewatch.vision.geometry.relief import ground_heights

NEAREST_LANDMARK_M, FARTHEST_LANDMARK_M = 100, 200_000
GUESSED_FOV = 60.0
UNCHECKED_TURN = 3.0


def calibrate_view(*, view: View, landmarks: list[dict[str, Any]], user: User) -> View:
    """Each landmark has `x`, `y`, `place`, and an `altitude_m` unless the terrain is to give it."""
    site = view.camera.site
    if not site.place or not view.latest_frame:
        raise InputError(_("To be calibrated, a view needs a picture and its site needs a position."))
    files = terrain_near(site.place)
    panorama = Panorama.cast(files, site.place, site.elevation_m, [0]) if files else None
    eye_m = panorama.eye_m if panorama else math.nan if site.elevation_m is None else site.elevation_m
    latitudes, longitudes = np.array([one["place"] for one in landmarks]).T
    sighted = []
    for number, (one, ground_m) in enumerate(
        zip(landmarks, ground_heights(files, longitudes, latitudes), strict=True), 1
    ):
        bearing, distance_m = site.place.towards(one["place"])
        if not NEAREST_LANDMARK_M <= distance_m <= FARTHEST_LANDMARK_M:
            raise InputError(
                _("Landmark %(number)s must lie between 100 m and 200 km from the mast.") % {"number": number}
            )
        altitude_m = float(ground_m) if one["altitude_m"] is None else one["altitude_m"]
        elevation = float(apparent_elevation(altitude_m - eye_m, distance_m))
        sighted.append(Landmark(one["x"], one["y"], bearing, None if math.isnan(elevation) else elevation))

    guess = Pose(0, view.field_of_view or GUESSED_FOV, view.latest_frame.aspect, view.tilt or 0, view.roll)
    fit = calibrate(guess, sighted)
    if view.field_of_view is None and fit.pose.fov == GUESSED_FOV:
        raise InputError(_("The field of view is unknown, so it takes two landmarks, well apart across the picture."))
    before = view.pose()
    if before and view.pose_error and abs(turn(before.azimuth, fit.pose.azimuth)) > UNCHECKED_TURN and len(sighted) < 3:
        fault = _("Turning a calibrated view from %(old).1f° to %(new).1f° takes three landmarks.")
        raise InputError(fault % {"old": before.azimuth, "new": fit.pose.azimuth})
    view.azimuth, view.fov, view.roll, view.pose_error = fit.pose.azimuth, fit.pose.fov, fit.pose.roll, fit.error
    view.tilt = fit.pose.tilt if fit.knows_tilt else None
    view.landmarks = [
        one | {"place": decimal(one["place"]), "miss": round(miss, 2)}
        for one, miss in zip(landmarks, fit.misses, strict=True)
    ]
    view.save(update_fields=["azimuth", "fov", "tilt", "roll", "pose_error", "landmarks"])
    log_record(Action.CHANGED, view, user, f" ({_('calibrated')}: {_spelt(before)} → {_spelt(fit.pose)})")
    accept_scene(view)
    update_bearings(View.objects.filter(pk=view.pk))
    return view


def _spelt(pose: Pose | None) -> str:
    return (
        f"azimuth {pose.azimuth:.2f}, fov {pose.fov:.2f}, tilt {pose.tilt:.2f}, roll {pose.roll:.2f}" if pose else "?"
    )
