"""Notices a camera's clock that stands still, or starts again at each wake.

Evidence of smoke is gathered over capture time, so by such a clock no alarm would ever open. A clock that is
merely wrong still runs, and so do those of a backlog and a replay, which may arrive at any pace.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise, takewhile
from typing import NamedTuple

from plumewatch.apps.cameras.models import Footage, View
from plumewatch.apps.frames.models import Frame
from plumewatch.core.rows import prepared

PAUSE = timedelta(seconds=10)
"""Pictures that arrive closer together are of one wake."""
WAKES_DIFFER_BY = timedelta(minutes=2)
LONG_AGO = timedelta(days=30)
FRAMES_COMPARED, FRAMES_COMPARED_FIRST = 40, 4
PACE_VARIES = 0.25


class Reading(NamedTuple):
    stated_at: datetime
    arrived_at: datetime
    was_replaced: bool = False


def keeps_pace(earlier: tuple[float, float], later: tuple[float, float]) -> bool:
    """Each is a frame's time of capture and of arrival. Live frames keep pace whatever their clock says."""
    taken_s, arrived_s = later[0] - earlier[0], later[1] - earlier[1]
    return abs(arrived_s - taken_s) <= PACE_VARIES * taken_s


def has_stuck_clock(view: View, stated_at: datetime, arrived_at: datetime) -> bool:
    if abs(arrived_at - stated_at) < PAUSE or view.camera.footage != Footage.LIVE:
        return False
    earlier = [_reading(*row) for row in _last_few(view.pk)]
    if all(abs(one.stated_at - stated_at) <= WAKES_DIFFER_BY for one in earlier):
        earlier = [_reading(*row) for row in _last_many(view.pk)]
    return is_stuck(Reading(stated_at, arrived_at), earlier)


_times = Frame.objects.order_by("-id").values_list("stated_at", "captured_at", "received_at")
_last_few = prepared(lambda view_id: _times.filter(view=view_id)[:FRAMES_COMPARED_FIRST])
_last_many = prepared(lambda view_id: _times.filter(view=view_id)[:FRAMES_COMPARED])


def _reading(stated_at: datetime | None, captured_at: datetime, received_at: datetime) -> Reading:
    return Reading(stated_at, captured_at, was_replaced=True) if stated_at else Reading(captured_at, received_at)


def is_stuck(new: Reading, earlier: Sequence[Reading]) -> bool:
    """`earlier` has the last to arrive first."""
    if not earlier:
        return False
    last = earlier[0]
    ran, waited = new.stated_at - last.stated_at, new.arrived_at - last.arrived_at
    if _was_never_set(new) and _was_never_set(last):
        # Only pictures that come faster than they were taken need such a clock, for the time between them.
        return ran <= 2 * waited if waited >= PAUSE else last.was_replaced and ran <= PAUSE
    if not ran:
        return waited >= PAUSE or last.was_replaced
    run = [new, *takewhile(lambda one: abs(one.stated_at - new.stated_at) <= WAKES_DIFFER_BY, earlier)]
    stated = [one.stated_at for one in run]
    is_losing_time = max(stated) - min(stated) < (new.arrived_at - run[-1].arrived_at) / 2
    # Once may be a link that was down, or a picture that was sent again.
    return is_losing_time and sum(_stood_still(*pair) for pair in pairwise(run)) >= 2


def _stood_still(later: Reading, before: Reading) -> bool:
    """A small step forwards counts only on a date long past: it may be a patrol's pictures on a slow link."""
    least_step = PAUSE if later.arrived_at - later.stated_at > LONG_AGO else timedelta(0)
    return later.arrived_at - before.arrived_at >= PAUSE and later.stated_at - before.stated_at <= least_step


def _was_never_set(reading: Reading) -> bool:
    """Cameras start on some 1 January, which in another zone is the day before."""
    day = reading.stated_at
    is_first_day = day.year <= 2000 or (day.month, day.day) in {(12, 31), (1, 1)}
    return is_first_day and reading.arrived_at - day > LONG_AGO
