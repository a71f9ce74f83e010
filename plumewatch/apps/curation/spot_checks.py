"""Random audits of quiet frames. Alarms only ever show what the model noticed; these show what it did not."""

import random
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from django.db.models import Exists, Max, Min, OuterRef, QuerySet
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.curation.evidence import Evidence, milliseconds
from plumewatch.apps.curation.models import Finding, SpotCheck
from plumewatch.apps.curation.services import locked, store_sheet
from plumewatch.apps.frames.models import Frame, FrameStatus, Sequence, Tier
from plumewatch.apps.frames.services import keep_around
from plumewatch.core.database import alarms_lock
from plumewatch.core.errors import ConflictError, InputError
from plumewatch.core.scope import Scope
from plumewatch.vision.labels.sheets import Says, Stretch
from plumewatch.vision.labels.stretches import Said, combine, more_cautious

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
def answer(*, check_id: int, finding: str, user: User, corrects: str = "") -> SpotCheck:
    """Its sequence is kept. An answer that stands gives way only to one that names it in `corrects`."""
    check = SpotCheck.objects.select_related("frame__view").get(pk=check_id)
    if check.finding == finding:
        return check
    if check.finding not in {"", corrects}:
        standing = {"user": check.user, "finding": check.get_finding_display()}
        raise ConflictError(_("%(user)s has already answered this one: %(finding)s.") % standing)
    time, earlier = check.frame.captured_at, _labels_of(check)
    check.finding, check.user = finding, user
    check.sequence = check.sequence or keep_around(view=check.frame.view, first=time - SHOWN, last=time)
    check.save()
    if earlier or _labels_of(check):
        labelling = locked(check.sequence)
        sheet = labelling.sheet
        others = combine(lambda said, old: None if _is_same(said, old) else said, sheet.stretches, earlier)
        # A quick look that finds nothing does not undo smoke that someone marked in those minutes.
        store_sheet(labelling, replace(sheet, stretches=combine(more_cautious, others, _labels_of(check))), user)
    return check


def not_outlined(checks: QuerySet[SpotCheck]) -> Iterator[SpotCheck]:
    """Those that found smoke which still has no outline, the newest first."""
    for check in checks.filter(finding=Finding.SMOKE).select_related("sequence__labelling").order_by("-id"):
        assert check.sequence
        plumes, times = check.sequence.labelling.sheet.plumes, [milliseconds(check.frame.captured_at)]
        # Its own sheet settles most of them with no further query.
        if not any(any(plume.shapes(times)) for plume in plumes if plume.alarm is None):
            frame = Evidence.of(check.sequence).frames[check.frame_id]
            if frame.has_smoke and not frame.marks:
                yield check


def _labels_of(check: SpotCheck) -> list[Stretch]:
    """Smoke is noted on the drawn frame alone, until someone outlines it."""
    at, who = milliseconds(check.frame.captured_at), check.user.username if check.user else ""
    if check.finding == Finding.CLEAR:
        return [Stretch(milliseconds(check.frame.captured_at - SHOWN), at, Says.CLEAR, who=who)]
    return [Stretch(at, at, Says.SMOKE, who=who)] if check.finding == Finding.SMOKE else []


def _is_same(first: Said, second: Said) -> bool:
    return bool(first and second and (first.says, first.who) == (second.says, second.who))
