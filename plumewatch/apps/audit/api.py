from typing import Any

from rest_framework import serializers, viewsets

from plumewatch.apps.audit.changes import values_of
from plumewatch.apps.audit.models import Action, Entry
from plumewatch.apps.audit.services import log_changes, log_record


class EntrySerializer(serializers.ModelSerializer[Entry]):
    user = serializers.CharField(source="user.username", allow_null=True)

    class Meta:
        model = Entry
        fields = ["id", "time", "user", "action", "detail", "alarm", "incident"]


class Log(viewsets.ReadOnlyModelViewSet[Entry]):
    """Everything that people, and Plumewatch itself, have done. The newest first."""

    queryset = Entry.objects.select_related("user")
    serializer_class = EntrySerializer
    filterset_fields = ["action", "alarm", "incident"]


class Audited(viewsets.GenericViewSet[Any]):
    """Put it before DRF's mixins, to log each change that they make."""

    def perform_create(self, serializer: Any) -> None:
        log_record(Action.ADDED, serializer.save(), self.request.user)

    def perform_update(self, serializer: Any) -> None:
        before, record = values_of(serializer.instance, serializer), serializer.save()
        log_changes(record, before, values_of(record, serializer), self.request.user)

    def perform_destroy(self, instance: Any) -> None:
        instance.delete()
        log_record(Action.REMOVED, instance, self.request.user)
