import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumewatch.vision.boxes import Box, Detection
from plumewatch.vision.following import Glimpse, follow
from plumewatch.vision.memory import Restart
from plumewatch.vision.nuisances import MOST_DOUBT, Nuisances, Rejection
from plumewatch.vision.odds import log_odds
from plumewatch.vision.tracking import Tracker

CHIMNEY, ELSEWHERE = Box(0.4, 0.43, 0.43, 0.47), Box(0.8, 0.43, 0.83, 0.47)
HOUR, DAY, THRESHOLD = 60, 24 * 60, 0.46
SETTLED = Nuisances(watched_s=36_000)


def watched(minutes, scores_at, tracker=None, rejections=(), box=CHIMNEY):
    """The tracker after those minutes, and the minutes at which alarms opened."""
    tracker, opened = tracker or Tracker(nuisances=SETTLED), []
    for minute in minutes:
        found = (Detection(box, score),) if (score := scores_at(minute)) else ()
        tracked = follow(tracker, Glimpse(60 * minute, found, is_doubted=True), THRESHOLD, rejections)
        tracker = tracked.tracker
        opened += [minute] * len(tracked.opened)
    return tracker, opened


@pytest.fixture(scope="module")
def after_a_flickering_day():
    tracker, opened = watched(range(DAY + HOUR), lambda minute: 0.4 * (minute < DAY and minute % 10 == 0))
    assert not opened
    return tracker


@pytest.mark.parametrize(
    ("box", "score", "rings"),
    [(CHIMNEY, 0.55, False), (ELSEWHERE, 0.55, True), (CHIMNEY, 0.9, True), (CHIMNEY.grown(0.06, 0.06), 0.55, True)],
)
def test_a_place_that_always_flickers_needs_plainer_or_larger_smoke(after_a_flickering_day, box, score, rings):
    _, opened = watched(range(DAY + HOUR, DAY + HOUR + 15), lambda minute: score, after_a_flickering_day, box=box)
    assert bool(opened) == rings


def test_a_habit_outlasts_the_night_but_not_a_moved_camera(after_a_flickering_day):
    def habits(restart):
        glimpse = Glimpse(60 * 2 * DAY, (), restart, is_doubted=True)
        return follow(after_a_flickering_day, glimpse, THRESHOLD).tracker.nuisances.usually

    assert habits(Restart.GAP) == after_a_flickering_day.nuisances.usually != {}
    assert habits(Restart.MOVED) == {}


@pytest.mark.parametrize(
    ("box", "days_ago", "rings"),
    [(CHIMNEY, 1, False), (CHIMNEY, 30, True), (ELSEWHERE, 1, True), (CHIMNEY.grown(0.03, 0.03), 1, True)],
)
def test_rejections_raise_the_bar_for_a_while_for_plumes_like_theirs(box, days_ago, rings):
    rejections = [Rejection(CHIMNEY, -86_400 * days_ago)] * 2
    assert bool(watched(range(15), lambda minute: 0.55, rejections=rejections, box=box)[1]) == rings


def test_a_fire_that_burns_all_day_teaches_no_doubt():
    tracker, opened = watched(range(DAY), lambda minute: 0.8)
    assert len(opened) == 1
    assert tracker.nuisances.weighed(Detection(CHIMNEY, 0.8), 0, ()).score == pytest.approx(0.8, abs=0.01)


levels = st.dictionaries(st.integers(0, 191), st.floats(0, 1), max_size=40)


@given(levels, levels, st.floats(0, 1e7), st.integers(0, 100), st.floats(0.01, 0.99))
def test_doubt_is_bounded_and_never_raises_a_score(lately, usually, watched_s, rejected, score):
    weighed = Nuisances(lately, usually, watched_s).weighed(
        Detection(CHIMNEY, score), 0, [Rejection(CHIMNEY, 0)] * rejected
    )
    assert -1e-9 <= log_odds(score) - log_odds(weighed.score) <= MOST_DOUBT + 1e-9


def test_the_most_doubtful_view_still_rings_for_plain_smoke():
    worst = Nuisances(dict.fromkeys(range(192), 1), dict.fromkeys(range(192), 1))
    _, opened = watched(range(10), lambda minute: 0.95, Tracker(nuisances=worst), [Rejection(CHIMNEY, 0)] * 100)
    assert len(opened) == 1


@pytest.mark.parametrize("score", [0.55, 0.75, 0.85])
def test_a_steady_plume_that_is_there_when_the_memory_begins_rings_within_a_quarter_of_an_hour(score):
    assert watched(range(15), lambda minute: score, Tracker())[1]
