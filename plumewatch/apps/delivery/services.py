"""Tokens for the feed of fires."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from plumewatch.apps.accounts.models import User, digest_of
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.notifications.models import FeedToken

FEED_FILES = ("fires.geojson", "bearings.geojson", "ellipses.geojson", "fires.kml", "live.kml")
USE_NOTED_EVERY = timedelta(minutes=1)


def issue_feed_token(*, name: str, server_url: str, by: User, user: User | None = None) -> tuple[FeedToken, str]:
    secret = "pwf_" + secrets.token_urlsafe(32)
    token = FeedToken.objects.create(name=name, user=user, server_url=server_url, digest=digest_of(secret))
    log_record(Action.ADDED, token, by)
    return token, secret


def note_use(token: FeedToken) -> None:
    now = timezone.now()
    if not token.used_at or now - token.used_at > USE_NOTED_EVERY:
        FeedToken.objects.filter(pk=token.pk).update(used_at=now)


def feed_address(token: FeedToken, secret: str, file: str) -> str:
    """The parameter is not called `token`, which ArcGIS takes for one of its own."""
    return f"{settings.PUBLIC_URL or token.server_url}{reverse(f'feed-{file}')}?key={secret}"
