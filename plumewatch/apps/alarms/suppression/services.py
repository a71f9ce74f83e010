from datetime import datetime, timedelta
from typing import Any

import shapely
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.models import NEAR, REPEAT_WITHIN, Alarm
from plumewatch.apps.alarms.suppression.models import Kind, Suppression
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.cameras.models import View
from plumewatch.core.database import alarms_lock
from plumewatch.core.errors import InputError, NotAllowedError
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.imaging.boxes import Box

REJECTION_LASTS = timedelta(minutes=30)
LONGEST_SNOOZE_MIN = 24 * 60
LONGEST_BURN = timedelta(days=7)
MOST_MASKED = 0.5


def suppress_spot(kind: Kind, alarm: Alarm, user: User, lasts: timedelta) -> Suppression:
    source = Box(alarm.source_x, alarm.source_y, alarm.source_x, alarm.source_y)
    now, spot = timezone.now(), Box.around([alarm.box, source]).grown(NEAR, NEAR).clipped()
    return Suppression.objects.create(
        kind=kind,
        created_by=user,
        starts_at=now,
        ends_at=now + lasts,
        view=alarm.view,
        outline=_corners(spot),
        alarm=alarm,
        plume_area=alarm.largest_area,
        seen_until=alarm.view.latest_frame.captured_at if alarm.view.latest_frame else alarm.last_seen_at,
    )


def add_mask(*, view: View, outline: list[list[float]], user: User, note: str = "") -> Suppression:
    shape = shapely.Polygon(outline)
    if not shape.is_valid or not shape.area:
        raise InputError(_("The outline must enclose an area, and may not cross itself."))
    others = view.suppressions.filter(kind=Kind.MASK, ends_at=None).values_list("outline", flat=True)
    if shapely.union_all([shape, *map(shapely.Polygon, others)]).area > MOST_MASKED:
        raise InputError(
            _("Masks may cover at most half of a view. With more, a fire could hardly spread beyond them.")
        )
    return _add(Kind.MASK, user, view=view, outline=outline, note=note)


def snooze_view(*, view: View, minutes: int, user: User, box: list[float] | None = None, note: str = "") -> Suppression:
    sector = Box(*box) if box else Box(0, 0, 1, 1)
    if sector.width <= 0 or sector.height <= 0:
        raise InputError(_("A box runs from its top left corner to its bottom right one."))
    ends_at = timezone.now() + timedelta(minutes=minutes)
    return _add(Kind.SNOOZE, user, view=view, outline=_corners(sector), ends_at=ends_at, note=note)


def plan_burn(
    *, place: Place, radius_m: float, starts_at: datetime, ends_at: datetime, user: User, note: str = ""
) -> Suppression:
    if not timedelta(0) < ends_at - starts_at <= LONGEST_BURN:
        raise InputError(_("A burn must end after it starts, and within 7 days."))
    return _add(Kind.BURN, user, **place._asdict(), radius_m=radius_m, starts_at=starts_at, ends_at=ends_at, note=note)


def end(*, suppression: Suppression, user: User) -> None:
    """A plume that it held rings with its next frame."""
    planner = suppression.created_by.scope
    if suppression.kind == Kind.BURN and planner.within(user.scope).sites != planner.sites:
        raise NotAllowedError(_("This burn is also for sites that are not yours."))
    if (
        Suppression.objects.filter(pk=suppression.pk)
        .exclude(ends_at__lte=timezone.now())
        .update(ends_at=timezone.now())
    ):
        log(Action.REMOVED, suppression, user=user)


@alarms_lock()
def _add(kind: Kind, user: User, *, ends_at: datetime | None = None, **fields: Any) -> Suppression:
    """A double click adds one. A second, left behind when the first is ended, would go on hiding smoke."""
    same = Suppression.objects.standing().filter(kind=kind, created_by=user, **fields)
    ends_alike = Q(ends_at__range=(ends_at - REPEAT_WITHIN, ends_at)) if ends_at else Q()
    if earlier := same.filter(ends_alike, created_at__gte=timezone.now() - REPEAT_WITHIN).first():
        return earlier
    suppression = Suppression.objects.create(kind=kind, created_by=user, ends_at=ends_at, **fields)
    log(Action.ADDED, suppression, user=user)
    return suppression


def _corners(box: Box) -> list[list[float]]:
    return [[box.x0, box.y0], [box.x1, box.y0], [box.x1, box.y1], [box.x0, box.y1]]
