from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import AbstractBaseUser, AnonymousUser

from plumewatch.apps.audit.changes import differences
from plumewatch.apps.audit.models import Action, Entry
from plumewatch.core.rows import save_row
from plumewatch.web.events import publish

Actor = AbstractBaseUser | AnonymousUser | None
"""None for Plumewatch itself."""


def log(action: Action, detail: object = "", *, user: Actor = None, **subjects: Any) -> None:
    """Record an action on an `alarm`, an `incident` or neither, and tell every console."""
    save_row(entry := Entry(action=action, detail=str(detail), user_id=user.pk if user else None, **subjects))
    publish({"type": "logged", "action": action.value, "alarm": entry.alarm_id, "incident": entry.incident_id})


def log_record(action: Action, record: Any, user: Actor, more: str = "") -> None:
    log(action, f"{record._meta.verbose_name}: {record}{more}", user=user)


def log_changes(record: Any, before: Mapping[str, object], after: Mapping[str, object], user: Actor) -> None:
    """With the old and the new value of each field that differs. If none does, nothing is logged."""
    if changed := differences(before, after):
        log_record(Action.CHANGED, record, user, f" ({changed})")
