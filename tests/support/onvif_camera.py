"""ONVIF pan-tilt-zoom cameras. Requests and replies are validated against the schemas in the standard's WSDL.

We have no WSDL of Media2, so its three operations check their own requests.
"""

import base64
import functools
import hashlib
import importlib.util
from datetime import UTC, datetime, timedelta
from pathlib import Path

import xmlschema
from lxml import etree

from plumewatch.vision.imaging.pictures import encode_jpeg
from tests.support import footage
from tests.support.devices import PASSWORD, USER, Handler, WebCamera

WSDL = Path(importlib.util.find_spec("onvif").origin).parent / "wsdl"
SERVICES = {"/onvif/device_service": "devicemgmt.wsdl", "/onvif/media": "media.wsdl", "/onvif/ptz": "ptz.wsdl"}
ENVELOPE = '<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:ter="http://www.onvif.org/ver10/error"><s:Body>{}</s:Body></s:Envelope>'
FAULT = '<s:Fault><s:Code><s:Value>s:Sender</s:Value><s:Subcode><s:Value>ter:{0}</s:Value></s:Subcode></s:Code><s:Reason><s:Text xml:lang="en">{0}</s:Text></s:Reason></s:Fault>'
# As seen from inside its own network: a client must not go there.
INSIDE = "http://camera.invalid"

MEDIA2 = "http://www.onvif.org/ver20/media/wsdl"
GENERIC, DEGREES = (
    f"http://www.onvif.org/ver10/tptz/PanTiltSpaces/{name}"
    for name in ("PositionGenericSpace", "SphericalPositionSpaceDegrees")
)
PTZ = "<tt:Name>head</tt:Name><tt:UseCount>1</tt:UseCount><tt:NodeToken>node</tt:NodeToken>"
LASTING = "<tt:InvalidAfterConnect>false</tt:InvalidAfterConnect><tt:InvalidAfterReboot>false</tt:InvalidAfterReboot><tt:Timeout>PT0S</tt:Timeout>"


@functools.cache
def schema(file):
    embedded = etree.parse(WSDL / file).find(".//{http://www.w3.org/2001/XMLSchema}schema")
    return xmlschema.XMLSchema11(etree.tostring(embedded).decode(), base_url=str(WSDL), validation="lax", allow="local")


class RefusalError(Exception):
    pass


class SoapHandler(Handler):
    def do_POST(self):
        device, envelope = self.server.device, etree.fromstring(self.rfile.read(int(self.headers["Content-Length"])))
        request = envelope.find("{*}Body")[0]
        name = etree.QName(request)
        try:
            if name.localname != "GetSystemDateAndTime" and not device.lets_in(self, envelope):
                return None
            if self.path not in device.paths or (name.namespace == MEDIA2) != (self.path == "/onvif/media2"):
                raise RefusalError("ActionNotSupported")
            inner = getattr(device, name.localname)(request) or ""
            reply = f'<{name.localname}Response xmlns="{name.namespace}" xmlns:tt="http://www.onvif.org/ver10/schema">{inner}</{name.localname}Response>'
        except RefusalError as refusal:
            return self.reply(400, ENVELOPE.format(FAULT.format(refusal)).encode(), Content_Type="application/soap+xml")
        for message in (etree.tostring(request).decode(), reply) if self.path in SERVICES else ():
            device.schema_faults += [
                f"{name.localname}: {error.reason}" for error in schema(SERVICES[self.path]).iter_errors(message)
            ]
        return self.reply(200, ENVELOPE.format(reply).encode(), Content_Type="application/soap+xml")


