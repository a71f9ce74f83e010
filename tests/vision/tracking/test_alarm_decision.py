"""The shipped rule, and the running mean of models that have none, on scripted scores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumewatch.vision.channels.memory import Restart
from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.inference.verifier import appearance_of
from plumewatch.vision.tracking.alarm_decision import NetworkOutput, decide
from plumewatch.vision.tracking.nuisances import Nuisances
from plumewatch.vision.tracking.policy import SENSITIVITIES, Policy
from plumewatch.vision.tracking.precedents import Precedent, Precedents
from plumewatch.vision.tracking.tracker import Tracker
from tests.support.scripted import features, spoken

CHIMNEY, ELSEWHERE = Box(0.4, 0.43, 0.43, 0.47), Box(0.8, 0.43, 0.83, 0.47)
HOUR, DAY = 60, 24 * 60
SETTLED = Nuisances(watched_s=36_000)
RUNNING_MEAN = Policy(0.46, learns_nuisances=True)
SURE, FAIR, DOUBTFUL = (0.93, 3), (0.75, 1.3), (0.6, 0)
"""What the networks and the verifier say."""


@pytest.fixture(scope="module")
def shipped(detector):
    return spoken(detector.policy)


class Watched:
    def __init__(self, policy, tracker=None, precedents=(), sensitivity=0):
        self.policy, self.sensitivity, self.precedents = policy, sensitivity, list(precedents)
        self.tracker = tracker or Tracker(nuisances=SETTLED)
        self.rung, self.opened, self.looks, self.scores = [], [], [], []

    def sees(self, minutes, said, box=CHIMNEY, look=0):
        for minute in minutes:
            score, odds = (said(minute) if callable(said) else said) or (0, 0)
            found = (Detection(box(minute) if callable(box) else box, score),) * bool(score)
            output = NetworkOutput(60 * minute, found, describe=lambda box, odds=odds: features(odds, look))
            decided = decide(self.tracker, output, self.policy, self.sensitivity, Precedents(self.precedents).likeness)
            self.tracker = decided.tracked.tracker
            self.scores.append(decided.tracked.score)
            for kept, new in [
                (self.rung, decided.rung),
                (self.opened, decided.tracked.opened),
                (self.looks, decided.verified),
            ]:
                kept += [minute] * len(new)
        return self

    def waits(self, every_s=60):
        return self.sees([-every_s / 60], None)


def answered(count=2, *, is_smoke=False, look=0, days_ago=0):
    return [Precedent(0, is_smoke, 86_400 * days_ago, CHIMNEY.area, appearance_of(features(0, look)))] * count


@pytest.mark.parametrize("every_s", [20, 30, 60, 120, 420])
def test_a_sure_plume_rings_on_its_second_frame(shipped, every_s):
    minutes = np.arange(5) * every_s / 60
    assert Watched(shipped).waits(every_s).sees(minutes, SURE).rung == [minutes[1]]


@pytest.mark.parametrize("every_s", [1 / 25, 1])
def test_a_video_rings_within_a_minute_and_is_verified_no_more_often_than_a_slow_camera(shipped, every_s):
    minutes = np.arange(0, 120, every_s) / 60
    [rung] = Watched(shipped).sees(minutes, SURE).rung
    assert 20 / 60 <= rung <= 1
    assert 0 < len(Watched(shipped).sees(minutes, (0.75, -1)).looks) <= 6


def test_one_stop_of_a_patrol_never_rings(shipped):
    assert not Watched(shipped).waits(120).sees(np.arange(15) / 60, (0.999, 9)).rung


def test_a_doubtful_plume_waits_for_more_evidence(shipped):
    assert Watched(shipped).waits().sees(range(9), lambda minute: DOUBTFUL if minute < 5 else SURE).rung == [5]


def test_what_the_verifier_knows_for_no_smoke_stays_quiet_and_hides_no_fire_after_it(shipped):
    [rung] = Watched(shipped).waits().sees(range(70), lambda minute: (0.9, -5) if minute < 60 else SURE).rung
    assert 60 <= rung <= 61


def test_the_verifier_costs_nothing_on_flickers_or_once_an_alarm_is_open(shipped):
    assert not Watched(shipped).sees(range(30), lambda minute: SURE if minute % 15 == 5 else (0.3, 0)).looks[2:]
    assert not Watched(shipped).sees(range(30), (0.3, 9)).looks
    assert Watched(shipped).waits().sees(range(30), SURE).looks == [1]


@pytest.mark.parametrize("is_fitted", [True, False])
def test_the_score_outlasts_a_thin_minute_and_falls_when_the_smoke_has_gone(shipped, is_fitted):
    policy = shipped if is_fitted else RUNNING_MEAN
    scores = (
        Watched(policy)
        .sees(range(40), lambda minute: None if minute >= 20 else (0.55, 0) if minute == 15 else SURE)
        .scores
    )
    assert min(scores[10:20]) >= policy.threshold > scores[23]
    assert scores[35] < 0.02


said = st.none() | st.tuples(st.floats(0.2, 0.999), st.floats(-8, 8))


@given(st.lists(st.tuples(st.floats(0.01, 8), said), max_size=20), st.sampled_from(SENSITIVITIES))
def test_a_score_at_the_threshold_means_an_alarm(shipped, steps, sensitivity):
    watched, minute = Watched(shipped, sensitivity=sensitivity), 0
    for elapsed, one in steps:
        watched.sees([minute := minute + elapsed], one)
        assert 0 <= watched.scores[-1] <= 1
        assert watched.scores[-1] < shipped.threshold_at(sensitivity) or any(
            one.alarm for one in watched.tracker.tracks
        )


@pytest.mark.parametrize("is_fitted", [True, False])
def test_the_most_doubtful_view_still_rings_for_plain_smoke(shipped, is_fitted):
    worst = Tracker(nuisances=Nuisances(dict.fromkeys(range(192), 1), dict.fromkeys(range(192), 1)))
    assert (
        len(Watched(shipped if is_fitted else RUNNING_MEAN, worst, answered(100)).sees(range(10), (0.95, 3)).rung) == 1
    )


@pytest.mark.parametrize(
    ("precedents", "said", "rings"),
    [
        (answered(), FAIR, False),
        (answered(1), FAIR, False),
        (answered(100), SURE, True),
        (answered(look=1), FAIR, True),
        (answered(days_ago=21), FAIR, True),
        (answered(100) + answered(1, is_smoke=True), FAIR, True),
    ],
)
def test_what_is_like_rejected_alarms_opens_on_hold_wherever_it_is(shipped, precedents, said, rings):
    watched = Watched(shipped, precedents=precedents).waits().sees(range(10), said, ELSEWHERE)
    assert (len(watched.opened), bool(watched.rung)) == (1, rings)


def test_a_hold_gives_way_to_time_growth_an_undo_and_another_model(shipped):
    def held():
        return Watched(shipped, precedents=answered()).waits().sees(range(5), FAIR)

    [opened] = held().opened
    assert held().sees(range(5, 60), FAIR).rung == [opened + 30]
    assert held().sees(
        range(5, 9), FAIR, lambda minute: CHIMNEY.grown(0.02 * (minute > 6), 0.02 * (minute > 6))
    ).rung == [7]
    undone, promoted = held(), held()
    undone.precedents, promoted.policy = [], Policy(0.5)
    assert undone.sees(range(5, 9), FAIR).rung == promoted.sees(range(5, 9), FAIR).rung == [5]
    assert undone.opened == [opened]


def test_what_is_like_a_confirmed_fire_rings_one_level_sooner_and_no_more(shipped):
    def rings(odds, sensitivity=0, precedents=()):
        return bool(Watched(shipped, None, precedents, sensitivity).waits().sees(range(9), (0.7, odds)).rung)

    all_odds = np.arange(-1, 3, 0.2)
    taught = [rings(odds, precedents=answered(50, is_smoke=True)) for odds in all_odds]
    assert taught == [rings(odds, 1) for odds in all_odds] != [rings(odds) for odds in all_odds]


@pytest.mark.parametrize(
    ("view", "box", "levels"), [(1, CHIMNEY, -3), (2, CHIMNEY, 0), (1, ELSEWHERE, 0), (1, CHIMNEY.grown(0.03, 0.03), 0)]
)
def test_with_no_verifier_a_rejection_counts_in_its_own_place(view, box, levels):
    precedents = Precedents([Precedent(1, False, 0, CHIMNEY.area, None, (1, CHIMNEY))])
    assert precedents.likeness(box, None, view).levels == levels


@pytest.fixture(scope="module")
def after_a_flickering_day():
    watched = Watched(RUNNING_MEAN).sees(
        range(DAY + HOUR), lambda minute: (0.4, 0) if minute < DAY and minute % 10 == 0 else None
    )
    assert not watched.opened
    return watched.tracker


@pytest.mark.parametrize(
    ("box", "score", "rings"),
    [(CHIMNEY, 0.55, False), (ELSEWHERE, 0.55, True), (CHIMNEY, 0.9, True), (CHIMNEY.grown(0.06, 0.06), 0.55, True)],
)
def test_a_place_that_always_flickers_needs_plainer_or_larger_smoke(after_a_flickering_day, box, score, rings):
    watched = Watched(RUNNING_MEAN, after_a_flickering_day).sees(range(DAY + HOUR, DAY + HOUR + 15), (score, 0), box)
    assert bool(watched.rung) == rings


def test_a_habit_outlasts_the_night_but_not_a_moved_camera(after_a_flickering_day):
    def habits(restart):
        output = NetworkOutput(60 * 2 * DAY, (), restart)
        return decide(after_a_flickering_day, output, RUNNING_MEAN).tracked.tracker.nuisances.usually

    assert habits(Restart.GAP) == after_a_flickering_day.nuisances.usually != {}
    assert habits(Restart.MOVED) == {}


def test_a_fire_that_burns_all_day_teaches_no_doubt(shipped):
    watched = Watched(shipped).sees(range(DAY), SURE)
    assert len(watched.rung) == 1
    assert watched.tracker.nuisances.habit(CHIMNEY) == 0


@pytest.mark.parametrize("score", [0.55, 0.75, 0.85])
def test_a_steady_plume_that_is_there_when_the_memory_begins_rings_within_a_quarter_of_an_hour(shipped, score):
    assert Watched(RUNNING_MEAN, Tracker()).sees(range(15), (score, 0)).rung
    assert Watched(shipped, Tracker()).sees(range(15), (score, 3)).rung
