"""A fire's record changes only in ways that people see, are asked about, or can take back."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.alarms.lifecycle import wake_snoozed
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.alarms.suppression.models import Suppression
from plumewatch.apps.audit.models import Entry
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.notifications.models import Delivery, Rule
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.notation import decimal
from tests.support import footage
from tests.support.scenes.masts import FIRE, OTHER_FIRE

FAR = FIRE.moved(0, 180_000)


@pytest.fixture
def question(call):
    """What a page's request is asked. Nothing has changed by then."""

    def asked(method, path, role="operator", **body):
        entries = Entry.objects.count()
        answer = call(method, path, role, 409, ask_first=True, **body)
        assert (answer["needs_confirmation"], Entry.objects.count()) == (True, entries)
        return answer["detail"]

    return asked


def answer(call, alarm, decision, role="operator", **more):
    return call("post", "verdicts", role, alarm=alarm.pk, decision=decision, **more)


def states():
    return list(Alarm.objects.order_by("id").values_list("state", flat=True))


@pytest.mark.parametrize("act", ["snooze", "reject"])
def test_a_position_outlasts_its_bearings_marked_as_the_last_known(west, east, call, signed_in, act):
    _, second = west.sees(), east.sees()
    placed = call("patch", "incidents/1", state="dispatched")
    call("post", f"alarms/{second.pk}/snooze", minutes=60) if act == "snooze" else answer(call, second, "rejected")
    assert call("get", "incidents/1") == placed | {"is_position_stale": True}
    for path in ("/", "/wall/", "/incidents/", "/incidents/1/report/", "/incidents/history/", "/map/"):
        assert "last known" in signed_in("operator").get(path).text.lower(), path
    call("post", f"alarms/{second.pk}/undo")
    assert call("get", "incidents/1") == placed


def test_a_dispatched_crossing_is_not_traded_for_one_masts_range(west, east, call):
    first, second = west.sees(), east.sees()
    Alarm.objects.filter(pk=first.pk).update(range_m=8000, range_error_m=600)
    placed = call("patch", "incidents/1", state="dispatched")
    answer(call, second, "rejected")
    assert call("get", "incidents/1") == placed | {"is_position_stale": True}


def test_a_split_keeps_the_position_that_crews_were_given(west, east, call):
    _, second = west.sees(), east.sees()
    call("patch", "incidents/1", state="dispatched")
    call("post", "incidents/1/split", alarms=[second.pk])
    assert call("get", "incidents/1")["is_position_stale"]


@pytest.mark.parametrize("cause", ["undo", "end of a snooze"])
def test_an_alarm_that_rings_again_stays_in_its_closed_report(west, call, signed_in, cause):
    alarm = west.sees()
    answer(call, alarm, "confirmed") if cause == "undo" else call("post", "alarms/1/snooze", minutes=60)
    call("patch", "incidents/1", state="closed")
    if cause == "undo":
        call("post", "alarms/1/undo")
    Suppression.objects.update(ends_at=timezone.now())
    wake_snoozed()
    assert [(one["state"], one["alarms"]) for one in call("get", "incidents")["results"]] == [("closed", [1])]
    assert states() == ["open"]
    assert "Rings again" in signed_in("operator").get("/incidents/1/report/").text
    assert [one["properties"]["kind"] for one in call("get", "map/situation")["features"]] == ["bearing"]


@pytest.mark.parametrize("state", ["contained", "closed"])
def test_confirming_an_alarm_reopens_its_incident_and_says_so(west, east, call, question, state):
    Rule.objects.create(name="Duty", channel="webhook", events=[state])
    first, second = west.sees(), east.sees()
    answer(call, first, "confirmed")
    assert "1 of its alarms still needs a verdict" in question("patch", "incidents/1", state=state)
    call("patch", "incidents/1", state=state)
    Delivery.objects.update(attempts=1)
    answer(call, second, "confirmed")
    assert call("get", "incidents/1")["state"] == "confirmed"
    assert list(Delivery.objects.order_by("id").values_list("event", flat=True)) == [state, "reopened"]
    assert call("patch", "incidents/1", state=state, ask_first=True)["state"] == state


