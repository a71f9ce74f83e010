"""Sets a view's pose from landmarks that someone found on both the picture and the map."""

import math
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.cameras.models import View
from plumewatch.apps.fleet.changes import Changes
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
DECIMALS = 2
"""A hundredth of a degree is under 2 m at 10 km."""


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
    pose = fit.pose
    angles = {"azimuth": pose.azimuth, "fov": pose.fov, "tilt": pose.tilt, "roll": pose.roll, "pose_error": fit.error}
    fitted: dict[str, Any] = {name: round(angle, DECIMALS) for name, angle in angles.items()}
    fitted["azimuth"] %= 360
    fitted["tilt"] = fitted["tilt"] if fit.knows_tilt else None
    fitted["landmarks"] = [
        one | {"place": decimal(one["place"]), "miss": round(miss, DECIMALS)}
        for one, miss in zip(landmarks, fit.misses, strict=True)
    ]
    changes = Changes()
    changes.calibrate(view, fitted)
    accept_scene(view)
    changes.save(user=user, how=_("calibrated"))
    return view
