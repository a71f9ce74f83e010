"""Starts, hands out and cancels jobs."""

import shutil
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.jobs.models import LEASE_LASTS, UNFINISHED, Job, JobQueue, Status, Task, work_folder
from plumewatch.apps.membership.member import member
from plumewatch.core.database import JOBS_LOCK, exclusively
from plumewatch.core.errors import InputError, NotAllowedError, legible
from plumewatch.core.lease import IS_LEASED, Lease
from plumewatch.core.queue import enqueue
from plumewatch.core.storage import store

JOB_TASK = "plumewatch.run_job"
MOST_CRASHES, MOST_WAITING = 3, 50
FILES_KEPT = timedelta(days=7)


def start(
    task: Task,
    title: str,
    options: dict[str, Any],
    user: User | None,
    *,
    uploads: Iterable["UploadedFile[bytes]"] = (),
    queue: JobQueue = JobQueue.DATA,
    here: bool = False,
) -> Job:
    """With `here` it is the caller's to run, and no worker takes it unless the caller dies."""
    if Job.objects.filter(status=Status.WAITING).count() >= MOST_WAITING:
        raise InputError(_("%(most)s jobs are waiting already, which is the limit.") % {"most": MOST_WAITING})
    job = Job(task=task, queue=queue, title=legible(title)[:255], options=options, user=user)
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
        if here:
            _take(job)
        else:
            enqueue(queue, JOB_TASK, queue)
    return job


def claim(queue: str) -> Job | None:
    """The queue's next job, unless one is running or it is better run elsewhere."""
    if queue == JobQueue.TRAINING and member.leaves_to_gpu(queue):
        return None
    with exclusively(JOBS_LOCK):
        jobs = Job.objects.filter(queue=queue).order_by("id")
        for abandoned in jobs.filter(status=Status.RUNNING).exclude(IS_LEASED):
            give_back(abandoned, crashed=True)
        if jobs.filter(status=Status.RUNNING).exists() or not (job := jobs.filter(status=Status.WAITING).first()):
            return None
        return job if _take(job) else None


def give_back(job: Job, *, crashed: bool) -> None:
    """For a job whose process has gone. It does nothing if the job has ended, or has another holder by now."""
    if crashed and job.crashes + 1 >= MOST_CRASHES:
        cause = _("Its process died %(times)s times. The machine may be short of memory.") % {"times": MOST_CRASHES}
        job.lease.release(status=Status.FAILED, outcome=cause, finished_at=timezone.now())
    else:
        job.lease.release(status=Status.WAITING, crashes=F("crashes") + int(crashed))


def cancel(job: Job, user: User) -> None:
    if job.queue == JobQueue.TRAINING and not user.is_admin:
        raise NotAllowedError(_("Only an admin may stop work on models."))
    if Job.objects.filter(pk=job.pk, status__in=UNFINISHED).update(status=Status.CANCELLED, finished_at=timezone.now()):
        log_record(Action.REMOVED, job, user)


def resume(job: Job, user: User) -> None:
    """From its checkpoints."""
    fresh = {"status": Status.WAITING, "holder": None, "crashes": 0, "outcome": "", "finished_at": None}
    if not (job.may_resume and Job.objects.filter(pk=job.pk, status=job.status).update(**fresh)):
        raise InputError(_("Only work on a model that failed or was cancelled can be resumed, within a week."))
    log_record(Action.CHANGED, job, user)
    enqueue(job.queue, JOB_TASK, job.queue)


def queues_with_work() -> set[str]:
    return set(Job.objects.filter(status__in=UNFINISHED).exclude(IS_LEASED).values_list("queue", flat=True))


def clear_old_files() -> None:
    for job in Job.objects.filter(has_files=True, finished_at__lt=timezone.now() - FILES_KEPT):
        store().delete_folder(job.stored_folder)
        Job.objects.filter(pk=job.pk).update(has_files=False)


def clear_old_checkpoints() -> None:
    """On this machine."""
    folders = list(work_folder().glob("*/"))
    wanted = {str(key) for key in Job.objects.filter(has_files=True).values_list("key", flat=True)}
    for folder in folders:
        if folder.name not in wanted:
            shutil.rmtree(folder, ignore_errors=True)


def _take(job: Job) -> bool:
    is_taken = Lease(Job.objects.filter(pk=job.pk, status=Status.WAITING), LEASE_LASTS).take(status=Status.RUNNING)
    job.refresh_from_db()
    return is_taken
