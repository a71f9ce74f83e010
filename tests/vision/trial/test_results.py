import pytest

from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.inference.manifest import Manifest, model_folder
from plumewatch.vision.recordings.coverage import Step
from plumewatch.vision.recordings.sources import Source
from plumewatch.vision.trial.alarms import Digest, Opening, Watched
from plumewatch.vision.trial.fire_log import Fire
from plumewatch.vision.trial.results import Scoring
from tests.support.footage import at

PLUME, SKY = Box(0.4, 0.4, 0.5, 0.5), Box(0.1, 0.1, 0.2, 0.2)


def trial(alarms, *fires, is_night=False):
    """Of a day and a half from 06:00, with alarms at {minute from noon: (box, sensitivities)}."""
    sources = [Source("ridge", 0, list)]
    watched = Watched(sources, None)
    for minute in range(-360, 1801):
        box, levels = alarms.get(minute, (None, []))
        time_s = at(minute).timestamp()
        opened = tuple(Opening(level, time_s, box, "") for level in levels)
        watched.add(Digest("ridge", Step(time_s, 0, 300, is_night), opened, {}))
    return Scoring(sources, watched, fires, 3600).trial(Manifest.read(model_folder("default")), [], [], has_log=True)


def fire(minute=0, **more):
    return Fire("ridge", ("ridge",), at(minute), **more)


@pytest.mark.parametrize(
    ("minute", "outcome", "false", "note"),
    [
        (0, "found", 0, ""),
        (60, "found", 0, ""),
        (-2, "missed", 1, "2.0 min before the logged start"),
        (61, "missed", 0, "too late to count"),
        (181, "missed", 1, ""),
    ],
)
def test_an_alarm_finds_a_fire_only_after_its_start_and_in_time(minute, outcome, false, note):
    result = trial({minute: (PLUME, [0])}, fire())
    assert (result.log[0].outcome, result.false_alarms.count) == (outcome, false)
    assert note in " ".join(result.log[0].notes)


def test_each_sensitivity_has_its_own_delay_and_false_alarms_and_one_plume_is_one_alarm():
    result = trial({3: (PLUME, [2]), 5: (PLUME, [0, 1]), 900: (SKY, [1, 2])}, fire(called=at(12)))
    assert [
        (one.fires.median_delay_s, one.fires.median_ahead_of_call_s, one.false_alarms.count)
        for one in result.sensitivities.values()
    ] == [(None, None, 0), (None, None, 0), (300, 420, 0), (300, 420, 1), (180, 540, 1)]
    assert len(result.alarms) == 2


def test_clear_hours_leave_out_the_fire_and_are_counted_day_by_day():
    [camera] = trial({900: (SKY, [0])}, fire(ended=at(120))).cameras
    assert {day: (one.count, one.clear_hours) for day, one in camera.days.items()} == {
        "2026-07-14": (0, 16),
        "2026-07-15": (1, 18),
    }
    assert camera.false_alarms.interval == pytest.approx((0.0253 * 24 / 34, 5.572 * 24 / 34), rel=0.01)


def test_one_alarm_finds_one_fire_and_a_fire_with_no_footage_is_no_miss():
    result = trial({33: (PLUME, [0])}, fire(-700), fire(0), fire(30))
    assert [one.outcome for one in result.log] == ["no footage", "missed", "found"]
    assert (result.fires.fires, "Check the time zone" in result.log[0].notes[0]) == (2, True)


def test_a_fire_at_night_is_a_miss_that_says_why():
    assert [(one.outcome, one.notes) for one in trial({}, fire(), is_night=True).log] == [
        ("missed", ("It was night, when a fire is found only by its glow.",))
    ]


def test_where_a_box_marks_the_smoke_an_alarm_elsewhere_is_false():
    result = trial({2: (SKY, [0]), 6: (PLUME, [0])}, fire(plume=lambda time_s: [PLUME]))
    assert (result.log[0].delay_s, result.log[0].is_place_checked, result.false_alarms.count) == (360, True, 1)
