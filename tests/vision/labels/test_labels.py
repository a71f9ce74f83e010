import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.labels.frame_labels import Lesson, Sighted, resolve, standing_plumes
from plumewatch.vision.labels.outlines import between, bounds, tidy
from plumewatch.vision.labels.records import LabelledFrame, Mark, Origin, Truth
from plumewatch.vision.labels.sheets import SHEET, Key, Plume, Says, Sheet, Stretch
from plumewatch.vision.labels.tracer import trace
from tests.support import footage

MINUTE = 60_000
LEFT, RIGHT = (0.1, 0.4, 0.2, 0.5), (0.7, 0.4, 0.8, 0.5)
FRAMES = [LabelledFrame("", 60.0 * minute, width=1920, height=1080) for minute in range(40)]
LETTERS = {Truth.SMOKE: "S", Truth.UNBOXED: "u", Truth.CLEAR: "c", Truth.UNKNOWN: "."}


def plume(first, last, outline=LEFT, **more):
    return Plume((Key(first * MINUTE, outline), Key(last * MINUTE, outline)), **more)


def stretch(first, last, says):
    return Stretch(first * MINUTE, last * MINUTE, says)


def alarm(lesson, first, last, box=RIGHT):
    keys = tuple(Key(minute * MINUTE, box, Origin.MODEL) for minute in range(first, last + 1))
    return Sighted(7, lesson, "cloud", first * MINUTE, last * MINUTE, Box(*box), keys)


def labelled(plumes=(), stretches=(), alarms=(), frames=FRAMES):
    return resolve(frames, standing_plumes([Sheet(tuple(plumes))], alarms), [Sheet(stretches=tuple(stretches))], alarms)


def truths(*arguments):
    return "".join(LETTERS[frame.truth] for frame in labelled(*arguments)[:8])


@pytest.mark.parametrize(
    ("plumes", "stretches", "alarms", "expected"),
    [
        ([plume(2, 4)], [], [], "..SSS..."),
        ([plume(2, 4)], [stretch(0, 7, Says.CLEAR)], [], "ccSSSccc"),
        ([plume(4, 5)], [stretch(2, 7, Says.SMOKE)], [], "..uuSSuu"),
        ([plume(2, 4)], [stretch(3, 3, Says.LEAVE_OUT)], [], "..S.S..."),
        ([], [stretch(0, 5, Says.CLEAR), stretch(2, 3, Says.NOTHING)], [], "cc..cc.."),
        ([plume(2, 4)], [stretch(3, 3, Says.MORE_SMOKE)], [], "..SuS..."),
        ([plume(0, 7), plume(0, 2, RIGHT, alarm=7)], [], [alarm(Lesson.SMOKE, 0, 5)], "SSSuuuuu"),
        ([], [], [alarm(Lesson.SMOKE, 3, 5)], "...SSS.."),
        ([], [], [alarm(Lesson.NEGATIVE, 3, 5)], "........"),
        ([plume(2, 4)], [], [alarm(Lesson.NONE, 3, 5)], "..uuu..."),
        ([plume(2, 4)], [], [alarm(Lesson.NEGATIVE, 3, 5)], "..SSS..."),
        ([plume(1, 6)], [], [alarm(Lesson.SMOKE, 3, 5)], ".uuSSSu."),
        ([], [stretch(0, 7, Says.CLEAR)], [alarm(Lesson.UNSURE, 3, 5)], "ccc...cc"),
        ([Plume((), alarm=7)], [stretch(0, 7, Says.CLEAR)], [alarm(Lesson.SMOKE, 3, 5)], "cccuuucc"),
        ([plume(1, 6, RIGHT, alarm=7)], [], [alarm(Lesson.NEGATIVE, 3, 5)], "........"),
    ],
)
def test_what_each_frame_is(plumes, stretches, alarms, expected):
    assert truths(plumes, stretches, alarms) == expected


