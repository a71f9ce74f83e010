import hashlib
import secrets
from datetime import timedelta
from functools import cached_property
from typing import Self

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _
from django_otp.models import Device, ThrottlingMixin
from django_otp.oath import TOTP

from plumewatch.core.encryption import decrypt, encrypt
from plumewatch.core.rows import prepared
from plumewatch.core.scope import EVERYWHERE, Scope


class Role(models.TextChoices):
    VIEWER = "viewer", _("Viewer")
    OPERATOR = "operator", _("Operator")
    CURATOR = "curator", _("Curator")
    ADMIN = "admin", _("Admin")


class User(AbstractUser):
    role = models.CharField(max_length=16, choices=Role, default=Role.OPERATOR)
    sites = models.ManyToManyField(
        "cameras.Site", through="SiteAccess", related_name="+", blank=True, help_text="Leave empty for all."
    )
    subject = models.CharField(max_length=600, blank=True)
    """Who they are to the single sign-on provider."""
    times_disabled = models.PositiveIntegerField(default=0, editable=False)

    def get_session_auth_hash(self) -> str:
        """A session holds this, and ends when it changes: with the password, and for good when they are disabled."""
        of_password = super().get_session_auth_hash()
        if not self.times_disabled:
            return of_password
        return salted_hmac("plumewatch.session", f"{of_password} {self.times_disabled}", algorithm="sha256").hexdigest()

    @cached_property
    def scope(self) -> Scope:
        sites = frozenset(() if self.is_admin else _sites_of(self.pk))
        return Scope(sites, self.pk) if sites else EVERYWHERE

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    @property
    def may_curate(self) -> bool:
        return self.role in {Role.CURATOR, Role.ADMIN}

    @property
    def may_operate(self) -> bool:
        return self.role in {Role.OPERATOR, Role.ADMIN}

    @property
    def may_give_verdicts(self) -> bool:
        return self.may_operate or self.may_curate


class SiteAccess(models.Model):
    """Limits a person to a site. It protects the site, whose deletion could leave them with all the others."""

    user = models.ForeignKey(User, models.CASCADE, related_name="site_access")
    site = models.ForeignKey("cameras.Site", models.PROTECT, related_name="+")

    class Meta:
        verbose_name_plural = "people limited to it"
        constraints = [models.UniqueConstraint(fields=["user", "site"], name="one_posting")]

    def __str__(self) -> str:
        return f"{self.user} at {self.site}"


_sites_of = prepared(lambda user_id: SiteAccess.objects.filter(user=user_id).values_list("site", flat=True))


def digest_of(secret: str) -> str:
    """A fast hash is enough: these secrets are 256 random bits, not passwords."""
    return hashlib.sha256(secret.encode()).hexdigest()


class Token(models.Model):
    """Lets a camera upload, or a program act as a user. Only its hash is kept."""

    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=16)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="tokens")
    camera = models.ForeignKey("cameras.Camera", models.CASCADE, null=True, related_name="tokens")
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(user__isnull=True) ^ models.Q(camera__isnull=True), name="token_has_one_holder"
            )
        ]

    def __str__(self) -> str:
        return f"{self.hint}…"

    @classmethod
    def issue(cls, **holder: models.Model | None) -> str:
        secret = "pw_" + secrets.token_urlsafe(32)
        cls.objects.create(digest=digest_of(secret), hint=secret[:9], **holder)
        return secret

    @staticmethod
    def find(secret: str) -> "Token | None":
        for token in _tokens_by_digest(digest_of(secret)):
            return None if token.revoked_at or (token.user and not token.user.is_active) else token
        return None


_tokens_by_digest = prepared(lambda digest: Token.objects.select_related("camera__site").filter(digest=digest))


class LoginLink(models.Model):
    """Signs a user in without a password: how the first admin, and anyone who forgot theirs, gets in."""

    digest = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(User, models.CASCADE, related_name="login_links")
    expires_at = models.DateTimeField()
    single_use = models.BooleanField(default=True)

    def __str__(self) -> str:
        return f"Login link for {self.user}"

    @classmethod
    def issue(cls, user: User, lasts: timedelta, *, single_use: bool = True) -> str:
        secret = secrets.token_urlsafe(32)
        cls.objects.create(
            digest=digest_of(secret), user=user, expires_at=timezone.now() + lasts, single_use=single_use
        )
        return secret

    @classmethod
    def usable(cls, secret: str) -> models.QuerySet[Self]:
        return cls.objects.filter(digest=digest_of(secret), expires_at__gt=timezone.now(), user__is_active=True)

    @classmethod
    def redeem(cls, secret: str) -> User | None:
        usable = cls.usable(secret)
        link = usable.select_related("user").first()
        # Of two racing requests, only the one whose delete finds the row gets in.
        return link.user if link and (not link.single_use or usable.delete()[0]) else None


def new_authenticator_key() -> str:
    return encrypt(secrets.token_hex(20))


class Authenticator(ThrottlingMixin, Device):  # type: ignore[misc]
    """A person's authenticator app. django-otp's own model for one keeps the key in the clear."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    encrypted_key = models.TextField(default=new_authenticator_key)
    drift = models.SmallIntegerField(default=0)
    """How many 30 s steps the phone's clock is ahead."""
    last_step = models.BigIntegerField(default=-1)
    """That of the last code accepted, so that none works twice."""

    @property
    def key(self) -> bytes:
        return bytes.fromhex(decrypt(self.encrypted_key))

    def get_throttle_factor(self) -> int:
        """The wait after a wrong code starts at a second, and doubles."""
        return 1

    def verify_token(self, token: str) -> bool:
        if not self.verify_is_allowed()[0]:
            return False
        codes = TOTP(self.key, drift=self.drift)
        if not (token.isdecimal() and codes.verify(int(token), tolerance=1, min_t=self.last_step + 1)):
            self.throttle_increment()
            return False
        self.last_step, self.drift, self.confirmed = codes.t(), codes.drift, True
        self.throttle_reset()
        return True
