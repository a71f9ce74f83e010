from typing import Any

from rest_framework import viewsets

from plumewatch.apps.accounts.models import User
from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.audit.models import Action, Entry
from plumewatch.platform.live import publish


def log(action: Action, detail: object = "", *, user: User | None = None, **subjects: Any) -> None:
    """Record an action on an `alarm`, an `incident` or neither, and tell every console."""
    entry = Entry.objects.create(action=action, detail=str(detail), user=user, **subjects)
    publish({"type": "logged", "action": action.value, "alarm": entry.alarm_id, "incident": entry.incident_id})


def log_record(action: Action, record: Any, user: User | None, more: str = "") -> None:
    log(action, f"{record._meta.verbose_name}: {record}{more}", user=user)


class Audited(viewsets.GenericViewSet[Any]):
    """Put it before DRF's mixins, to log each change that they make."""

    def perform_create(self, serializer: Any) -> None:
        log_record(Action.ADDED, serializer.save(), person(self.request))

    def perform_update(self, serializer: Any) -> None:
        fields = ", ".join(serializer.validated_data)
        log_record(Action.CHANGED, serializer.save(), person(self.request), f" ({fields})")

    def perform_destroy(self, instance: Any) -> None:
        instance.delete()
        log_record(Action.REMOVED, instance, person(self.request))
