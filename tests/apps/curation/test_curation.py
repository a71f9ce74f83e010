import io
import re
from datetime import timedelta

import pytest
from django.db.models import F
from PIL import Image

from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.audit.models import Action, Entry
from plumewatch.apps.curation.evidence import milliseconds
from plumewatch.apps.curation.models import Labelling, SpotCheck
from plumewatch.apps.datasets.versions import cut_version
from plumewatch.apps.frames.models import Frame, Sequence
from plumewatch.apps.notifications.models import Delivery, Rule
from plumewatch.core import storage
from plumewatch.core.errors import InputError
from tests.support import footage
from tests.support.scenes.masts import WEST, Mast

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


def shown_in_review(browser, **query):
    return re.findall(r'name="alarms" value="([^"]+)"', browser.get("/review/", query).text)


def test_changing_the_last_answer_reopens_the_whole_group_though_the_answer_parted_it(west, call, signed_in):
    alarms = [west.sees(), Mast("West", WEST, camera="second").sees()]
    for one in alarms:
        call("post", "verdicts", alarm=one.pk, decision="rejected", reason="cloud")
    browser = signed_in("curator")
    group = shown_in_review(browser)
    assert len(group) == 2
    call("post", "reviews", "curator", alarms=group, answer="dust")
    again = shown_in_review(browser, again=",".join(str(one.pk) for one in alarms))
    call("post", "reviews", "curator", alarms=again, answer="smoke")
    assert list(Alarm.objects.values_list("lesson", flat=True)) == ["smoke", "smoke"]


@pytest.mark.parametrize(("first", "stale"), [("unsure", "agree"), ("agree", "unsure"), ("agree", "smoke")])
def test_a_stale_answer_never_replaces_another_curators_and_a_repeat_changes_nothing(west, call, first, stale):
    alarm = west.sees()
    call("post", "verdicts", alarm=alarm.pk, decision="rejected", reason="dust")
    [group] = call("get", "reviews", "curator")
    for _ in range(2):
        call("post", "reviews", "admin", alarms=group["alarms"], answer=first)
    assert call("post", "reviews", "curator", 409, alarms=group["alarms"], answer=stale)["changed"] == [alarm.pk]
    assert Alarm.objects.get().lesson == {"unsure": "unsure", "agree": "negative"}[first]
    assert Entry.objects.filter(action=Action.REVIEWED).count() == 1


@pytest.fixture
def kept(store, call, camera):
    """The path of the labels of a sequence with no alarm."""
    store(range(-4, 7))
    span = {"starts_at": footage.at(-4), "ends_at": footage.at(6)}
    return f"labels/{call('post', 'sequences', 'curator', view=camera.views.get().pk, **span)['id']}"


def truths_of(labels):
    return "".join({"unknown": "."}.get(frame["truth"], frame["truth"][0]) for frame in labels["frames"])


def test_keeping_nearly_the_same_stretch_again_gives_the_same_sequence(kept, call, camera):
    span = {"starts_at": footage.at(-2), "ends_at": footage.at(8)}
    again = call("post", "sequences", "curator", 200, view=camera.views.get().pk, **span)
    assert (f"labels/{again['id']}", Sequence.objects.get().minutes) == (kept, 12)


def test_deleting_a_plume_leaves_its_frames_unknown_even_if_all_was_marked_clear_before(kept, call):
    sheet = drawn(1, 3) | {"stretches": [{"first": at(-4), "last": at(6), "says": "clear"}]}
    saved = call("put", kept, "curator", revision=0, sheet=sheet)
    Labelling.objects.update(document=sheet)
    assert call("get", kept)["sheet"]["stretches"][0]["last"] == saved["sheet"]["stretches"][0]["last"]
    assert truths_of(call("put", kept, "curator", revision=1, sheet=saved["sheet"] | {"plumes": []})) == "ccccc...ccc"


def test_tracing_again_keeps_the_start_that_a_curator_set(kept, call):
    [plume] = drawn(4, outline=list(footage.round_the_fire()))["plumes"]
    plume["keys"][0]["starts"] = True
    traced = call("post", f"{kept}/trace", "curator", plume=plume)["plume"]
    assert [key["at"] for key in traced["keys"]] == [at(4), at(5), at(6)]


def test_two_curators_work_is_merged_and_a_clash_waits_for_a_choice_made_knowing_of_it(kept, call):
    base = call("put", kept, "curator", revision=0, sheet=drawn(0, 1))["sheet"]
    [first], [second] = base["plumes"], drawn(4, 5, outline=[0.6, 0.6, 0.7, 0.7])["plumes"]
    call("put", kept, "admin", revision=1, sheet=base | {"plumes": [first | drawn(0, 2)["plumes"][0]]})
    merged = call("put", kept, "curator", revision=1, base=base, sheet=base | {"plumes": [first, second]})
    assert truths_of(merged) == "....sss.ss."

    deleted = {"base": base, "sheet": {"fire": "Oak"}}
    assert "same plume" in call("put", kept, "admin", 409, revision=1, keep="mine", **deleted)["detail"]
    settled = call("put", kept, "admin", revision=merged["revision"], keep="mine", **deleted)
    assert (truths_of(settled), settled["sheet"]["fire"]) == ("........ss.", "Oak")


@pytest.fixture
def check_at(store):
    store(range(12), fire=False)
    return lambda minute: SpotCheck.objects.create(frame=Frame.objects.get(captured_at=footage.at(minute)))


def test_a_spot_check_is_corrected_with_its_labels_by_someone_who_saw_the_answer(check_at, call, signed_in):
    check = check_at(9)

    def answered(**fields):
        sequence = call("post", f"spot-checks/{check.pk}/answer", "curator", **fields)["sequence"]
        return truths_of(call("get", f"labels/{sequence}"))

    assert answered(finding="clear") == answered(finding="clear") == ".ccccccccc.."
    call("post", f"spot-checks/{check.pk}/answer", "admin", 409, finding="smoke")
    assert 'name="corrects" value="clear"' in signed_in("curator").get("/spot-checks/", {"again": check.pk}).text
    assert answered(finding="smoke", corrects="clear") == ".........u.."
    assert answered(finding="unsure", corrects="smoke") == "............"


def test_smoke_from_a_spot_check_outlasts_a_later_clear_and_is_listed_until_it_is_outlined(check_at, call, signed_in):
    sequence = call("post", f"spot-checks/{check_at(5).pk}/answer", "curator", finding="smoke")["sequence"]
    call("post", f"spot-checks/{check_at(9).pk}/answer", "curator", finding="clear")
    labels, browser = call("get", f"labels/{sequence}"), signed_in("curator")
    assert (truths_of(labels)[5], "to be outlined" in browser.get("/spot-checks/").text) == ("u", True)
    call("put", f"labels/{sequence}", "curator", revision=labels["revision"], sheet=labels["sheet"] | drawn(4, 6))
    assert "to be outlined" not in browser.get("/spot-checks/").text
