"""A message in the Common Alerting Protocol 1.2. Its schema fixes the order of the elements."""

import base64
from datetime import UTC, datetime
from urllib.parse import urlsplit

from django.db.models import Q, QuerySet

from plumewatch.apps.alarms.incidents.models import Incident, Stage
from plumewatch.apps.alarms.models import State
from plumewatch.apps.delivery.messages import Message
from plumewatch.apps.delivery.xml_trees import Tree, as_xml
from plumewatch.apps.maps.geojson import BEARING_DRAWN_M
from plumewatch.apps.notifications.models import Delivery, Event, Outcome
from plumewatch.vision.geometry.earth import Place

NAMESPACE = "urn:oasis:names:tc:emergency:cap:1.2"
CANCELLING = {Event.REJECTED, Event.RETRACTED}
OVER = {*CANCELLING, Event.CLOSED, Event.TEST}
STATUSES: dict[str, str] = {Event.TEST: "Test", Event.CAMERA: "System", Event.STORAGE: "System"}


def as_cap(message: Message) -> str:
    delivery = message.delivery
    sender = f"plumewatch@{urlsplit(message.link).hostname}"
    references = " ".join(
        f"{sender},{one.key},{_time(one.created_at)}" for one in replaced_by(delivery, message.incident)
    )
    alert: Tree = [
        ("@xmlns", NAMESPACE),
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
    return as_xml("alert", alert)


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
    seen = "Wildfire glow" if alarm and alarm.is_glow else "Wildfire smoke"
    is_position_stale = incident and incident.is_position_stale and message.delivery.event not in CANCELLING
    return [
        ("category", "Fire"),
        ("event", message.delivery.notice.get_topic_display() if message.delivery.notice else seen),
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
        ("parameter", [("valueName", "is_position_stale"), ("value", "true")] if is_position_stale else None),
        ("resource", _resource(message)),
        ("area", None if message.delivery.event in CANCELLING else _area(message)),
    ]


def _resource(message: Message) -> Tree | None:
    about = [("resourceDesc", "The camera's picture"), ("mimeType", "image/jpeg")]
    if not message.delivery.rule.embeds_picture:
        return [*about, ("uri", message.picture_url)] if message.snapshot else None
    picture = message.picture()
    return [*about, ("size", str(len(picture))), ("derefUri", base64.b64encode(picture).decode())] if picture else None


def _area(message: Message) -> Tree | None:
    """The error ellipse, or a pin; with neither, the wedge round the bearing."""
    incident, sighting = message.incident, message.alarm.sighting if message.alarm else None
    if incident and incident.place:
        ring = [Place(latitude, longitude) for longitude, latitude in incident.fix.outline()] if incident.fix else []
        circle = f"{_points([incident.place])} {(incident.major_m or 0) / 1000:.3f}"
        method = incident.get_method_display()
        label = f"Last known position, no longer supported ({method})" if incident.is_position_stale else method
        return [("areaDesc", label), ("polygon", _points(ring)), ("circle", circle)]
    if not sighting:
        return None
    sight = sighting.sight
    edges = [sight.mast.moved(sight.bearing + side * 2 * sight.error, BEARING_DRAWN_M) for side in (1, -1)]
    return [("areaDesc", "Along the bearing from the mast"), ("polygon", _points([sight.mast, *edges, sight.mast]))]


def replaced_by(delivery: Delivery, incident: Incident | None = None) -> QuerySet[Delivery]:
    """The earlier messages that the receiver has. Those about another mast's alarm stand: it may still see the fire."""
    same = Q(alarm=delivery.alarm) if delivery.alarm else Q(pk=None)
    if incident and not delivery.alarm:
        same = Q(incident=incident) | Q(alarm__incident=incident)
    arrived = Q(status=Outcome.SENT)
    if delivery.event in CANCELLING:
        # Cancelling a message that never came does less harm than leaving a false alarm standing.
        arrived |= Q(may_have_arrived=True)
    return delivery.rule.deliveries.filter(same, arrived, pk__lt=delivery.pk).order_by("id")


def _points(places: list[Place]) -> str:
    return " ".join(f"{place.latitude:.5f},{place.longitude:.5f}" for place in places)


def _time(time: datetime) -> str:
    """CAP allows neither a fraction nor `Z`, and spells UTC as -00:00."""
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S}-00:00"
