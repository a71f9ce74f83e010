import pytest

from plumewatch.apps.alarms.models import Alarm, Verdict
from plumewatch.apps.frames.models import Frame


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


def act(api, role, alarm, what):
    return api(role).post(f"/api/v1/alarms/{alarm.pk}/{what}/")


def test_acknowledging_records_who_and_how_soon_and_the_first_stands(api, alarm):
    assert act(api, "curator", alarm, "acknowledge").status_code == 403
    names = [act(api, role, alarm, "acknowledge").json()["acknowledged_by"] for role in ("operator", "admin")]
    alarm.refresh_from_db()
    assert (names, alarm.state, alarm.response_s > 0) == (["operator", "operator"], "open", True)


def test_undo_takes_back_one_step_at_a_time_and_all_of_it_is_logged(api, answer, alarm):
    act(api, "operator", alarm, "acknowledge")
    answer("operator", "rejected", reason="fog")
    answer("operator", "confirmed", overturn=True)
    steps = [act(api, "operator", alarm, "undo").json() for _ in range(3)]
    assert [(step.get("state"), step.get("acknowledged_by")) for step in steps] == [
        ("rejected", "operator"),
        ("open", None),
        (None, None),
    ]
    logged = api("curator").get("/api/v1/log/", {"alarm": alarm.pk}).json()["results"]
    assert [entry["action"] for entry in logged[::-1]] == [
        "raised",
        "acknowledged",
        "rejected",
        "confirmed",
        *["undone"] * 2,
        "rang_again",
    ]


def test_an_operator_cannot_undo_anothers_verdict(api, answer, alarm):
    answer("curator", "confirmed")
    assert act(api, "operator", alarm, "undo").status_code == 403


def test_an_alarm_raised_by_hand_rings_with_the_smokes_own_bearing(api, store):
    store([0])
    fields = {"frame": Frame.objects.get().pk, "x": 1, "y": 0.5}
    alarm = api("operator").post("/api/v1/alarms/", fields).json()
    assert (alarm["state"], alarm["bearing"], alarm["model"], bool(alarm["incident"])) == ("open", 30, "", True)
    assert api("operator").post(f"/api/v1/alarms/{alarm['id']}/source/", {"x": 0, "y": 0.5}).json()["bearing"] == 330


def test_an_acknowledgement_can_be_undone(api, alarm):
    act(api, "operator", alarm, "acknowledge")
    assert act(api, "operator", alarm, "undo").json()["acknowledged_by"] is None


def test_ringing_again_keeps_when_it_was_raised_and_first_answered(api, answer, alarm):
    answer("operator", "rejected")
    first = Alarm.objects.values("raised_at", "response_s").get()
    act(api, "operator", alarm, "undo")
    answer("operator", "confirmed")
    assert Alarm.objects.values("raised_at", "response_s").get() == first
    assert Alarm.objects.get().rang_at > first["raised_at"]
