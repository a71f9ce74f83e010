from typing import Any

from rest_framework import serializers

from plumewatch.apps.notifications.models import FeedToken


class FeedTokenSerializer(serializers.ModelSerializer[FeedToken]):
    class Meta:
        model = FeedToken
        fields = ["id", "name", "user", "created_at", "used_at"]
        read_only_fields = ["created_at", "used_at"]


class FeedSecretSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    secret = serializers.CharField(help_text="It cannot be shown again.")
    addresses = serializers.DictField(child=serializers.CharField(), help_text="Of each file, with the secret in it.")
