import cv2
import numpy as np

from plumewatch.vision.health.condition import Fault
from plumewatch.vision.health.image_stats import Glance
from plumewatch.vision.health.inspection import inspect
from tests.support import footage


def inspections(pictures):
    """Of a frame every two seconds."""
    condition = None
    for index, picture in enumerate(pictures):
        time = footage.at(index / 30)
        yield (seen := inspect(condition, Glance.at(picture), None, time, time))
        condition = seen.condition


def clear(count):
    return [footage.quiet().picture(index / 30 - 20) for index in range(count)]


def test_a_stream_that_is_well_is_looked_at_closely_once_in_twenty_seconds():
    assert len({one.condition.time_s for one in inspections(clear(25))}) == 3


def test_a_cover_between_two_close_looks_spoils_its_very_first_frame():
    first, second, third = clear(3)
    smeared = third.copy()
    smeared[180:] = smeared[180]
    for covered in (np.full_like(first, 90), smeared):
        assert [one.is_spoilt for one in inspections([first, second, covered, third])] == [False, False, True, False]


def test_a_stream_that_goes_out_of_focus_is_named_within_twenty_seconds_of_its_time():
    pictures = clear(2)
    seen = list(inspections([*pictures, *[cv2.GaussianBlur(pictures[0], (0, 0), 3)] * 160]))
    assert (seen[149].condition.fault, seen[-1].condition.fault) == (Fault.NONE, Fault.BLURRED)
