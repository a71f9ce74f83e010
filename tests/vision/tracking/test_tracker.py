import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.tracking.tracker import Tracker, track

PLUME, ELSEWHERE = Box(0.4, 0.4, 0.44, 0.46), Box(0.8, 0.4, 0.84, 0.46)


def alarms(timeline, threshold=0.5):
    """The time and track of each alarm that (time, detections) pairs open."""
    tracker, opened = Tracker(), []
    for time_s, detections in timeline:
        tracked = track(tracker, detections, time_s, threshold)
        tracker = tracked.tracker
        opened += [(time_s, one) for one in tracked.opened]
    return opened


@pytest.mark.parametrize(
    ("times", "latest_s"),
    [
        pytest.param([index / 25 for index in range(25 * 900)], 780, id="video"),
        pytest.param(range(900), 780, id="a frame a second"),
        pytest.param(range(0, 900, 60), 720, id="a frame a minute"),
        pytest.param([stop + second for stop in range(0, 1200, 120) for second in range(10)], 730, id="patrol"),
        pytest.param(range(0, 1800, 300), 900, id="a frame in five minutes"),
    ],
)
def test_a_plume_opens_one_alarm_at_any_frame_rate(times, latest_s):
    [(time_s, _)] = alarms((time_s, [Detection(PLUME, 0.85)] * (time_s >= 600)) for time_s in times)
    assert 600 < time_s <= latest_s


@pytest.mark.parametrize("interval_s", [1, 60, 600])
def test_one_frame_never_opens_an_alarm(interval_s):
    assert not alarms(((index * interval_s, [Detection(PLUME, 1.0)] * (index == 5)) for index in range(10)), 0.4)


def test_a_plume_that_drifts_off_its_first_box_stays_one_alarm_with_its_source():
    boxes = [PLUME.moved(0.03 * minute, -0.01 * minute) for minute in range(12)]
    [(_, opened)] = alarms([(-60, []), *((60 * minute, [Detection(box, 0.9)]) for minute, box in enumerate(boxes))])
    assert opened.origin == PLUME


def test_two_plumes_are_two_alarms():
    opened = alarms((60 * minute, [Detection(PLUME, 0.9), Detection(ELSEWHERE, 0.8)]) for minute in range(8))
    assert [(one.alarm, one.box) for _, one in opened] == [(1, PLUME), (2, ELSEWHERE)]


@pytest.mark.parametrize(
    ("seen_minutes", "absent_minutes", "expected"), [(30, 12, 1), (30, 20, 2), (4, 2, 1), (4, 7, 2)]
)
def test_a_brief_alarm_does_not_swallow_a_later_fire(seen_minutes, absent_minutes, expected):
    seen = [True] * seen_minutes + [False] * absent_minutes + [True] * 5
    assert len(alarms((60 * minute, [Detection(PLUME, 0.9)] * shows) for minute, shows in enumerate(seen))) == expected


@pytest.mark.parametrize(("beside", "expected"), [(Box(0.53, 0.4, 0.8, 0.5), 1), (Box(0.53, 0.43, 0.55, 0.46), 2)])
def test_a_wide_veil_downwind_is_drift_and_a_small_plume_is_a_new_fire(beside, expected):
    timeline = (
        (60 * minute, [Detection(PLUME, 0.9)] + [Detection(beside, 0.9)] * (minute > 8)) for minute in range(16)
    )
    assert len(alarms(timeline)) == expected


def test_a_fire_where_a_cloud_has_passed_is_a_new_alarm():
    cloud = [[Detection(Box(0.1, 0.4, 0.2, 0.46).moved(0.05 * minute, 0), 0.9)] for minute in range(14)]
    timeline = [*cloud, *[[*cloud[-1], Detection(PLUME, 0.9)]] * 5]
    assert len(alarms((60 * minute, found) for minute, found in enumerate(timeline))) == 2


def test_a_fire_beside_a_flickering_false_alarm_gets_its_own_alarm_and_source():
    beside, scores = PLUME.moved(0.06, 0), [0.9] * 6 + [0, 0, 0.7, 0, 0]
    timeline = [[Detection(PLUME, score)] * bool(score) for score in scores] + [[Detection(beside, 0.95)]] * 4
    opened = alarms((60 * minute, found) for minute, found in enumerate(timeline))
    assert [one.origin for _, one in opened] == [PLUME, beside]


def test_a_view_that_was_silent_for_an_hour_opens_a_new_alarm():
    minutes = [*range(5), *range(65, 70)]
    assert len(alarms((60 * minute, [Detection(PLUME, 0.9)]) for minute in minutes)) == 2


unit = st.floats(0, 0.9)
detections = st.builds(lambda x, y, score: Detection(Box(x, y, x + 0.1, y + 0.1), score), unit, unit, st.floats(0, 1))


@given(st.lists(st.tuples(st.floats(-100, 400), st.lists(detections, max_size=4)), max_size=25))
def test_no_detection_is_lost_and_alarms_are_numbered_in_turn(steps):
    tracker, time_s, numbers = Tracker(), 0.0, []
    for elapsed_s, found in steps:
        tracked = track(tracker, found, time_s := time_s + elapsed_s, 0.4)
        tracker = tracked.tracker
        numbers += [one.alarm for one in tracked.opened]
        assert sorted(one.box for one in tracked.detections) == sorted(one.box for one in found)
        assert {one.alarm for one in tracked.detections} <= {None, *numbers}
        assert 0 <= tracked.score <= 1
    assert numbers == list(range(1, len(numbers) + 1))


def test_one_strong_frame_opens_nothing_however_the_frames_are_spaced():
    tracker = Tracker()
    for time_s, found in [(0, []), (180, [Detection(Box(0.4, 0.4, 0.5, 0.5), 0.95)]), (225, [])]:
        tracker = track(tracker, found, time_s, 0.44).tracker
    assert tracker.alarms_opened == 0


def test_a_plume_that_begins_anew_forgets_its_peak():
    tracker = Tracker()
    for minute, score in enumerate([0.5] * 4 + [0.05] * 10):
        tracker = track(tracker, [Detection(PLUME, score)], 60 * minute, 0.55).tracker
    [faded] = tracker.tracks
    assert (faded.first_seen_s, faded.peak) == (13 * 60, 0)
