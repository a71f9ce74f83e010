"""The lifetime of the frames round rejected and quieted alarms. They are thinned first, and deleted later."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.incidents.models import Stage
from plumewatch.apps.alarms.models import Alarm, Detection, State
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.cameras.models import View
from plumewatch.apps.curation.models import Labelling, SpotCheck
from plumewatch.apps.datasets.models import Version
from plumewatch.apps.frames.models import Frame, Sequence, Tier
from plumewatch.apps.frames.services import LEAD_IN
from plumewatch.apps.health.models import Notice
from plumewatch.apps.operations.deletion import BATCH, deleting
from plumewatch.apps.operations.models import Retention
from plumewatch.vision.labels.frame_labels import Lesson

KEPT_BEFORE, KEPT_AFTER = timedelta(minutes=20), timedelta(minutes=5)
"""Round an alarm's opening. At a frame a minute that fills the longest replay that training makes of a false alarm."""
MINUTE_S, HOUR_S = 60, 3600
SWEPT_AT_ONCE, SIZES_SAMPLED = 100, 100


def sweep() -> None:
    """Looks at the next few sequences, going round them all, since a verdict or a label can change at any time."""
    retention = Retention.current()
    if not retention.deletes_rejected:
        return
    later = Sequence.objects.filter(pk__gt=retention.swept_to).order_by("pk")
    ids = list(later.values_list("pk", flat=True)[:SWEPT_AT_ONCE])
    span = OuterRef("starts_at"), OuterRef("ends_at")
    spare = _spare(Frame.objects.filter(view=OuterRef("view"), captured_at__range=span))
    for sequence in _expendable(Sequence.objects.filter(pk__in=ids)).filter(Exists(spare)):
        while batch := _unneeded(sequence)[:BATCH]:
            with deleting(batch) as (free, doomed):
                # Asked again, now that nobody can claim them.
                unneeded = set(_unneeded(sequence))
                doomed += [frame for frame in free if frame.pk in unneeded]
            if not doomed:
                break
    if (swept_to := ids[-1] if len(ids) == SWEPT_AT_ONCE else 0) != retention.swept_to:
        Retention.objects.update_or_create({"swept_to": swept_to}, pk=retention.pk)


def choose(*, deletes_rejected: bool, user: User | None = None) -> None:
    retention = Retention.current()
    if retention.deletes_rejected != deletes_rejected:
        Retention.objects.update_or_create({"deletes_rejected": deletes_rejected}, pk=retention.pk)
        spelt = {True: _("thinned, then deleted"), False: _("kept for ever")}
        change = f"{spelt[retention.deletes_rejected]} → {spelt[deletes_rejected]}"
        log(Action.CHANGED, _("Frames of rejected alarms: %s") % change, user=user)


@dataclass(frozen=True)
class Backlog:
    sequences: int
    bytes: int
    """An estimate, from the newest sequences."""


def backlog() -> Backlog:
    """What lies in the sequences that may be thinned."""
    sequences = _expendable(Sequence.objects.all())
    sample = [
        one.frames.aggregate(bytes=Sum("size"))["bytes"] or 0 for one in sequences.order_by("-pk")[:SIZES_SAMPLED]
    ]
    count = sequences.count()
    return Backlog(count, sum(sample) * count // max(len(sample), 1))


def _expendable(sequences: QuerySet[Sequence]) -> QuerySet[Sequence]:
    """Those with nothing but rejected and quieted alarms, that no fire, label or dataset version needs."""
    alarms = Alarm.objects.filter(sequence=OuterRef("pk"))
    is_of_no_fire = Q(incident=None) | Q(incident__state=Stage.DISMISSED)
    is_false = Q(state__in=[State.REJECTED, State.QUIETED], lesson__in=[Lesson.NONE, Lesson.NEGATIVE]) & is_of_no_fire
    holders: list[Any] = [alarms.exclude(is_false), Labelling.objects, SpotCheck.objects, Version.held.through.objects]
    # One that starts before any alarm would have started it was kept by hand.
    founding = alarms.filter(first_seen_at__lt=OuterRef("starts_at") + LEAD_IN + timedelta(seconds=1))
    return sequences.filter(Exists(founding), *(~Exists(rows.filter(sequence=OuterRef("pk"))) for rows in holders))


def _spare(frames: QuerySet[Frame]) -> QuerySet[Frame]:
    """Those that are past the time for which every frame is kept, and that no record shows."""
    showing: list[Any] = [Alarm.objects, Notice.objects, SpotCheck.objects]
    shown = [rows.filter(frame=OuterRef("pk")) for rows in showing] + [View.objects.filter(latest_frame=OuterRef("pk"))]
    return frames.filter(*(~Exists(rows) for rows in shown), tier=Tier.HELD)


def _unneeded(sequence: Sequence) -> list[int]:
    """Sequences may share frames, so each frame is weighed against all that hold it."""
    sharing = Sequence.objects.filter(
        view=sequence.view_id, starts_at__lte=sequence.ends_at, ends_at__gte=sequence.starts_at
    )
    expendable = _expendable(sharing).values("pk")
    held = list(sharing.exclude(pk__in=expendable).values_list("starts_at", "ends_at"))
    # A reviewed rejection is a label, which the next dataset version will take in.
    is_wanted = Q(lesson=Lesson.NEGATIVE) | Q(heard_at__gte=timezone.now() - timedelta(settings.KEEP_REJECTED_DAYS))
    wanted = Alarm.objects.filter(is_wanted, sequence__in=expendable)
    openings = [
        (first_seen_at - KEPT_BEFORE, opened_at + KEPT_AFTER)
        for first_seen_at, opened_at in wanted.values_list("first_seen_at", "opened_at")
    ]
    # Those with a box first, since a box is what training learns from.
    is_boxed = Exists(Detection.objects.filter(frame=OuterRef("pk"), alarm__isnull=False))
    frames = list(sequence.frames.order_by(is_boxed.desc(), "captured_at", "pk").values_list("pk", "captured_at"))
    kept = _one_in_each(MINUTE_S, (frame for frame in frames if _is_within(frame[1], openings)))
    if openings:
        kept |= _one_in_each(HOUR_S, sorted(frames, key=lambda frame: frame[0] not in kept))
    spare = _spare(sequence.frames).values_list("pk", "captured_at")
    return [pk for pk, time in spare if pk not in kept and not _is_within(time, held)]


def _is_within(time: datetime, spans: list[tuple[datetime, datetime]]) -> bool:
    return any(start <= time <= end for start, end in spans)


def _one_in_each(seconds: int, frames: Iterable[tuple[int, datetime]]) -> set[int]:
    firsts: dict[float, int] = {}
    for pk, time in frames:
        firsts.setdefault(time.timestamp() // seconds, pk)
    return set(firsts.values())
