"""Why a message did not arrive, in words of our own.

A library's words may quote the address, and any part of that can be the secret: a topic, a token or a password.
"""

import socket
import ssl
from collections.abc import Iterable, Iterator
from smtplib import SMTPAuthenticationError, SMTPNotSupportedError, SMTPResponseException, SMTPSenderRefused

import httpx
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

CAUSES = [
    (SMTPAuthenticationError, gettext_lazy("The mail server refused the user name or the password.")),
    (
        SMTPSenderRefused,
        gettext_lazy("The mail server refused the sender. Check from=, the user name and the password."),
    ),
    (SMTPNotSupportedError, gettext_lazy("The mail server does not offer the encryption or the sign-in asked for.")),
    (SMTPResponseException, gettext_lazy("The mail server refused the message.")),
    (ssl.SSLCertVerificationError, gettext_lazy("The receiver’s certificate is not trusted.")),
    (ssl.SSLError, gettext_lazy("An encrypted connection could not be set up. Check the port.")),
    (socket.gaierror, gettext_lazy("The receiver’s host name was not found.")),
    (ConnectionRefusedError, gettext_lazy("The receiver refused the connection. Check the host and the port.")),
    (TimeoutError | httpx.TimeoutException, gettext_lazy("The receiver did not answer in time.")),
    (OSError | httpx.TransportError, gettext_lazy("The connection to the receiver failed.")),
]


class SendError(Exception):
    def __init__(self, cause: str, *, may_have_arrived: bool = False) -> None:
        super().__init__(cause)
        self.may_have_arrived = may_have_arrived


def answered(status: int) -> str:
    hint = _("Check the password or the token.") if status in {401, 403} else ""
    return f"{_('The receiver answered %(status)s.') % {'status': status}} {hint}".strip()


def cause_of(errors: Iterable[BaseException]) -> str:
    chain = [link for error in errors for link in _chain(error)]
    for kind, cause in CAUSES:
        for error in chain:
            if isinstance(error, kind):
                return f"{cause} (SMTP {error.smtp_code})" if isinstance(error, SMTPResponseException) else str(cause)
    return _("The service did not take the message. Check the address.")


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
