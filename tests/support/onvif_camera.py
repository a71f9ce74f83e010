"""An ONVIF pan-tilt-zoom camera. Every request and reply is validated against the schema in the standard's WSDL."""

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
            if name.localname != "GetSystemDateAndTime":
                device.check_login(envelope)
            inner = getattr(device, name.localname)(request) or ""
            reply = f'<{name.localname}Response xmlns="{name.namespace}" xmlns:tt="http://www.onvif.org/ver10/schema">{inner}</{name.localname}Response>'
        except RefusalError as refusal:
            return self.reply(400, ENVELOPE.format(FAULT.format(refusal)).encode(), Content_Type="application/soap+xml")
        for message in (etree.tostring(request).decode(), reply):
            device.schema_faults += [
                f"{name.localname}: {error.reason}" for error in schema(SERVICES[self.path]).iter_errors(message)
            ]
        return self.reply(200, ENVELOPE.format(reply).encode(), Content_Type="application/soap+xml")


class OnvifCamera(WebCamera):
    """Its clock is years off, it never reports that a move has ended, and the fire is at preset 2."""

    handler = SoapHandler

    def __init__(self, *, knows_fov_space=True):
        for file in SERVICES.values():
            schema(file)
        self.preset, self.moves, self.schema_faults, self.knows_fov_space = "001", [], [], knows_fov_space
        super().__init__("Digest")

    def now(self):
        return datetime.now(UTC) - timedelta(days=4000)

    def jpeg(self):
        return super().jpeg() if self.preset == "002" else encode_jpeg(footage.quiet().picture(len(self.requests) / 10))

    def check_login(self, envelope):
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
        ptz = "<tt:Name>head</tt:Name><tt:UseCount>1</tt:UseCount><tt:NodeToken>node</tt:NodeToken>"
        return f'<Profiles token="main"><tt:Name>Main</tt:Name><tt:PTZConfiguration token="head">{ptz}</tt:PTZConfiguration></Profiles>'

    def GetSnapshotUri(self, request):
        lasting = "".join(f"<tt:InvalidAfter{event}>false</tt:InvalidAfter{event}>" for event in ("Connect", "Reboot"))
        return (
            f"<MediaUri><tt:Uri>{INSIDE}/snapshot?channel=1</tt:Uri>{lasting}<tt:Timeout>PT0S</tt:Timeout></MediaUri>"
        )

    def GetPresets(self, request):
        return "".join(
            f'<Preset token="{token}"><tt:Name>{name}</tt:Name></Preset>'
            for token, name in [("001", "Valley"), ("002", "Ridge")]
        )

    def GotoPreset(self, request):
        self.preset = request.findtext("{*}PresetToken")
        self.moves.append(self.preset)

    def GetStatus(self, request):
        moving = "<tt:MoveStatus><tt:PanTilt>MOVING</tt:PanTilt></tt:MoveStatus>"
        return f'<PTZStatus><tt:Position><tt:PanTilt x="0.{self.preset}" y="0"/></tt:Position>{moving}<tt:UtcTime>2016-01-01T00:00:00Z</tt:UtcTime></PTZStatus>'

    def RelativeMove(self, request):
        [move] = request.find("{*}Translation")
        if move.get("space") and not self.knows_fov_space:
            raise RefusalError("SpaceNotSupported")
        self.moves.append(
            (etree.QName(move).localname, *(round(float(move.get(axis)), 2) for axis in "xy" if move.get(axis)))
        )
