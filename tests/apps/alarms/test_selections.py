"""Rejecting many alarms at once, and taking that back."""

import pytest
from django.utils import timezone

from plumewatch.apps.alarms import selections
from plumewatch.apps.alarms.models import Alarm
from plumewatch.vision.geometry.earth import Place
from tests.support.scenes.masts import Mast


def states():
    return list(Alarm.objects.order_by("id").values_list("state", flat=True))


def test_a_selection_is_rejected_with_its_reason_and_undone_to_what_it_was(west, east, call):
    chosen = [west.sees().pk, east.sees().pk]
    Mast("Far", Place(45, 0)).sees()
    given = call("post", "alarms/reject", alarms=[*chosen, 999], reason="fog")
    assert [(one["alarm"], one["reason"]) for one in given["verdicts"]] == [(pk, "fog") for pk in chosen]
    assert (given["left"], states()) == ([999], ["rejected", "rejected", "open"])

    undone = call("post", "verdicts/undo", verdicts=[one["id"] for one in given["verdicts"]])
    assert [bool(one["undone_at"]) for one in undone["verdicts"]] == [True, True]
    assert states() == ["open"] * 3
    first, second = Alarm.objects.filter(pk__in=chosen)
    assert (first.is_new, second.is_new, first.incident.state) == (True, True, "suspected")
    assert first.incident == second.incident


@pytest.mark.parametrize(
    ("acts", "state"),
    [
        ([("verdicts", {"alarm": 1, "decision": "confirmed"})], "confirmed"),
        ([("verdicts", {"alarm": 2, "decision": "confirmed"})], "open"),
        ([("alarms/1/acknowledge", {})], "open"),
        ([("alarms/1/snooze", {"minutes": 5})], "quieted"),
        ([("verdicts", {"alarm": 1, "decision": "rejected"}), ("alarms/1/undo", {})], "open"),
    ],
)
def test_an_alarm_with_news_since_it_was_seen_is_left(west, east, call, acts, state):
    ids = {1: west.sees().pk, 2: east.sees().pk}
    seen_at = timezone.now()
    for path, body in acts:
        alarm = {"alarm": ids[body["alarm"]]} if "alarm" in body else {}
        call("post", path.replace("1", str(ids[1])), role="admin", **body | alarm)
    answer = call("post", "alarms/reject", alarms=[ids[1]], reason="cloud", seen_at=seen_at)
    assert (answer, states()[0]) == ({"verdicts": [], "left": [ids[1]]}, state)


def test_a_large_selection_goes_fire_by_fire_and_leaves_one_that_is_confirmed_meanwhile(west, east, call, monkeypatch):
    first, far, second = west.sees(), Mast("Far", Place(45, 0)).sees(), east.sees()
    between = []

    def confirm_the_far_one():
        between.append(states())
        call("post", "verdicts", role="admin", alarm=far.pk, decision="confirmed")

    monkeypatch.setattr(selections, "REJECTED_AT_ONCE", 1)
    monkeypatch.setattr(selections, "let_others_write", confirm_the_far_one)
    assert call("post", "alarms/reject", alarms=[first.pk, far.pk, second.pk], reason="fog")["left"] == [far.pk]
    assert between == [["rejected", "open", "rejected"]]
    assert states() == ["rejected", "confirmed", "rejected"]


def test_undoing_leaves_what_another_has_decided(west, east, call):
    chosen = [west.sees().pk, east.sees().pk]
    own = [one["id"] for one in call("post", "alarms/reject", alarms=chosen, reason="fog")["verdicts"]]
    others = call("post", "verdicts", role="admin", alarm=chosen[0], decision="confirmed", overturn=True)["id"]
    assert call("post", "verdicts/undo", verdicts=[own[0], others]) == {"verdicts": [], "left": [own[0], others]}
    assert states()[0] == "confirmed"


def test_someone_limited_to_a_site_rejects_only_its_alarms(west, east, user, call):
    own, other = west.sees(), east.sees()
    user("operator").sites.add(west.camera.site)
    assert call("post", "alarms/reject", alarms=[own.pk, other.pk], reason="dust")["left"] == [other.pk]
    assert states()[:2] == ["rejected", "open"]


@pytest.mark.parametrize("body", [{"alarms": [1]}, {"alarms": [], "reason": "fog"}, {"alarms": ["x"], "reason": "fog"}])
def test_a_selection_needs_alarms_and_a_reason(call, body):
    assert call("post", "alarms/reject", status=400, **body).keys() <= {"alarms", "reason"}
