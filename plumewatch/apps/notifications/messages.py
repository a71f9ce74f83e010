"""What a delivery says. It is put together when it is sent, so that it carries the best position so far."""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Footage
from plumewatch.apps.incidents.models import Incident
from plumewatch.apps.notifications.models import Delivery
from plumewatch.platform.templating import compass, distance
from plumewatch.vision.annotation import annotate
from plumewatch.vision.errors import PictureError
from plumewatch.vision.geometry import notation
from plumewatch.vision.pictures import encode_jpeg

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Message:
    delivery: Delivery
    alarm: Alarm | None
    incident: Incident | None
    title: str
    text: str
    link: str
    picture: bytes | None

    @property
    def is_exercise(self) -> bool:
        return bool(self.alarm and self.alarm.view.camera.footage != Footage.LIVE)


def compose(delivery: Delivery) -> Message:
    incident = delivery.alarm.incident if delivery.alarm else delivery.incident
    incident = (incident.merged_into or incident) if incident else None
    alarms = list(incident.live_alarms()) if incident else []
    alarm = delivery.alarm or next(iter(alarms), None)
    subject = delivery.alarm or incident
    link = (settings.PUBLIC_URL or delivery.rule.server_url) + (
        subject.get_absolute_url() if subject else reverse("console")
    )

    title = delivery.get_event_display()
    lines = [] if subject else [_("This is a test of the rule “%(rule)s”. There is no fire.") % {"rule": delivery.rule}]
    if alarm:
        site, footage = alarm.view.camera.site, alarm.view.camera.footage
        title = f"{title}: {site} {compass(alarm.bearing)}".strip()
        title = title if footage == Footage.LIVE else f"[{Footage(footage).label.upper()}] {title}"
        lines += [_sighting(one) for one in [alarm, *(other for other in alarms if other != alarm)]]
        if alarm.reason:
            lines.append(_("Rejected as: %(reason)s") % {"reason": alarm.get_reason_display()})
    elif incident:
        title = f"{title}: {incident}"
    if incident:
        lines += _about(incident)
    return Message(
        delivery, alarm, incident, title, "\n".join([*lines, link]), link, _picture(alarm) if alarm else None
    )


def _sighting(alarm: Alarm) -> str:
    site = alarm.view.camera.site
    return _("%(site)s (%(view)s): bearing %(bearing)s, first seen %(time)s") % {
        "site": site,
        "view": alarm.view,
        "bearing": compass(alarm.bearing) or _("unknown"),
        "time": _spelt(alarm.first_seen_at.astimezone(site.zone)),
    }


def _about(incident: Incident) -> list[str]:
    lines = [_("Position: not known yet")]
    if place := incident.place:
        error = f", ± {distance(incident.major_m)}" if incident.major_m else ""
        position = f"{notation.decimal(place)} ({incident.get_method_display()}{error})"
        lines = [_("Position: %(place)s") % {"place": position}, notation.dms(place), f"UTM {notation.utm(place)}"]
    facts = [incident, incident.get_state_display(), incident.reference, incident.owner]
    return [*lines, " · ".join(str(fact) for fact in facts if fact)]


def _picture(alarm: Alarm) -> bytes | None:
    caption = f"{alarm.view}   {compass(alarm.bearing)}   {_spelt(alarm.last_seen_at.astimezone(UTC))}"
    try:
        return encode_jpeg(annotate(alarm.frame.picture(), alarm.box, caption), quality=82)
    except (OSError, PictureError):
        logger.exception("The message about alarm %d goes without its picture", alarm.pk)
        return None


def _spelt(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S %Z}"