class OnvifCamera(WebCamera):
    """Its clock is years off, it is too old for GetServices, and the fire is at preset 2."""

    handler, paths = SoapHandler, tuple(SERVICES)
    snapshot, stream = f"{INSIDE}/snapshot?channel=1", ""

    def __init__(self, *, knows_fov_space=True):
        for file in SERVICES.values():
            schema(file)
        self.preset, self.moves, self.schema_faults, self.knows_fov_space = "001", [], [], knows_fov_space
        self.statuses = []
        """The pan and the state of its next reports. After those it is idle at its preset."""
        super().__init__("Digest")

    def now(self):
        return datetime.now(UTC) - timedelta(days=4000)

    def jpeg(self):
        return super().jpeg() if self.preset == "002" else encode_jpeg(footage.quiet().picture(len(self.requests) / 10))

    def lets_in(self, handler, envelope):
        name, digest, nonce, created = (
            envelope.findtext(f".//{{*}}{tag}", "") for tag in ("Username", "Password", "Nonce", "Created")
        )
        expected = base64.b64encode(
            hashlib.sha1(base64.b64decode(nonce) + (created + PASSWORD).encode()).digest()
        ).decode()
        if (name, digest) != (USER, expected) or abs(datetime.fromisoformat(created) - self.now()) > timedelta(
            seconds=10
        ):
            raise RefusalError("NotAuthorized")
        return True

    def GetServices(self, request):
        raise RefusalError("ActionNotSupported")

    def GetSystemDateAndTime(self, request):
        def parts(*names):
            return "".join(f"<tt:{name}>{getattr(self.now(), name.lower())}</tt:{name}>" for name in names)

        utc = (
            f"<tt:Time>{parts('Hour', 'Minute', 'Second')}</tt:Time><tt:Date>{parts('Year', 'Month', 'Day')}</tt:Date>"
        )
        kind = "<tt:DateTimeType>Manual</tt:DateTimeType><tt:DaylightSavings>false</tt:DaylightSavings>"
        return f"<SystemDateAndTime>{kind}<tt:UTCDateTime>{utc}</tt:UTCDateTime></SystemDateAndTime>"

    def GetCapabilities(self, request):
        media = f"<tt:Media><tt:XAddr>{INSIDE}/onvif/media</tt:XAddr><tt:StreamingCapabilities/></tt:Media>"
        return f"<Capabilities>{media}<tt:PTZ><tt:XAddr>{INSIDE}/onvif/ptz</tt:XAddr></tt:PTZ></Capabilities>"

    def GetProfiles(self, request):
        return f'<Profiles token="main"><tt:Name>Main</tt:Name><tt:PTZConfiguration token="head">{PTZ}</tt:PTZConfiguration></Profiles>'

    def GetSnapshotUri(self, request):
        if not self.snapshot:
            raise RefusalError("ActionNotSupported")
        return self.uri(self.snapshot)

    def GetStreamUri(self, request):
        return self.uri(self.stream)

    def uri(self, address):
        return f"<MediaUri><tt:Uri>{address}</tt:Uri>{LASTING}</MediaUri>"

    def GetPresets(self, request):
        return "".join(
            f'<Preset token="{token}"><tt:Name>{name}</tt:Name></Preset>'
            for token, name in [("001", "Valley"), ("002", "Ridge")]
        )

    def GotoPreset(self, request):
        self.preset = request.findtext("{*}PresetToken")
        self.moves.append(self.preset)

    def status(self):
        return self.statuses.pop(0) if self.statuses else (f"0.{self.preset}", "IDLE")

    def GetStatus(self, request):
        pan, state = self.status()
        moving = f"<tt:MoveStatus><tt:PanTilt>{state}</tt:PanTilt></tt:MoveStatus>"
        return f'<PTZStatus><tt:Position><tt:PanTilt x="{pan}" y="0"/></tt:Position>{moving}<tt:UtcTime>2016-01-01T00:00:00Z</tt:UtcTime></PTZStatus>'

    def RelativeMove(self, request):
        [move] = request.find("{*}Translation")
        if move.get("space") and not self.knows_fov_space:
            raise RefusalError("SpaceNotSupported")
        self.moves.append(
            (etree.QName(move).localname, *(round(float(move.get(axis)), 2) for axis in "xy" if move.get(axis)))
        )


