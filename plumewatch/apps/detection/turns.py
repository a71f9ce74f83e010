"""The views that a worker holds at one time, under one lease, and the commits that store their results."""

import logging
import time
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from plumewatch.apps.cameras.models import View
from plumewatch.apps.detection import shadow, timelines
from plumewatch.apps.detection.backlog import OVERLOADED_AFTER_S
from plumewatch.apps.detection.models import ViewLease
from plumewatch.apps.detection.processing import Progress, Run
from plumewatch.apps.detection.results import count_fresh_start, record_all
from plumewatch.apps.frames.models import Frame, FrameStatus
from plumewatch.apps.health.inspection import ViewHealth, keep_health
from plumewatch.apps.registry.detectors import promoted_for
from plumewatch.apps.registry.models import Deployment
from plumewatch.apps.sensitivity.candidates import record_candidates
from plumewatch.core import metrics
from plumewatch.core.database import DATABASE_OUTAGES, best_effort
from plumewatch.core.lease import Lease, LeaseLostError
from plumewatch.core.rows import prepared, update_rows

logger = logging.getLogger(__name__)

LEASE_LASTS = timedelta(seconds=20)
RENEWED_EVERY_S, COMMITTED_WITHIN_S = 2.0, 0.5
ANSWERED_AFTER_S = 5.0
"""A task may be this much older than a turn and still stand for a frame that came after it."""

_leases_of = prepared(lambda ids: ViewLease.objects.filter(pk__in=ids).values_list("pk", "holder", "taken_at"))
_locked_holders = prepared(
    lambda ids: ViewLease.objects.filter(pk__in=ids).select_for_update().order_by("pk").values_list("holder", flat=True)
)
_views_of = prepared(
    lambda ids: View.objects.filter(pk__in=ids).select_related("camera__site", "sweep", "lease", "appearance")
)
_any_promotion = prepared(lambda: Deployment.objects.standing().values_list("pk")[:1])


class Turn:
    """A view's next run must wait until its last one is committed."""

    def __init__(self, view_ids: Collection[int]) -> None:
        self.lease = Lease(ViewLease.objects.filter(pk__in=view_ids), LEASE_LASTS)
        self.held: list[Progress] = []
        self.cut_short: set[int] = set()
        """The views whose lease was never released, since the process that held it died."""
        self._gathered: list[Run] = []
        self._renewed_s = self._committed_s = time.monotonic()

    def take(self, waits_s: Mapping[int, float]) -> None:
        """Those that are free. Each frame queues a task, but a view's turn answers all that were queued before it."""
        now, due = timezone.now(), set(waits_s)
        before = _leases_of(list(waits_s))
        if new := due - {pk for pk, *_ in before}:
            ViewLease.objects.bulk_create([ViewLease(view_id=pk) for pk in sorted(new)], ignore_conflicts=True)
        for pk, holder, taken_at in before:
            if holder:
                self.cut_short.add(pk)
            if taken_at and 0 <= (now - taken_at).total_seconds() < waits_s[pk] - ANSWERED_AFTER_S:
                due.remove(pk)
        if not self.lease.take(Q(pk__in=due), taken_at=now):
            return
        by_id = {view.pk: view for view in _views_of(list(due)) if view.lease.holder == self.lease.holder}
        has_promotions = bool(_any_promotion())
        self.held = [
            Progress(
                view,
                timelines.load(view.lease.timelines),
                ViewHealth.of(view),
                promoted_for(view.camera_id) if has_promotions else None,
                waited_s >= OVERLOADED_AFTER_S,
                self.keep_alive,
            )
            for pk, waited_s in waits_s.items()
            if (view := by_id.get(pk))
        ]

    @transaction.atomic(savepoint=False)
    def renew(self) -> None:
        """Call it first in a transaction: that keeps a process which has lost any of the views from committing."""
        if _locked_holders([one.view.pk for one in self.held]).count(self.lease.holder) < len(self.held):
            raise LeaseLostError
        self.keep_alive()

    def keep_alive(self) -> None:
        if time.monotonic() - self._renewed_s >= RENEWED_EVERY_S:
            self.lease.renew(rows=len(self.held))
            self._renewed_s = time.monotonic()

    def gather(self, run: Run) -> None:
        """A view's last run of this turn. Smoke waits for no other view, and shares no locks with one."""
        if any(one.decision.sources for one in run.results):
            self.commit([run])
        else:
            self._gathered.append(run)
        if time.monotonic() - self._committed_s >= COMMITTED_WITHIN_S:
            self.commit_gathered()

    def commit_gathered(self) -> None:
        runs, self._gathered, self._committed_s = self._gathered, [], time.monotonic()
        if runs:
            self.commit(runs)

    def commit(self, runs: Sequence[Run]) -> bool:
        """Whether it could. If not, their views are left as they were, for another turn."""
        frames = [one.frame for run in runs for one in run.results]
        try:
            self._store(runs)
        except (LeaseLostError, *DATABASE_OUTAGES):
            raise
        except Exception:
            if len(frames) > 1:
                # They now come one at a time, and the frame that is to blame will show.
                Frame.objects.filter(pk__in=[one.pk for one in frames]).update(attempts=1)
            else:
                logger.exception("The result of frame %d cannot be stored", frames[0].pk, extra={"frame": frames[0].pk})
                self.set_aside(frames[0])
            return False
        for run in runs:
            run.progress.known, run.progress.health = run.known, run.health
            for one in run.results:
                count_handled(one.frame, one.frame.status, run.seconds / len(run.results))
        if model := shadow.model_in_shadow():
            for run in runs:
                for one, footage in zip(run.results, run.footage, strict=False):
                    shadow.follow(model, one.frame, footage, self.keep_alive)
        return True

    def set_aside(self, frame: Frame) -> None:
        with transaction.atomic():
            self.renew()
            Frame.objects.filter(pk=frame.pk).update(status=FrameStatus.FAILED)
            count_fresh_start(frame.view)
        count_handled(frame, FrameStatus.FAILED, 0)

    @transaction.atomic
    def _store(self, runs: Sequence[Run]) -> None:
        self.renew()
        update_rows(ViewLease, [(run.progress.view.pk, {"timelines": timelines.dump(run.known)}) for run in runs])
        showing = iter(record_all([one for run in runs for one in run.results]))
        for run in runs:
            before = run.timeline.tracker
            for one, alarms in zip(run.results, showing, strict=False):
                if one.frame.reported is None:
                    record_candidates(one.frame.view, before, one.tracker, run.policy, alarms)
                before = one.tracker
        with best_effort():
            keep_health({run.progress.view.pk: (run.progress.health, run.health) for run in runs})


def count_handled(frame: Frame, outcome: str, seconds: float) -> None:
    metrics.FRAMES_HANDLED.labels(str(outcome)).inc()
    metrics.PROCESSING_SECONDS.observe(seconds)
    metrics.WAITING_SECONDS.observe((timezone.now() - frame.received_at).total_seconds())
