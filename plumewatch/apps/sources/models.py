from django.db import models
from django.utils.translation import gettext_lazy as _

from plumewatch.apps.cameras.models import Camera
from plumewatch.core.encryption import decrypt
from plumewatch.web.validators import between, printable


class Source(models.TextChoices):
    UPLOAD = "upload", _("It posts to the API")
    SNAPSHOT = "snapshot", _("Snapshot URL")
    STREAM = "stream", _("RTSP or MJPEG stream")
    ONVIF = "onvif", _("ONVIF patrol")
    SWEEP = "sweep", _("ONVIF camera that turns by itself")
    FTP = "ftp", _("It uploads by FTP or FTPS")
    FOLDER = "folder", _("Watched folder")
    PYRONEAR = "pyronear", _("Pyronear station")
    EDGE = "edge", _("Behind an edge box")


SCHEMES = {
    Source.SNAPSHOT: ("http", "https"),
    Source.STREAM: ("rtsp", "rtsps", "http", "https"),
    Source.ONVIF: ("http", "https"),
    Source.SWEEP: ("http", "https"),
}
FETCHED = (*SCHEMES, Source.FOLDER)
"""The sources that have an address, and a thread that goes there."""


class Connections(models.QuerySet["Connection"]):
    def in_use(self) -> "Connections":
        return self.filter(camera__archived_at=None)

    def fetched_here(self) -> "Connections":
        """Not those of an edge box, whose addresses are on the tower's network."""
        return self.in_use().filter(
            models.Q(camera__edge=None) | models.Q(camera__edge__box__token__revoked_at__isnull=False)
        )


class Connection(models.Model):
    camera = models.OneToOneField(Camera, models.CASCADE, primary_key=True, related_name="connection")
    source = models.CharField(max_length=16, choices=Source, default=Source.UPLOAD)
    encrypted_url = models.TextField(blank=True)
    """All of it is encrypted, since many cameras take their password in the query."""
    shown_url = models.TextField(blank=True)
    username = models.CharField(max_length=100, blank=True, validators=[printable])
    encrypted_password = models.TextField(blank=True)
    trust_certificate = models.BooleanField(default=False)
    interval_s = models.FloatField(default=30, validators=between(0.5, 300))
    night_interval_s = models.FloatField(null=True, blank=True, validators=between(0.5, 300))
    """Null for the same as by day."""
    presets = models.CharField(max_length=1000, blank=True, validators=[printable])
    settle_s = models.FloatField(default=5, validators=between(0, 60))
    series_frames = models.FloatField(default=8, validators=between(1, 30))

    revision = models.PositiveIntegerField(default=0)
    """Rises with each change to the above, which restarts the camera's thread."""
    error = models.CharField(max_length=300, blank=True)
    """Why the last attempt failed."""
    is_login_refused = models.BooleanField(default=False)
    """That error is a wrong user name or password, which will not pass by itself."""
    signed_in_at = models.DateTimeField(null=True, blank=True)
    """To the FTP server; kept to the minute."""
    read_until_ns = models.BigIntegerField(null=True)
    order = models.JSONField(null=True)
    """An operator's latest order to the head."""
    steered_until = models.DateTimeField(null=True)
    channels = models.JSONField(default=list, blank=True)
    """The sensors whose files have come to its FTP account or folder, each with its view's preset."""
    traffic_bytes = models.BigIntegerField(default=0)
    traffic_since = models.DateTimeField(null=True, blank=True)
    traffic_revision = models.PositiveIntegerField(default=0)
    """The settings under which that traffic was counted."""

    objects = Connections.as_manager()

    def __str__(self) -> str:
        return f"Connection of camera {self.pk}"

    @property
    def ftp_account(self) -> str:
        return (self.username or self.camera.name).lower()

    @property
    def url(self) -> str:
        return decrypt(self.encrypted_url) if self.encrypted_url else ""

    @property
    def password(self) -> str:
        return decrypt(self.encrypted_password) if self.encrypted_password else ""


class Station(models.Model):
    """What a Pyronear station's calls have shown of it."""

    camera = models.OneToOneField(Camera, models.CASCADE, primary_key=True, related_name="station")
    fixed_pose = models.BigIntegerField(null=True)
    """Its only pose, which is the camera's view with no preset."""
    heard_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Station of camera {self.pk}"
