from datetime import timedelta

from django.db import models
from django.utils import timezone

from plumewatch.apps.accounts.models import Token
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Camera, View
from plumewatch.apps.frames.models import Frame
from plumewatch.core.scope import Scope

BOX_SILENT_AFTER = timedelta(minutes=2)


class EdgeBox(models.Model):
    """A computer at a tower. Its cameras are its own until its token is revoked."""

    token = models.OneToOneField(Token, models.CASCADE, related_name="edge_box")
    heard_at = models.DateTimeField(null=True)
    fault = models.CharField(max_length=300, blank=True)

    def __str__(self) -> str:
        return f"Edge box {self.pk}"

    @property
    def is_silent(self) -> bool:
        return not self.heard_at or timezone.now() - self.heard_at > BOX_SILENT_AFTER


class EdgeCameras(models.QuerySet["EdgeCamera"]):
    def in_use(self) -> "EdgeCameras":
        return self.filter(box__token__revoked_at=None, camera__archived_at=None)

    def unwatched(self) -> "EdgeCameras":
        """A fire in front of these would reach nobody."""
        is_well = models.Q(box__heard_at__gte=timezone.now() - BOX_SILENT_AFTER, box__fault="")
        return self.in_use().exclude(is_well).select_related("box", "camera__site").order_by("box", "camera")


class EdgeCamera(models.Model):
    camera = models.OneToOneField(Camera, models.CASCADE, primary_key=True, related_name="edge")
    box = models.ForeignKey(EdgeBox, models.CASCADE, related_name="cameras")
    picture_faults = models.JSONField(default=dict)
    """By preset, as last reported. A view that has lost its fault since had its scene accepted."""

    objects = EdgeCameras.as_manager()

    def __str__(self) -> str:
        return str(self.camera)

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q(camera__site__in=scope.sites)


class LiveRequest(models.Model):
    view = models.OneToOneField(View, models.CASCADE, primary_key=True, related_name="+")
    until = models.DateTimeField()

    def __str__(self) -> str:
        return f"Live pictures of view {self.pk}"


class Urgency(models.IntegerChoices):
    ALARM = 0, "It makes an alarm ring"
    LATEST = 1, "The latest of a plume, or a live picture"
    CONTEXT = 2, "An earlier frame of a plume"
    STILL = 3, "A picture now and then"


class Upload(models.Model):
    """On a box only: its outbox. A frame is sent once."""

    frame = models.OneToOneField(Frame, models.CASCADE, primary_key=True, related_name="upload")
    urgency = models.PositiveSmallIntegerField(choices=Urgency)
    due_at = models.DateTimeField(default=timezone.now)
    refusals = models.PositiveSmallIntegerField(default=0)
    error = models.CharField(max_length=200, blank=True)
    is_sent = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Upload of frame {self.pk}"


class FollowedAlarm(models.Model):
    """On a box only: how much of an alarm is in the outbox."""

    alarm = models.OneToOneField(Alarm, models.CASCADE, primary_key=True, related_name="followed")
    track = models.PositiveIntegerField(db_index=True)
    """Its number on the server."""
    queued_until = models.DateTimeField()
    """The capture time of its latest frame there."""
    area = models.FloatField()
    """Of the plume in that frame."""
    is_masked = models.BooleanField()
    is_ringing = models.BooleanField()
    """By the server's last word, or by the box's masks until there is one."""
    has_lead_in = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Uploads of alarm {self.pk}"
