import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request

from plumewatch.apps.cameras.models import Site
from plumewatch.apps.notifications import body_templates
from plumewatch.apps.notifications.addresses import describe_address
from plumewatch.apps.notifications.headers import parse_headers
from plumewatch.apps.notifications.models import (
    CHOOSABLE_EVENTS,
    BodyFormat,
    Channel,
    Delivery,
    Rule,
    new_signing_secret,
)
from plumewatch.core.encryption import encrypt
from plumewatch.core.errors import InputError
from plumewatch.web.site_filter import Visible

NO_EVENT = gettext_lazy("Choose at least one event.")


@contextmanager
def about(field: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise serializers.ValidationError({field: [str(error)]}) from error


def server_url(request: Request) -> str:
    return request.build_absolute_uri("/")[:300].rstrip("/")


class Switch(serializers.BooleanField):
    """Left out of a form, it stays as it is. DRF would switch it off, and the rule would tell nobody."""

    default_empty_html: Any = serializers.empty


@extend_schema_field({"type": "object", "additionalProperties": {"type": "string"}})
class HeadersField(serializers.Field[Any, Any, Any, Any]):
    def to_internal_value(self, data: Any) -> dict[str, str]:
        if isinstance(data, str) and not data.strip():
            raise serializers.SkipField
        try:
            return parse_headers(data)
        except InputError as error:
            raise serializers.ValidationError(str(error)) from error


class RuleSerializer(serializers.ModelSerializer[Rule]):
    enabled = Switch(required=False)
    address = serializers.CharField(
        write_only=True,
        required=False,
        allow_blank=True,
        max_length=2000,
        help_text="An Apprise URL, or a web address. It is stored encrypted. Leave it out to keep the present one.",
    )
    headers = HeadersField(
        write_only=True,
        required=False,
        help_text="For a webhook or CAP. They are stored encrypted. Leave it out to keep them; `{}` removes them.",
    )
    header_names = serializers.ListField(child=serializers.CharField(), read_only=True)
    events = serializers.ListField(
        child=serializers.ChoiceField(CHOOSABLE_EVENTS),
        allow_empty=False,
        error_messages={"empty": NO_EVENT, "required": NO_EVENT},
    )
    sites = Visible(queryset=Site.objects.all(), many=True, required=False, help_text="Leave empty for all.")
    signing_secret = serializers.CharField(
        read_only=True, allow_null=True, help_text="For checking the `webhook-signature` header."
    )
    fault = serializers.CharField(
        read_only=True, help_text="Why it reaches nobody. Empty if nothing is known against it."
    )

    class Meta:
        model = Rule
        fields = [
            *["id", "name", "enabled", "fault", "channel", "address", "shown_address", "signing_secret"],
            *["headers", "header_names", "body_template", "body_format", "embeds_picture"],
            *["events", "escalate_after_min", "sites", "user", "from_time", "until_time"],
        ]
        read_only_fields = ["shown_address"]
        extra_kwargs = {"body_template": {"max_length": body_templates.LONGEST_TEMPLATE}}

    def to_internal_value(self, data: Any) -> Any:
        # A page sends a list whose boxes have all been unticked as one empty value.
        if isinstance(data, QueryDict):
            if data.getlist("events") == [""]:
                raise serializers.ValidationError({"events": [NO_EVENT]})
            if data.getlist("sites") == [""]:
                (data := data.copy()).setlist("sites", [])
        return super().to_internal_value(data)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        rule = self.instance if isinstance(self.instance, Rule) else Rule()
        given = {name: attrs.get(name, getattr(rule, name)) for name in ("channel", "from_time", "until_time")}
        if (given["from_time"] is None) != (given["until_time"] is None):
            missing = "from_time" if given["from_time"] is None else "until_time"
            raise serializers.ValidationError({missing: [_("Give both times, or neither.")]})
        with about("address"):
            attrs |= _address(rule, given["channel"], attrs.pop("address", ""))
        with about("headers"):
            attrs |= _headers(rule, given["channel"], attrs.pop("headers", None), attrs.get("shown_address"))
        with about("body_template"):
            attrs |= _body(rule, given["channel"], attrs)
        if rule.pk and given["channel"] != Channel.APPRISE and not rule.signing_secret:
            attrs["encrypted_secret"] = new_signing_secret()
        return attrs | {"server_url": server_url(self.context["request"])}


def _address(rule: Rule, channel: str, address: str) -> dict[str, str]:
    if address:
        return {"shown_address": describe_address(channel, address), "encrypted_address": encrypt(address)}
    if channel != rule.channel:
        raise InputError(_("Say where the messages go."))
    return {}


def _headers(rule: Rule, channel: str, headers: dict[str, str] | None, new_server: str | None) -> dict[str, str]:
    if channel == Channel.APPRISE:
        if headers:
            raise InputError(_("Only webhooks and CAP take headers."))
        return {"encrypted_headers": ""} if rule.encrypted_headers else {}
    if headers is not None:
        return {"encrypted_headers": encrypt(json.dumps(headers)) if headers else ""}
    if rule.encrypted_headers and new_server not in {None, rule.shown_address}:
        raise InputError(_("The stored headers were meant for another server. Enter them again, or remove them."))
    return {}


def _body(rule: Rule, channel: str, attrs: dict[str, Any]) -> dict[str, str]:
    if channel != Channel.WEBHOOK:
        if attrs.get("body_template"):
            raise InputError(_("Only a webhook takes a template."))
        return {"body_template": ""} if rule.body_template else {}
    if template := attrs.get("body_template", rule.body_template):
        body_templates.check(template, attrs.get("body_format", rule.body_format))
    return {}


class TemplateSerializer(serializers.Serializer[Any]):
    body_template = serializers.CharField(max_length=body_templates.LONGEST_TEMPLATE)
    body_format = serializers.ChoiceField(BodyFormat.choices, default=BodyFormat.JSON)


class PreviewSerializer(serializers.Serializer[Any]):
    content_type = serializers.CharField()
    body = serializers.CharField()


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    rule_name = serializers.CharField(source="rule.name", help_text="Still given once the rule is removed.")

    class Meta:
        model = Delivery
        fields = [
            *["id", "key", "rule", "rule_name", "event", "alarm", "incident"],
            *["status", "attempts", "error", "created_at", "due_at"],
        ]
