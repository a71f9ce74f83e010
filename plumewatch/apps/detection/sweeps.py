"""Stitches a sweep's pictures into frames of its sectors, which are then searched like any fixed camera's."""

import logging
from collections.abc import Callable
from itertools import count

from django.db import transaction

from plumewatch.apps.alarms.incidents.grouping import update_bearings
from plumewatch.apps.cameras.models import View
from plumewatch.apps.detection.results import count_fresh_start
from plumewatch.apps.frames.intake import commit_stitched, write_stitched
from plumewatch.apps.frames.models import Frame, FrameStatus, Sector, Sweep
from plumewatch.apps.frames.sweeps import LOOKS_BACK, picture_of, shows_turning, start_sweep
from plumewatch.core.database import best_effort
from plumewatch.vision.geometry.earth import on_compass, turn
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.sweeps import sectors

logger = logging.getLogger(__name__)

TURNS_FROM_HEADINGS = 2
"""One other heading is a camera that was knocked."""
LOOKED_FOR_EVERY = 5


def is_swept(frame: Frame) -> bool:
    """A camera that sends no `pan` is found out here, once its pictures stop matching."""
    view = frame.view
    if view.preset or frame.reported is not None:
        return False
    if hasattr(view, "sweep") or frame.pan is not None:
        return True
    is_worth_a_look = view.fresh_starts <= LOOKS_BACK or view.fresh_starts % LOOKED_FOR_EVERY == 0
    if view.fresh_starts < 2 or not is_worth_a_look:
        return False
    earlier = view.frames.filter(captured_at__lte=frame.captured_at).exclude(status=FrameStatus.PENDING)
    if not shows_turning(frame.picture(), earlier.order_by("-captured_at")[:LOOKS_BACK], TURNS_FROM_HEADINGS):
        return False
    logger.info("%s turns, so it is watched by sectors from now on", view.camera)
    start_sweep(view)
    view.refresh_from_db()
    return True


def place_frame(renew_lease: Callable[[], None], frame: Frame) -> FrameStatus:
    """A picture that cannot be placed counts against its view, which after a few says that it is not watched."""
    camera, sweep = frame.view.camera, Sweep.objects.get(view=frame.view)
    rows = {one.number: one for one in sweep.sectors.select_related("view__latest_frame")}
    state = sweep.state
    is_aimed_anew = _take_direction(state, rows)

    def shot(key: int) -> Picture | None:
        return picture_of(Frame.objects.filter(pk=key).first())

    archive = sectors.Archive(
        shot,
        lambda number: picture_of(rows[number].view.latest_frame),
        {number: bytes(one.reference) for number, one in rows.items()},
    )
    taken = sectors.Shot(frame.pk, frame.picture(), frame.captured_at.timestamp(), frame.pan)
    placement = sectors.place(state, taken, camera.fov, archive)
    outcome = FrameStatus.PROCESSED if placement.is_placed else FrameStatus.SKIPPED
    renew_lease()
    for sector in state.sectors:
        if sector.number not in rows:
            rows[sector.number] = _new_sector(sweep, sector.number)
    written = [write_stitched(rows[one.sector.number].view, one.jpeg, one.time_s, frame) for one in placement.frames]

    with transaction.atomic():
        renew_lease()
        sweep.state = state
        sweep.save()
        for sector in state.sectors:
            _keep(state, rows[sector.number], sector, archive.references[sector.number])
        for new, stitched in zip(written, placement.frames, strict=True):
            commit_stitched(new, is_watched=stitched.sector.is_established)
        Frame.objects.filter(pk=frame.pk).update(status=outcome)
        if (is_blind := not placement.is_placed or state.is_losing_pictures) or frame.view.fresh_starts:
            count_fresh_start(frame.view, is_fresh=is_blind)
    if is_aimed_anew:
        with best_effort(is_atomic=False):
            update_bearings(camera.views.all())
    return outcome


@transaction.atomic
def _new_sector(sweep: Sweep, number: int) -> Sector:
    """Under a name that no preset has, so that it inherits nobody's masks."""
    camera = sweep.view.camera
    taken = set(camera.views.values_list("preset", flat=True))
    preset = next(name for one in count(number) if (name := f"sector {one}") not in taken)
    return sweep.sectors.create(number=number, view=camera.views.create(preset=preset, is_watched=False))


def _take_direction(sweep: sectors.SweepState, rows: dict[int, Sector]) -> bool:
    """An admin who aims one sector has aimed them all. Whether one has."""
    for sector in sweep.sectors:
        row = rows[sector.number]
        if row.view.azimuth not in {None, row.azimuth} and sector.heading is not None:
            sweep.correction = turn(sector.heading, row.view.azimuth)
            return True
    return False


def _keep(sweep: sectors.SweepState, row: Sector, sector: sectors.Sector, reference: bytes) -> None:
    is_known = sector.heading is not None and (sector.pans or sweep.correction is not None)
    azimuth = on_compass((sector.heading or 0) + (sweep.correction or 0)) if is_known else None
    if azimuth != row.view.azimuth:
        # Unless an admin has changed it meanwhile.
        View.objects.filter(pk=row.view_id, azimuth=row.view.azimuth).update(azimuth=azimuth)
    if (azimuth, reference) != (row.azimuth, bytes(row.reference)):
        row.azimuth, row.reference = azimuth, reference
        row.save()
