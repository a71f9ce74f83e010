from django.utils.decorators import method_decorator
from django.views.decorators.cache import cache_control
from drf_spectacular.utils import extend_schema
from rest_framework import status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.models import Role
from plumewatch.apps.accounts.permissions import AdminsOnly, person
from plumewatch.apps.audit.api import Audited
from plumewatch.apps.notifications import body_templates, example, services
from plumewatch.apps.notifications.models import Delivery, Rule
from plumewatch.apps.notifications.serializers import (
    DeliverySerializer,
    PreviewSerializer,
    RuleSerializer,
    TemplateSerializer,
    about,
)
from plumewatch.web.api import valid


@method_decorator(cache_control(no_transform=True), "dispatch")
class Rules(Audited, viewsets.ModelViewSet[Rule]):
    """Who is told what. Only admins see and change them. Removing a rule keeps its messages."""

    queryset = Rule.objects.filter(removed_at=None).select_related("user").prefetch_related("sites")
    serializer_class = RuleSerializer
    permission_classes = [AdminsOnly]

    def perform_destroy(self, instance: Rule) -> None:
        services.remove_rule(rule=instance, user=person(self.request))

    @extend_schema(request=None, responses={202: DeliverySerializer})
    @action(["POST"], detail=True)
    def test(self, request: Request, pk: str) -> Response:
        """Send a test message, through the outbox like any other. It is tried once. A rule with a `fault` gives 400."""
        return Response(DeliverySerializer(services.send_test(self.get_object())).data, status.HTTP_202_ACCEPTED)

    @extend_schema(request=TemplateSerializer, responses=PreviewSerializer)
    @action(["POST"], detail=False)
    def preview(self, request: Request) -> Response:
        """What a template makes of an example fire. Nothing is saved or sent."""
        given = valid(TemplateSerializer, request)
        template, body_format = given["body_template"], given["body_format"]
        with about("body_template"):
            body_templates.check(template, body_format)
        body = body_templates.render(template, body_format, example.MESSAGE)
        return Response({"content_type": body_templates.CONTENT_TYPES[body_format], "body": body})


class Deliveries(viewsets.ReadOnlyModelViewSet[Delivery]):
    """The outbox."""

    queryset = Delivery.objects.select_related("rule").defer("cap_body")
    serializer_class = DeliverySerializer
    filterset_fields = ["status", "rule", "alarm"]
    writers = [Role.OPERATOR]

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def retry(self, request: Request, pk: str) -> Response:
        """Try a message that failed again, now."""
        services.retry(delivery=self.get_object(), user=person(request))
        return Response(DeliverySerializer(self.get_object()).data)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def dismiss(self, request: Request, pk: str) -> Response:
        """Stop trying a message that failed, and stop warning of it, because its news went another way."""
        services.dismiss(delivery=self.get_object(), user=person(request))
        return Response(DeliverySerializer(self.get_object()).data)
