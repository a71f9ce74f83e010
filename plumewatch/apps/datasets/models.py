from dataclasses import replace
from functools import cached_property

from django.db import models
from django.urls import reverse
from django.utils import timezone
from pydantic import TypeAdapter

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Site, View
from plumewatch.apps.frames.models import Sequence
from plumewatch.core.storage import store
from plumewatch.vision.datasets import versions
from plumewatch.vision.datasets.summary import Summary
from plumewatch.vision.labels.records import LabelledSequence, Split

SUMMARY = TypeAdapter(Summary)


class Version(models.Model):
    """The labels as they stood at one time. It never changes, and it holds its frames."""

    digest = models.CharField(max_length=64, unique=True, help_text="SHA-256 of its pictures, labels and splits.")
    note = models.CharField(max_length=200, blank=True)
    file = models.CharField(max_length=200)
    figures = models.JSONField()
    site_splits = models.JSONField()
    """By each site's id, which outlasts its name."""
    held = models.ManyToManyField(Sequence, related_name="versions")
    created_at = models.DateTimeField(default=timezone.now)
    last_cut_at = models.DateTimeField(default=timezone.now)
    """Labels can come back to an earlier state, which makes that version the latest again."""
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        verbose_name = "dataset version"

    def __str__(self) -> str:
        return f"v{self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.pk])

    @classmethod
    def latest(cls) -> "Version | None":
        return cls.objects.order_by("last_cut_at", "id").last()

    def splits_now(self) -> dict[str, Split]:
        """By the sites' present names."""
        sites = Site.objects.filter(pk__in=self.site_splits)
        return {site.name: Split(self.site_splits[str(site.pk)]) for site in sites}

    @cached_property
    def summary(self) -> Summary:
        return SUMMARY.validate_python(self.figures)

    def recorded(self) -> tuple[LabelledSequence, ...]:
        return versions.decode(store().read(self.file))

    def sequences(self) -> list[LabelledSequence]:
        """With the paths at which their pictures lie now, on this machine, and their sites' present positions."""
        recorded, root = self.recorded(), store().root
        store().fetch(frame.file for one in recorded for frame in one.frames)
        # By view, since a site may have been renamed.
        views = View.objects.filter(pk__in={one.view or 0 for one in recorded}).select_related("camera__site")
        places = {view.pk: view.camera.site.place for view in views}
        return [
            replace(
                one,
                frames=tuple(frame._replace(file=f"{root}/{frame.file}") for frame in one.frames),
                place=places.get(one.view or 0),
            )
            for one in recorded
        ]


class Uses(models.QuerySet["Use"]):
    def overturned(self) -> "Uses":
        return self.exclude(lesson=models.F("alarm__lesson"))


class Use(models.Model):
    """A version took an alarm for smoke, or for a negative."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="uses")
    alarm = models.ForeignKey(Alarm, models.PROTECT, related_name="uses")
    lesson = models.CharField(max_length=8)
    is_training = models.BooleanField()
    """False on a site that the version holds out."""

    objects = Uses.as_manager()

    def __str__(self) -> str:
        return f"Alarm {self.alarm_id} as {self.lesson}"
