"""Random audits of quiet frames. Alarms only ever show what the model noticed; these show what it did not."""

import random
from datetime import timedelta

from django.db.models import Exists, Max, Min, OuterRef
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.curation.evidence import milliseconds
from plumewatch.apps.curation.models import Finding, SpotCheck
from plumewatch.apps.curation.services import add_stretch
from plumewatch.apps.frames.models import Frame, FrameStatus, Sequence, Tier
from plumewatch.apps.frames.services import keep_around
from plumewatch.core.database import alarms_lock
from plumewatch.core.errors import ConflictError, InputError
from plumewatch.core.scope import Scope
from plumewatch.vision.labels.sheets import Says, Stretch

DRAWN_AT_ONCE = 6
SHOWN = timedelta(minutes=8)
"""Before the drawn frame. Young smoke is seen by its movement."""


def draw(scope: Scope) -> list[SpotCheck]:
    """Those still unanswered stay, so that nobody can draw again until the easy ones come."""
    time = OuterRef("captured_at")
    kept = Sequence.objects.filter(view=OuterRef("view"), starts_at__lte=time, ends_at__gte=time)
    recent = scope.of(Frame.objects.filter(tier=Tier.RECENT))
    quiet = recent.filter(~Exists(kept), status=FrameStatus.PROCESSED, smoke=False).order_by("id")
    unanswered, span = scope.of(SpotCheck.objects.filter(finding="")), recent.aggregate(low=Min("id"), high=Max("id"))
    for _attempt in range(5 * DRAWN_AT_ONCE if span["low"] else 0):
        if unanswered.count() < DRAWN_AT_ONCE and (
            frame := quiet.filter(pk__gte=random.randint(span["low"], span["high"])).first()
        ):
            SpotCheck.objects.get_or_create(frame=frame)
    if not unanswered.exists():
        raise InputError(_("There are no quiet frames to draw from yet."))
    return list(unanswered.order_by("id"))


@alarms_lock()
def answer(*, check_id: int, finding: str, user: User) -> SpotCheck:
    """Its sequence is kept. Smoke is noted on the drawn frame alone, until someone outlines it."""
    check = SpotCheck.objects.select_related("frame__view").get(pk=check_id)
    if check.finding:
        raise ConflictError(_("%(user)s has already answered this one.") % {"user": check.user})
    time = check.frame.captured_at
    check.finding, check.user = finding, user
    check.sequence = keep_around(view=check.frame.view, first=time - SHOWN, last=time)
    check.save()
    if finding != Finding.UNSURE:
        first, says = (time - SHOWN, Says.CLEAR) if finding == Finding.CLEAR else (time, Says.SMOKE)
        add_stretch(sequence=check.sequence, stretch=Stretch(milliseconds(first), milliseconds(time), says), user=user)
    return check
