"""What is wrong with an installation, and how to fix it: for `doctor`, the system page and the outgoing heartbeat."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from enum import IntEnum
from importlib.metadata import version

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.frames.models import Frame, FrameStatus, Tier
from plumewatch.apps.jobs.models import Job, Status
from plumewatch.apps.membership.member import key_mark
from plumewatch.apps.membership.models import PAGES, Process
from plumewatch.apps.notifications.models import Rule
from plumewatch.apps.operations.status import current_status
from plumewatch.apps.sources.models import FETCHED, Connection, Source
from plumewatch.core.errors import InputError
from plumewatch.core.queue import DETECTION, broker_fault
from plumewatch.core.schema import need_installation, schema_of
from plumewatch.core.storage import store

BLIND_AFTER_LAG_S = 300
CLOCKS_AGREE_WITHIN_S = 5
FAILURES_COUNT_FOR = timedelta(hours=1)
CAMERAS_NAMED = 5


class Severity(IntEnum):
    ADVICE = 0
    FAULT = 1
    BLIND = 2
    """A fire could now go unseen everywhere."""


@dataclass(frozen=True)
class Finding:
    severity: Severity
    what: str
    fix: str


def diagnose() -> list[Finding]:
    """The gravest first."""
    findings = list(_services())
    try:
        need_installation()
        if (schema := schema_of(connection)) == "current":
            findings += [*_processes(list(Process.objects.alive())), *_work(), *_precautions()]
        elif schema == "older":
            what = _("The database is not set up for this release.")
            findings.append(
                Finding(Severity.BLIND, what, _("Start `plumewatch up` or `plumewatch web`, which does that."))
            )
        else:
            findings.append(
                Finding(Severity.BLIND, _("The database is from a newer release."), _("Upgrade Plumewatch."))
            )
    except InputError as error:
        return [Finding(Severity.BLIND, str(error), _("`plumewatch up` starts one."))]
    except DatabaseError as error:
        what = _("The database cannot be used: %(cause)s") % {"cause": str(error).partition("\n")[0]}
        findings.append(Finding(Severity.BLIND, what, _("Start it, or correct DATABASE_URL.")))
    return sorted(findings, key=lambda finding: -finding.severity)


def _services() -> Iterator[Finding]:
    if fault := store().fault():
        fix = _("Check PLUMEWATCH_BUCKET and the AWS_ settings.") if settings.BUCKET else _("Check PLUMEWATCH_DATA.")
        escape = _("If the old storage is lost for good, run `plumewatch doctor --adopt-storage`.")
        yield Finding(Severity.BLIND, fault, f"{fix} {escape}")
    if settings.REDIS_URL and (fault := broker_fault()):
        what = _("The broker cannot be reached, so alarms are seconds late: %(cause)s") % {"cause": fault}
        yield Finding(Severity.FAULT, what, _("Start Valkey or Redis, or correct REDIS_URL."))


def _processes(alive: list[Process]) -> Iterator[Finding]:
    covered = {duty for process in alive for duty in process.duties}
    if not alive:
        yield Finding(Severity.BLIND, _("Plumewatch is not running."), _("Run `plumewatch up` or `docker compose up`."))
        return
    if PAGES not in covered:
        yield Finding(Severity.BLIND, _("No process serves the console and uploads."), _("Start `plumewatch web`."))
    if DETECTION not in covered:
        yield Finding(Severity.BLIND, _("No worker is looking for smoke."), _("Start `plumewatch worker`."))
    needed = Connection.objects.filter(source__in=[*FETCHED, Source.FTP]).values_list("source", flat=True)
    if kinds := " ".join(sorted(set(needed.distinct()) - covered)):
        what = _("No process takes pictures from these kinds of camera: %(kinds)s.") % {"kinds": kinds}
        yield Finding(Severity.BLIND, what, _("Start `plumewatch sources %(kinds)s`.") % {"kinds": kinds})
    for queue in sorted(set(Job.objects.filter(status=Status.WAITING).values_list("queue", flat=True)) - covered):
        what = _("Jobs wait in the queue %(queue)s, which no worker takes.") % {"queue": queue}
        yield Finding(Severity.FAULT, what, _("Start `plumewatch worker --queue %(queue)s`.") % {"queue": queue})
    served = {duty for process in alive if not process.fault for duty in process.duties}
    for process in alive:
        if process.fault:
            fix = _("Give every process the same bucket, or the same data folder. If the fault is another, restart it.")
            yield Finding(
                Severity.FAULT if served >= set(process.duties) else Severity.BLIND, f"{process}: {process.fault}", fix
            )
        yield from (Finding(Severity.FAULT, f"{process}: {what}", fix) for what, fix in _process_faults(process))


def _process_faults(process: Process) -> Iterator[tuple[str, str]]:
    if process.key_mark != key_mark():
        yield _("Its secret key is another."), _("Give every process the same PLUMEWATCH_SECRET_KEY.")
    if process.version != version("plumewatch"):
        yield _("It runs release %(version)s.") % {"version": process.version}, _("Upgrade all processes together.")
    if abs(process.clock_skew_s) > CLOCKS_AGREE_WITHIN_S:
        what = _("Its clock is %(seconds).0f s from the database's.") % {"seconds": process.clock_skew_s}
        yield what, _("Keep the machines' clocks by NTP.")
    samples = (sample for family in process.metric_families for sample in family.samples)
    if any(sample.name == "plumewatch_view_memories_refused_total" and sample.value for sample in samples):
        yield (
            _("It has run out of memory for its views."),
            _("Add a worker, or raise PLUMEWATCH_MEMORY_GB. Restart it."),
        )


def _work() -> Iterator[Finding]:
    status, more_workers = current_status(), _("Add workers, or take pictures less often.")
    if status.is_stalled:
        what = _("Frames have waited %(seconds)s s for detection.") % {"seconds": status.lag_s}
        yield Finding(Severity.BLIND if status.lag_s > BLIND_AFTER_LAG_S else Severity.FAULT, what, more_workers)
    if status.skipped_frames:
        what = _("Detection has skipped %(count)s frames to keep up.") % {"count": status.skipped_frames}
        yield Finding(Severity.FAULT, what, more_workers)
    lately = Frame.objects.filter(tier=Tier.RECENT, received_at__gte=timezone.now() - FAILURES_COUNT_FOR)
    if failed := lately.filter(status=FrameStatus.FAILED).count():
        what = _("Frames set aside in the last hour: %(count)s.") % {"count": failed}
        severity = Severity.BLIND if status.failing_views >= max(status.watched_views, 1) else Severity.FAULT
        yield Finding(severity, what, _("The workers' logs say why. /api/v1/frames/?status=failed lists them."))
    if status.silent_views:
        what = _("%(silent)s of %(views)s views send no pictures.") % {
            "silent": status.silent_views,
            "views": status.views,
        }
        yield Finding(Severity.FAULT if status.watched_views else Severity.BLIND, what, _("See the Cameras page."))
    for one in Connection.objects.exclude(error="").select_related("camera").order_by("pk")[:CAMERAS_NAMED]:
        yield Finding(Severity.FAULT, f"{one.camera}: {one.error}", _("Test its connection under Camera setup."))
    if status.failing_messages:
        what = _("Messages that have not reached their receivers: %(count)s.") % {"count": status.failing_messages}
        yield Finding(Severity.FAULT, what, _("The Messages page says why."))
    if status.is_storage_short:
        what = _("Storage is nearly full, so old frames are being deleted early.")
        yield Finding(Severity.FAULT, what, _("Add space, or lower PLUMEWATCH_KEEP_HOURS."))


def _precautions() -> Iterator[Finding]:
    if not Rule.objects.filter(enabled=True).exists():
        yield Finding(
            Severity.ADVICE, _("An alarm reaches only those who watch a console."), _("Add a notification rule.")
        )
    if not settings.HEARTBEAT_URL:
        yield Finding(Severity.ADVICE, _("If Plumewatch dies, nobody is told."), _("Set PLUMEWATCH_HEARTBEAT_URL."))
    if not settings.PUBLIC_URL.startswith("https://"):
        what = _("Passwords and tokens cross the network unencrypted.")
        yield Finding(Severity.ADVICE, what, _("Put a TLS proxy in front, and set PLUMEWATCH_URL to its address."))
    if settings.BUCKET and not settings.BUCKET_BYTES:
        what = _("Nothing is deleted early if the bucket fills.")
        yield Finding(Severity.ADVICE, what, _("Set PLUMEWATCH_BUCKET_GB, unless it has no limit."))
