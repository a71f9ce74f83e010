import base64
import secrets
import uuid
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.cameras.models import Site
from plumewatch.core.encryption import decrypt, encrypt
from plumewatch.core.errors import InputError
from plumewatch.core.lease import Leasable
from plumewatch.core.scope import Scope
from plumewatch.web.validators import printable

FAILURE_SHOWS_FOR = timedelta(hours=12)


class Event(models.TextChoices):
    RAISED = "raised", _("Alarm raised")
    UNACKNOWLEDGED = "unacknowledged", _("Nobody has acknowledged")
    CONFIRMED = "confirmed", _("Fire confirmed")
    REJECTED = "rejected", _("Alarm rejected")
    DISPATCHED = "dispatched", _("Crews dispatched")
    CONTAINED = "contained", _("Fire contained")
    CLOSED = "closed", _("Incident closed")
    CAMERA = "camera", _("Camera fault or recovery")
    GLOW = "glow", _("Glow at night")
    STORAGE = "storage", _("Storage is short")
    RETRACTED = "retracted", _("Confirmation withdrawn")
    REOPENED = "reopened", _("Open again")
    TEST = "test", _("Test message")


CHOOSABLE_EVENTS = [
    choice for choice in Event.choices if choice[0] not in {Event.RETRACTED, Event.REOPENED, Event.TEST}
]


class Channel(models.TextChoices):
    APPRISE = "apprise", _("E-mail or chat (Apprise)")
    WEBHOOK = "webhook", _("Signed webhook")
    CAP = "cap", _("CAP 1.2 over HTTP")


def new_signing_secret() -> str:
    return encrypt("whsec_" + base64.b64encode(secrets.token_bytes(32)).decode())


class Rule(models.Model):
    name = models.CharField(max_length=100, validators=[printable])
    enabled = models.BooleanField(default=True)
    channel = models.CharField(max_length=16, choices=Channel)
    encrypted_address = models.TextField()
    shown_address = models.CharField(max_length=200, help_text="The address without what may be secret in it.")
    encrypted_secret = models.TextField(default=new_signing_secret)
    events = models.JSONField()
    escalate_after_min = models.PositiveIntegerField(
        default=5,
        validators=[MinValueValidator(1), MaxValueValidator(720)],
        help_text="How long nobody may acknowledge before the event `unacknowledged`.",
    )
    sites = models.ManyToManyField(Site, through="RuleSite", blank=True, related_name="+")
    user = models.ForeignKey(
        User,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="Whom it reaches. It then tells only of their sites, and of nothing while they are disabled.",
    )
    from_time = models.TimeField(null=True, blank=True, help_text="In the site's zone. Leave both out for all day.")
    until_time = models.TimeField(null=True, blank=True)
    server_url = models.CharField(max_length=300)
    """Where the admin who saved the rule reached Plumewatch. Links use it unless PLUMEWATCH_URL is set."""

    class Meta:
        verbose_name = _("notification rule")

    def __str__(self) -> str:
        return self.name

    @property
    def event_labels(self) -> list[object]:
        return [label for value, label in Event.choices if value in self.events]

    @property
    def signing_secret(self) -> str | None:
        with suppress(InputError):
            return None if self.channel == Channel.APPRISE else decrypt(self.encrypted_secret)
        return None

    @property
    def is_active(self) -> bool:
        return self.enabled and (not self.user or self.user.is_active)

    @cached_property
    def scope(self) -> Scope:
        own = Scope(frozenset(site.pk for site in self.sites.all()) or None)
        return own.within(self.user.scope) if self.user else own

    def applies(self, site: Site | None, time: datetime) -> bool:
        if not self.is_active or (site and not self.scope.covers(site.pk)):
            return False
        if self.from_time is None or self.until_time is None:
            return True
        clock = (time.astimezone(site.zone) if site else time).time()
        if self.from_time < self.until_time:
            return self.from_time <= clock < self.until_time
        return clock >= self.from_time or clock < self.until_time


class RuleSite(models.Model):
    """It protects the site, whose deletion could leave the rule with all the others."""

    rule = models.ForeignKey(Rule, models.CASCADE, related_name="+")
    site = models.ForeignKey(Site, models.PROTECT, related_name="+")

    class Meta:
        verbose_name_plural = "notification rules"
        constraints = [models.UniqueConstraint(fields=["rule", "site"], name="one_rule_site")]

    def __str__(self) -> str:
        return f"{self.rule} at {self.site}"


class Outcome(models.TextChoices):
    WAITING = "waiting", _("Waiting")
    SENT = "sent", _("Sent")
    FAILED = "failed", _("Gave up")
    DROPPED = "dropped", _("No longer needed")


class Deliveries(models.QuerySet["Delivery"]):
    def failing(self) -> "Deliveries":
        """Real messages that are being retried, or were given up lately."""
        given_up = models.Q(status=Outcome.FAILED, due_at__gte=timezone.now() - FAILURE_SHOWS_FOR)
        return self.filter(models.Q(status=Outcome.WAITING) | given_up).exclude(error="").exclude(event=Event.TEST)


class Delivery(Leasable):
    """One message for one rule, written in the same transaction as what it tells of."""

    key = models.UUIDField(default=uuid.uuid4, help_text="The same on every attempt, so a receiver can drop repeats.")
    rule = models.ForeignKey(Rule, models.CASCADE, related_name="deliveries")
    event = models.CharField(max_length=16, choices=Event)
    alarm = models.ForeignKey("alarms.Alarm", models.PROTECT, null=True, related_name="deliveries")
    incident = models.ForeignKey("incidents.Incident", models.PROTECT, null=True, related_name="deliveries")
    notice = models.ForeignKey("health.Notice", models.PROTECT, null=True, related_name="deliveries")
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now, help_text="Of the next attempt.")
    status = models.CharField(max_length=8, choices=Outcome, default=Outcome.WAITING)
    attempts = models.PositiveIntegerField(default=0)
    error = models.CharField(max_length=300, blank=True)

    objects = Deliveries.as_manager()

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [models.Index(fields=["status", "due_at"], name="delivery_due")]

    def __str__(self) -> str:
        return f"{self.rule}: {self.get_event_display()}"

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return scope.by_first_of(cls, "alarm", "incident", "notice", otherwise=models.Q(pk=None))
