from datetime import timedelta

import pytest
from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.audit.models import Entry
from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.console.queue import open_alarms
from plumewatch.apps.detection import timelines
from plumewatch.apps.detection.models import ViewLease
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.registry.detectors import starting_detector
from plumewatch.apps.sensitivity.candidates import delete_old_candidates
from plumewatch.apps.sensitivity.models import Candidate
from plumewatch.core.scope import EVERYWHERE
from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.inference.detector import Detector, Findings
from plumewatch.vision.tracking.policy import SENSITIVITIES, Policy
from plumewatch.vision.tracking.rule import Rule
from tests.support.scenes.masts import OTHER_FIRE

SPOT = Box(0.4, 0.4, 0.44, 0.46)


@pytest.fixture
def sees(watch, monkeypatch):
    """Minutes with something on the spot whose score is just enough at that sensitivity."""
    policy = Policy(0.7, Rule(latest=1), learns_nuisances=True)
    monkeypatch.setattr(starting_detector(), "policy", policy)

    def seen(enough_at, *, days=0):
        plume = Detection(SPOT, policy.threshold_at(enough_at - 0.5))
        monkeypatch.setattr(Detector, "detect", lambda *given: Findings((plume,), None))
        watch(range(-24, -8, 3), fire=False, days=days)

    return seen


def by_level(answer, name):
    return {level["sensitivity"]: level[name] for level in answer["levels"]}


@pytest.mark.parametrize("sensitivity", SENSITIVITIES)
def test_the_forecast_is_what_each_level_really_gives(sees, call, camera, sensitivity):
    call("post", "sensitivity", "admin", sensitivity=sensitivity, camera=camera.pk)
    for day, enough_at in enumerate([1, -1]):
        sees(enough_at, days=day)
    expected = {-2: 0, -1: 1, 0: 1, 1: 2, 2: 2}
    assert by_level(call("get", "sensitivity", "admin"), "alarms") == expected
    assert Alarm.objects.count() == expected[sensitivity]


def test_the_forecast_is_by_the_day_and_tells_of_confirmed_fires_that_would_be_missed(
    sees, call, camera, west, signed_in
):
    sees(0)
    Camera.objects.update(added_at=timezone.now() - timedelta(days=2))
    call("post", "verdicts", alarm=Alarm.objects.get().pk, decision="confirmed")
    answer = call("get", "sensitivity", "admin", camera=camera.pk)
    assert by_level(answer, "alarms_per_day")[0] == pytest.approx(0.5, rel=0.01)
    assert by_level(answer, "fires_missed") == {-2: 1, -1: 1, 0: 0, 1: 0, 2: 0}
    assert not any(by_level(call("get", "sensitivity", "admin", camera=west.camera.pk), "alarms").values())
    assert "Misses the confirmed fire" in signed_in("admin").get("/setup/sensitivity/").text

    Candidate.objects.update(noted_at=timezone.now() - timedelta(days=8))
    delete_old_candidates()
    assert not Candidate.objects.exists()


def test_a_choice_is_for_all_cameras_or_one_and_is_logged_and_bounded(call, camera, west):
    call("post", "sensitivity", "admin", sensitivity=1)
    answer = call("post", "sensitivity", "admin", sensitivity=-2, camera=camera.pk)
    assert by_level(answer, "cameras")[-2] == 1
    assert dict(Camera.objects.values_list("name", "sensitivity")) == {"north": -2, "west": 1}
    assert Entry.objects.latest("id").detail == "north (sensitivity: High → Lowest)"
    call("post", "sensitivity", "admin", 400, sensitivity=-3)


@pytest.mark.parametrize(
    ("point", "missed"),
    [((0.42, 0.46), {-2: 1, -1: 1, 0: 0, 1: 0, 2: 0}), ((0.8, 0.5), dict.fromkeys(SENSITIVITIES, 1))],
)
def test_a_fire_raised_by_hand_is_missed_by_each_level_that_would_not_have_rung(sees, call, signed_in, point, missed):
    call("post", "sensitivity", "admin", sensitivity=-2)
    sees(0)
    alarm = call("post", "alarms", frame=Frame.objects.latest("id").pk, x=point[0], y=point[1])
    call("post", "verdicts", alarm=alarm["id"], decision="confirmed")
    assert by_level(call("get", "sensitivity", "admin"), "fires_missed") == missed
    page = signed_in("admin").get("/setup/sensitivity/").text
    assert page.count("Misses the confirmed fire") == sum(missed.values())


