"""Posts a message to a web address: as the standard JSON, as a template makes it, or as CAP."""

import base64
import functools
import json
from typing import Any

import httpx
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from standardwebhooks import Webhook

from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.alarms.incidents.serializers import IncidentSerializer
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.alarms.serializers import alarm_as_json
from plumewatch.apps.delivery.cap import as_cap
from plumewatch.apps.delivery.faults import SendError, answered, cause_of
from plumewatch.apps.delivery.messages import Message
from plumewatch.apps.notifications import body_templates
from plumewatch.apps.notifications.models import Channel, Delivery
from plumewatch.core.encryption import decrypt
from plumewatch.core.errors import InputError
from plumewatch.core.rows import prepared
from plumewatch.core.scope import Scope

TIMEOUT_S = 15
NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.LocalProtocolError)
# Made once. Reading the certificates takes longer than all the rest of a message.
_ssl_context = functools.cache(httpx.create_ssl_context)


@prepared
def _alarms_of(incident_id: int, scope: Scope) -> QuerySet[Alarm, int]:
    return scope.of(Alarm.objects.filter(incident=incident_id)).order_by("id").values_list("pk", flat=True)


class _IncidentSerializer(IncidentSerializer):
    def get_alarms(self, incident: Incident) -> list[int]:
        return _alarms_of(incident.pk, self.context["scope"])


@functools.lru_cache
def _incident_serializer(scope: Scope) -> IncidentSerializer:
    return _IncidentSerializer(context={"scope": scope})


def send(address: str, message: Message) -> None:
    """Signed as Standard Webhooks lays down. Redirects are not followed, and the answer's body is not read."""
    rule, (body, content_type) = message.delivery.rule, _body(message)
    key, now = str(message.delivery.key), timezone.now()
    headers = httpx.Headers({"Content-Type": content_type})
    headers.update(rule.headers)
    headers["webhook-id"], headers["webhook-timestamp"] = key, str(int(now.timestamp()))
    headers["webhook-signature"] = Webhook(decrypt(rule.encrypted_secret)).sign(key, now, body)
    try:
        with httpx.stream(
            "POST", address, content=body.encode(), headers=headers, timeout=TIMEOUT_S, verify=_ssl_context()
        ) as response:
            if not response.is_success:
                # A gateway that has timed out does not know either.
                raise SendError(answered(response.status_code), may_have_arrived=response.status_code == 504)
    except httpx.HTTPError as error:
        raise SendError(cause_of([error]), may_have_arrived=not isinstance(error, NEVER_LEFT)) from error


def _body(message: Message) -> tuple[str, str]:
    delivery, rule = message.delivery, message.delivery.rule
    if rule.channel == Channel.CAP:
        if not delivery.cap_body:
            # Stored before it leaves, so that it is the same even after a crash.
            delivery.cap_body = as_cap(message)
            Delivery.objects.filter(pk=delivery.pk).update(cap_body=delivery.cap_body)
        return delivery.cap_body, "application/cap+xml"
    if rule.body_template:
        values = _facts(message) | {"id": str(delivery.key), "picture_url": message.picture_url}
        try:
            body = body_templates.render(rule.body_template, rule.body_format, values)
        except InputError as error:
            raise SendError(_("The rule’s template failed. %(cause)s") % {"cause": error}) from error
        return body, body_templates.CONTENT_TYPES[rule.body_format]
    if rule.embeds_picture:
        picture = {"picture": base64.b64encode(jpeg).decode() if (jpeg := message.picture()) else None}
    else:
        picture = {"picture": None, "picture_url": message.picture_url}
    return json.dumps(_facts(message) | picture), "application/json"


def _facts(message: Message) -> dict[str, Any]:
    serializer = _incident_serializer(message.delivery.rule.scope)
    return {
        "type": message.delivery.event,
        "timestamp": message.delivery.created_at.isoformat(),
        "title": message.title,
        "text": message.text,
        "link": message.link,
        "exercise": message.is_exercise,
        "alarm": alarm_as_json(message.alarm) if message.alarm else None,
        "incident": serializer.to_representation(message.incident) if message.incident else None,
    }
