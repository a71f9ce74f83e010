"""Checks where a rule's messages go."""

import logging
import re
from typing import Any

from django.utils.translation import gettext as _

from plumewatch.apps.notifications.models import Channel
from plumewatch.core.addresses import check_url
from plumewatch.core.errors import InputError


def _without_addresses(record: logging.LogRecord) -> bool:
    """Apprise's log quotes topics and tokens. Before any handler sees it, it is cut to the words that we look for."""
    record.msg, record.args = " ".join(re.findall(r"(?i)\berror=\d{3}\b|dropp|ignor", record.getMessage())), ()
    record.exc_info = None
    return True


logging.getLogger("apprise").addFilter(_without_addresses)
# A mail server's refusal is logged only at this level.
logging.getLogger("apprise").setLevel(logging.DEBUG)


def describe_address(channel: str, address: str) -> str:
    """Check an address, and name where it leads. Paths and queries often hold a token, so they are left out."""
    if channel == Channel.APPRISE:
        return _service_name(address)
    url = check_url(address, ("https", "http"))
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"[:200]


def _service_name(address: str) -> str:
    from apprise import LogCapture

    with LogCapture(level=logging.WARNING) as warnings:  # type: ignore[no-untyped-call]
        services = apprise_for(address)
        # Apprise leaves out a recipient that it cannot read, and then reports success for the others.
        is_partly_read = re.search("(?i)dropp|ignor", warnings.getvalue())
    if len(services) != 1:
        raise InputError(_("Give one Apprise address, such as mailtos://me:password@example.org, or choose a webhook."))
    if is_partly_read:
        raise InputError(_("Part of it cannot be read, and would be left out. Check each recipient and option."))
    return str(services[0].service_name)


def apprise_for(address: str) -> Any:
    import apprise  # It loads a hundred plugins, so only when it is needed.

    # No logo: services would fetch it from Apprise's own site.
    asset = apprise.AppriseAsset(app_id="Plumewatch", app_desc="Plumewatch", image_url_mask="", image_url_logo="")
    return apprise.Apprise(address, asset=asset)
