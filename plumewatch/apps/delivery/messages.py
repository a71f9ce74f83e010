"""What a delivery says. It is put together when it is sent, so that it carries the best position so far."""

from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.alarms.models import Alarm, State, with_their_masts
from plumewatch.apps.audit.models import Action
from plumewatch.apps.cameras.models import Camera, Footage
from plumewatch.apps.delivery.pictures import Snapshot
from plumewatch.apps.health.models import Notice
from plumewatch.apps.notifications.models import Delivery, Event
from plumewatch.core.rows import prepared
from plumewatch.core.scope import Scope
from plumewatch.vision.geometry import notation
from plumewatch.vision.imaging.boxes import Box
from plumewatch.web.filters import compass, distance

MOST_LISTED = 5


@dataclass(frozen=True)
class Message:
    delivery: Delivery
    alarm: Alarm | None
    incident: Incident | None
    title: str
    text: str
    link: str
    snapshot: Snapshot | None
    is_exercise: bool

    def picture(self) -> bytes | None:
        return self.snapshot.jpeg() if self.snapshot else None

    @property
    def picture_url(self) -> str | None:
        return _server_url(self.delivery) + self.snapshot.path() if self.snapshot else None


def compose(delivery: Delivery) -> Message:
    if delivery.notice:
        return _of_notice(delivery, delivery.notice)
    incident = delivery.alarm.incident if delivery.alarm else delivery.incident
    incident = (incident.merged_into or incident) if incident else None
    are_old = dict(_live_alarms(incident.pk, delivery.rule.scope)) if incident else {}
    alarm = delivery.alarm or next(iter(with_their_masts(list(are_old)[:1])), None)
    subject = delivery.alarm or incident
    link = _link(delivery, subject)

    title = delivery.get_event_display()
    lines = [] if subject else [_("This is a test of the rule “%(rule)s”. There is no fire.") % {"rule": delivery.rule}]
    if alarm:
        title = f"{title}: {alarm.view.camera.site} {compass(alarm.bearing)}".strip()
        if alarm.is_old and all(are_old.values()):
            title = f"[{_('Old pictures').upper()}] {title}"
            last_seen = _spelt(alarm.last_seen_at.astimezone(alarm.view.camera.site.zone))
            lines.append(_("Found in old pictures, last at %(time)s. It may still be burning.") % {"time": last_seen})
        lines.append(_sighting(alarm))
        lines += [_("Seen by its glow or its heat, not by smoke.")] * alarm.is_glow
        if alarm.state == State.REJECTED:
            lines.append(_("Rejected as: %(reason)s") % {"reason": alarm.get_reason_display() or _("no reason given")})
            lines += [_("Only that alarm was rejected. The incident stands:")] * bool(incident and incident.is_open)
        lines += _other_sightings([pk for pk in are_old if pk != alarm.pk])
    elif incident:
        title = f"{_('Fire phoned in') if delivery.event == Event.RAISED else title}: {incident}"
        lines += incident.entries.filter(action=Action.REPORTED).values_list("detail", flat=True)
    if incident:
        lines += _about(incident)
    snapshot = Snapshot(alarm.frame, alarm.box, f"{alarm.view}   {compass(alarm.bearing)}") if alarm else None
    staged, text = _staged_footage(alarm), "\n".join([*lines, link])
    return Message(delivery, alarm, incident, _marked(title, staged), text, link, snapshot, is_exercise=bool(staged))


def _of_notice(delivery: Delivery, notice: Notice) -> Message:
    link, staged = _link(delivery, notice), _staged_footage(None)
    snapshot = Snapshot(notice.frame, Box(*notice.box), str(notice)) if notice.frame and notice.box else None
    return Message(
        delivery, None, None, _marked(str(notice)[:150], staged), f"{notice}\n{link}", link, snapshot, bool(staged)
    )


def _link(delivery: Delivery, subject: Alarm | Incident | Notice | None) -> str:
    path = subject.get_absolute_url() if subject else reverse("console")
    return _server_url(delivery) + path


def _server_url(delivery: Delivery) -> str:
    return str(settings.PUBLIC_URL or delivery.rule.server_url)


def _marked(title: str, staged: str | None) -> str:
    return f"[{Footage(staged).label.upper()}] {title}" if staged else title


def _staged_footage(alarm: Alarm | None) -> str | None:
    """With no alarm to go by, it is an exercise only if no camera at all is live."""
    kinds = {alarm.view.camera.footage} if alarm else set(Camera.objects.values_list("footage", flat=True).distinct())
    return None if Footage.LIVE in kinds else min(kinds, default=None)


def _sighting(alarm: Alarm) -> str:
    site = alarm.view.camera.site
    return _("%(site)s (%(view)s): bearing %(bearing)s, first seen %(time)s") % {
        "site": site,
        "view": alarm.view,
        "bearing": (compass(alarm.bearing) or _("unknown"))
        + (_(" (unreliable: the camera is stuck or has moved)") if alarm.misaim else ""),
        "time": _spelt(alarm.first_seen_at.astimezone(site.zone)),
    }


@prepared
def _live_alarms(incident_id: int, scope: Scope) -> QuerySet[Alarm, tuple[int, bool]]:
    return scope.of(Incident(pk=incident_id).live_alarms()).values_list("pk", "is_old")


def _other_sightings(keys: list[int]) -> list[str]:
    more = [_("Further sightings: %(count)s") % {"count": len(keys) - MOST_LISTED}] * (len(keys) > MOST_LISTED)
    return [*map(_sighting, with_their_masts(keys[:MOST_LISTED])), *more]


def _about(incident: Incident) -> list[str]:
    lines = [_("Position: not known yet")]
    if place := incident.place:
        error = f", ± {distance(incident.major_m)}" if incident.major_m else ""
        position = f"{notation.decimal(place)} ({incident.get_method_display()}{error})"
        heading = _("Position: %(place)s")
        if incident.is_position_stale:
            heading = _("Last known position, no longer supported by the cameras’ bearings: %(place)s")
        lines = [heading % {"place": position}, notation.dms(place), f"UTM {notation.utm(place)}"]
    facts = [incident, incident.get_state_display(), incident.reference, incident.owner]
    return [*lines, " · ".join(str(fact) for fact in facts if fact)]


def _spelt(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S %Z}"
