"""Django's sessions and users, read with prepared queries, since every picture on a console needs both."""

from datetime import datetime
from typing import Any

from django.contrib.auth import BACKEND_SESSION_KEY
from django.contrib.auth.backends import ModelBackend
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from plumewatch.apps.accounts.models import User
from plumewatch.core.rows import prepared

BACKEND = f"{__name__}.Backend"


class Backend(ModelBackend):
    def get_user(self, user_id: int) -> User | None:
        return next(filter(self.user_can_authenticate, _user(user_id)), None)


class SessionStore(db.SessionStore):
    """Its name is part of each session's signature."""

    def load(self) -> dict[str, Any]:
        for stored in _unexpired(self.session_key, timezone.now()):
            session: dict[str, Any] = self.decode(stored)
            # One from an earlier release names Django's own.
            return session | {BACKEND_SESSION_KEY: BACKEND} if BACKEND_SESSION_KEY in session else session
        self._session_key = None
        return {}


@prepared
def _unexpired(key: str | None, now: datetime) -> QuerySet[Session, str]:
    return Session.objects.filter(session_key=key, expire_date__gt=now).values_list("session_data", flat=True)


@prepared
def _user(user_id: int) -> QuerySet[User]:
    return User.objects.filter(pk=user_id)
