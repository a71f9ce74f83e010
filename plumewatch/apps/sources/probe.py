"""Tries a connection: fetches one picture before it is saved, or sees how far a camera gets with the FTP server."""

import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.cameras.models import SILENT_AFTER
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.membership.models import Process
from plumewatch.apps.sources.errors import SourceError
from plumewatch.apps.sources.folders import pictures_in
from plumewatch.apps.sources.http import CameraClient
from plumewatch.apps.sources.models import FETCHED, Connection, Source
from plumewatch.apps.sources.onvif import Head
from plumewatch.apps.sources.streams import stream_pictures
from plumewatch.vision.imaging.pictures import Picture


@dataclass(frozen=True)
class Probe:
    picture: Picture
    seconds: float
    presets: dict[str, str]


def probe(connection: Connection) -> Probe:
    started, presets = time.monotonic(), {}
    if connection.source not in {*FETCHED, Source.FTP}:
        raise SourceError(
            _("This kind of camera calls us, so there is nothing to test. Save it, and watch for its first picture.")
        )
    if connection.source == Source.FTP:
        picture = _latest_upload(connection)
    elif connection.source == Source.FOLDER:
        if not (found := pictures_in(Path(connection.url))):
            raise SourceError(_("The folder is there, but holds no picture yet."))
        picture = Picture.from_file(found[-1][1])
    elif connection.source == Source.STREAM:
        with closing(stream_pictures(connection)) as offers:
            picture = Picture.from_bytes(next(offers)())
    else:
        with closing(CameraClient(connection)) as http:
            head = Head(connection, http) if connection.source in {Source.ONVIF, Source.SWEEP} else None
            presets = head.presets() if head and connection.source == Source.ONVIF else {}
            picture = Picture.from_bytes(head.picture() if head else http.fetch(connection.url).content)
    return Probe(picture, time.monotonic() - started, presets)


def _latest_upload(entered: Connection) -> Picture:
    """Only the camera can prove its settings and its way through the firewall, so this goes by what it last did."""
    saved = Connection.objects.filter(pk=entered.pk, source=Source.FTP).select_related("camera").first()
    if not saved or (saved.username, saved.password) != (entered.username, entered.password):
        raise SourceError(_("Save the camera first, which makes its FTP account. Then test it again."))
    if saved.camera.archived_at:
        raise SourceError(_("The camera is archived, so it has no FTP account."))
    if not any(Source.FTP in duties for duties in Process.objects.alive().values_list("duties", flat=True)):
        raise SourceError(_("No FTP server is running. Start `plumewatch sources ftp`."))
    if saved.error:
        raise SourceError(saved.error)
    lately = timezone.now() - SILENT_AFTER
    heard = saved.camera.views.filter(heard_at__gte=lately).order_by("-heard_at").values("latest_frame")[:1]
    if frame := Frame.objects.filter(pk__in=heard).first():
        with suppress(OSError):
            return frame.picture()
    raise SourceError(_why_no_upload(saved))


def _why_no_upload(connection: Connection) -> str:
    if connection.signed_in_at and timezone.now() - connection.signed_in_at < SILENT_AFTER:
        first, last = settings.FTP_PASSIVE_PORTS
        return _(
            "The camera has signed in, but no picture has come. "
            "Set it to upload JPEG pictures, and open the ports %(first)s to %(last)s in the firewall. "
            "Behind a router or in Docker, PLUMEWATCH_FTP_ADDRESS must be the address that the camera uses."
        ) % {"first": first, "last": last}
    return _(
        "The camera has not signed in during the last ten minutes. Give it this server's address, "
        "the port %(port)s and the user name '%(name)s', and have it upload a picture. Then test again."
    ) % {"port": settings.FTP_PORT, "name": connection.ftp_account}