@pytest.mark.parametrize(
    ("plumes", "stretches", "minutes"),
    [
        ([], [], [3, 4, 5]),
        ([plume(0, 39)], [], [3, 4, 5]),
        ([plume(14, 20, RIGHT)], [], [3]),
        ([], [stretch(4, 9, Says.SMOKE)], [3]),
        ([], [stretch(4, 4, Says.LEAVE_OUT)], [3, 5]),
    ],
)
def test_a_rejection_is_a_negative_only_where_no_smoke_can_be(plumes, stretches, minutes):
    frames = labelled(plumes, stretches, [alarm(Lesson.NEGATIVE, 3, 5)])
    assert [minute for minute, frame in enumerate(frames) if frame.negatives] == minutes
    assert frames[3].negatives[0].box == pytest.approx((0.675, 0.375, 0.825, 0.525))


@pytest.mark.parametrize("order", [1, -1])
def test_where_two_sequences_disagree_smoke_holds(order):
    sheets = [Sheet(stretches=(stretch(0, 0, says),)) for says in (Says.CLEAR, Says.SMOKE)]
    assert resolve(FRAMES, [], sheets[::order], [])[0].truth is Truth.UNBOXED


def test_keys_are_interpolated_by_time_and_leave_no_ghosts():
    keys = (Key(0, LEFT), Key(4 * MINUTE, RIGHT, Origin.MODEL, ends=True), Key(7 * MINUTE, RIGHT))
    frames = labelled([Plume(keys)], frames=[FRAMES[minute] for minute in (0, 1, 4, 5, 7, 8)])
    assert [len(frame.marks) for frame in frames] == [1, 1, 1, 0, 1, 0]
    assert frames[1].marks == (Mark(1, (0.25, 0.4, 0.35, 0.5), Origin.MODEL),)


def test_a_polygon_keeps_its_shape_on_the_way_to_a_box():
    assert between((0.1, 0.1, 0.3, 0.1, 0.2, 0.3), (0.5, 0.1, 0.7, 0.3), 0.25) == (0.2, 0.1, 0.4, 0.1, 0.3, 0.3)


OUTLINES = st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=2, max_size=6).map(
    lambda points: tidy(part for point in points for part in point)
)
MARKS = st.dictionaries(st.integers(1, 3), OUTLINES.filter(lambda outline: bounds(outline).area))


@given(st.lists(st.tuples(MARKS, st.sampled_from([Truth.CLEAR, Truth.UNBOXED, Truth.UNKNOWN])), max_size=12))
def test_any_frames_labels_survive_being_a_stored_sheet(labels):
    frames = [
        frame._replace(marks=tuple(Mark(*one) for one in sorted(marks.items())), truth=Truth.SMOKE if marks else truth)
        for frame, (marks, truth) in zip(FRAMES, labels, strict=False)
    ]
    sheet = SHEET.validate_json(SHEET.dump_json(Sheet.of_frames(frames)))
    again = labelled(sheet.plumes, sheet.stretches, frames=FRAMES[: len(frames)])
    assert [(one.truth, one.boxes) for one in again] == [(one.truth, one.boxes) for one in frames]


@pytest.mark.parametrize(
    "outline", [[0.1, 0.1, 0.1, 0.5], [0.1, 0.2, 0.3], [0, 0, 1, 1, 0.5], [0, 0, float("nan"), 1], [2, 2, 3, 3]]
)
def test_an_outline_that_encloses_nothing_is_refused(outline):
    with pytest.raises(ValidationError):
        SHEET.validate_python({"plumes": [{"keys": [{"at": 0, "outline": outline}]}]})


@pytest.mark.parametrize("fire", [True, False])
def test_a_plume_is_traced_back_to_its_first_frames_and_empty_land_is_not(fire):
    view, minutes = footage.burning() if fire else footage.quiet(), range(-10, 12)
    images, mark = [view.picture(minute) for minute in minutes], footage.round_the_fire()
    boxes = trace(images, images[18], minutes, {18: mark})
    assert boxes[18] == mark
    if fire:
        assert (minutes[min(boxes)] in {0, 1, 2}, max(boxes)) == (True, 21)
        assert all(box.overlaps(mark) for box in boxes.values())
    else:
        assert min(boxes) >= 17
