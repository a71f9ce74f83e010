"""Takes messages out of the outbox. Each arrives at least once, or is shown as failed."""

import logging
from datetime import datetime, timedelta

from django.db import DatabaseError, transaction
from django.db.models import BigIntegerField, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from plumewatch.apps.alarms.models import State
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.delivery.cap import CANCELLING
from plumewatch.apps.delivery.channels import SendError, send
from plumewatch.apps.delivery.messages import compose
from plumewatch.apps.notifications.models import Channel, Delivery, Event, Outcome
from plumewatch.core.errors import InputError
from plumewatch.core.lease import IS_LEASED, Lease
from plumewatch.web.events import publish

logger = logging.getLogger(__name__)

LEASE_LASTS = timedelta(seconds=60)
SENT_AT_ONCE = 8
FIRST_RETRY_S, SLOWEST_RETRY_S = 3, 300
TRIED_FOR = timedelta(hours=24)


def due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=Outcome.WAITING, due_at__lte=timezone.now()).exclude(IS_LEASED)


def deliver_for(rule_id: int) -> datetime | None:
    """All that is due for one rule, the oldest first. Gives the time at which one that failed is to be tried again."""
    retries = []
    while delivery := _next_for(rule_id):
        row = Delivery.objects.filter(pk=delivery.pk)
        # If this process dies while sending, the message comes due again when the lease ends.
        lease, is_due = Lease(row, LEASE_LASTS), Q(status=Outcome.WAITING, attempts=delivery.attempts)
        if _is_stale(delivery):
            due().filter(pk=delivery.pk).update(status=Outcome.DROPPED)
        elif lease.take(is_due, attempts=delivery.attempts + 1):
            error = _attempt(delivery)
            status, due_at = _after(delivery, error)
            retries += [due_at] * (status == Outcome.WAITING)
            with transaction.atomic():
                lease.release(error=error[:300], status=status, due_at=due_at)
                if not error:
                    log(Action.NOTIFIED, delivery, alarm=delivery.alarm, incident=delivery.incident)
                publish({"type": "delivery", "id": delivery.pk})
    return min(retries, default=None)


def _next_for(rule_id: int) -> Delivery | None:
    """A rule's messages go side by side, so that a slow receiver delays few. Those about one fire keep their order."""
    fire = Coalesce("incident", "alarm__incident", 0, output_field=BigIntegerField())
    being_sent = Delivery.objects.filter(IS_LEASED, status=Outcome.WAITING, rule=rule_id).values_list(fire, flat=True)
    if being_sent.count() >= SENT_AT_ONCE:
        return None
    # As a subquery, since another task may take a message between two queries.
    free = due().filter(rule=rule_id).alias(fire=fire).exclude(fire__in=being_sent.all())
    return free.select_related("rule", "alarm", "incident").order_by("id").first()


def _is_stale(delivery: Delivery) -> bool:
    """News that has stopped being true must not arrive after its own correction."""
    alarm, rule = delivery.alarm, delivery.rule
    site_id = alarm.view.camera.site_id if alarm else delivery.notice.site_id if delivery.notice else None
    # Its rule or its person may have changed while it waited.
    if delivery.event != Event.TEST and not (rule.is_active and (site_id is None or rule.scope.covers(site_id))):
        return True
    if notice := delivery.notice:
        later = delivery.rule.deliveries.filter(event=Event.CAMERA, status=Outcome.SENT, pk__gt=delivery.pk)
        is_overtaken = (
            notice.view
            and delivery.event == Event.CAMERA
            and later.filter(notice__view__camera=notice.view.camera_id).exists()
        )
        return bool(is_overtaken)
    is_cap_cancel = delivery.rule.channel == Channel.CAP and delivery.event in CANCELLING
    if is_cap_cancel and not delivery.rule.deliveries.filter(alarm=alarm, attempts__gt=0, pk__lt=delivery.pk).exists():
        return True
    same_subject = delivery.rule.deliveries.filter(alarm=alarm, incident=delivery.incident, pk__gt=delivery.pk)
    overtaken = same_subject.filter(status=Outcome.SENT).exclude(event=Event.UNACKNOWLEDGED)
    if delivery.event not in {Event.TEST, Event.UNACKNOWLEDGED} and overtaken.exists():
        return True
    still_true = {
        Event.UNACKNOWLEDGED: alarm and alarm.is_new,
        Event.CONFIRMED: alarm and alarm.state == State.CONFIRMED,
        Event.REJECTED: alarm and alarm.state == State.REJECTED,
        Event.RETRACTED: alarm and alarm.state != State.CONFIRMED,
    }
    return not still_true.get(Event(delivery.event), True)


def _attempt(delivery: Delivery) -> str:
    """What went wrong, if anything."""
    try:
        send(compose(delivery))
    except (SendError, InputError) as error:
        logger.warning("%s: %s", delivery, error)
        return str(error)
    except DatabaseError:
        raise
    except Exception as error:
        logger.exception("%s failed", delivery)
        return type(error).__name__
    return ""


def _after(delivery: Delivery, error: str) -> tuple[Outcome, datetime]:
    now = timezone.now()
    if not error:
        return Outcome.SENT, now
    if delivery.event == Event.TEST or now - delivery.created_at > TRIED_FOR:
        return Outcome.FAILED, now
    return Outcome.WAITING, now + timedelta(
        seconds=min(FIRST_RETRY_S * 2 ** min(delivery.attempts, 10), SLOWEST_RETRY_S)
    )