def test_correcting_the_verdict_on_smoke_that_has_gone_reopens_nothing(west, east, call):
    _, second = west.sees(), east.sees()
    answer(call, second, "rejected")
    call("patch", "incidents/1", state="closed")
    Alarm.objects.update(heard_at=F("heard_at") - timedelta(hours=2))
    answer(call, second, "confirmed", "curator", overturn=True)
    assert call("get", "incidents/1")["state"] == "closed"


def test_a_far_merge_is_questioned_and_undone_whole(west, east, call, question):
    west.sees(), east.sees()
    call("post", "incidents", "admin", place=decimal(FAR))
    call("patch", "incidents/2", reference="CAD-7", state="dispatched")
    before = call("get", "incidents")["results"]
    assert "180.0 km apart" in question("post", "incidents/1/merge", other=2)
    assert call("post", "incidents/1/merge", other=2)["reference"] == "CAD-7"
    call("post", "incidents/1/unmerge", other=2)
    assert call("get", "incidents")["results"] == before
    call("post", "incidents/1/unmerge", other=2, status=409)


def test_a_merge_is_questioned_only_if_the_bearings_do_not_fit(west, east, call, question):
    west.sees(), east.sees(minute=120)
    call("post", "incidents", place=decimal(FAR))
    assert "do not fit" in question("post", "incidents/1/merge", other=3)
    assert call("post", "incidents/1/merge", other=2, ask_first=True)["method"] == "crossed"
    assert call("post", "incidents/1/unmerge", other=2)["latitude"] is None


def test_merges_are_undone_latest_first_and_later_changes_stand(call):
    for index in range(3):
        call("post", "incidents", place=decimal(FIRE.moved(0, 100 * index)))
        call("patch", f"incidents/{index + 1}", reference=f"CAD-{index + 1}")
    call("post", "incidents/2/merge", other=3)
    call("post", "incidents/1/merge", other=2)
    call("patch", "incidents/1", state="dispatched")
    call("post", "incidents/1/pin", place="40.5, -8")
    call("post", "incidents/1/unmerge", other=3, status=409)
    call("post", "incidents/1/unmerge", other=2)
    assert call("get", "incidents/3")["merged_into"] == 2
    call("post", "incidents/2/unmerge", other=3)
    assert list(Incident.objects.order_by("id").values_list("reference", "state")) == [
        ("CAD-1", "dispatched"),
        ("CAD-2", "suspected"),
        ("CAD-3", "suspected"),
    ]
    assert Incident.objects.get(pk=1).place == Place(40.5, -8)


def test_a_burning_fire_is_not_contained_by_a_merge(west, call):
    call("patch", f"incidents/{call('post', 'incidents', place=decimal(FAR))['id']}", state="contained")
    answer(call, west.sees(), "confirmed")
    assert call("post", "incidents/1/merge", other=2)["state"] == "confirmed"
    assert call("post", "incidents/1/unmerge", other=2)["state"] == "contained"


def test_a_removed_pin_is_put_back_even_by_someone_who_saw_the_fire_only_for_it(west, call, question, user):
    user("operator").sites.add(west.camera.site)
    pinned = call("post", "incidents", "admin", place=decimal(FIRE))
    assert "no position" in question("delete", "incidents/1/pin")
    assert [call("delete", "incidents/1/pin")["latitude"] for _ in range(2)] == [None, None]
    assert call("post", "incidents/1/restore-pin") == pinned
    call("post", "incidents/1/restore-pin", status=409)


def test_a_report_on_top_of_an_open_fire_is_questioned(west, east, call, question):
    west.sees()
    assert "Incident 1 is already open" in question("post", "incidents", place=decimal(FIRE))
    east.sees()
    assert "1.5 km from here" in question("post", "incidents", place=decimal(FIRE.moved(0, 1500)))
    assert call("post", "incidents", place=decimal(OTHER_FIRE), ask_first=True)["id"] == 2


def test_an_alarm_raised_on_top_of_an_open_fire_is_questioned_unless_it_joins_it(west, east, call, question):
    answer(call, west.sees(), "confirmed")
    ours, theirs = (store_frame(camera=mast.camera, content=footage.jpeg(1))[0].pk for mast in (west, east))
    assert "Incident 1 (Confirmed)" in question("post", "alarms", frame=ours, x=west.x_of(FIRE), y=0.5)
    assert call("post", "alarms", frame=theirs, x=east.x_of(FIRE), y=0.5, ask_first=True)["incident"] == 1


