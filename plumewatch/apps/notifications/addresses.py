"""Checks where a rule's messages go."""

from typing import Any

from django.utils.translation import gettext as _

from plumewatch.apps.notifications.models import Channel
from plumewatch.core.addresses import check_url
from plumewatch.core.errors import InputError


def describe_address(channel: str, address: str) -> str:
    """Check an address, and name where it leads. Paths and queries often hold a token, so they are left out."""
    if channel == Channel.APPRISE:
        services = apprise_for(address)
        if len(services) != 1:
            raise InputError(
                _("Give one Apprise address, such as mailtos://me:password@example.org, or choose a webhook.")
            )
        return str(services[0].service_name)
    url = check_url(address, ("https", "http"))
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"[:200]


def apprise_for(address: str) -> Any:
    import apprise  # It loads a hundred plugins, so only when it is needed.

    # No logo: services would fetch it from Apprise's own site.
    asset = apprise.AppriseAsset(app_id="Plumewatch", app_desc="Plumewatch", image_url_mask="", image_url_logo="")
    return apprise.Apprise(address, asset=asset)
