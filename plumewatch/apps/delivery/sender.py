"""Takes messages out of the outbox. Each arrives at least once, or is shown as failed."""

import logging
import threading
import time
import traceback
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import Any

from django.db import DatabaseError, transaction
from django.db.models import BigIntegerField, BooleanField, ExpressionWrapper, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.alarms.locks import square_of
from plumewatch.apps.alarms.models import State
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.delivery import mail_and_chat, webhooks
from plumewatch.apps.delivery.cap import CANCELLING, replaced_by
from plumewatch.apps.delivery.faults import SendError
from plumewatch.apps.delivery.messages import compose
from plumewatch.apps.notifications.models import Channel, Delivery, Event, Outcome
from plumewatch.apps.notifications.services import SEND_TASK
from plumewatch.core.encryption import decrypt
from plumewatch.core.errors import InputError
from plumewatch.core.lease import IS_LEASED, Lease
from plumewatch.core.queue import MESSAGES, enqueue
from plumewatch.core.rows import prepared
from plumewatch.web.events import publish

logger = logging.getLogger(__name__)

LEASE_LASTS = timedelta(seconds=60)
SENT_AT_ONCE, CHOSEN_AMONG = 8, 2000
SLOW_S = 5
FIRST_RETRY_S, SLOWEST_RETRY_S = 3, 300
TRIED_FOR = timedelta(hours=24)
IN_A_MESSAGE = ("rule", "alarm__view__camera__site", "alarm__incident", "alarm__frame")

_choosing = defaultdict[int, threading.Lock](threading.Lock)
"""By rule. Otherwise all its threads would prepare the same message, and one would get it."""


def due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=Outcome.WAITING, due_at__lte=timezone.now()).exclude(IS_LEASED)


def deliver_for(rule_id: int) -> datetime | None:
    """What is due for one rule. Gives the time at which one that failed is to be tried again."""
    retries = []
    while taken := _take_next(rule_id):
        started = time.monotonic()
        if retry_at := _deliver(*taken):
            retries.append(retry_at)
        if time.monotonic() - started > SLOW_S:
            # To the back of the queue, or two slow receivers would keep every thread from the other rules.
            enqueue(MESSAGES, SEND_TASK, rule_id)
            break
    return min(retries, default=None)


def _take_next(rule_id: int) -> tuple[Delivery, Lease] | None:
    with _choosing[rule_id]:
        while free := _free_to_go(rule_id):
            if (delivery := next(iter(_for_sending(free[0])), None)) and (lease := _take(delivery)):
                # After an outage one task finds the whole backlog, and must not work through it alone.
                if len(free) > 1:
                    enqueue(MESSAGES, SEND_TASK, rule_id)
                return delivery, lease
    return None


def _free_to_go(rule_id: int) -> list[int]:
    """A rule's messages go side by side, so that a slow receiver delays few. Those about one fire keep their order.

    The area with the fewest waiting comes first, so that a storm does not hold up the news of a fire elsewhere.
    """
    being_sent, areas, oldest = set(), Counter[int](), dict[int, tuple[int, int]]()
    for pk, fire_id, is_leased, latitude, longitude in _waiting(rule_id, timezone.now()):
        areas[area := square_of(latitude or 0, longitude or 0)] += 1
        oldest.setdefault(fire_id, (pk, area))
        being_sent |= {fire_id} if is_leased else set()
    free = sorted((areas[area], pk) for fire_id, (pk, area) in oldest.items() if fire_id not in being_sent)
    return [pk for _waiting, pk in free[: max(SENT_AT_ONCE - len(being_sent), 0)]]


@prepared
def _waiting(rule_id: int, now: datetime) -> QuerySet[Delivery, Any]:
    waiting = Delivery.objects.filter(status=Outcome.WAITING, due_at__lte=now, rule=rule_id).order_by("id")
    fire, mast = Coalesce("incident", "alarm__incident", 0, output_field=BigIntegerField()), "alarm__view__camera__site"
    # In one query, since another task may take a message between two.
    is_taken = ExpressionWrapper(IS_LEASED, BooleanField())
    return waiting.values_list("pk", fire, is_taken, f"{mast}__latitude", f"{mast}__longitude")[:CHOSEN_AMONG]


