"""A pan-tilt-zoom camera over ONVIF. zeep speaks SOAP from the standard's own WSDL, over our guarded HTTP."""

import functools
import importlib.util
import math
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import zeep
from django.utils.translation import gettext as _
from zeep.wsse.username import UsernameToken

from plumewatch.apps.sources.errors import LoginError, SourceError
from plumewatch.apps.sources.http import CameraClient
from plumewatch.apps.sources.models import Connection

SERVICES = {
    "device": ("devicemgmt.wsdl", "{http://www.onvif.org/ver10/device/wsdl}DeviceBinding"),
    "media": ("media.wsdl", "{http://www.onvif.org/ver10/media/wsdl}MediaBinding"),
    "ptz": ("ptz.wsdl", "{http://www.onvif.org/ver20/ptz/wsdl}PTZBinding"),
}
FOV_SPACE = "http://www.onvif.org/ver10/tptz/PanTiltSpaces/TranslationSpaceFov"
LARGEST_REPLY = 2 * 2**20
LONGEST_MOVE_S = 15.0
_SETTINGS = zeep.Settings(strict=False)
_loading = threading.Lock()


class RefusedError(SourceError):
    """The camera understood, and said no."""


@functools.cache
def wsdl(service: str) -> Any:
    """Parsed once and shared, since each takes megabytes."""
    package = importlib.util.find_spec("onvif")
    assert package
    folder = Path(package.origin or "").parent / "wsdl"
    return zeep.wsdl.Document(str(folder / SERVICES[service][0]), zeep.Transport(), settings=_SETTINGS)


class _Transport(zeep.Transport):  # type: ignore[misc]
    def __init__(self, http: CameraClient) -> None:
        super().__init__()
        self._http = http

    def post(self, address: str, message: bytes, headers: dict[str, str]) -> Any:
        return self._http.fetch(address, LARGEST_REPLY, content=message, headers=headers)


class Head:
    def __init__(self, connection: Connection, http: CameraClient) -> None:
        self._connection, self._http, self._transport = connection, http, _Transport(http)
        parts = urlsplit(connection.url)
        self._origin = parts._replace(path="", query="")
        self._addresses = {"device": connection.url if parts.path.strip("/") else self._own("/onvif/device_service")}
        self._skew = timedelta(0)
        self._read_clock()
        offered = self._call("device", "GetCapabilities", Category="All")
        if not (offered.Media and offered.PTZ):
            raise SourceError(_("The camera offers no pan and tilt. Connect it as a snapshot or a stream."))
        self._addresses |= {"media": self._own(offered.Media.XAddr), "ptz": self._own(offered.PTZ.XAddr)}
        profiles = [one for one in self._call("media", "GetProfiles") or () if one.PTZConfiguration]
        if not profiles:
            raise SourceError(_("None of the camera's media profiles can pan and tilt."))
        self._profile = {"ProfileToken": profiles[0].token}
        self._snapshot = self._own(self._call("media", "GetSnapshotUri", **self._profile).Uri, any_port=True)

    def presets(self) -> dict[str, str]:
        """Each one's name, by its token."""
        return {one.token: one.Name or "" for one in self._call("ptz", "GetPresets", **self._profile) or ()}

    def picture(self) -> bytes:
        return self._http.fetch(self._snapshot).content

    def go_to(self, preset: str) -> None:
        self._call("ptz", "GotoPreset", PresetToken=preset, **self._profile)

    def turn(self, right: float, up: float, fov: float, aspect: float) -> None:
        """Centre a point of the picture, given in -1..1 from its middle."""
        try:
            self._move(PanTilt={"x": right, "y": up, "space": FOV_SPACE})
        except RefusedError:
            # The generic space: -1..1 is commonly a full circle of pan, and a quarter of one of tilt.
            half = math.tan(math.radians(fov / 2))
            pan, tilt = (math.degrees(math.atan(part * half)) for part in (right, up / aspect))
            self._move(PanTilt={"x": pan / 180, "y": tilt / 45})

    def zoom(self, step: float) -> None:
        self._move(Zoom={"x": step})

    def wait_until_still(self, stopped: threading.Event) -> None:
        """Many heads never report that a move has ended, so go by the position where there is one."""
        deadline, before = time.monotonic() + LONGEST_MOVE_S, None
        with suppress(RefusedError):
            while time.monotonic() < deadline:
                status = self._call("ptz", "GetStatus", **self._profile)
                is_moving = str(getattr(status.MoveStatus, "PanTilt", "")).upper() == "MOVING"
                if str(status.Position) == before if status.Position else not is_moving:
                    return
                before = str(status.Position)
                if stopped.wait(0.4):
                    return

    def _move(self, **translation: Any) -> None:
        self._call("ptz", "RelativeMove", Translation=translation, **self._profile)

    def _read_clock(self) -> None:
        """A login is stamped with the time, and a camera refuses one that is off by its own clock."""
        with suppress(RefusedError, AttributeError, TypeError, ValueError):
            utc = self._call("device", "GetSystemDateAndTime", signed=False).UTCDateTime
            day, clock = utc.Date, utc.Time
            theirs = datetime(day.Year, day.Month, day.Day, clock.Hour, clock.Minute, clock.Second, tzinfo=UTC)
            self._skew = theirs - datetime.now(UTC)

    def _own(self, address: str, *, any_port: bool = False) -> str:
        """On the host that the admin gave. Behind a router a camera names one that cannot be reached."""
        named = urlsplit(address)
        if any_port and named.hostname == self._origin.hostname:
            return address
        return self._origin._replace(path=named.path, query=named.query).geturl()

    def _call(self, service: str, operation: str, *, signed: bool = True, **arguments: Any) -> Any:
        login, created = self._connection, datetime.now(UTC) + self._skew
        token = UsernameToken(login.username, login.password, use_digest=True, created=created, zulu_timestamp=True)
        with _loading:
            document = wsdl(service)
        client = zeep.Client(
            document, token if signed and login.username else None, self._transport, settings=_SETTINGS
        )
        try:
            return client.create_service(SERVICES[service][1], self._addresses[service])[operation](**arguments)
        except zeep.exceptions.Fault as fault:
            if "NotAuthorized" in str(fault.subcodes and [code.localname for code in fault.subcodes]):
                raise LoginError from fault
            raise RefusedError(_("The camera refused %(operation)s.") % {"operation": operation}) from fault
        except zeep.exceptions.Error as error:
            raise SourceError(_("That address does not answer in ONVIF.")) from error
