"""Sends through Apprise, which reports only success or failure, and leaves the cause in its log."""

import logging
import re
import sys
from smtplib import SMTPRecipientsRefused
from typing import Any

from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from plumewatch.apps.delivery.faults import SendError, answered, cause_of
from plumewatch.apps.delivery.messages import Message
from plumewatch.apps.notifications.addresses import apprise_for
from plumewatch.apps.notifications.models import Delivery

TIMEOUT_S = 45


def send(address: str, message: Message) -> None:
    """Adds those who got it to the delivery's `reached`."""
    from apprise.attachment.memory import AttachMemory
    from apprise.plugins.email import NotifyEmail

    if not (services := apprise_for(address)):
        raise SendError(_("The address can no longer be read. Enter it again."))
    service, attached = services[0], None
    # An optional service reports success whatever happened.
    service.optional = False
    if isinstance(service, NotifyEmail):
        _mail_each_alone(service)
    _skip_those_reached(service, address, message.delivery)
    if service.attachment_support and (picture := message.picture()):
        attached = AttachMemory(content=picture, name="smoke.jpg", mimetype="image/jpeg")

    faults = _Faults()
    listening = {"log_callback": faults.note, "log_level": logging.DEBUG}
    result = services.notify(
        message.text, message.title, "warning", "text", attach=attached, timeout=TIMEOUT_S, **listening
    )
    if not result:
        raise SendError(cause_of([TimeoutError()]) if result.status.name == "TIMEOUT" else faults.cause())


def _mail_each_alone(service: Any) -> None:
    """Otherwise one refused copy fails a mail that its other recipients did get."""
    service.targets += [(service.names.get(one) or False, one) for one in sorted(service.cc | service.bcc)]
    service.cc, service.bcc = set(), set()


def _skip_those_reached(service: Any, address: str, delivery: Delivery) -> None:
    """Apprise asks these two about each recipient, but by itself forgets the answers when a call ends."""

    def digest(key: object, per_message: bool) -> str:
        # With the address, since some services tell recipients apart only by their place in it.
        return salted_hmac("plumewatch.recipient", repr((address, service._slot(key, per_message)))).hexdigest()

    service.is_delivered = lambda key, per_message=False: digest(key, per_message) in delivery.reached
    service.mark_delivered = lambda key, per_message=False: delivery.reached.append(digest(key, per_message))


class _Faults:
    def __init__(self) -> None:
        self._errors: list[BaseException] = []
        self._status = 0

    def note(self, entry: Any, service: object) -> None:
        # Apprise logs from inside its `except` clauses, so the exception is still at hand.
        if error := sys.exception():
            self._errors.append(error)
        elif entry.level != "DEBUG" and (status := re.search(r"\berror=(\d{3})\b", entry.message)):
            self._status = int(status[1])

    def cause(self) -> str:
        refusals = (error.recipients for error in self._errors if isinstance(error, SMTPRecipientsRefused))
        if refused := {f"{name} (SMTP {code})" for one in refusals for name, (code, _text) in one.items()}:
            cause = _("The mail server refused %(names)s. Those who have the mail will not get it again.")
            return cause % {"names": ", ".join(sorted(refused))}
        return answered(self._status) if self._status else cause_of(self._errors)
