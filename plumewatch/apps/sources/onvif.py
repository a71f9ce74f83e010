"""A pan-tilt-zoom camera over ONVIF. zeep speaks SOAP from the standard's own WSDL, over our guarded HTTP."""

import functools
import importlib.util
import math
import threading
import time
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit
from xml.sax.saxutils import escape

import zeep
from django.utils.translation import gettext as _
from zeep.loader import parse_xml
from zeep.wsdl.utils import etree_to_string
from zeep.wsse.username import UsernameToken

from plumewatch.apps.sources.errors import LoginError, SourceError
from plumewatch.apps.sources.http import CameraClient
from plumewatch.apps.sources.models import Connection
from plumewatch.apps.sources.pan import Pan, degrees_per_unit
from plumewatch.apps.sources.streams import stream_pictures

SERVICES = {
    "device": ("devicemgmt.wsdl", "{http://www.onvif.org/ver10/device/wsdl}DeviceBinding"),
    "media": ("media.wsdl", "{http://www.onvif.org/ver10/media/wsdl}MediaBinding"),
    "ptz": ("ptz.wsdl", "{http://www.onvif.org/ver20/ptz/wsdl}PTZBinding"),
}
SOAP, MEDIA2 = "http://www.w3.org/2003/05/soap-envelope", "http://www.onvif.org/ver20/media/wsdl"
NAMESPACES = {binding[1:].partition("}")[0]: name for name, (_file, binding) in SERVICES.items()} | {MEDIA2: "media2"}
FOV_SPACE = "http://www.onvif.org/ver10/tptz/PanTiltSpaces/TranslationSpaceFov"
LARGEST_REPLY = 2 * 2**20
LONGEST_MOVE_S, STATUS_EVERY_S = 15.0, 0.4
_SETTINGS = zeep.Settings(strict=False)
_loading = threading.Lock()


class RefusedError(SourceError):
    """The camera understood, and said no."""


