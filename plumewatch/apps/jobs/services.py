"""Starts, hands out and cancels jobs. The database says who runs one; a task is only a wake-up."""

import shutil
import uuid
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.db import transaction
from django.db.models import F
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.audit.log import log_record
from plumewatch.apps.audit.models import Action
from plumewatch.apps.jobs.models import UNFINISHED, Job, Lane, Status, Task, work_folder
from plumewatch.platform.errors import NotAllowedError
from plumewatch.platform.locks import JOBS_LOCK, exclusively
from plumewatch.platform.queue import wake
from plumewatch.platform.storage import store
from plumewatch.vision.errors import InputError, legible

JOB_TASK = "plumewatch.job"
LEASE_LASTS = timedelta(seconds=60)
MOST_CRASHES, MOST_WAITING = 3, 50
FILES_KEPT = timedelta(days=7)


def start(
    task: Task,
    title: str,
    options: dict[str, Any],
    user: User | None,
    *,
    uploads: Iterable["UploadedFile[bytes]"] = (),
    lane: Lane = Lane.DATA,
    here: bool = False,
) -> Job:
    """With `here` it is the caller's to run, and no worker takes it unless the caller dies."""
    if Job.objects.filter(status=Status.WAITING).count() >= MOST_WAITING:
        raise InputError(_("%(most)s jobs are waiting already, which is the limit.") % {"most": MOST_WAITING})
    job = Job(
        task=task, lane=lane, title=legible(title)[:255], options=options, user=user, **(_new_lease() if here else {})
    )
    by_name: dict[str | None, UploadedFile[bytes]] = {}
    for upload in uploads:
        if by_name.setdefault(upload.name, upload) is not upload:
            raise InputError(_("Two files are named %(name)s.") % {"name": upload.name})
    for name, upload in by_name.items():
        content = Path(upload.temporary_file_path()) if isinstance(upload, TemporaryUploadedFile) else upload.read()
        store().write(f"{job.uploads}/{name}", content)
    with transaction.atomic():
        job.save()
        log_record(Action.ADDED, job, user)
        if not here:
            wake(JOB_TASK, lane, queue=lane)
    return job


def claim(lane: str) -> Job | None:
    """The lane's next job, unless one is running."""
    with exclusively(JOBS_LOCK):
        for dead in Job.objects.filter(lane=lane, status=Status.RUNNING, leased_until__lt=Now()):
            give_back(dead, crashed=True)
        jobs = Job.objects.filter(lane=lane).order_by("id")
        if jobs.filter(status=Status.RUNNING).exists() or not (job := jobs.filter(status=Status.WAITING).first()):
            return None
        is_taken = jobs.filter(pk=job.pk, status=Status.WAITING).update(**_new_lease())
        return jobs.get(pk=job.pk) if is_taken else None


def give_back(job: Job, *, crashed: bool) -> None:
    """For a job whose process has gone. It does nothing if the job has ended, or has another holder by now."""
    held = Job.objects.filter(pk=job.pk, status=Status.RUNNING, holder=job.holder)
    if crashed and job.crashes + 1 >= MOST_CRASHES:
        cause = _("Its process died %(times)s times. The machine may be short of memory.") % {"times": MOST_CRASHES}
        held.update(status=Status.FAILED, outcome=cause, finished_at=timezone.now())
    else:
        held.update(status=Status.WAITING, holder=None, crashes=F("crashes") + int(crashed))


def cancel(job: Job, user: User) -> None:
    if job.lane == Lane.TRAINING and not user.is_admin:
        raise NotAllowedError(_("Only an admin may stop work on models."))
    if Job.objects.filter(pk=job.pk, status__in=UNFINISHED).update(status=Status.CANCELLED, finished_at=timezone.now()):
        log_record(Action.REMOVED, job, user)


def resume(job: Job, user: User) -> None:
    """From its checkpoints."""
    fresh = {"status": Status.WAITING, "holder": None, "crashes": 0, "outcome": "", "finished_at": None}
    if not (job.may_resume and Job.objects.filter(pk=job.pk, status=job.status).update(**fresh)):
        raise InputError(_("Only work on a model that failed or was cancelled can be resumed, within a week."))
    log_record(Action.CHANGED, job, user)
    wake(JOB_TASK, job.lane, queue=job.lane)


def wake_waiting() -> None:
    due = Job.objects.filter(status__in=UNFINISHED).exclude(status=Status.RUNNING, leased_until__gte=Now())
    for lane in due.values_list("lane", flat=True).distinct():
        wake(JOB_TASK, lane, queue=lane)


def clear_old_files() -> None:
    for job in Job.objects.filter(has_files=True, finished_at__lt=timezone.now() - FILES_KEPT):
        store().delete_folder(job.shelf)
        Job.objects.filter(pk=job.pk).update(has_files=False)


def clear_old_checkpoints() -> None:
    """On this machine."""
    folders = list(work_folder().glob("*/"))
    wanted = {str(key) for key in Job.objects.filter(has_files=True).values_list("key", flat=True)}
    for folder in folders:
        if folder.name not in wanted:
            shutil.rmtree(folder, ignore_errors=True)


def _new_lease() -> dict[str, Any]:
    return {"status": Status.RUNNING, "holder": uuid.uuid4(), "leased_until": Now() + LEASE_LASTS}
