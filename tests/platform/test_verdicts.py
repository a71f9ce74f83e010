from datetime import timedelta

import pytest
from django.db.models import F

from plumewatch.apps.alarms.models import Alarm, Verdict


@pytest.fixture
def answer(api, alarm):
    def post(role, decision, **fields):
        body = {"alarm": alarm.pk, "decision": decision} | fields
        return api(role).post("/api/v1/verdicts/", body, content_type="application/json").status_code

    return post


def states():
    return list(Alarm.objects.order_by("id").values_list("state", flat=True))


def test_a_verdict_records_who_and_why_and_a_retry_adds_nothing(answer, api):
    assert [answer("operator", "rejected", reason="cloud") for _ in range(2)] == [201, 201]
    [verdict] = api("curator").get("/api/v1/verdicts/").json()["results"]
    assert (verdict["user"], verdict["reason"], states()) == ("operator", "cloud", ["rejected"])


def test_nobody_replaces_a_verdict_unawares(answer):
    assert (answer("operator", "confirmed"), answer("curator", "rejected"), states()) == (201, 409, ["confirmed"])


def test_a_curator_overturns_and_an_operator_changes_only_their_own(answer):
    assert answer("operator", "confirmed") == 201
    assert answer("operator", "rejected", overturn=True) == 201
    assert answer("curator", "confirmed", overturn=True) == 201
    assert answer("operator", "rejected", overturn=True) == 403
    assert (states(), Verdict.objects.count()) == (["confirmed"], 3)


@pytest.mark.parametrize("fields", [{"decision": "maybe"}, {"decision": "confirmed", "reason": "fog"}])
def test_a_senseless_verdict_is_refused(answer, fields):
    assert answer("operator", **fields) == 400


def test_a_rejected_plume_that_stays_the_same_is_quiet(answer, watch):
    answer("operator", "rejected")
    watch([6.2, 6.4])
    assert states() == ["rejected"]


def test_a_rejection_gives_way_when_the_plume_grows(answer, watch):
    answer("operator", "rejected")
    Verdict.objects.update(seen_area=F("seen_area") / 6)
    watch([7, 8])
    assert states() == ["rejected", "open"]


def test_a_rejection_ends_by_itself(answer, watch):
    answer("operator", "rejected")
    Verdict.objects.update(given_at=F("given_at") - timedelta(minutes=31))
    watch([7, 8])
    assert states() == ["rejected", "open"]
