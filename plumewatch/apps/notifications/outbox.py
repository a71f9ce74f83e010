"""Puts messages in the outbox. Call these in the transaction that makes the news true."""

import threading
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.audit.log import log_record
from plumewatch.apps.audit.models import Action
from plumewatch.apps.cameras.models import Site
from plumewatch.apps.health.models import Notice
from plumewatch.apps.incidents.models import Incident
from plumewatch.apps.notifications.models import Delivery, Event, Outcome, Rule

has_mail = threading.Event()
"""Spares this process's courier the wait for its next look."""


def notify(
    event: Event, *, alarm: Alarm | None = None, incident: Incident | None = None, notice: Notice | None = None
) -> None:
    """An escalation waits in the outbox for its time, and is dropped if someone has acknowledged by then."""
    rules = [rule for rule in Rule.objects.filter(enabled=True).prefetch_related("sites") if event in rule.events]
    if not rules:
        return
    sites = _sites_of(incident) if incident else [alarm.view.camera.site if alarm else notice.site if notice else None]
    subjects = {"alarm": alarm, "incident": incident, "notice": notice}
    for rule in rules:
        due_at = timezone.now() + timedelta(minutes=rule.escalate_after_min if event == Event.UNACKNOWLEDGED else 0)
        if any(rule.applies(site, due_at) for site in sites):
            rule.deliveries.filter(event=event, status=Outcome.WAITING, attempts=0, **subjects).delete()
            post(rule, event, due_at=due_at, **subjects)


def correct(mistaken: list[Event], correction: Event, subject: Alarm | Incident) -> None:
    """Whoever may have had the `mistaken` news hears that it no longer stands, whatever their rule says."""
    told = subject.deliveries.filter(event__in=mistaken, attempts__gt=0).values("rule")
    for rule in Rule.objects.filter(pk__in=told):
        post(rule, correction, **{"alarm" if isinstance(subject, Alarm) else "incident": subject})


def post(rule: Rule, event: Event, **fields: object) -> Delivery:
    transaction.on_commit(has_mail.set)
    return Delivery.objects.create(rule=rule, event=event, **fields)


def retry(*, delivery: Delivery, user: User) -> None:
    failed = Delivery.objects.filter(pk=delivery.pk, status__in=[Outcome.WAITING, Outcome.FAILED]).exclude(error="")
    if failed.update(status=Outcome.WAITING, due_at=timezone.now()):
        log_record(Action.CHANGED, delivery, user, f" ({_('retried')})")
        has_mail.set()


def _sites_of(incident: Incident) -> list[Site | None]:
    """Those whose cameras saw it; for a fire that none did, the nearest."""
    seen_from: list[Site | None] = list(Site.objects.filter(cameras__views__alarms__incident=incident).distinct())
    if seen_from or not (place := incident.place):
        return seen_from or [None]
    distances = {site: site.place.towards(place)[1] for site in Site.objects.all() if site.place}
    return [min(distances, key=distances.__getitem__, default=None)]
