from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.models import Role
from plumewatch.apps.accounts.permissions import AdminsOnly, person
from plumewatch.apps.audit.api import Audited
from plumewatch.apps.cameras.models import Site
from plumewatch.apps.notifications import services
from plumewatch.apps.notifications.addresses import describe_address
from plumewatch.apps.notifications.models import CHOOSABLE_EVENTS, Channel, Delivery, Event, Rule, new_signing_secret
from plumewatch.core.encryption import encrypt
from plumewatch.web.site_filter import Visible


class RuleSerializer(serializers.ModelSerializer[Rule]):
    address = serializers.CharField(
        write_only=True,
        required=False,
        allow_blank=True,
        max_length=2000,
        help_text="An Apprise URL, or a web address. It is stored encrypted. Leave it out to keep the present one.",
    )
    events = serializers.ListField(child=serializers.ChoiceField(CHOOSABLE_EVENTS), allow_empty=False)
    sites = Visible(queryset=Site.objects.all(), many=True, required=False, help_text="Leave empty for all.")
    signing_secret = serializers.CharField(
        read_only=True, allow_null=True, help_text="For checking the `webhook-signature` header."
    )

    class Meta:
        model = Rule
        fields = [
            *["id", "name", "enabled", "channel", "address", "shown_address", "signing_secret"],
            *["events", "escalate_after_min", "sites", "user", "from_time", "until_time"],
        ]
        read_only_fields = ["shown_address"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        def given(name: str) -> Any:
            return attrs.get(name, getattr(self.instance, name, None))

        if (given("from_time") is None) != (given("until_time") is None):
            raise serializers.ValidationError({"until_time": _("Give both hours, or neither.")})
        if address := attrs.pop("address", ""):
            attrs |= {
                "shown_address": describe_address(given("channel"), address),
                "encrypted_address": encrypt(address),
            }
        elif given("channel") != getattr(self.instance, "channel", None):
            raise serializers.ValidationError({"address": _("Say where the messages go.")})
        if isinstance(self.instance, Rule) and given("channel") != Channel.APPRISE and not self.instance.signing_secret:
            attrs["encrypted_secret"] = new_signing_secret()
        return attrs | {"server_url": self.context["request"].build_absolute_uri("/")[:300].rstrip("/")}


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    class Meta:
        model = Delivery
        fields = [
            "id",
            "key",
            "rule",
            "event",
            "alarm",
            "incident",
            "status",
            "attempts",
            "error",
            "created_at",
            "due_at",
        ]


class Rules(Audited, viewsets.ModelViewSet[Rule]):
    """Who is told what. Only admins see and change them."""

    queryset = Rule.objects.prefetch_related("sites")
    serializer_class = RuleSerializer
    permission_classes = [AdminsOnly]

    @extend_schema(request=None, responses={202: DeliverySerializer})
    @action(["POST"], detail=True)
    def test(self, request: Request, pk: str) -> Response:
        """Send a test message, through the outbox like any other. It is tried once."""
        return Response(DeliverySerializer(services.post(self.get_object(), Event.TEST)).data, status.HTTP_202_ACCEPTED)


class Deliveries(viewsets.ReadOnlyModelViewSet[Delivery]):
    """The outbox."""

    queryset = Delivery.objects.all()
    serializer_class = DeliverySerializer
    filterset_fields = ["status", "rule", "alarm"]
    writers = [Role.OPERATOR]

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def retry(self, request: Request, pk: str) -> Response:
        """Try a message that failed again, now."""
        services.retry(delivery=self.get_object(), user=person(request))
        return Response(DeliverySerializer(self.get_object()).data)
