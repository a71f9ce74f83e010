from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.health.condition import Fault
from plumewatch.vision.health.image_stats import Glance
from plumewatch.vision.health.inspection import inspect
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg
from tests.support import footage

RIDGE = Place(40, -8)


def faults(pictures, place=RIDGE):
    """One picture a minute."""
    condition, found = None, []
    for minute, picture in enumerate(pictures):
        condition = inspect(condition, Glance.at(picture), place, footage.at(minute), footage.at(minute)).condition
        found.append(condition.fault)
    return found


def as_jpeg(picture, quality=92):
    return Picture.from_bytes(encode_jpeg(picture, quality)).native


def streamed(pictures, **options):
    """Through H.264, under a running clock, and then as a stream's pictures are stored."""
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.height, encoder.width = pictures[0].shape[:2]
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 5)
    encoder.options = {"preset": "veryfast", "tune": "zerolatency", "g": "4"} | options
    for index, picture in enumerate(pictures):
        captioned = cv2.putText(picture.copy(), f"12:{index:02}", (9, 24), 0, 0.7, (255,) * 3)
        frame = av.VideoFrame.from_ndarray(captioned, format="bgr24").reformat(format="yuv420p")
        frame.pts = index
        for packet in encoder.encode(frame):
            yield from (as_jpeg(one.to_ndarray(format="bgr24")) for one in decoder.decode(packet))


@pytest.mark.parametrize("options", [{"crf": "23"}, {"crf": "30"}, {"b": "400k"}])
def test_a_frozen_picture_that_a_stream_encodes_anew_is_frozen_in_ten_minutes_until_it_moves(options):
    moving = [footage.quiet().picture(minute) for minute in range(4)]
    found = faults(streamed([footage.quiet().picture(-20)] * 14 + moving, **options))
    assert (found[9], found[13], found[-1]) == (Fault.NONE, Fault.FROZEN, Fault.NONE)


def test_a_scene_in_which_only_the_sensors_noise_changes_is_not_frozen():
    assert set(faults(as_jpeg(footage.quiet().picture(minute / 1000)) for minute in range(14))) == {Fault.NONE}


def test_neither_thick_fog_nor_a_night_at_an_unknown_place_is_frozen():
    assert Fault.FROZEN not in faults([np.full((360, 640, 3), 170, np.uint8)] * 14)
    night = [as_jpeg(footage.quiet().picture(minute / 1000) // 4) for minute in range(14)]
    assert Fault.FROZEN not in faults(night, place=None)


@pytest.mark.parametrize(("dimmed_by", "fault"), [(4, Fault.FROZEN), (7, Fault.NONE)])
def test_the_very_same_dark_picture_under_a_running_clock_is_frozen_unless_it_is_black(dimmed_by, fault):
    still = footage.quiet().picture(0) // dimmed_by
    clocked = [cv2.putText(still.copy(), f"12:{minute:02}", (9, 24), 0, 0.7, (255,) * 3) for minute in range(14)]
    assert faults(map(as_jpeg, clocked), place=None)[-1] is fault


@pytest.mark.parametrize("name", ["val/20190716_Riverfire_rm-w-mobo-c", "train/20190716_Meadowfire_hp-n-mobo-c"])
def test_the_stillest_real_scenes_are_frozen_only_when_they_are(shared_data, name):
    pictures = [Picture.from_file(file).native for file in sorted((shared_data / "figlib" / name).glob("*.jpg"))[:45]]
    assert Fault.FROZEN not in faults(streamed(pictures, crf="26"))
    assert faults(streamed(pictures[:1] * 14, crf="26"))[-1] is Fault.FROZEN
