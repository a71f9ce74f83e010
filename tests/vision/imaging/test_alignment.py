import cv2
import numpy as np
import pytest

from plumewatch.vision.channels.change import LEVEL, aligned_luma, in_levels, luma_of
from plumewatch.vision.imaging.alignment import find_motion
from tests.support.footage import quiet

SCENE = in_levels(luma_of(cv2.cvtColor(quiet().picture(-5), cv2.COLOR_BGR2GRAY)))
CORNERS = np.array([(0, 0, 1), (640, 0, 1), (0, 360, 1), (640, 360, 1)]).T


def motion_of(dx, dy, degrees):
    return cv2.getRotationMatrix2D((320, 180), degrees, 1) + np.array([(0, 0, dx), (0, 0, dy)])


@pytest.mark.parametrize("move", [(0, 0, 0), (0.4, -0.3, 0), (-1.5, 1, 0.05), (3, 0, 0), (6, -4, 0.3), (-12, 5, 0)])
def test_small_and_large_motions_are_found_in_a_dimmer_frame(move):
    moved = cv2.warpAffine(SCENE, motion_of(*move), (640, 360), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    found, _ = find_motion(SCENE, cv2.convertScaleAbs(moved, alpha=0.8))
    assert np.abs((found - motion_of(*move)) @ CORNERS).max() < 0.2


def test_a_part_that_is_fixed_to_the_camera_does_not_vouch_for_the_scene():
    other = np.vstack([SCENE[::-1, ::-1][:280], SCENE[280:]])
    assert [find_motion(SCENE, one)[1] for one in (SCENE, other)] == [True, False]


def test_a_white_edge_does_not_overshoot_into_black():
    edge = np.zeros((64, 64), np.uint8)
    edge[:, 32:] = 255
    undone = aligned_luma(edge, motion_of(0.5, 0, 0))
    assert (np.abs(undone[:, :30]) <= 5 * LEVEL).all()
    assert (undone[:, 33:] >= 254 * LEVEL).all()


@pytest.mark.parametrize("move", [(0.25, 0, 0), (0.5, 0.5, 0), (0.3, -0.2, 0.02)])
def test_a_frame_that_swayed_ends_as_sharp_as_a_still_one(move):
    def ripples(motion):
        x, y = np.tensordot(cv2.invertAffineTransform(motion), [*np.indices((360, 640))[::-1], np.ones((360, 640))], 1)
        return (128 + 50 * np.sin(0.9 * x) + 50 * np.sin(0.8 * y)).round().astype(np.uint8)

    still, swayed = luma_of(ripples(motion_of(0, 0, 0))), aligned_luma(ripples(motion_of(*move)), motion_of(*move))
    assert np.abs(swayed - still)[8:-8, 8:-8].mean() < 0.7 * LEVEL
