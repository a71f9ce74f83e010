"""Which addresses a camera may have, and how one is shown. No message here repeats a URL, which may hold a password."""

import ipaddress
import re
import socket
from collections.abc import Collection
from urllib.parse import SplitResult, urlsplit

from django.utils.translation import gettext as _

from plumewatch.vision.errors import InputError

HIDDEN = "***"
_SECRET = re.compile(r"(?i)(?<![a-z])([a-z]*(?:pass|pwd|pw|pas|token|key|secret|auth|sig)[a-z_]*=|p=)[^&;]*")


class SourceError(InputError):
    """A camera cannot be reached or understood."""


def check_url(url: str, schemes: Collection[str]) -> SplitResult:
    """All that can be told without asking a name server."""
    try:
        parts = urlsplit(url)
        is_whole = parts.hostname and parts.port != 0 and not re.search(r"[\x00-\x20\\]", url)
    except ValueError:
        is_whole = False
    if not is_whole or parts.scheme not in schemes:
        raise SourceError(
            _("The URL must be whole, and start with %(schemes)s.")
            % {"schemes": " or ".join(f"{one}://" for one in schemes)}
        )
    try:
        literal = socket.getaddrinfo(parts.hostname, None, flags=socket.AI_NUMERICHOST)
    except (OSError, UnicodeError):
        literal = []
    for *_rest, address in literal:
        check_address(str(address[0]))
    return parts


def check_address(text: str) -> None:
    """Link-local addresses are where clouds keep a machine's credentials."""
    address = ipaddress.ip_address(text.partition("%")[0])
    address = getattr(address, "ipv4_mapped", None) or address
    if address.is_link_local or address.is_multicast or address.is_unspecified:
        raise SourceError(_("Link-local, multicast and unspecified addresses are refused."))


def resolve(host: str) -> str:
    """An allowed address of `host`. Connect to that and not to the name, which could answer differently next time."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise SourceError(_("The camera's host name is unknown.")) from error
    addresses = [str(one[4][0]) for one in sorted(found, key=lambda one: one[0] != socket.AF_INET)]
    for address in addresses:
        check_address(address)
    return addresses[0]


def redacted(url: str) -> str:
    return _SECRET.sub(rf"\1{HIDDEN}", url)
