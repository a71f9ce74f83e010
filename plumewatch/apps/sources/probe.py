"""Fetches one picture, to try a connection before it is saved."""

import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from django.utils.translation import gettext as _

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
    if connection.source not in FETCHED:
        raise SourceError(
            _("This kind of camera calls us, so there is nothing to test. Save it, and watch for its first picture.")
        )
    if connection.source == Source.FOLDER:
        if not (found := pictures_in(Path(connection.url))):
            raise SourceError(_("The folder is there, but holds no picture yet."))
        picture = Picture.from_file(found[-1][1])
    elif connection.source == Source.STREAM:
        with closing(stream_pictures(connection)) as offers:
            picture = Picture.from_bytes(next(offers)())
    else:
        with closing(CameraClient(connection)) as http:
            head = Head(connection, http) if connection.source == Source.ONVIF else None
            presets = head.presets() if head else {}
            picture = Picture.from_bytes(head.picture() if head else http.fetch(connection.url).content)
    return Probe(picture, time.monotonic() - started, presets)