@pytest.mark.parametrize("enough_at", [0, 1])
@pytest.mark.parametrize("way", ["masks", "snoozes"])
def test_a_plume_that_is_kept_quiet_counts_at_no_level(sees, call, camera, way, enough_at):
    how = {"outline": [[0.3, 0.3], [0.6, 0.3], [0.6, 0.6], [0.3, 0.6]]} if way == "masks" else {"minutes": 60}
    call("post", way, "admin", view=camera.views.create().pk, **how)
    sees(enough_at)
    assert Candidate.objects.get().rings_from == enough_at
    assert not any(by_level(call("get", "sensitivity", "admin"), "alarms").values())


def test_a_faint_plume_counts_once_it_spreads_out_of_its_mask(sees, watch, call, camera, monkeypatch):
    call("post", "masks", "admin", view=camera.views.create().pk, outline=[[0.39, 0.4], [0.45, 0.4], [0.42, 0.5]])
    sees(1)
    assert by_level(call("get", "sensitivity", "admin"), "alarms")[1] == 0
    taller = Detection(SPOT._replace(y0=0.3), starting_detector().policy.threshold_at(0.5))
    monkeypatch.setattr(Detector, "detect", lambda *given: Findings((taller,), None))
    watch([-8, -7], fire=False)
    assert by_level(call("get", "sensitivity", "admin"), "alarms") == {-2: 0, -1: 0, 0: 0, 1: 1, 2: 1}


def test_a_choice_for_all_asks_before_it_changes_a_cameras_own_and_can_leave_that_alone(call, camera, west, east):
    def levels():
        return dict(Camera.objects.values_list("name", "sensitivity"))

    call("post", "sensitivity", "admin", sensitivity=2, camera=camera.pk, ask_first=True)
    question = call("post", "sensitivity", "admin", 409, sensitivity=-1, ask_first=True)
    assert question["detail"] == "1 camera has its own sensitivity: north (Highest). Set it to Low too?"
    assert levels() == {"north": 2, "west": 0, "east": 0}
    call("post", "sensitivity", "admin", sensitivity=-1, ask_first=True, keep_own=True)
    assert levels() == {"north": 2, "west": -1, "east": -1}
    Camera.objects.filter(name="north").update(archived_at=timezone.now())
    assert by_level(call("post", "sensitivity", "admin", sensitivity=1, ask_first=True), "cameras")[1] == 2
    assert levels() == {"north": 2, "west": 1, "east": 1}


@pytest.mark.parametrize(
    ("reason", "is_undone", "enough_at", "rings"),
    [
        ("industry", False, 0, False),
        ("industry", True, 0, True),
        ("known_burn", False, 0, True),
        ("industry", False, -4, True),
    ],
)
def test_a_view_learns_from_a_rejection_within_bounds(sees, call, reason, is_undone, enough_at, rings):
    sees(0)
    first = Alarm.objects.get()
    call("post", "verdicts", alarm=first.pk, decision="rejected", reason=reason)
    if is_undone:
        call("post", f"alarms/{first.pk}/undo")
    sees(enough_at, days=1)
    assert Alarm.objects.exclude(pk=first.pk).get().state == ("open" if rings else "quieted")


def test_what_a_view_has_learnt_outlasts_the_night(sees, watch, monkeypatch):
    sees(5)
    [before] = timelines.load(ViewLease.objects.get().timelines)
    monkeypatch.setattr(Detector, "detect", lambda *given: Findings((), None))
    watch([0], fire=False, days=1)
    after, _ = timelines.load(ViewLease.objects.get().timelines)
    assert after.tracker.nuisances.usually == before.tracker.nuisances.usually != {}


def test_the_queue_puts_the_unseen_first_and_ranks_by_score(west, east, call):
    alarms = [west.sees(), east.sees(), west.sees(OTHER_FIRE, track=2), east.sees(OTHER_FIRE, track=2)]
    for alarm, score in zip(alarms, [0.99, 0.8, None, 0.6], strict=True):
        Alarm.objects.filter(pk=alarm.pk).update(score=score)
    call("post", f"alarms/{alarms[0].pk}/acknowledge")
    assert [one.score for one in open_alarms(EVERYWHERE, 10)] == [None, 0.8, 0.6, 0.99]
    assert [one.score for one in open_alarms(EVERYWHERE, 2)] == [None, 0.6]
