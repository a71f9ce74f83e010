from rest_framework import serializers, viewsets

from plumewatch.apps.audit.models import Entry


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
