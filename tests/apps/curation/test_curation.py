import io
from datetime import timedelta

import pytest
from django.db.models import F
from PIL import Image

from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.curation.evidence import milliseconds
from plumewatch.apps.datasets.versions import cut_version
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.notifications.models import Delivery, Rule
from plumewatch.core import storage
from plumewatch.core.errors import InputError
from tests.support import footage

BOX = [0.1, 0.2, 0.3, 0.4]


def at(minute):
    return milliseconds(footage.at(minute))


def drawn(*minutes, outline=BOX):
    return {"plumes": [{"keys": [{"at": at(minute), "outline": outline} for minute in minutes]}]}


def cut():
    return cut_version(user=None)[0]


def age(days):
    Alarm.objects.update(heard_at=F("heard_at") - timedelta(days))
    Frame.objects.update(received_at=F("received_at") - timedelta(days))


@pytest.mark.parametrize("verdict", [{"decision": "confirmed"}, {"decision": "rejected", "reason": "known_burn"}])
def test_a_fire_or_a_known_burn_gives_smoke_labels_with_the_frames_before_them(alarm, call, verdict):
    call("post", "verdicts", alarm=alarm.pk, **verdict)
    [sequence] = cut().recorded()
    assert (len(sequence.frames), sequence.frames[0].truth, sequence.frames[-1].truth) == (11, "unknown", "smoke")
    [mark] = sequence.frames[-1].marks
    assert (mark.by, sequence.frames[-1].boxes[0].overlaps(footage.round_the_fire())) == ("model", True)


def test_an_operators_rejection_waits_for_a_curator_and_then_speaks_for_its_region_only(alarm, call):
    verdict = call("post", "verdicts", alarm=alarm.pk, decision="rejected", reason="dust")
    with pytest.raises(InputError, match="Nothing is labelled"):
        cut()
    [group] = call("get", "reviews", "curator")
    assert group["alarms"] == [f"{alarm.pk}:{verdict['id']}"]
    call("post", "reviews", "curator", alarms=group["alarms"], answer="agree")
    summary = cut().summary
    assert (summary.whole.smoke, summary.whole.clear, summary.by_cause) == (0, 0, {"dust": 1})
    assert summary.whole.negatives > 1
    assert call("get", "reviews", "curator") == []


def test_unsure_withdraws_even_a_confirmed_fires_labels_and_leaves_the_verdict(alarm, call, api):
    call("post", "verdicts", alarm=alarm.pk, decision="confirmed")
    call("post", "reviews", "curator", alarms=[alarm.pk], answer="unsure")
    assert call("get", f"alarms/{alarm.pk}")["state"] == "confirmed"
    assert {frame["truth"] for frame in call("get", f"labels/{alarm.sequence_id}")["frames"]} == {"unknown"}
    assert len(api("curator").get("/api/v1/reviews/?unsure=true").json()) == 1


def test_the_queue_groups_repeats_ranks_surprises_and_leaves_live_alarms_to_operators(west, east, call):
    chimney = [west.sees(minute=600 * turn, track=turn + 1) for turn in range(3)]
    fire, live = west.sees(minute=3000, track=9), east.sees()
    for one in chimney:
        call("post", "verdicts", alarm=one.pk, decision="rejected", reason="industry")
    call("post", "verdicts", alarm=fire.pk, decision="confirmed")
    Alarm.objects.update(score=0.9)
    groups = [{int(one.split(":")[0]) for one in group["alarms"]} for group in call("get", "reviews", "curator")]
    assert groups == [{one.pk for one in chimney}, {fire.pk}]
    age(1)
    assert any(f"{live.pk}:0" in group["alarms"] for group in call("get", "reviews", "curator"))


def test_an_answer_for_many_never_overturns_a_verdict_that_the_curator_did_not_see(west, east, call):
    first, second = west.sees(), east.sees()
    call("post", "verdicts", alarm=second.pk, decision="confirmed")
    call("post", "reviews", "curator", 409, alarms=[f"{first.pk}:0", f"{second.pk}:0"], answer="cloud")
    assert list(Alarm.objects.order_by("id").values_list("state", flat=True)) == ["open", "confirmed"]


@pytest.mark.parametrize(("days", "pages"), [(0, True), (2, False)])
def test_a_fire_found_in_review_pages_people_only_while_it_may_still_burn(alarm, call, days, pages):
    call("post", "verdicts", alarm=alarm.pk, decision="rejected")
    Rule.objects.create(name="Duty", channel="webhook", events=["confirmed"])
    age(days)
    call("post", "reviews", "curator", alarms=[alarm.pk], answer="smoke")
    assert (Delivery.objects.exists(), Incident.objects.filter(state="confirmed").exists()) == (pages, pages)
    assert cut().summary.whole.smoke > 0


def test_overturning_a_verdict_flags_the_versions_that_used_it_and_changes_none(alarm, call, signed_in):
    call("post", "verdicts", "curator", alarm=alarm.pk, decision="rejected", reason="cloud")
    old = cut()
    before = old.recorded()
    call("post", "verdicts", "curator", alarm=alarm.pk, decision="confirmed", overturn=True)
    new = cut()
    assert [one["overturned"] for one in call("get", "datasets")["results"]] == [0, 1]
    assert (old.recorded(), new.summary.whole.negatives) == (before, 0)
    assert "1 verdict overturned" in signed_in("curator").get(old.get_absolute_url()).text
    assert str(alarm.view) in signed_in("curator").get(f"/datasets/{new.pk}/since/{old.pk}/").text


