"""What the tests of rules and of delivery share."""

import json
from datetime import timedelta

import pytest
from django.db.models import F

from plumewatch.apps.delivery.sender import deliver_for
from plumewatch.apps.notifications.models import Delivery, Rule


@pytest.fixture
def rule(call, receiver):
    def added(events, **fields):
        fields = {"name": "Duty", "channel": "webhook", "address": receiver.address, "events": events} | fields
        return call("post", "rules", "admin", **fields)

    return added


def deliver(minutes_later=0):
    Delivery.objects.update(due_at=F("due_at") - timedelta(minutes=minutes_later))
    for rule_id in Rule.objects.values_list("pk", flat=True):
        deliver_for(rule_id)


def events(receiver):
    return [json.loads(body)["type"] for _, body in receiver.posts]
