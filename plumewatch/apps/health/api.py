from rest_framework import serializers, viewsets

from plumewatch.apps.health.models import Notice


class NoticeSerializer(serializers.ModelSerializer[Notice]):
    class Meta:
        model = Notice
        fields = ["id", "topic", "text", "created_at", "site", "view", "frame", "box"]


class Notices(viewsets.ReadOnlyModelViewSet[Notice]):
    """Camera faults and recoveries, and storage running short."""

    queryset = Notice.objects.all()
    serializer_class = NoticeSerializer
    filterset_fields = ["topic", "view"]
