from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.health.models import Notice, Topic
from plumewatch.apps.notifications.models import Event
from plumewatch.apps.notifications.services import notify

EVENTS = {
    Topic.FAULT: Event.CAMERA,
    Topic.RECOVERY: Event.CAMERA,
    Topic.STORAGE: Event.STORAGE,
    Topic.MODEL: Event.CAMERA,
}


@transaction.atomic
def give_notice(topic: Topic, text: str, **subjects: Any) -> None:
    notice = Notice(topic=topic, text=text, **subjects)
    notice.site = notice.view.camera.site if notice.view else notice.site
    notice.save()
    log(Action.NOTICE, notice)
    notify(EVENTS[topic], notice)


def told_within(span: timedelta, topic: Topic, **subjects: Any) -> bool:
    return Notice.objects.filter(topic=topic, created_at__gte=timezone.now() - span, **subjects).exists()