class NotOnvifError(SourceError):
    def __init__(self) -> None:
        super().__init__(_("That address does not answer in ONVIF."))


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
        self._skew, self._always_says_moving = timedelta(0), False
        self.pictured_at = 0.0
        """When the latest picture was taken, by `time.monotonic`."""
        self._read_clock()
        self._named = self._find_services()
        self._addresses = {service: self._own(address) for service, address in self._named.items()} | self._addresses
        if "ptz" not in self._named:
            raise SourceError(_("The camera offers no pan and tilt. Connect it as a snapshot or a stream."))
        media, token, self._configuration = self._find_profile()
        self._profile: dict[str, Any] = {"ProfileToken": token}
        self._snapshots = self._find_snapshots(media)
        self._stream = "" if self._snapshots else self._find_stream(media)

    def presets(self) -> dict[str, str]:
        """Each one's name, by its token."""
        return {one.token: one.Name or "" for one in self._call("ptz", "GetPresets", **self._profile) or ()}

    def picture(self) -> bytes:
        if self._stream:
            # Opened for each picture, since an open stream would have those from before the head moved waiting.
            with closing(stream_pictures(self._connection, self._http.count, self._stream)) as offers:
                offer = next(offers)
                self.pictured_at = offer.at
                return offer()
        try:
            content = self._http.fetch(self._snapshots[0]).content
        except SourceError:
            if len(self._snapshots) == 1:
                raise
            self._snapshots.reverse()
            content = self._http.fetch(self._snapshots[0]).content
        self._snapshots, self.pictured_at = self._snapshots[:1], self._http.answered_at
        return content

    def pan(self) -> Pan | None:
        """None for a head that does not tell."""
        with suppress(RefusedError):
            status, at = self._call("ptz", "GetStatus", **self._profile), self._http.answered_at
            if (position := getattr(status.Position, "PanTilt", None)) and math.isfinite(position.x):
                space = position.space or self._pan_spaces[0]
                return Pan(position.x * degrees_per_unit(space, self._pan_spaces[1]), at)
        return None

    @functools.cached_property
    def _pan_spaces(self) -> tuple[str, dict[str, float]]:
        """The one that it reports in by default, and the whole range of pan in each."""
        default, widths = "", dict[str, float]()
        with suppress(RefusedError):
            own = self._call("ptz", "GetConfiguration", PTZConfigurationToken=self._configuration)
            default = own.DefaultAbsolutePantTiltPositionSpace or ""
            # An admin may have narrowed the limits, so they count only where the node gives no range.
            if (limits := own.PanTiltLimits and own.PanTiltLimits.Range) and limits.XRange.Max - limits.XRange.Min > 2:
                widths[limits.URI.strip()] = limits.XRange.Max - limits.XRange.Min
            node = self._call("ptz", "GetNode", NodeToken=own.NodeToken)
            for space in node.SupportedPTZSpaces.AbsolutePanTiltPositionSpace:
                widths[space.URI.strip()] = space.XRange.Max - space.XRange.Min
        return default, widths

    def go_to(self, preset: str) -> None:
        if self._always_says_moving:
            # It may only have made one very long move.
            with suppress(RefusedError):
                self._always_says_moving = _says_moving(self._call("ptz", "GetStatus", **self._profile))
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
        """Some heads give an old position while they move. Others never say that a move has ended."""
        deadline, before = time.monotonic() + LONGEST_MOVE_S, None
        with suppress(RefusedError):
            while True:
                status = self._call("ptz", "GetStatus", **self._profile)
                says_moving = _says_moving(status)
                has_stayed = not status.Position or str(status.Position) == before
                is_overdue = time.monotonic() > deadline
                self._always_says_moving = says_moving and (self._always_says_moving or (is_overdue and has_stayed))
                is_believed = says_moving and not (self._always_says_moving and status.Position)
                if is_overdue or (has_stayed and not is_believed) or stopped.wait(STATUS_EVERY_S):
                    return
                before = str(status.Position)

    def _find_services(self) -> dict[str, str]:
        """As the camera names their addresses. Old ones know only the first request; only the second has Media2."""
        named = {}
        with suppress(RefusedError):
            offered = self._call("device", "GetCapabilities", Category="All")
            parts = {"device": offered.Device, "media": offered.Media, "ptz": offered.PTZ}
            named = {service: part.XAddr for service, part in parts.items() if part and part.XAddr}
        with suppress(RefusedError, NotOnvifError) if named else suppress(RefusedError):
            for one in self._call("device", "GetServices", IncludeCapability=False) or ():
                if (service := NAMESPACES.get(one.Namespace)) and one.XAddr:
                    named.setdefault(service, one.XAddr)
        return named

    def _find_profile(self) -> tuple[str, str, str]:
        """The service that has one which can pan and tilt, its token, and that of its PTZ configuration."""
        with suppress(RefusedError):
            for one in (self._call("media", "GetProfiles") or ()) if "media" in self._named else ():
                if one.PTZConfiguration:
                    return "media", one.token, one.PTZConfiguration.token
        for one in self._call_media2("GetProfiles", Type="PTZ") if "media2" in self._named else ():
            if (configuration := one.find("{*}Configurations/{*}PTZ")) is not None:
                return "media2", one.get("token", ""), configuration.get("token", "")
        raise SourceError(_("None of the camera's media profiles can pan and tilt."))

    def _find_snapshots(self, media: str) -> list[str]:
        """Where to ask, the likelier first. ONVIF lets a camera give none."""
        address = ""
        with suppress(RefusedError, NotOnvifError):
            if media == "media2":
                address = self._call_media2("GetSnapshotUri", **self._profile).findtext("{*}Uri")
            else:
                address = self._call("media", "GetSnapshotUri", **self._profile).Uri
        if not address or not address.strip():
            return []
        named, onvif = urlsplit(address.strip()), urlsplit(self._named.get("device") or self._named["ptz"])
        # A router may forward ONVIF's port under another number, which the camera does not know.
        if _scheme_and_port(named) == _scheme_and_port(onvif):
            return [self._own(named.geturl())]
        return list(dict.fromkeys([self._on_own_host(named), self._own(named.geturl())]))

    def _find_stream(self, media: str) -> str:
        if media == "media2":
            address = self._call_media2("GetStreamUri", Protocol="RTSP", **self._profile).findtext("{*}Uri")
        else:
            setup = {"Stream": "RTP-Unicast", "Transport": {"Protocol": "RTSP"}}
            address = self._call("media", "GetStreamUri", StreamSetup=setup, **self._profile).Uri
        if not address:
            raise SourceError(_("The camera offers neither snapshots nor a stream."))
        return self._on_own_host(urlsplit(address.strip()))

    def _move(self, **translation: Any) -> None:
        self._call("ptz", "RelativeMove", Translation=translation, **self._profile)

    def _read_clock(self) -> None:
        """A login is stamped with the time, and a camera refuses one that is off by its own clock."""
        with suppress(RefusedError, AttributeError, TypeError, ValueError):
            utc = self._call("device", "GetSystemDateAndTime", signed=False).UTCDateTime
            day, clock = utc.Date, utc.Time
            theirs = datetime(day.Year, day.Month, day.Day, clock.Hour, clock.Minute, clock.Second, tzinfo=UTC)
            self._skew = theirs - datetime.now(UTC)

    def _own(self, address: str) -> str:
        """On the host and port that the admin gave. Behind a router a camera names one that cannot be reached."""
        named = urlsplit(address)
        return self._origin._replace(path=named.path, query=named.query).geturl()

    def _on_own_host(self, named: SplitResult) -> str:
        host = self._origin.hostname or ""
        host = f"[{host}]" if ":" in host else host
        return named._replace(netloc=f"{host}:{named.port}" if named.port else host).geturl()

    def _login(self) -> UsernameToken | None:
        login, created = self._connection, datetime.now(UTC) + self._skew
        token = UsernameToken(login.username, login.password, use_digest=True, created=created, zulu_timestamp=True)
        return token if login.username else None

    def _call(self, service: str, operation: str, *, signed: bool = True, **arguments: Any) -> Any:
        with _loading:
            document = wsdl(service)
        client = zeep.Client(document, self._login() if signed else None, self._transport, settings=_SETTINGS)
        try:
            return client.create_service(SERVICES[service][1], self._addresses[service])[operation](**arguments)
        except zeep.exceptions.Fault as fault:
            raise _refusal(operation, [code.localname for code in fault.subcodes or ()]) from fault
        except zeep.exceptions.Error as error:
            raise NotOnvifError from error

    def _call_media2(self, operation: str, **arguments: str) -> Any:
        """The reply's element. The WSDL files that we have are older than Media2, and three requests need none."""
        fields = "".join(f"<{name}>{escape(value)}</{name}>" for name, value in arguments.items())
        body = f'<s:Body><{operation} xmlns="{MEDIA2}">{fields}</{operation}></s:Body>'
        envelope = parse_xml(f'<s:Envelope xmlns:s="{SOAP}">{body}</s:Envelope>', self._transport)
        if login := self._login():
            login.apply(envelope, {})
        headers = {"Content-Type": f'application/soap+xml; charset=utf-8; action="{MEDIA2}/{operation}"'}
        content = self._transport.post(self._addresses["media2"], etree_to_string(envelope), headers).content
        try:
            reply = parse_xml(content, self._transport).find("{*}Body/*")
        except zeep.exceptions.Error as error:
            raise NotOnvifError from error
        if reply is None:
            raise NotOnvifError
        if reply.tag == f"{{{SOAP}}}Fault":
            raise _refusal(operation, [code.text for code in reply.iter("{*}Value")])
        return reply


def _says_moving(status: Any) -> bool:
    return "MOVING" in {str(getattr(status.MoveStatus, axis, "")).upper() for axis in ("PanTilt", "Zoom")}


def _refusal(operation: str, codes: list[str]) -> SourceError:
    if "NotAuthorized" in str(codes):
        return LoginError()
    return RefusedError(_("The camera refused %(operation)s.") % {"operation": operation})


def _scheme_and_port(address: SplitResult) -> tuple[str, int]:
    return address.scheme, address.port or (443 if address.scheme == "https" else 80)
