import pytest

from plumewatch.vision.evaluation.comparison import standings
from plumewatch.vision.evaluation.metrics import average_precision, operating_point, partial_auroc, poisson_interval
from plumewatch.vision.evaluation.replay import Replay, ReplayedFrame
from plumewatch.vision.evaluation.report import false_alarm_figures
from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence, Mark, Negative, Truth

PLUME, SKY = Box(0.4, 0.4, 0.5, 0.5), Box(0.1, 0.1, 0.2, 0.2)


def outcome(alarms, before=Truth.CLEAR, rejected=()):
    """Of half an hour either side of onset, boxed from minute 3, with alarms opening at {minute: box}."""
    labels = [
        LabelledFrame("", 60 * minute, Truth.SMOKE, (Mark(1, PLUME),))
        if minute >= 3
        else LabelledFrame("", 60 * minute, Truth.UNBOXED if minute >= 0 else before, negatives=rejected)
        for minute in range(-31, 30)
    ]
    sequence, frames = LabelledSequence("fire", "site", ("fire",), tuple(labels)), []
    for label in labels:
        plume = sequence.nearest_boxes(label.time_s) if label.has_smoke else ()
        opened = tuple(box for minute, box in alarms.items() if 60 * minute == label.time_s)
        frames.append(ReplayedFrame(label, plume, 0, (), opened, 0, 0, 0))
    return Replay(sequence, tuple(frames)).outcome()


@pytest.mark.parametrize(
    ("alarms", "found", "delay_s", "from_onset_s", "false"),
    [
        ({5: PLUME}, True, 120, 300, 0),
        ({1: PLUME}, True, 0, 60, 0),
        ({13: PLUME}, True, 600, 780, 0),
        ({14: PLUME}, False, 660, 840, 0),
        ({-1: PLUME}, False, None, None, 1),
        ({4: SKY, 6: PLUME}, True, 180, 360, 1),
        ({}, False, None, None, 0),
    ],
)
def test_how_alarms_are_scored(alarms, found, delay_s, from_onset_s, false):
    scored = outcome(alarms)
    assert (scored.found, scored.delay_s, scored.delay_from_onset_s, scored.false_alarms) == (
        found,
        delay_s,
        from_onset_s,
        false,
    )


def test_false_alarms_per_camera_day_come_with_an_exact_interval():
    figures = false_alarm_figures([outcome({-5: SKY}), outcome({})])
    assert figures.per_camera_day == 24
    assert figures.interval == pytest.approx((24 * 0.0253, 24 * 5.572), rel=1e-3)
    assert poisson_interval(0) == pytest.approx((0, 3.689), rel=1e-3)


def test_partial_auroc_runs_to_five():
    is_smoke = [True] * 100 + [False] * 100
    assert partial_auroc(list(map(float, is_smoke)), is_smoke) == pytest.approx(5)
    assert partial_auroc([0.5] * 200, is_smoke) == pytest.approx(0.125)
    assert partial_auroc([0.9] * 50 + [0.0] * 50 + [0.1] * 100, is_smoke) == pytest.approx(2.5)
    assert partial_auroc([0.5], [True]) is None


def test_average_precision_and_f1_by_hand():
    scores, hits = [0.9, 0.8, 0.7, 0.6], [True, False, True, False]
    assert average_precision(scores, hits, positives=4) == pytest.approx((1 + 2 / 3) / 4)
    point = operating_point(scores, hits, 4, 0.7)
    assert (point.precision, point.recall, point.f1) == pytest.approx((2 / 3, 1 / 2, 4 / 7))


def test_on_unlabelled_frames_only_an_alarm_on_a_rejected_region_is_false():
    assert outcome({-20: SKY}, Truth.UNKNOWN).false_alarms == 0
    assert outcome({-20: SKY}, Truth.UNKNOWN, (Negative(SKY, "cloud", 1),)).false_alarms == 1
    assert outcome({}, Truth.UNKNOWN).clear_hours == 0


def test_a_model_that_misses_the_second_plume_has_lost_a_fire():
    label = LabelledFrame("", 0, Truth.SMOKE, (Mark(1, PLUME), Mark(2, SKY)))

    def finding(*boxes):
        judged = ReplayedFrame(label, label.boxes, 1, tuple(Detection(box, 1, 1) for box in boxes), boxes, 0, 0, 0)
        return Replay(LabelledSequence("two", "site", (), (label,)), (judged,))

    assert standings([(finding(PLUME, SKY), finding(PLUME))]).lost == 1
