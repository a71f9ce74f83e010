from typing import Any

from plumewatch.apps.accounts.models import User
from plumewatch.apps.audit.models import Action, Entry
from plumewatch.platform.live import publish


def log(action: Action, detail: object = "", *, user: User | None = None, **subjects: Any) -> None:
    """Record an action on an `alarm`, an `incident` or neither, and tell every console."""
    entry = Entry.objects.create(action=action, detail=str(detail), user=user, **subjects)
    publish({"type": "logged", "action": action.value, "alarm": entry.alarm_id, "incident": entry.incident_id})


def log_record(action: Action, record: Any, user: User | None, more: str = "") -> None:
    log(action, f"{record._meta.verbose_name}: {record}{more}", user=user)
