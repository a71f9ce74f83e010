import json
from datetime import timedelta

import pytest

from plumewatch.apps.delivery.sender import deliver_for
from plumewatch.apps.notifications.models import Delivery
from plumewatch.core.lease import Lease
from plumewatch.vision.geometry.earth import Place
from tests.apps.notifications.outbox import deliver, events
from tests.support.scenes.masts import FIRE, OTHER_FIRE, Mast


@pytest.fixture
def queued(monkeypatch):
    """The rules for which the sender has queued another task."""
    rules = []
    monkeypatch.setattr("plumewatch.apps.delivery.sender.enqueue", lambda queue, task, rule: rules.append(rule))
    return rules


def test_a_message_waits_for_one_about_the_same_fire_but_not_for_one_about_another(rule, receiver, west, call):
    rule(["raised", "confirmed"])
    alarm = west.sees()
    assert Lease(Delivery.objects.all(), timedelta(minutes=1)).take()
    call("post", "verdicts", alarm=alarm.pk, decision="confirmed")
    other = west.sees(OTHER_FIRE, track=2)
    deliver()
    assert (events(receiver), Delivery.objects.get(status="sent").alarm) == (["raised"], other)


def test_a_task_that_finds_a_backlog_queues_another_to_share_it(rule, west, queued):
    rule_id = rule(["raised"])["id"]
    west.sees(), west.sees(OTHER_FIRE, track=2)
    deliver_for(rule_id)
    assert queued == [rule_id]


def test_after_a_slow_message_a_task_gives_its_thread_to_other_rules(rule, receiver, west, queued, monkeypatch):
    monkeypatch.setattr("plumewatch.apps.delivery.sender.SLOW_S", -1)
    rule_id = rule(["raised"])["id"]
    west.sees(), west.sees(OTHER_FIRE, track=2)
    deliver_for(rule_id)
    assert (len(receiver.posts), queued) == (1, [rule_id] * 2)


def test_a_fire_elsewhere_is_told_before_a_storms_backlog_and_a_long_list_of_masts_is_cut(rule, receiver):
    rule(["raised"])
    storm = [Mast(f"Mast {n}", FIRE.moved(10 + 45 * n, 2000)).sees() for n in range(8)]
    far = Mast("Far", Place(10, 10)).sees()
    deliver()
    bodies = [json.loads(body) for body in receiver.bodies]
    assert [body["alarm"]["id"] for body in bodies] == [alarm.pk for alarm in (far, *storm)]
    assert bodies[1]["incident"]["alarms"] == [alarm.pk for alarm in storm]
    assert (bodies[1]["text"].count("first seen"), "Further sightings: 2" in bodies[1]["text"]) == (6, True)