@prepared
def _for_sending(delivery_id: int) -> QuerySet[Delivery]:
    return Delivery.objects.select_related(*IN_A_MESSAGE).filter(pk=delivery_id)


@prepared
def _sent_later(delivery_id: int, rule_id: int, alarm_id: int | None, incident_id: int | None) -> QuerySet[Delivery]:
    same_subject = Delivery.objects.filter(rule=rule_id, alarm=alarm_id, incident=incident_id, pk__gt=delivery_id)
    return same_subject.filter(status=Outcome.SENT).exclude(event=Event.UNACKNOWLEDGED)[:1]


def _take(delivery: Delivery) -> Lease | None:
    if _is_stale(delivery):
        due().filter(pk=delivery.pk).update(status=Outcome.DROPPED, cap_body="")
        return None
    if _is_unwanted(delivery):
        error = _("Not sent: the rule was switched off or changed, or its person lost access.")
        due().filter(pk=delivery.pk).update(status=Outcome.DROPPED, cap_body="", error=error)
        return None
    # If this process dies while sending, the message comes due again when the lease ends.
    lease = Lease(Delivery.objects.filter(pk=delivery.pk), LEASE_LASTS)
    is_unchanged = Q(status=Outcome.WAITING, attempts=delivery.attempts, due_at__lte=timezone.now())
    return lease if lease.take(is_unchanged, attempts=delivery.attempts + 1) else None


def _deliver(delivery: Delivery, lease: Lease) -> datetime | None:
    error = _attempt(delivery)
    status, due_at = _after(delivery, error)
    progress = {"reached": delivery.reached, "may_have_arrived": delivery.may_have_arrived}
    with transaction.atomic():
        lease.release(error=error[:300], status=status, due_at=due_at, **progress if error else {"cap_body": ""})
        if not error:
            log(Action.NOTIFIED, delivery, alarm=delivery.alarm, incident=delivery.incident)
        publish({"type": "delivery", "id": delivery.pk})
    return due_at if status == Outcome.WAITING else None


def _is_unwanted(delivery: Delivery) -> bool:
    """Its rule or its person may have changed while it waited."""
    alarm, rule = delivery.alarm, delivery.rule
    site_id = alarm.view.camera.site_id if alarm else delivery.notice.site_id if delivery.notice else None
    return delivery.event != Event.TEST and not (rule.is_active and (site_id is None or rule.scope.covers(site_id)))


def _is_stale(delivery: Delivery) -> bool:
    """News that has stopped being true must not arrive after its own correction."""
    alarm = delivery.alarm
    if notice := delivery.notice:
        later = delivery.rule.deliveries.filter(event=Event.CAMERA, status=Outcome.SENT, pk__gt=delivery.pk)
        is_overtaken = (
            notice.view
            and delivery.event == Event.CAMERA
            and later.filter(notice__view__camera=notice.view.camera_id).exists()
        )
        return bool(is_overtaken)
    if delivery.rule.channel == Channel.CAP and alarm:
        # A retry cannot be reworded to mention a rejection, and a cancellation needs something to cancel.
        is_cancel = delivery.event in CANCELLING
        if not replaced_by(delivery).exists() if is_cancel else alarm.state == State.REJECTED:
            return True
    may_be_overtaken = delivery.event not in {Event.TEST, Event.UNACKNOWLEDGED}
    if may_be_overtaken and _sent_later(delivery.pk, delivery.rule_id, delivery.alarm_id, delivery.incident_id):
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
    channel = mail_and_chat if delivery.rule.channel == Channel.APPRISE else webhooks
    try:
        channel.send(decrypt(delivery.rule.encrypted_address), compose(delivery))
    except (SendError, InputError) as error:
        delivery.may_have_arrived |= isinstance(error, SendError) and error.may_have_arrived
        logger.warning("%s: %s", delivery, error)
        return str(error)
    except DatabaseError:
        raise
    except Exception as error:
        # Without the error's own text, which may quote the address.
        kind, stack = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
        logger.error("%s failed with %s:\n%s", delivery, kind, stack)
        return _("Plumewatch failed while sending (%(kind)s). The server’s log says where.") % {"kind": kind}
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
