from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.incidents.models import Incident, Stage
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.alarms.serializers import AskFirst
from plumewatch.apps.cameras.serializers import NearbyPlace
from plumewatch.vision.geometry import notation
from plumewatch.web.api import Named
from plumewatch.web.site_filter import Visible, scope_of

LONGEST_NOTE = 2000


class IncidentSerializer(serializers.ModelSerializer[Incident]):
    owner = Named("username", queryset=User.objects.all(), allow_null=True, required=False)
    alarms = serializers.SerializerMethodField()
    dms = serializers.SerializerMethodField()
    utm = serializers.SerializerMethodField()
    ask_first = AskFirst()
    seen_owner, seen_reference, seen_state = (
        serializers.CharField(
            write_only=True, required=False, allow_blank=True, help_text=f"Answers 409 if the {name} is no longer this."
        )
        for name in ("owner", "reference", "state")
    )

    class Meta:
        model = Incident
        read_only_fields = [
            *["opened_at", "is_reported", "merged_into", "method", "latitude", "longitude"],
            *["major_m", "minor_m", "heading", "is_position_stale"],
        ]
        fields = [
            *["id", "state", "owner", "reference", "alarms", *read_only_fields, "dms", "utm"],
            *["ask_first", "seen_owner", "seen_reference", "seen_state"],
        ]

    def validate_state(self, state: str) -> str:
        if state == Stage.MERGED:
            raise serializers.ValidationError("Use the merge action.")
        return state

    def validate_owner(self, owner: User | None) -> User | None:
        if (
            owner
            and isinstance(self.instance, Incident)
            and owner != self.instance.owner
            and owner not in self.instance.possible_owners()
        ):
            raise serializers.ValidationError(_("An owner must be an operator or an admin who can see this incident."))
        return owner

    def get_alarms(self, incident: Incident) -> list[int]:
        scope = self.context.get("scope") or scope_of(self.context["request"])
        return sorted(alarm.pk for alarm in incident.alarms.all() if scope.covers(alarm.view.camera.site_id))

    def get_dms(self, incident: Incident) -> str | None:
        return notation.dms(incident.place) if incident.place else None

    def get_utm(self, incident: Incident) -> str | None:
        return notation.utm(incident.place) if incident.place else None


class PinSerializer(serializers.Serializer[Any]):
    place = NearbyPlace()


class ReportSerializer(PinSerializer):
    note = serializers.CharField(max_length=LONGEST_NOTE, allow_blank=True, default="")
    ask_first = AskFirst()


class UnpinSerializer(serializers.Serializer[Any]):
    ask_first = AskFirst()


class UnmergeSerializer(serializers.Serializer[Any]):
    other = Visible(queryset=Incident.objects.all())


class MergeSerializer(UnmergeSerializer):
    ask_first = AskFirst()


class SplitSerializer(serializers.Serializer[Any]):
    alarms = Visible(queryset=Alarm.objects.all(), many=True, allow_empty=False)


class NoteSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(max_length=LONGEST_NOTE)
