import uuid
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from plumewatch.apps.accounts.models import User
from plumewatch.core.lease import Leasable, Lease


class Task(models.TextChoices):
    IMPORT = "import", _("Import")
    EXPORT = "export", _("Export")
    ADOPT = "adopt", _("Import of a model")
    TRAIN = "train", _("Training")
    TUNE = "tune", _("Fine-tuning")
    COMPARE = "compare", _("Comparison")


class JobQueue(models.TextChoices):
    """Each runs one job at a time, however many workers serve it."""

    DATA = "data"
    TRAINING = "training"


class Status(models.TextChoices):
    WAITING = "waiting", _("Waiting")
    RUNNING = "running", _("Running")
    DONE = "done", _("Done")
    FAILED = "failed", _("Failed")
    CANCELLED = "cancelled", _("Cancelled")


LEASE_LASTS = timedelta(seconds=60)
UNFINISHED = (Status.WAITING, Status.RUNNING)


def work_folder() -> Path:
    return Path(settings.MEDIA_ROOT) / "work"


class Job(Leasable):
    key = models.UUIDField(default=uuid.uuid4)
    task = models.CharField(max_length=16, choices=Task)
    queue = models.CharField(max_length=16, choices=JobQueue)
    title = models.CharField(max_length=255)
    options = models.JSONField(default=dict)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    status = models.CharField(max_length=16, choices=Status, default=Status.WAITING, db_index=True)
    step = models.CharField(max_length=100, blank=True)
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0, help_text="Of this step; 0 while that is unknown.")
    notices = models.JSONField(default=list)
    outcome = models.TextField(blank=True, help_text="What it made, or why it failed.")
    result = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    crashes = models.PositiveSmallIntegerField(default=0)
    has_files = models.BooleanField(default=True)

    def __str__(self) -> str:
        return self.title

    @property
    def lease(self) -> Lease:
        """That of the attempt which is running it. Cancelling the job ends that too."""
        return Lease(Job.objects.filter(pk=self.pk, status=Status.RUNNING), LEASE_LASTS, self.holder or uuid.uuid4())

    @property
    def folder(self) -> Path:
        """For its checkpoints, on the machine that runs it."""
        return work_folder() / str(self.key)

    @property
    def stored_folder(self) -> str:
        """In storage, for what was uploaded to it and what it wrote."""
        return f"jobs/{self.key}"

    @property
    def uploads(self) -> str:
        return f"{self.stored_folder}/uploads"

    @property
    def is_unfinished(self) -> bool:
        return self.status in UNFINISHED

    @property
    def may_resume(self) -> bool:
        return self.queue == JobQueue.TRAINING and self.has_files and self.status in {Status.FAILED, Status.CANCELLED}

    @property
    def download(self) -> str | None:
        return f"{self.stored_folder}/{self.result['file']}" if self.has_files and "file" in self.result else None
