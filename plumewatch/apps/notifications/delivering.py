"""Takes messages out of the outbox. Each arrives at least once, or is shown as failed."""

import logging
from datetime import timedelta

from django.db import DatabaseError, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from plumewatch.apps.alarms.models import State
from plumewatch.apps.audit.log import log
from plumewatch.apps.audit.models import Action
from plumewatch.apps.notifications.cap import CANCELLING
from plumewatch.apps.notifications.channels import SendError, send
from plumewatch.apps.notifications.messages import compose
from plumewatch.apps.notifications.models import Channel, Delivery, Event, Outcome
from plumewatch.platform.live import publish
from plumewatch.vision.errors import InputError

logger = logging.getLogger(__name__)

CLAIM_LASTS = timedelta(seconds=60)
FIRST_RETRY_S, SLOWEST_RETRY_S = 3, 300
TRIED_FOR = timedelta(hours=24)


def due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=Outcome.WAITING, due_at__lte=timezone.now())


def deliver_for(rule_id: int) -> None:
    """All that is due for one rule, the oldest first."""
    while delivery := due().filter(rule=rule_id).select_related("rule", "alarm", "incident").order_by("id").first():
        row = Delivery.objects.filter(pk=delivery.pk)
        unclaimed = due().filter(pk=delivery.pk)
        if _is_stale(delivery):
            unclaimed.update(status=Outcome.DROPPED)
        # If this process dies while sending, the message comes due again when the claim ends.
        elif unclaimed.update(due_at=timezone.now() + CLAIM_LASTS, attempts=F("attempts") + 1):
            error = _attempt(delivery)
            with transaction.atomic():
                row.update(error=error[:300], **_after(delivery, error))
                if not error:
                    log(Action.NOTIFIED, delivery, alarm=delivery.alarm, incident=delivery.incident)
                publish({"type": "delivery", "id": delivery.pk})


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


def _after(delivery: Delivery, error: str) -> dict[str, object]:
    now = timezone.now()
    if not error:
        return {"status": Outcome.SENT, "due_at": now}
    if delivery.event == Event.TEST or now - delivery.created_at > TRIED_FOR:
        return {"status": Outcome.FAILED, "due_at": now}
    return {"due_at": now + timedelta(seconds=min(FIRST_RETRY_S * 2 ** min(delivery.attempts, 10), SLOWEST_RETRY_S))}
