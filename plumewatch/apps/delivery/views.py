"""The admin's page for the feed, and what programs fetch without signing in: the feed and a message's picture."""

import json
import logging

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.signing import BadSignature, SignatureExpired
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from plumewatch.apps.accounts.authentication import bearer_secret
from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.accounts.services import people
from plumewatch.apps.delivery import kml
from plumewatch.apps.delivery.feed import open_fires
from plumewatch.apps.delivery.pictures import Snapshot
from plumewatch.apps.delivery.services import feed_address, note_use
from plumewatch.apps.maps.geojson import collection
from plumewatch.apps.notifications.models import FeedToken

KML = "application/vnd.google-earth.kml+xml"
# ArcGIS Online fetches a layer from the reader's browser. No cookie counts here, so any origin may.
ANY_ORIGIN = {"Access-Control-Allow-Origin": "*"}


def _without_secret(record: logging.LogRecord) -> bool:
    """Django attaches the request to what it logs of a failure, and a JSON log would spell out its query."""
    request = getattr(record, "request", None)
    if isinstance(request, HttpRequest) and any(f"{name}=" in request.get_full_path() for name in ("key", "signature")):
        record.request = f"{request.method} {request.path}"
    return True


logging.getLogger("django.request").addFilter(_without_secret)


@admins_only
def feed_page(request: HttpRequest) -> HttpResponse:
    tokens = FeedToken.objects.select_related("user").order_by("name", "id")
    return render(request, "notifications/feed.html", {"tokens": tokens, "people": people().filter(is_active=True)})


@login_not_required
@require_safe
@never_cache
def feed(request: HttpRequest, file: str) -> HttpResponse:
    secret = request.GET.get("key") or bearer_secret(request.headers.get("Authorization", "")) or ""
    if not (token := FeedToken.find(secret)):
        return _refusal(403, _("This feed needs a feed token. The one given is missing, unknown or revoked."))
    note_use(token)
    if file == "live.kml":
        return HttpResponse(kml.network_link(feed_address(token, secret, "fires.kml")), KML, headers=ANY_ORIGIN)
    layers = open_fires(token.scope, settings.PUBLIC_URL or token.server_url)
    if file == "fires.kml":
        return HttpResponse(kml.as_kml(layers), KML, headers=ANY_ORIGIN)
    features = getattr(layers, file.removesuffix(".geojson"))
    return HttpResponse(json.dumps(collection(features)), "application/geo+json", headers=ANY_ORIGIN)


@login_not_required
@require_safe
def picture(request: HttpRequest) -> HttpResponse:
    try:
        snapshot = Snapshot.from_signature(request.GET.get("signature", ""))
    except SignatureExpired:
        return _refusal(403, _("This link has expired. The alarm’s page still has its pictures."))
    except BadSignature:
        return _refusal(403, _("This link is incomplete or was not made by this server."))
    if not (jpeg := snapshot and snapshot.jpeg()):
        return _refusal(404, _("The picture is no longer stored."))
    return HttpResponse(jpeg, "image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


def _refusal(status: int, text: str) -> HttpResponse:
    return HttpResponse(text, "text/plain; charset=utf-8", status, headers=ANY_ORIGIN)