def test_a_request_that_comes_twice_acts_once(west, call):
    west.sees(OTHER_FIRE)
    ends_at = timezone.now() + timedelta(hours=2)
    for path, body in [
        ("incidents", {"place": decimal(FAR), "note": "Caller", "ask_first": True}),
        ("incidents/2/notes", {"text": "Two engines sent"}),
        ("incidents/2/pin", {"place": "41, -8"}),
        ("alarms/1/snooze", {"minutes": 60}),
        ("snoozes", {"view": west.view.pk, "minutes": 240}),
        ("masks", {"view": west.view.pk, "outline": [[0, 0], [0.1, 0], [0, 0.1]]}),
        ("burns", {"place": "40, -8", "starts_at": ends_at - timedelta(hours=1), "ends_at": ends_at}),
    ]:
        first, entries = call("post", path, "admin", **body), Entry.objects.count()
        assert (call("post", path, "admin", **body), Entry.objects.count()) == (first, entries), path


def test_a_stale_form_overwrites_nothing(west, call):
    answer(call, west.sees(), "confirmed")
    call("patch", "incidents/1", "admin", owner="admin")
    assert "owner to “admin”" in call("patch", "incidents/1", status=409, owner="operator", seen_owner="")["detail"]
    saved = call("patch", "incidents/1", reference="7", state="dispatched", seen_owner="", seen_state="suspected")
    assert (saved["owner"], saved["state"]) == ("admin", "dispatched")
    call("patch", "incidents/1", status=409, state="closed", seen_state="confirmed")


@pytest.mark.parametrize("later", [{"size": 0.15}, {"size": 0.15, "track": 2}, {"track": 2}])
def test_undoing_a_rejection_leaves_one_open_alarm_for_the_plume(west, call, signed_in, later):
    answer(call, west.sees(), "rejected")
    west.sees(minute=10, **later)
    assert call("post", "alarms/1/undo")["superseded_by"] == 2
    assert states() == ["superseded", "open"]
    assert [one["alarms"] for one in call("get", "incidents", "operator")["results"] if one["alarms"]] == [[1, 2]]
    assert "continues as Alarm 2" in signed_in("operator").get("/alarms/1/").text


def test_undoing_two_rejections_of_one_plume_leaves_one_open_alarm(west, call):
    answer(call, west.sees(), "rejected")
    answer(call, west.sees(minute=10, size=0.15), "rejected")
    call("post", "alarms/1/undo")
    assert states() == ["open", "rejected"]
    call("post", "alarms/2/undo")
    assert states() == ["superseded", "open"]


def test_another_plume_in_the_view_supersedes_nothing(west, call):
    answer(call, west.sees(), "rejected")
    west.sees(OTHER_FIRE, minute=5, track=2)
    call("post", "alarms/1/undo")
    assert states() == ["open", "open"]


def test_a_snooze_ends_when_its_plume_rings(west, call, signed_in):
    call("post", f"alarms/{west.sees().pk}/snooze", minutes=60)
    west.sees(minute=10, size=0.15)
    assert call("get", "snoozes")["results"] == []
    assert "Snoozed" not in signed_in("operator").get("/alarms/1/").text


def test_undoing_an_acknowledgement_sounds_again(west, call):
    alarm = west.sees()
    call("post", "alarms/1/acknowledge"), call("post", "alarms/1/undo")
    assert Alarm.objects.get().rang_at > alarm.rang_at


def test_an_operator_may_insist_on_a_fire_but_not_on_a_rejection(west, call, question, signed_in):
    alarm = west.sees()
    answer(call, alarm, "rejected", "admin")
    assert "It is a fire" in signed_in("operator").get("/alarms/1/").text
    assert "admin has already" in question("post", "verdicts", alarm=1, decision="confirmed", overturn=True)
    answer(call, alarm, "confirmed", overturn=True)
    assert states() == ["confirmed"]
    call("post", "alarms/1/undo")
    answer(call, alarm, "confirmed", "admin", overturn=True)
    answer(call, alarm, "rejected", overturn=True, status=403)


def test_a_burn_that_is_over_is_refused(call):
    span = {"starts_at": timezone.now() - timedelta(hours=3), "ends_at": timezone.now() - timedelta(hours=1)}
    assert "has passed" in call("post", "burns", status=400, place="40, -8", **span)["ends_at"][0]
