"""The outbox. Call `notify` and `correct` in the transaction that makes the news true."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, ClassVar, Protocol

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.cameras.models import Site
from plumewatch.apps.notifications.models import Delivery, Event, Outcome, Rule
from plumewatch.core.errors import ConflictError, InputError
from plumewatch.core.queue import MESSAGES, enqueue
from plumewatch.core.rows import prepared, save_row

SEND_TASK = "plumewatch.send_messages"


class Subject(Protocol):
    """An alarm, an incident or a notice. A delivery has a field named for each."""

    _meta: ClassVar[Any]
    pk: Any

    def sites_to_notify(self) -> Sequence[Site | None]: ...


def notify(event: Event, subject: Subject) -> None:
    """An escalation waits in the outbox for its time, and is dropped if someone has acknowledged by then."""
    events = [event, Event.GLOW] if event == Event.RAISED and getattr(subject, "is_glow", False) else [event]
    # A rule that chose both hears once.
    rules = {rule: chosen[0] for rule in _enabled_rules() if (chosen := [one for one in events if one in rule.events])}
    sites, about = subject.sites_to_notify() if rules else [], {subject._meta.model_name: subject}
    for rule, told in rules.items():
        due_at = timezone.now() + timedelta(minutes=rule.escalate_after_min if event == Event.UNACKNOWLEDGED else 0)
        if any(rule.applies(site, due_at) for site in sites):
            if _untried(rule.pk, told, type(subject), subject.pk):
                _untried_deliveries(rule.pk, told, type(subject), subject.pk).delete()
            post(rule, told, due_at=due_at, **about)


def _untried_deliveries(rule_id: int, event: Event, kind: type[Subject], subject_id: int) -> QuerySet[Delivery]:
    about = {kind._meta.model_name: subject_id}
    return Delivery.objects.filter(rule=rule_id, event=event, status=Outcome.WAITING, attempts=0, **about)


_untried = prepared(_untried_deliveries)
_enabled_rules = prepared(lambda: Rule.objects.filter(enabled=True))


def correct(mistaken: list[Event], correction: Event, subject: Subject) -> None:
    """Whoever may have had the `mistaken` news hears that it no longer stands, whatever their rule says."""
    about = {subject._meta.model_name: subject}
    told = Delivery.objects.filter(event__in=mistaken, attempts__gt=0, **about).values("rule")
    for rule in Rule.objects.filter(pk__in=told, removed_at=None):
        post(rule, correction, **about)


def post(rule: Rule, event: Event, **fields: object) -> Delivery:
    save_row(delivery := Delivery(rule=rule, event=event, **fields))
    enqueue(MESSAGES, SEND_TASK, rule.pk, eta=delivery.due_at if event == Event.UNACKNOWLEDGED else None)
    return delivery


def send_test(rule: Rule) -> Delivery:
    """A test that arrived would vouch for a rule that tells nobody of a fire."""
    if rule.fault:
        raise InputError(_("No test was sent, because this rule reaches nobody. %(cause)s") % {"cause": rule.fault})
    return post(rule, Event.TEST)


def retry(*, delivery: Delivery, user: User) -> None:
    if delivery.rule.removed_at:
        raise ConflictError(_("Its rule has been removed, so it has nowhere to go."))
    if _undelivered(delivery).update(status=Outcome.WAITING, due_at=timezone.now()):
        log_record(Action.CHANGED, delivery, user, f" ({_('retried')})")
        enqueue(MESSAGES, SEND_TASK, delivery.rule_id)


def dismiss(*, delivery: Delivery, user: User) -> None:
    if _undelivered(delivery).update(status=Outcome.DROPPED, due_at=timezone.now(), holder=None, cap_body=""):
        log_record(Action.CHANGED, delivery, user, f" ({_('dismissed, undelivered')})")


def _undelivered(delivery: Delivery) -> QuerySet[Delivery]:
    return Delivery.objects.filter(pk=delivery.pk, status__in=[Outcome.WAITING, Outcome.FAILED]).exclude(error="")


@transaction.atomic
def remove_rule(*, rule: Rule, user: User) -> None:
    """Its messages stay. Those that have not arrived show as failed, so that someone passes them on."""
    now, waiting = timezone.now(), rule.deliveries.filter(status=Outcome.WAITING)
    no_secrets = dict.fromkeys(["encrypted_address", "encrypted_secret", "encrypted_headers", "body_template"], "")
    if not Rule.objects.filter(pk=rule.pk, removed_at=None).update(
        removed_at=now, enabled=False, user=None, **no_secrets
    ):
        return
    rule.sites.clear()
    waiting.filter(Q(event=Event.TEST) | Q(attempts=0, due_at__gt=now)).update(status=Outcome.DROPPED)
    error = _("The rule was removed before this message arrived.")
    waiting.update(status=Outcome.FAILED, due_at=now, error=error, holder=None, cap_body="")
    log_record(Action.REMOVED, rule, user)
