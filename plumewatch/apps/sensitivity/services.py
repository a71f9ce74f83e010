"""What each sensitivity would have given lately, and the choice of one."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Count, Min, QuerySet
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.models import Alarm, State
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.sensitivity.candidates import KEPT_FOR
from plumewatch.apps.sensitivity.models import Candidate
from plumewatch.core.errors import NeedsConfirmationError
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.tracking.policy import SENSITIVITIES

LABELS = dict(zip(SENSITIVITIES, [_("Lowest"), _("Low"), _("Standard"), _("High"), _("Highest")], strict=True))
SHORTEST_RECORD = timedelta(hours=1)
SAME_PLUME_WITHIN = timedelta(minutes=15)


@dataclass(frozen=True)
class Level:
    sensitivity: int
    label: str
    cameras: int
    alarms: int
    alarms_per_day: float
    fires_missed: int


@dataclass(frozen=True)
class Forecast:
    days: float
    confirmed_fires: int
    levels: list[Level]


def forecast(camera: Camera | None) -> Forecast:
    """For one camera or all, over the last week. Plumes that a mask, a snooze or a burn quieted are left out."""
    cameras, now = _chosen(camera), timezone.now()
    since = max(cameras.aggregate(first=Min("added_at"))["first"] or now, now - KEPT_FOR)
    days = max(now - since, SHORTEST_RECORD) / timedelta(days=1)
    candidates = Candidate.objects.filter(noted_at__gte=since, view__camera__in=cameras, is_quieted=False)
    candidates = candidates.exclude(alarm__state=State.QUIETED)
    counts = list(candidates.values_list("rings_from").annotate(count=Count("id")))
    fires, using = _fires_found_from(cameras, candidates, since), Counter(cameras.values_list("sensitivity", flat=True))

    def level(sensitivity: int) -> Level:
        alarms = sum(count for rings_from, count in counts if rings_from <= sensitivity)
        missed = sum(rings_from is None or rings_from > sensitivity for rings_from in fires)
        return Level(sensitivity, str(LABELS[sensitivity]), using[sensitivity], alarms, alarms / days, missed)

    return Forecast(days, len(fires), [level(one) for one in reversed(SENSITIVITIES)])


def _fires_found_from(cameras: QuerySet[Camera], candidates: QuerySet[Candidate], since: datetime) -> list[int | None]:
    """For each confirmed alarm, the lowest level that opens it. None for one raised by hand that no level opens."""
    fires = Alarm.objects.filter(state=State.CONFIRMED, raised_at__gte=since, view__camera__in=cameras)
    by_view = defaultdict(list)
    for candidate in candidates.filter(view__in=fires.values("view")).select_related("alarm"):
        by_view[candidate.view_id].append(candidate)
    lowest = []
    for fire in fires:
        levels = [one.rings_from for one in by_view[fire.view_id] if _is_plume_of(one, fire)]
        # A Pyronear station's alarm has no candidate either, but opens at every level.
        if levels or not fire.model:
            lowest.append(min(levels, default=None))
    return lowest


def _is_plume_of(candidate: Candidate, fire: Alarm) -> bool:
    # By track, since a plume that rings anew after a rejection gets another alarm.
    if candidate.alarm and fire.track and candidate.alarm.track == fire.track:
        return True
    if fire.model or not (candidate.box and candidate.last_seen_at):
        return False
    first, last = fire.first_seen_at - SAME_PLUME_WITHIN, fire.last_seen_at + SAME_PLUME_WITHIN
    return candidate.first_seen_at <= last and candidate.last_seen_at >= first and fire.rises_from(Box(*candidate.box))


def set_apart() -> QuerySet[Camera]:
    """The cameras that are not at the commonest level. Of equally common levels, that is the nearest to Standard."""
    using = Counter(_chosen(None).values_list("sensitivity", flat=True))
    commonest = max(using, key=lambda level: (using[level], -abs(level)), default=0)
    return _chosen(None).exclude(sensitivity=commonest).order_by("name")


@transaction.atomic
def choose(
    *, camera: Camera | None, sensitivity: int, keep_own: bool = False, ask_first: bool = False, user: User
) -> None:
    """For one camera or all. With `keep_own`, all but those that are set apart."""
    cameras, label = _chosen(camera), LABELS[sensitivity]
    if not camera and keep_own:
        cameras = cameras.exclude(pk__in=set_apart())
    elif not camera and ask_first and (own := list(set_apart().exclude(sensitivity=sensitivity))):
        question = ngettext(
            "%(count)s camera has its own sensitivity: %(names)s. Set it to %(level)s too?",
            "%(count)s cameras have their own sensitivity: %(names)s. Set them to %(level)s too?",
            len(own),
        )
        names = Truncator(", ".join(f"{one} ({LABELS[one.sensitivity]})" for one in own)).chars(300)
        raise NeedsConfirmationError(question % {"count": len(own), "names": names, "level": label})
    before = ", ".join(str(LABELS[one]) for one in sorted(set(cameras.values_list("sensitivity", flat=True))))
    if cameras.exclude(sensitivity=sensitivity).update(sensitivity=sensitivity):
        which = camera or (_("All cameras but those set apart") if keep_own else _("All cameras"))
        log(Action.CHANGED, f"{which} (sensitivity: {before} → {label})", user=user)


def _chosen(camera: Camera | None) -> QuerySet[Camera]:
    return Camera.objects.filter(pk=camera.pk) if camera else Camera.objects.filter(archived_at=None)
