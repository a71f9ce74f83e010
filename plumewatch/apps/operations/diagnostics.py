"""What is wrong with an installation, and how to fix it: for `doctor`, the system page and the outgoing heartbeat."""

import shutil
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

from plumewatch.apps.edge.models import EdgeCamera
from plumewatch.apps.frames.models import Frame, FrameStatus, Tier
from plumewatch.apps.frames.storage_check import full_or_read_only, storage_fault
from plumewatch.apps.health.monitor import watched_views
from plumewatch.apps.jobs.models import Job
from plumewatch.apps.jobs.models import Status as JobStatus
from plumewatch.apps.membership.member import key_mark
from plumewatch.apps.membership.models import PAGES, Kind, Process
from plumewatch.apps.notifications.models import Event, Rule
from plumewatch.apps.operations.models import Retention
from plumewatch.apps.operations.status import IS_BLIND, Status, current_status, overdue_messages
from plumewatch.apps.sources.models import Connection
from plumewatch.core.database import write_refusal
from plumewatch.core.errors import InputError
from plumewatch.core.queue import DETECTION, broker_fault
from plumewatch.core.schema import need_installation, schema_of
from plumewatch.core.storage import store

BLIND_AFTER_LAG_S = 300
CLOCKS_AGREE_WITHIN_S = 5
FAILURES_COUNT_FOR = timedelta(hours=1)
MOST_NAMED = 5
DATABASE_NEEDS_BYTES = 500e6


class Severity(IntEnum):
    ADVICE = 0
    FAULT = 1
    BLIND = 2
    """A fire could now go unseen everywhere, or news of one is not arriving. The heartbeat stops."""


@dataclass(frozen=True)
class Finding:
    severity: Severity
    what: str
    fix: str


def diagnose() -> list[Finding]:
    """The gravest first."""
    findings, is_current = list(_broker()), False
    try:
        need_installation()
        if (schema := schema_of(connection)) == "current":
            is_current = True
            findings += _installation()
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
    if not is_current:
        findings += _storage(store().fault())
    return sorted(findings, key=lambda finding: -finding.severity)


def _installation() -> Iterator[Finding]:
    storage = list(_storage(storage_fault()))
    yield from storage
    if refusal := write_refusal():
        what = _("No frame or alarm can be written to the database: %(cause)s.") % {"cause": refusal}
        fix = _("Resume that process with `kill -CONT`, or end it.") if "lock" in refusal else _("Let it take writes.")
        yield Finding(Severity.BLIND, what, fix)
    # Processes show that they run by writing to the database.
    else:
        yield from _processes(list(Process.objects.alive()), {finding.what for finding in storage})
    status = current_status()
    for findings in (_detection, _cameras, _messages, _room):
        yield from findings(status)
    yield from _precautions()


def _storage(fault: str) -> Iterator[Finding]:
    if fault:
        fix = _("Mount it, or check PLUMEWATCH_DATA.")
        fix = _("Check PLUMEWATCH_BUCKET and the AWS_ settings.") if settings.BUCKET else fix
        escape = _("If the old storage is lost for good, run `plumewatch doctor --adopt-storage`.")
        yield Finding(Severity.BLIND, fault, f"{fix} {escape}")
    elif fault := full_or_read_only():
        yield Finding(Severity.BLIND, fault, _("Make room on that disk, or let the server's user write to it."))


def _broker() -> Iterator[Finding]:
    if settings.REDIS_URL and (fault := broker_fault()):
        what = _("The broker cannot be reached, so alarms are seconds late: %(cause)s") % {"cause": fault}
        yield Finding(Severity.FAULT, what, _("Start Valkey or Redis, or correct REDIS_URL."))


def _processes(alive: list[Process], known_faults: set[str]) -> Iterator[Finding]:
    covered = {duty for process in alive for duty in process.duties}
    if not alive:
        yield Finding(Severity.BLIND, _("Plumewatch is not running."), _("Run `plumewatch up` or `docker compose up`."))
        return
    if PAGES not in covered:
        yield Finding(Severity.BLIND, _("No process serves the console and uploads."), _("Start `plumewatch web`."))
    if DETECTION not in covered:
        is_embedded = any(process.kind == Kind.EMBEDDED for process in alive)
        fix = _("The server's log says why.") if is_embedded else _("Start `plumewatch worker`.")
        yield Finding(Severity.BLIND, _("No worker is looking for smoke."), fix)
    awaited = Job.objects.filter(status=JobStatus.WAITING).values_list("queue", flat=True)
    for queue in sorted(set(awaited) - covered):
        what = _("Jobs wait in the queue %(queue)s, which no worker takes.") % {"queue": queue}
        yield Finding(Severity.FAULT, what, _("Start `plumewatch worker --queue %(queue)s`.") % {"queue": queue})
    served = {duty for process in alive if not process.fault for duty in process.duties}
    for process in alive:
        if process.fault and process.fault not in known_faults:
            fix = _("Give every process the same bucket or the same data folder, with room and the right to write.")
            fix = fix if process.cannot_store else _("Restart it.")
            yield Finding(
                Severity.FAULT if served >= set(process.duties) else Severity.BLIND, f"{process}: {process.fault}", fix
            )
        yield from (Finding(Severity.FAULT, f"{process}: {what}", fix) for what, fix in _process_faults(process))
        if process.kind == Kind.EMBEDDED:
            yield from _children(process)


