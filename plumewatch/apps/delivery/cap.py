"""A message in the Common Alerting Protocol 1.2. Its schema fixes the order of the elements."""

import base64
import re
from datetime import UTC, datetime
from urllib.parse import urlsplit
from xml.etree import ElementTree

from django.db.models import Q

from plumewatch.apps.alarms.incidents.models import Stage
from plumewatch.apps.alarms.models import State
from plumewatch.apps.delivery.messages import Message
from plumewatch.apps.maps.geojson import BEARING_DRAWN_M
from plumewatch.apps.notifications.models import Delivery, Event
from plumewatch.vision.geometry.earth import Place

NAMESPACE = "urn:oasis:names:tc:emergency:cap:1.2"
CANCELLING = {Event.REJECTED, Event.RETRACTED}
OVER = {*CANCELLING, Event.CLOSED, Event.TEST}
STATUSES: dict[str, str] = {Event.TEST: "Test", Event.CAMERA: "System", Event.STORAGE: "System"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Tree = list[tuple[str, "str | Tree | None"]]


def as_cap(message: Message) -> bytes:
    delivery = message.delivery
    sender = f"plumewatch@{urlsplit(message.link).hostname}"
    references = " ".join(f"{sender},{one.key},{_time(one.created_at)}" for one in _earlier(message))
    alert: Tree = [
        ("identifier", str(delivery.key)),
        ("sender", sender),
        ("sent", _time(delivery.created_at)),
        ("status", STATUSES.get(delivery.event) or ("Exercise" if message.is_exercise else "Actual")),
        ("msgType", "Alert" if not references else "Cancel" if delivery.event in CANCELLING else "Update"),
        ("scope", "Restricted"),
        ("restriction", "For the fire service"),
        ("references", references),
        (
            "incidents",
            f"plumewatch-{message.incident.pk}" if message.incident and delivery.event not in CANCELLING else None,
        ),
        ("info", _info(message)),
    ]
    root = _grow(ElementTree.Element("alert", xmlns=NAMESPACE), alert)
    return bytes(ElementTree.tostring(root, encoding="UTF-8", xml_declaration=True))


def _info(message: Message) -> Tree:
    alarm, incident, is_over = message.alarm, message.incident, message.delivery.event in OVER
    is_observed = (
        alarm.state == State.CONFIRMED
        if message.delivery.alarm and alarm
        else incident and incident.state != Stage.SUSPECTED
    )
    bearing: Tree = (
        [("valueName", "bearing"), ("value", str(alarm.bearing))] if alarm and alarm.bearing is not None else []
    )
    return [
        ("category", "Fire"),
        ("event", message.delivery.notice.get_topic_display() if message.delivery.notice else "Wildfire smoke"),
        ("urgency", "Past" if is_over else "Immediate"),
        ("severity", "Unknown"),
        (
            "certainty",
            "Unlikely" if message.delivery.event in CANCELLING else "Observed" if is_observed else "Possible",
        ),
        ("senderName", "Plumewatch"),
        ("headline", message.title[:160]),
        ("description", message.text),
        ("web", message.link),
        ("parameter", bearing),
        ("resource", _resource(message.picture) if message.picture else None),
        ("area", None if message.delivery.event in CANCELLING else _area(message)),
    ]


def _resource(picture: bytes) -> Tree:
    return [
        ("resourceDesc", "The camera's picture"),
        ("mimeType", "image/jpeg"),
        ("size", str(len(picture))),
        ("derefUri", base64.b64encode(picture).decode()),
    ]


def _area(message: Message) -> Tree | None:
    """The error ellipse, or a pin; with neither, the wedge round the bearing."""
    incident, sighting = message.incident, message.alarm.sighting if message.alarm else None
    if incident and incident.place:
        ring = [Place(latitude, longitude) for longitude, latitude in incident.fix.outline()] if incident.fix else []
        circle = f"{_points([incident.place])} {(incident.major_m or 0) / 1000:.3f}"
        return [("areaDesc", incident.get_method_display()), ("polygon", _points(ring)), ("circle", circle)]
    if not sighting:
        return None
    sight = sighting.sight
    edges = [sight.mast.moved(sight.bearing + side * 2 * sight.error, BEARING_DRAWN_M) for side in (1, -1)]
    return [("areaDesc", "Along the bearing from the mast"), ("polygon", _points([sight.mast, *edges, sight.mast]))]


def _earlier(message: Message) -> list[Delivery]:
    """What this message replaces. A cancellation touches only its own alarm: other masts may still see the fire."""
    delivery = message.delivery
    same = Q(alarm=delivery.alarm) if delivery.alarm else Q(pk=None)
    if message.incident and not delivery.alarm:
        same = Q(incident=message.incident) | Q(alarm__incident=message.incident)
    return list(delivery.rule.deliveries.filter(same, attempts__gt=0, pk__lt=delivery.pk).order_by("id"))


def _points(places: list[Place]) -> str:
    return " ".join(f"{place.latitude:.5f},{place.longitude:.5f}" for place in places)


def _time(time: datetime) -> str:
    """CAP allows neither a fraction nor `Z`, and spells UTC as -00:00."""
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S}-00:00"


def _grow(parent: ElementTree.Element, tree: Tree) -> ElementTree.Element:
    for name, content in tree:
        if isinstance(content, str) and content:
            ElementTree.SubElement(parent, name).text = _NOT_XML.sub("", content)
        elif isinstance(content, list) and content:
            _grow(ElementTree.SubElement(parent, name), content)
    return parent
