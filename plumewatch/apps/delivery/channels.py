"""The ways out. Each raises `SendError` with a cause that holds no secret."""

import base64
import json
from typing import Any

import httpx
from django.utils import timezone
from django.utils.translation import gettext as _
from standardwebhooks import Webhook

from plumewatch.apps.alarms.incidents.serializers import IncidentSerializer
from plumewatch.apps.alarms.serializers import AlarmSerializer
from plumewatch.apps.delivery.cap import as_cap
from plumewatch.apps.delivery.messages import Message
from plumewatch.apps.notifications.addresses import apprise_for
from plumewatch.apps.notifications.models import Channel
from plumewatch.core.encryption import decrypt

TIMEOUT_S = 15


class SendError(Exception):
    pass


def send(message: Message) -> None:
    rule = message.delivery.rule
    address = decrypt(rule.encrypted_address)
    if rule.channel == Channel.APPRISE:
        _through_apprise(address, message)
    elif rule.channel == Channel.CAP:
        _post(address, message, as_cap(message).decode(), "application/cap+xml")
    else:
        _post(address, message, json.dumps(_payload(message)), "application/json")


def _through_apprise(address: str, message: Message) -> None:
    from apprise.attachment.memory import AttachMemory

    services = apprise_for(address)
    attached = None
    if message.picture and services[0].attachment_support:
        attached = AttachMemory(content=message.picture, name="smoke.jpg", mimetype="image/jpeg")
    result = services.notify(message.text, message.title, "warning", "text", attach=attached, timeout=3 * TIMEOUT_S)
    if not result:
        causes = [entry.message for entry in result.logs() if address not in entry.message]
        raise SendError(causes[-1] if causes else _("The service did not take the message."))


def _payload(message: Message) -> dict[str, Any]:
    return {
        "type": message.delivery.event,
        "timestamp": message.delivery.created_at.isoformat(),
        "title": message.title,
        "text": message.text,
        "link": message.link,
        "exercise": message.is_exercise,
        "alarm": AlarmSerializer(message.alarm).data if message.alarm else None,
        "incident": IncidentSerializer(message.incident, context={"scope": message.delivery.rule.scope}).data
        if message.incident
        else None,
        "picture": base64.b64encode(message.picture).decode() if message.picture else None,
    }


def _post(address: str, message: Message, body: str, kind: str) -> None:
    """Signed as Standard Webhooks lays down. Redirects are not followed, and the answer's body is not read."""
    key, now = str(message.delivery.key), timezone.now()
    headers = {
        "Content-Type": kind,
        "webhook-id": key,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(decrypt(message.delivery.rule.encrypted_secret)).sign(key, now, body),
    }
    try:
        with httpx.stream("POST", address, content=body.encode(), headers=headers, timeout=TIMEOUT_S) as response:
            if not response.is_success:
                raise SendError(_("The receiver answered %(status)s.") % {"status": response.status_code})
    except httpx.HTTPError as error:
        raise SendError(f"{type(error).__name__}: {error}") from error