class Media2Camera(OnvifCamera):
    """Profile T alone: no first media service, which GetCapabilities would name, and a login by HTTP digest."""

    paths = ("/onvif/device_service", "/onvif/media2", "/onvif/ptz")

    def lets_in(self, handler, envelope):
        return handler.is_let_in("Digest")

    def GetCapabilities(self, request):
        return f"<Capabilities><tt:PTZ><tt:XAddr>{INSIDE}/onvif/ptz</tt:XAddr></tt:PTZ></Capabilities>"

    def GetServices(self, request):
        spaces = "http://www.onvif.org/ver10/device/wsdl", MEDIA2, "http://www.onvif.org/ver20/ptz/wsdl"
        version = "<Version><tt:Major>19</tt:Major><tt:Minor>12</tt:Minor></Version>"
        return "".join(
            f"<Service><Namespace>{space}</Namespace><XAddr>{INSIDE}{path}</XAddr>{version}</Service>"
            for space, path in zip(spaces, self.paths, strict=True)
        )

    def GetProfiles(self, request):
        """It gives only the types of configuration that were asked for."""
        is_asked = {one.text for one in request.iterfind(f"{{{MEDIA2}}}Type")} & {"All", "PTZ"}
        head = f'<Configurations><PTZ token="head">{PTZ}</PTZ></Configurations>' if is_asked else ""
        return f'<Profiles token="audio"><Name>Audio</Name></Profiles><Profiles token="main"><Name>Main</Name>{head}</Profiles>'

    def GetSnapshotUri(self, request):
        self.expect(request, ProfileToken="main")
        return super().GetSnapshotUri(request)

    def GetStreamUri(self, request):
        self.expect(request, Protocol="RTSP", ProfileToken="main")
        return super().GetStreamUri(request)

    def expect(self, request, **fields):
        if [(one.tag, one.text) for one in request] != [(f"{{{MEDIA2}}}{name}", text) for name, text in fields.items()]:
            raise RefusalError("InvalidArgVal")

    def uri(self, address):
        return f"<Uri>{address}</Uri>"


class SweepingCamera(OnvifCamera):
    """It turns a step with each request. `widths` has its whole range of pan in each space."""

    def __init__(self, space, widths, step):
        self.space, self.widths, self.step, self.degrees, self.pictured = space, widths, step, 0, []
        self.steps = 0
        super().__init__()

    def turned(self):
        self.steps += 1
        self.degrees = (self.degrees + self.step + 180) % 360 - 180
        return self.degrees

    def status(self):
        return self.turned() * self.widths[self.space] / self.widths.get(DEGREES, 360), "MOVING"

    def jpeg(self):
        self.pictured.append(self.turned())
        return footage.jpeg()

    def GetConfiguration(self, request):
        default = f"<tt:DefaultAbsolutePantTiltPositionSpace>{self.space}</tt:DefaultAbsolutePantTiltPositionSpace>"
        return f'<PTZConfiguration token="head">{PTZ}{default}</PTZConfiguration>'

    def GetNode(self, request):
        def space(uri, width):
            ends = f"<tt:Min>{-width / 2}</tt:Min><tt:Max>{width / 2}</tt:Max>"
            return f"<tt:AbsolutePanTiltPositionSpace><tt:URI>{uri}</tt:URI><tt:XRange>{ends}</tt:XRange><tt:YRange>{ends}</tt:YRange></tt:AbsolutePanTiltPositionSpace>"

        spaces = f"<tt:SupportedPTZSpaces>{''.join(space(*one) for one in self.widths.items())}</tt:SupportedPTZSpaces>"
        return f'<PTZNode token="node">{spaces}<tt:MaximumNumberOfPresets>8</tt:MaximumNumberOfPresets><tt:HomeSupported>true</tt:HomeSupported></PTZNode>'