def _children(process: Process) -> Iterator[Finding]:
    fix = _("The server's log says why. If memory is short, lower PLUMEWATCH_DETECTION_PROCESSES.")
    if down := process.metric("plumewatch_detection_processes_down"):
        yield Finding(Severity.FAULT, _("Detection processes that are not running: %(count)d.") % {"count": down}, fix)
    elif deaths := process.metric("plumewatch_detection_process_deaths_total"):
        what = _("Detection processes that have died and were started again: %(count)d.") % {"count": deaths}
        yield Finding(Severity.ADVICE, what, fix)


def _process_faults(process: Process) -> Iterator[tuple[str, str]]:
    if process.key_mark != key_mark():
        yield _("Its secret key differs from this one's."), _("Give every process the same PLUMEWATCH_SECRET_KEY.")
    if process.version != version("plumewatch"):
        yield _("It runs release %(version)s.") % {"version": process.version}, _("Upgrade all processes together.")
    if abs(process.clock_skew_s) > CLOCKS_AGREE_WITHIN_S:
        what = _("Its clock is %(seconds).0f s from the database's.") % {"seconds": process.clock_skew_s}
        yield what, _("Keep the machines' clocks by NTP.")
    if process.metric("plumewatch_view_memories_refused_total"):
        yield (
            _("It has run out of memory for its views."),
            _("Add a worker, or raise PLUMEWATCH_MEMORY_GB. Restart it."),
        )


def _detection(status: Status) -> Iterator[Finding]:
    more_workers = _("Add workers, or take pictures less often.")
    if status.is_stalled:
        what = _("Frames have waited %(seconds)s s for detection.") % {"seconds": status.lag_s}
        fix = _("They are searched once that is mended.") if status.storage_fault else more_workers
        yield Finding(Severity.BLIND if status.lag_s > BLIND_AFTER_LAG_S else Severity.FAULT, what, fix)
    if status.skipped_frames:
        what = _("Detection has skipped %(count)s frames to keep up.") % {"count": status.skipped_frames}
        yield Finding(Severity.FAULT, what, more_workers)
    lately = Frame.objects.filter(tier=Tier.RECENT, received_at__gte=timezone.now() - FAILURES_COUNT_FOR)
    if failed := lately.filter(status=FrameStatus.FAILED, view__camera__archived_at=None).count():
        what = _("Frames that could not be searched in the last hour: %(count)s.") % {"count": failed}
        severity = Severity.BLIND if status.failing_views >= max(status.watched_views, 1) else Severity.FAULT
        yield Finding(severity, what, _("The workers' logs say why. /api/v1/frames/?status=failed lists them."))


