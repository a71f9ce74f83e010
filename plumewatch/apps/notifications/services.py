"""Puts messages in the outbox. Call these in the transaction that makes the news true."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, ClassVar, Protocol

from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.cameras.models import Site
from plumewatch.apps.notifications.models import Delivery, Event, Outcome, Rule
from plumewatch.core.queue import MESSAGES, enqueue

SEND_TASK = "plumewatch.send_messages"


class Subject(Protocol):
    """An alarm, an incident or a notice. A delivery has a field named for each."""

    _meta: ClassVar[Any]

    def sites_to_notify(self) -> Sequence[Site | None]: ...


def notify(event: Event, subject: Subject) -> None:
    """An escalation waits in the outbox for its time, and is dropped if someone has acknowledged by then."""
    rules = [rule for rule in Rule.objects.filter(enabled=True).prefetch_related("sites") if event in rule.events]
    sites, about = subject.sites_to_notify() if rules else [], {subject._meta.model_name: subject}
    for rule in rules:
        due_at = timezone.now() + timedelta(minutes=rule.escalate_after_min if event == Event.UNACKNOWLEDGED else 0)
        if any(rule.applies(site, due_at) for site in sites):
            rule.deliveries.filter(event=event, status=Outcome.WAITING, attempts=0, **about).delete()
            post(rule, event, due_at=due_at, **about)


def correct(mistaken: list[Event], correction: Event, subject: Subject) -> None:
    """Whoever may have had the `mistaken` news hears that it no longer stands, whatever their rule says."""
    about = {subject._meta.model_name: subject}
    told = Delivery.objects.filter(event__in=mistaken, attempts__gt=0, **about).values("rule")
    for rule in Rule.objects.filter(pk__in=told):
        post(rule, correction, **about)


def post(rule: Rule, event: Event, **fields: object) -> Delivery:
    delivery = Delivery.objects.create(rule=rule, event=event, **fields)
    enqueue(MESSAGES, SEND_TASK, rule.pk, eta=delivery.due_at if event == Event.UNACKNOWLEDGED else None)
    return delivery


def retry(*, delivery: Delivery, user: User) -> None:
    failed = Delivery.objects.filter(pk=delivery.pk, status__in=[Outcome.WAITING, Outcome.FAILED]).exclude(error="")
    if failed.update(status=Outcome.WAITING, due_at=timezone.now()):
        log_record(Action.CHANGED, delivery, user, f" ({_('retried')})")
        enqueue(MESSAGES, SEND_TASK, delivery.rule_id)
