"""What a box says of itself. It goes by the work that it has done."""

from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from plumewatch.apps.cameras.models import View
from plumewatch.apps.edge.models import Urgency
from plumewatch.apps.edge.protocol import LONGEST_FAULT, CameraReport, Report, ViewReport
from plumewatch.apps.frames.models import Frame, FrameStatus
from plumewatch.apps.membership.member import member
from plumewatch.apps.operations.status import current_status
from plumewatch.apps.registry.models import Failure
from plumewatch.apps.sources.models import FETCHED, Connection, Source
from plumewatch.workers.edge import outbox

NO_SOURCE = "Its edge box does not know where its pictures come from. Set its source, or give the box --cameras."
MODEL_FAULT = "Its edge box cannot use the promoted model, so another stands in: {}"


def report(revision: str, model_faults: dict[int, str]) -> Report:
    now = timezone.now()
    failures = Failure.objects.filter(failed_at__gte=now - outbox.SLOW_PACE).values_list("view__camera", "cause")
    causes = dict(failures) | model_faults
    cameras = [
        CameraReport(
            id=one.pk,
            error=_error(one, causes.get(one.pk))[:LONGEST_FAULT],
            is_login_refused=one.is_login_refused,
            views=[_of_view(view, now) for view in _heard_views().filter(camera=one.pk)],
        )
        for one in Connection.objects.in_use()
    ]
    return Report(revision=revision, fault=_fault()[:LONGEST_FAULT], cameras=cameras)


def _fault() -> str:
    status = current_status()
    if fault := status.storage_fault or status.database_fault:
        return f"It cannot store pictures. {fault}"
    if fault := " ".join(filter(None, list(member.faults.values()))):
        return fault
    if status.is_stalled:
        return f"Pictures have waited {status.lag_s} s to be searched."
    if any(_last_search_failed(view) for view in _heard_views()):
        return "Detection failed on its latest picture."
    if stuck := outbox.waiting().filter(urgency=Urgency.ALARM).exclude(error="").first():
        return f"It has an alarm that it cannot send. {stuck.error}"
    return ""


def _error(connection: Connection, model_fault: str | None) -> str:
    if connection.source not in {*FETCHED, Source.FTP}:
        return NO_SOURCE
    return connection.error or (MODEL_FAULT.format(model_fault) if model_fault else "")


def _heard_views() -> QuerySet[View]:
    return View.objects.watched().exclude(heard_at=None)


def _last_search_failed(view: View) -> bool:
    last = Frame.objects.filter(view=view).exclude(status=FrameStatus.PENDING).only("status").order_by("pk").last()
    return bool(last and last.status == FrameStatus.FAILED)


def _of_view(view: View, now: datetime) -> ViewReport:
    silent_s, unchanged_s = (
        max(round((now - (at or now)).total_seconds()), 0) for at in (view.heard_at, view.changed_at)
    )
    return ViewReport(
        preset=view.preset,
        silent_s=silent_s,
        unchanged_s=unchanged_s,
        pace_s=max(round(view.pace_s), 0),
        picture_fault=view.picture_fault,
        looks_like=view.looks_like,
        is_night=view.is_night,
        fresh_starts=view.fresh_starts,
    )