def _cameras(status: Status) -> Iterator[Finding]:
    severity, see_page = Severity.FAULT if status.seeing_views else Severity.BLIND, _("See the Cameras page.")
    if kinds := " ".join(status.unserved_sources):
        what = _("No process takes pictures from these kinds of camera: %(kinds)s.") % {"kinds": kinds}
        yield Finding(Severity.BLIND, what, _("Start `plumewatch sources %(kinds)s`.") % {"kinds": kinds})
    if unwatched := list(EdgeCamera.objects.unwatched()):
        is_all = not watched_views().exclude(camera__in=[one.pk for one in unwatched]).exists()
        for edge in unwatched[:MOST_NAMED]:
            cause = _("It is silent.") if edge.box.is_silent else edge.box.fault
            what = _("The edge box of %(camera)s would miss a fire. %(cause)s") % {"camera": edge, "cause": cause}
            yield Finding(Severity.BLIND if is_all else severity, what, _("Check its power, its link and its log."))
    if status.silent_views:
        what = _("%(silent)s of %(views)s views send no pictures.") % {
            "silent": status.silent_views,
            "views": status.views,
        }
        yield Finding(severity, what, see_page)
    if status.blind_views:
        blind = watched_views().filter(IS_BLIND).select_related("camera").order_by("pk")[:MOST_NAMED]
        names = "; ".join(f"{view} ({view.get_health_display().lower()})" for view in blind)
        what = _("Views that are covered or frozen: %(count)s, such as %(names)s.")
        fix = _("Look at the picture, since thick smoke can cover a view. Restart a frozen camera or its recorder.")
        yield Finding(severity, what % {"count": status.blind_views, "names": names}, fix)
    if status.unsettled_views:
        what = _("Views whose pictures cannot be compared, as each shows another scene or comes too late: %(count)s.")
        fix = _("Send a picture at least every few minutes. A camera that turns should send pan.")
        yield Finding(severity, what % {"count": status.unsettled_views}, fix)
    failing = Connection.objects.in_use().exclude(error="").select_related("camera").order_by("-is_login_refused", "pk")
    for one in failing[:MOST_NAMED]:
        yield Finding(Severity.FAULT, f"{one.camera}: {one.error}", _("Test its connection under Camera setup."))
    for view in watched_views().filter(latest_frame__stated_at__isnull=False).select_related("camera")[:MOST_NAMED]:
        what = _("%(view)s: its clock stands still or keeps starting again, so pictures are timed as they arrive.")
        yield Finding(Severity.ADVICE, what % {"view": view}, _("Give it a time server (NTP), or a new battery."))


def _messages(status: Status) -> Iterator[Finding]:
    if status.overdue_messages and (oldest := overdue_messages().select_related("rule").order_by("id").first()):
        slow = _("It has waited %(seconds)s s: its receiver is slow, or no worker is sending.")
        what = _("Messages about alarms that have not arrived: %(count)s. The oldest is for '%(rule)s'. %(cause)s") % {
            "count": status.overdue_messages,
            "rule": oldest.rule,
            "cause": oldest.error or slow % {"seconds": status.message_lag_s},
        }
        yield Finding(Severity.BLIND, what, _("Mend the receiver and test the rule, or switch the rule off."))
    if status.failing_messages > status.overdue_messages:
        what = _("Messages that have not reached their receivers: %(count)s.") % {"count": status.failing_messages}
        yield Finding(Severity.FAULT, what, _("The Messages page says why."))


def _room(status: Status) -> Iterator[Finding]:
    if status.is_storage_short:
        what = _("Storage is nearly full, so old frames are being deleted early.")
        yield Finding(Severity.FAULT, what, _("Add space, or lower PLUMEWATCH_KEEP_HOURS."))
    elif connection.vendor == "sqlite":
        free = shutil.disk_usage(settings.DATA_FOLDER).free
        if free < min(DATABASE_NEEDS_BYTES, settings.RESERVE_BYTES):
            what = _("The database's disk is nearly full, with %(free)s MB free.") % {"free": free // 10**6}
            yield Finding(Severity.FAULT, what, _("Make room in PLUMEWATCH_DATA."))


def _precautions() -> Iterator[Finding]:
    rules = Rule.objects.filter(enabled=True).select_related("user").prefetch_related("sites")
    for rule in rules:
        if fault := rule.fault:
            what = _("The rule “%(rule)s” reaches nobody. %(cause)s") % {"rule": rule, "cause": fault}
            yield Finding(Severity.FAULT, what, _("Change it, or switch it off."))
    if not any(not rule.fault and {Event.RAISED, Event.UNACKNOWLEDGED} & set(rule.events) for rule in rules):
        yield Finding(
            Severity.ADVICE,
            _("An alarm reaches only those who watch a console."),
            _("Add a notification rule for raised alarms."),
        )
    if not settings.HEARTBEAT_URL:
        yield Finding(Severity.ADVICE, _("If Plumewatch dies, nobody is told."), _("Set PLUMEWATCH_HEARTBEAT_URL."))
    if not settings.PUBLIC_URL.startswith("https://"):
        what = _("Passwords and tokens cross the network unencrypted.")
        yield Finding(Severity.ADVICE, what, _("Put a TLS proxy in front, and set PLUMEWATCH_URL to its address."))
    if settings.BUCKET and not settings.BUCKET_BYTES:
        what = _("Nothing is deleted early if the bucket fills.")
        yield Finding(Severity.ADVICE, what, _("Set PLUMEWATCH_BUCKET_GB, unless it has no limit."))
    if not Retention.current().deletes_rejected:
        what = _("Frames of rejected alarms are all kept, until an admin agrees that old ones are deleted.")
        fix = _("Unless you mean to keep them, agree on the Storage page or with `plumewatch retention`.")
        yield Finding(Severity.ADVICE, what, fix)
