"""Proposes a calibration from a view's skyline, and applies those that an admin accepts."""

import functools
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.db import IntegrityError, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.cameras.models import View
from plumewatch.apps.fleet.calibration import DECIMALS
from plumewatch.apps.fleet.changes import Changes
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.maps.models import Hindrance, Proposal, TerrainFile
from plumewatch.apps.maps.terrain import terrain_near
from plumewatch.core.errors import ConflictError, InputError, PictureError
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.skyline_fit import Horizon, Match, match_picture
from plumewatch.vision.health.night import sun_elevation

SEARCHED_PIXELS = 1280 * 960
LOW_SUN = 10
_one_at_a_time = threading.Lock()
"""A match takes a core for a second or more, and detection comes first."""
_horizon = functools.lru_cache(maxsize=8)(Horizon.cast)


def uncalibrated_views() -> QuerySet[View]:
    """Those that have a picture and terrain under their mast. A camera that turns has no one skyline."""
    latitude, longitude = OuterRef("camera__site__latitude"), OuterRef("camera__site__longitude")
    is_east, is_west = Q(west__lte=longitude), Q(east__gte=longitude)
    spans_date_line = Q(west__gt=F("east")) & (is_east | is_west)
    terrain = TerrainFile.objects.filter(
        (is_east & is_west) | spans_date_line, south__lte=latitude, north__gte=latitude
    )
    views = View.objects.watched().filter(Exists(terrain), pose_error=None, sweep=None, sector=None)
    return views.exclude(latest_frame=None)


def propose(*, view: View) -> Proposal:
    """In place of the view's last proposal. The view itself does not change."""
    site = view.camera.site
    if not (site.place and uncalibrated_views().filter(pk=view.pk).exists()):
        fault = _(
            "%s must be watched and not yet calibrated, and have a picture, one direction and terrain under its mast."
        )
        raise InputError(fault % view)
    proposal = Proposal(view=view, basis=Proposal.basis_of(view), frame_number=view.latest_frame_id or 0)
    if view.misaim:
        proposal.hindrance = Hindrance.MISAIMED
    else:
        with _one_at_a_time:
            _match(proposal, tuple(terrain_near(site.place)), site.place)
    try:
        with transaction.atomic():
            Proposal.objects.filter(view=view).delete()
            proposal.save()
    except IntegrityError as error:
        raise ConflictError(_("Someone else has just matched this view.")) from error
    return proposal


def accept_proposals(*, proposals: Sequence[Proposal], user: User) -> list[View]:
    """All or none."""
    if not proposals:
        raise InputError(_("Choose at least one proposal."))
    changes, views = Changes(), []
    for proposal in dict.fromkeys(proposals):
        if proposal.hindrance:
            raise InputError(_("Nothing was proposed for %s.") % proposal.view)
        if not proposal.is_current:
            raise ConflictError(_("%s has changed since it was matched, so nothing was accepted.") % proposal.view)
        fitted = {name: getattr(proposal, name) for name in ("azimuth", "fov", "tilt", "roll", "pose_error")}
        changes.calibrate(proposal.view, fitted | {"landmarks": []})
        views.append(proposal.view)
    changes.save(user=user, how=_("calibrated from the skyline"))
    Proposal.objects.filter(view__in=views).delete()
    return views


def _match(proposal: Proposal, files: tuple[Path, ...], mast: Place) -> None:
    view = proposal.view
    if not (horizon := _horizon(files, mast, view.camera.site.elevation_m)):
        proposal.hindrance = Hindrance.NO_TERRAIN
        return
    proposal.hindrance = Hindrance.NO_PICTURE
    for frame in _frames_to_try(view, mast):
        with suppress(FileNotFoundError, PictureError):
            match = match_picture(frame.picture().reduced(SEARCHED_PIXELS), horizon, view.field_of_view)
            proposal.frame_number, proposal.aspect = frame.pk, frame.aspect
            if not isinstance(match, Match):
                proposal.hindrance = match.value
                continue
            pose, proposal.hindrance, proposal.line = match.pose, "", match.line
            proposal.azimuth = round(pose.azimuth, DECIMALS) % 360
            proposal.fov = pose.fov if pose.fov == view.field_of_view else round(pose.fov, DECIMALS)
            proposal.tilt, proposal.roll = round(pose.tilt, DECIMALS), round(pose.roll, DECIMALS)
            proposal.pose_error = round(match.error, DECIMALS)
            return


def _frames_to_try(view: View, mast: Place) -> Iterator[Frame]:
    """The latest, and if the sun was low or down by then, one from the noon before."""
    if not (latest := view.latest_frame):
        return
    yield latest
    if sun_elevation(mast, latest.captured_at) < LOW_SUN:
        hours = (latest.captured_at - timedelta(hours=back) for back in range(1, 24))
        noon = max(hours, key=lambda time: sun_elevation(mast, time))
        frames = view.frames.filter(captured_at__range=(noon, latest.captured_at), is_spoilt=False).exclude(
            pk=latest.pk
        )
        yield from (frames.filter(received_at__gte=view.moved_at) if view.moved_at else frames).order_by("captured_at")[
            :1
        ]
