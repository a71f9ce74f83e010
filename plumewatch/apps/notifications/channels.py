"""The ways out. Each raises `SendError` with a cause that holds no secret."""

import base64
import json
from typing import Any

import httpx
from django.utils import timezone
from django.utils.translation import gettext as _
from standardwebhooks import Webhook

from plumewatch.apps.alarms.serializers import AlarmSerializer
from plumewatch.apps.incidents.serializers import IncidentSerializer
from plumewatch.apps.notifications.cap import as_cap
from plumewatch.apps.notifications.messages import Message
from plumewatch.apps.notifications.models import Channel
from plumewatch.apps.sources.addresses import check_url
from plumewatch.platform.sealing import unseal
from plumewatch.vision.errors import InputError

TIMEOUT_S = 15


class SendError(Exception):
    pass


def describe_address(channel: str, address: str) -> str:
    """Check an address, and name where it leads. Paths and queries often hold a token, so they are left out."""
    if channel == Channel.APPRISE:
        services = _apprise(address)
        if len(services) != 1:
            raise InputError(
                _("Give one Apprise address, such as mailtos://me:password@example.org, or choose a webhook.")
            )
        return str(services[0].service_name)
    url = check_url(address, ("https", "http"))
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"[:200]


def send(message: Message) -> None:
    rule = message.delivery.rule
    address = unseal(rule.sealed_address)
    if rule.channel == Channel.APPRISE:
        _through_apprise(address, message)
    elif rule.channel == Channel.CAP:
        _post(address, message, as_cap(message).decode(), "application/cap+xml")
    else:
        _post(address, message, json.dumps(_payload(message)), "application/json")


def _apprise(address: str) -> Any:
    import apprise  # It loads a hundred plugins, so only when it is needed.

    # No logo: services would fetch it from Apprise's own site.
    asset = apprise.AppriseAsset(app_id="Plumewatch", app_desc="Plumewatch", image_url_mask="", image_url_logo="")
    return apprise.Apprise(address, asset=asset)


def _through_apprise(address: str, message: Message) -> None:
    from apprise.attachment.memory import AttachMemory

    services = _apprise(address)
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
        "webhook-signature": Webhook(unseal(message.delivery.rule.sealed_secret)).sign(key, now, body),
    }
    try:
        with httpx.stream("POST", address, content=body.encode(), headers=headers, timeout=TIMEOUT_S) as response:
            if not response.is_success:
                raise SendError(_("The receiver answered %(status)s.") % {"status": response.status_code})
    except httpx.HTTPError as error:
        raise SendError(f"{type(error).__name__}: {error}") from error
