"""What each sensitivity would have given lately, and the choice of one."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.models import State
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.sensitivity.candidates import KEPT_FOR
from plumewatch.apps.sensitivity.models import Candidate
from plumewatch.vision.tracking.policy import SENSITIVITIES

LABELS = dict(zip(SENSITIVITIES, [_("Lowest"), _("Low"), _("Standard"), _("High"), _("Highest")], strict=True))
SHORTEST_RECORD = timedelta(hours=1)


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
    """For one camera or all, over the last week. Plumes that a mask or a snooze is quieting are left out."""
    cameras, now = _chosen(camera), timezone.now()
    since = max(cameras.aggregate(first=Min("added_at"))["first"] or now, now - KEPT_FOR)
    days = max(now - since, SHORTEST_RECORD) / timedelta(days=1)
    suspects = Candidate.objects.filter(noted_at__gte=since, **({"view__camera": camera} if camera else {}))
    counts = list(
        suspects.exclude(alarm__state=State.QUIETED)
        .values_list("rings_from")
        .annotate(all=Count("id"), fires=Count("id", filter=Q(alarm__state=State.CONFIRMED)))
    )
    using = Counter(cameras.values_list("sensitivity", flat=True))

    def level(sensitivity: int) -> Level:
        alarms = sum(count for rings_from, count, _ in counts if rings_from <= sensitivity)
        missed = sum(fires for rings_from, _, fires in counts if rings_from > sensitivity)
        return Level(sensitivity, str(LABELS[sensitivity]), using[sensitivity], alarms, alarms / days, missed)

    return Forecast(days, sum(fires for *_, fires in counts), [level(one) for one in reversed(SENSITIVITIES)])


@transaction.atomic
def choose(*, camera: Camera | None, sensitivity: int, user: User) -> None:
    _chosen(camera).update(sensitivity=sensitivity)
    log(Action.CHANGED, f"{camera or _('All cameras')} (sensitivity: {LABELS[sensitivity]})", user=user)


def _chosen(camera: Camera | None) -> QuerySet[Camera]:
    return Camera.objects.filter(pk=camera.pk) if camera else Camera.objects.all()