def test_two_curators_never_overwrite_each_other_and_each_label_names_its_maker(alarm, call):
    path = f"labels/{alarm.sequence_id}"
    saved = call("put", path, "curator", revision=0, sheet=drawn(0, 2))
    assert {(key["by"], key["who"]) for key in saved["sheet"]["plumes"][0]["keys"]} == {("person", "curator")}
    assert "curator has changed" in call("put", path, "admin", 409, revision=0, sheet=drawn(1))["detail"]
    assert call("put", path, "curator", revision=0, sheet=drawn(0, 2))["revision"] == 1
    call("put", path, "operator", 403, revision=1, sheet={})
    assert "outline" in call("put", path, "curator", 400, revision=1, sheet=drawn(1, outline=[0, 0, 0, 0]))["sheet"][0]


def test_a_corrected_plume_goes_with_its_verdict_and_comes_back_with_it(alarm, call):
    path = f"labels/{alarm.sequence_id}"
    call("post", "verdicts", alarm=alarm.pk, decision="confirmed")
    [draft] = call("get", path)["sheet"]["plumes"]
    call("put", path, "curator", revision=0, sheet={"plumes": [draft | drawn(0, 6)["plumes"][0] | {"is_draft": False}]})
    call("post", "reviews", "curator", alarms=[alarm.pk], answer="glare")
    assert call("put", path, "curator", revision=1, sheet={"fire": "none"})["sheet"]["plumes"] == []
    call("post", "reviews", "curator", alarms=[alarm.pk], answer="smoke")
    assert [key["outline"] for key in call("get", path)["sheet"]["plumes"][0]["keys"]] == [BOX, BOX]


def test_a_deleted_frame_leaves_no_ghost_and_shared_frames_go_in_once(store, call, camera):
    store(range(-4, 7))
    spans = [(-4, 4), (2, 6)]
    ids = [
        call(
            "post", "sequences", "curator", view=camera.views.get().pk, starts_at=footage.at(a), ends_at=footage.at(b)
        )["id"]
        for a, b in spans
    ]
    call("put", f"labels/{ids[0]}", "curator", revision=0, sheet=drawn(0, 3))
    shown = call(
        "put",
        f"labels/{ids[1]}",
        "curator",
        revision=0,
        sheet={"stretches": [{"first": at(2), "last": at(6), "says": "clear"}]},
    )
    assert [frame["truth"] for frame in shown["frames"]] == ["smoke", "smoke", "clear", "clear", "clear"]
    Frame.objects.filter(captured_at=footage.at(3)).delete()
    gone = Frame.objects.get(captured_at=footage.at(1)).file
    storage.store().delete([gone])
    [sequence] = cut().recorded()
    assert [frame.at for frame in sequence.frames if frame.marks] == [at(0), at(2)]
    assert len(sequence.frames) == 9


def test_a_trace_finds_the_first_frames_and_the_model_proposes_what_is_not_drawn(alarm, call):
    path = f"labels/{alarm.sequence_id}"
    [proposal] = call("post", f"{path}/propose", "curator")
    assert {key["by"] for key in proposal["plume"]["keys"]} == {"model"}
    [marked] = drawn(5, outline=list(footage.round_the_fire()))["plumes"]
    traced = call("post", f"{path}/trace", "curator", plume=marked)["plume"]
    assert at(0) <= traced["keys"][0]["at"] <= at(2)
    assert [key["by"] for key in traced["keys"][-3:]] == ["model", "person", "model"]
    call("put", path, "curator", revision=0, sheet={"plumes": [traced]})
    assert call("post", f"{path}/propose", "curator") == []
    call("post", f"{path}/trace", "curator", 400, plume={"keys": []})


def test_a_close_up_loops(alarm, api):
    loop = Image.open(io.BytesIO(api("curator").get(f"/api/v1/reviews/{alarm.pk}/loop/").content))
    assert (loop.n_frames > 4, loop.size, loop.info["loop"]) == (True, (288, 288), 0)


@pytest.mark.parametrize(("finding", "truth"), [("clear", "clear"), ("smoke", "unboxed")])
def test_a_spot_check_keeps_its_frames_and_labels_them(watch, call, signed_in, finding, truth):
    watch(range(12), fire=False)
    checks = call("post", "spot-checks/draw", "curator")
    assert call("post", "spot-checks/draw", "curator")[: len(checks)] == checks
    answered = call("post", f"spot-checks/{checks[0]['id']}/answer", "curator", finding=finding)
    frames = {frame["id"]: frame["truth"] for frame in call("get", f"labels/{answered['sequence']}")["frames"]}
    assert frames[answered["frame"]] == truth
    assert f"<b>{int(finding == 'smoke')}</b> of 1" in signed_in("curator").get("/spot-checks/").text


def test_a_missed_fire_is_found_by_view_and_time(store, signed_in):
    store(range(3))
    browser = signed_in("curator")
    assert "3 frames within" in browser.get("/find/", {"view": 1, "time": "2026-07-14T12:10"}).text
    assert "The last before" in browser.get("/find/", {"view": 1, "time": "2026-07-14T19:10"}).text
