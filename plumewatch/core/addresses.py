"""Which addresses a camera may have, and how one is shown. No message here repeats a URL, which may hold a password."""

import ipaddress
import re
import socket
from collections.abc import Collection
from urllib.parse import SplitResult, urlsplit

from django.utils.translation import gettext as _

from plumewatch.core.errors import InputError

HIDDEN = "***"
_SECRET_IN_PATH = re.compile(r"(?i)((?:pass|pwd|psw|token|key|secret|auth)\w*=).*")
_PLAIN_KEYS = {"action", "camera", "channel", "chn", "cmd", "profile", "resolution", "stream", "subtype", "user", "usr"}
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_OTHER_METADATA = {ipaddress.ip_address(address) for address in ("fd00:ec2::254", "100.100.100.200")}


def check_url(url: str, schemes: Collection[str]) -> SplitResult:
    """All that can be told without asking a name server."""
    try:
        parts = urlsplit(url)
        is_whole = parts.hostname and parts.port != 0 and not re.search(r"[\x00-\x20\\]", url)
    except ValueError:
        is_whole = False
    if not is_whole or parts.scheme not in schemes:
        raise InputError(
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
    if address in _NAT64:
        address = ipaddress.ip_address(address.packed[-4:])
    if address in _OTHER_METADATA or address.is_link_local or address.is_multicast or address.is_unspecified:
        raise InputError(_("Link-local, cloud-internal, multicast and unspecified addresses are refused."))


def resolve(host: str) -> str:
    """An allowed address of `host`. Connect to that and not to the name, which could answer differently next time."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise InputError(_("The camera's host name is unknown.")) from error
    addresses = [str(one[4][0]) for one in sorted(found, key=lambda one: one[0] != socket.AF_INET)]
    for address in addresses:
        check_address(address)
    return addresses[0]


def redacted(url: str) -> str:
    """Makers name the password anything, so every value in the query is hidden unless it is known to be plain."""
    parts = urlsplit(url)
    pairs = [pair.partition("=") for pair in parts.query.split("&") if pair]
    shown = [
        f"{key}={value if key.lower() in _PLAIN_KEYS and value.isalnum() else HIDDEN}" if is_pair else HIDDEN
        for key, is_pair, value in pairs
    ]
    return parts._replace(path=_SECRET_IN_PATH.sub(rf"\1{HIDDEN}", parts.path), query="&".join(shown)).geturl()
