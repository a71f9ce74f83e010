import base64
import json
import secrets
import uuid
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from plumewatch.apps.accounts.models import User, digest_of
from plumewatch.apps.cameras.models import Site
from plumewatch.core.encryption import decrypt, encrypt
from plumewatch.core.errors import InputError
from plumewatch.core.lease import Leasable
from plumewatch.core.rows import prepared
from plumewatch.core.scope import EVERYWHERE, Scope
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


class BodyFormat(models.TextChoices):
    JSON = "json", _("JSON")
    XML = "xml", _("XML")
    FORM = "form", _("Form fields")
    TEXT = "text", _("Plain text")


def new_signing_secret() -> str:
    return encrypt("whsec_" + base64.b64encode(secrets.token_bytes(32)).decode())


class Rule(models.Model):
    name = models.CharField(max_length=100, validators=[printable])
    enabled = models.BooleanField(default=True)
    channel = models.CharField(max_length=16, choices=Channel)
    encrypted_address = models.TextField()
    shown_address = models.CharField(max_length=200, help_text="The address without what may be secret in it.")
    encrypted_secret = models.TextField(default=new_signing_secret)
    encrypted_headers = models.TextField(blank=True)
    body_template = models.TextField(blank=True, help_text="For a webhook. Leave it empty for the standard body.")
    body_format = models.CharField(
        max_length=8, choices=BodyFormat, default=BodyFormat.JSON, help_text="What the template makes."
    )
    embeds_picture = models.BooleanField(
        default=False, help_text="Put the picture in a standard webhook or CAP body, instead of a link to it."
    )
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
    removed_at = models.DateTimeField(null=True)
    """A removed rule is switched off and has no secrets. It stays as the name on its messages."""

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
    def headers(self) -> dict[str, str]:
        return dict(json.loads(decrypt(self.encrypted_headers))) if self.encrypted_headers else {}

    @property
    def header_names(self) -> list[str]:
        with suppress(InputError):
            return list(self.headers)
        return []

    @property
    def fault(self) -> str:
        """Why it would reach nobody even when switched on, if it would."""
        if self.user and not self.user.is_active:
            return gettext("%(person)s is disabled.") % {"person": self.user}
        if self.scope.sites == frozenset():
            return gettext("%(person)s may see none of this rule’s sites.") % {"person": self.user}
        if self.channel == Channel.CAP and set(self.events) == {Event.REJECTED}:
            return gettext("In CAP a rejection cancels an earlier message, and this rule sends none.")
        try:
            decrypt(self.encrypted_address), self.headers
        except InputError:
            return gettext("The server’s secret key has changed. Enter the address and any headers again.")
        return ""

    @property
    def is_active(self) -> bool:
        return self.enabled and (not self.user or self.user.is_active)

    @cached_property
    def scope(self) -> Scope:
        is_prefetched = "sites" in getattr(self, "_prefetched_objects_cache", ())
        own = Scope(frozenset((site.pk for site in self.sites.all()) if is_prefetched else _sites_of(self.pk)) or None)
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


_sites_of = prepared(lambda rule_id: RuleSite.objects.filter(rule=rule_id).values_list("site", flat=True))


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
    rule = models.ForeignKey(Rule, models.PROTECT, related_name="deliveries")
    event = models.CharField(max_length=16, choices=Event)
    alarm = models.ForeignKey("alarms.Alarm", models.PROTECT, null=True, related_name="deliveries")
    incident = models.ForeignKey("incidents.Incident", models.PROTECT, null=True, related_name="deliveries")
    notice = models.ForeignKey("health.Notice", models.PROTECT, null=True, related_name="deliveries")
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now, help_text="Of the next attempt.")
    status = models.CharField(max_length=8, choices=Outcome, default=Outcome.WAITING)
    attempts = models.PositiveIntegerField(default=0)
    error = models.CharField(max_length=300, blank=True)
    reached = models.JSONField(default=list)
    """Digests of the recipients who have it, where an address names several. A retry leaves them out."""
    cap_body = models.TextField(blank=True)
    """Kept until it has arrived, since CAP allows one identifier only one content."""
    may_have_arrived = models.BooleanField(default=False)
    """An attempt was sent whole, and got no answer."""

    objects = Deliveries.as_manager()

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [models.Index(fields=["status", "due_at"], name="delivery_due")]

    def __str__(self) -> str:
        return f"{self.rule}: {self.get_event_display()}"

    @property
    def is_undelivered(self) -> bool:
        return bool(self.error) and self.status in {Outcome.WAITING, Outcome.FAILED}

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return scope.by_first_of(cls, "alarm", "incident", "notice", otherwise=models.Q(pk=None))


class FeedToken(models.Model):
    """Reads the feed of fires and nothing else, so it can stand in an address. Only its hash is kept."""

    name = models.CharField(max_length=100, validators=[printable], help_text="Who or what reads with it.")
    digest = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(
        User,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="It then shows only this person's sites, and stops while they are disabled.",
    )
    server_url = models.CharField(max_length=300)
    """As a rule's."""
    created_at = models.DateTimeField(default=timezone.now)
    used_at = models.DateTimeField(null=True, help_text="To within a minute.")

    class Meta:
        verbose_name = _("feed token")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def find(cls, secret: str) -> "FeedToken | None":
        tokens = cls.objects.select_related("user").exclude(user__is_active=False)
        return tokens.filter(digest=digest_of(secret)).first()

    @property
    def scope(self) -> Scope:
        return self.user.scope if self.user else EVERYWHERE
