from functools import cached_property
from pathlib import Path

from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from pydantic import TypeAdapter

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.models import Boxed
from plumewatch.apps.cameras.models import Camera, View
from plumewatch.apps.datasets.models import Use, Uses, Version
from plumewatch.apps.frames.models import Frame
from plumewatch.core.errors import InputError
from plumewatch.core.storage import store
from plumewatch.vision.evaluation.comparison import Standings
from plumewatch.vision.inference.manifest import MANIFEST, Manifest
from plumewatch.vision.inference.training_footage import TRAINING_FOOTAGE, TrainingFootage
from plumewatch.vision.labels.records import Split
from plumewatch.web.validators import between

STANDINGS = TypeAdapter(Standings)


def storage_folder(digest: str) -> str:
    """A model's folder in storage."""
    return f"models/{digest}"


class Provenance(models.TextChoices):
    STARTING = "starting", _("Installed")
    IMPORTED = "imported", _("Imported")
    TRAINED = "trained", _("Trained")
    TUNED = "tuned", _("Fine-tuned")


class StoredModel(models.Model):
    """Its files never change, and it is never deleted: alarms name it, and a roll-back may need it."""

    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=32, unique=True)
    facts = models.JSONField(help_text="Its manifest: licence, threshold, training sites and settings.")
    provenance = models.CharField(max_length=8, choices=Provenance)
    version = models.ForeignKey(Version, models.PROTECT, null=True, related_name="models")
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    lineage = models.ManyToManyField(Version, related_name="descendants")
    """Every version that it, or a model that it came from, trained on."""
    curves = models.JSONField(default=dict)
    shadow_since = models.DateTimeField(null=True, help_text="Set while it runs in shadow.")
    created_at = models.DateTimeField(default=timezone.now)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        verbose_name = "model"
        constraints = [models.UniqueConstraint(Lower("name"), name="model_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("model", args=[self.pk])

    @property
    def folder(self) -> Path:
        return store().folder(storage_folder(self.digest))

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.model_validate(self.facts)

    @property
    def has_files(self) -> bool:
        needed = {f"{storage_folder(self.digest)}/{name}" for name in (MANIFEST, *self.manifest.files)}
        return store().present(needed) == needed

    def check_files(self) -> None:
        if not self.has_files:
            raise InputError(
                gettext("The files of %(model)s are missing from storage. Import it again.") % {"model": self}
            )

    def trained_sites(self) -> set[str]:
        """This installation's, by their present names."""
        splits = (pair for version in self.lineage.all() for pair in version.splits_now().items())
        return {site for site, split in splits if split is Split.TRAIN}

    @property
    def forebear(self) -> "StoredModel | None":
        """The installed or imported model that it was tuned from, or that it is. None if it began here."""
        return self.parent.forebear if self.parent else None if self.version_id else self

    def training_footage(self) -> TrainingFootage:
        footage = TrainingFootage.of_model(self.folder)
        for version in self._unrecorded_versions():
            footage += TrainingFootage.of_sequences(one for one in version.sequences() if one.split is Split.TRAIN)
        return footage

    def _unrecorded_versions(self) -> list[Version]:
        """Those behind it that a model with no record of its footage trained on. They still hold their frames."""
        earlier = self.parent._unrecorded_versions() if self.parent else []
        return [*earlier, self.version] if self.version and not (self.folder / TRAINING_FOOTAGE).exists() else earlier

    def overturned_uses(self) -> Uses:
        return Use.objects.filter(version__descendants=self, is_training=True).overturned()


class Deployments(models.QuerySet["Deployment"]):
    def standing(self) -> "Deployments":
        """The latest first, which is the one that holds for a camera."""
        return self.filter(rolled_back_at=None).order_by("-id")


class Deployment(models.Model):
    model = models.ForeignKey(StoredModel, models.PROTECT, related_name="deployments")
    is_for_all = models.BooleanField()
    cameras = models.ManyToManyField(Camera, related_name="+")
    overruled = models.TextField(blank=True, help_text="The doubt that a person chose to promote it against.")
    created_at = models.DateTimeField(default=timezone.now)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    rolled_back_at = models.DateTimeField(null=True)

    objects = Deployments.as_manager()

    class Meta:
        verbose_name = "promotion"

    def __str__(self) -> str:
        return str(self.model)


class Failure(models.Model):
    """The last time that a promoted model failed on a view, so that the installed one searched it instead."""

    view = models.OneToOneField(View, models.CASCADE, related_name="+")
    model = models.ForeignKey(StoredModel, models.CASCADE, related_name="+")
    cause = models.CharField(max_length=300)
    failed_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.cause


class Comparison(models.Model):
    candidate = models.ForeignKey(StoredModel, models.CASCADE, related_name="comparisons")
    live = models.ForeignKey(StoredModel, models.CASCADE, related_name="+")
    version = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    figures = models.JSONField(null=True, help_text="Null if no labelled sequence was new to both.")
    clips = models.JSONField(default=list)
    """Stored files, for the first of the differences."""
    known_footage = models.JSONField(
        default=list, help_text="Sequences left out because one of the two trained on their pictures."
    )
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.candidate} against {self.live}"

    @cached_property
    def standings(self) -> Standings | None:
        return STANDINGS.validate_python(self.figures) if self.figures else None

    @property
    def has_fires(self) -> bool:
        return bool(self.standings and self.standings.live.fires.fires)


class ShadowState(models.Model):
    model = models.ForeignKey(StoredModel, models.CASCADE, related_name="shadow_states")
    view = models.ForeignKey(View, models.CASCADE, related_name="+")
    timelines = models.JSONField(default=list)
    frames = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["model", "view"], name="one_shadow_watch")]

    def __str__(self) -> str:
        return f"Shadow of view {self.view_id}"


class ShadowAlarm(Boxed):
    """What a model in shadow would have raised. It goes when its frame does."""

    model = models.ForeignKey(StoredModel, models.CASCADE, related_name="shadow_alarms")
    frame = models.ForeignKey(Frame, models.CASCADE, related_name="+")
    score = models.FloatField()

    def __str__(self) -> str:
        return f"Shadow alarm {self.pk}"


class Schedule(models.Model):
    """There is one at most."""

    every_days = models.PositiveSmallIntegerField(default=0, validators=between(0, 365), help_text="0 for never.")
    promotes = models.BooleanField(default=False, help_text="If it loses no held-out fire, and is no noisier.")
    last_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return f"every {self.every_days} days"

    @classmethod
    def current(cls) -> "Schedule":
        return cls.objects.filter(pk=1).first() or cls(pk=1)
