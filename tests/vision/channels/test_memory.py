import numpy as np
import pytest

from plumewatch.vision.channels.memory import Restart, observe
from tests.support.footage import burning, quiet

SCENE = quiet().picture(-5)


def after_scene(image, time_s=120):
    memory = observe(None, SCENE, 0, "change").memory
    return observe(observe(memory, SCENE, 60, "change").memory, image, time_s, "change")


@pytest.mark.parametrize(
    ("image", "time_s", "reason"),
    [
        (SCENE[:300], 120, Restart.NEW_SIZE),
        (SCENE, 3 * 3600, Restart.GAP),
        (SCENE, -3 * 3600, Restart.GAP),
        (burning().picture(-5), 120, Restart.MOVED),
        (np.roll(SCENE, 150, axis=1), 120, Restart.MOVED),
    ],
)
def test_a_restart_is_as_clean_as_a_first_frame(image, time_s, reason):
    seen = after_scene(image, time_s)
    assert seen.restart is reason
    np.testing.assert_array_equal(seen.channels, observe(None, image, time_s, "change").channels)


def test_a_swaying_mast_is_followed():
    seen = after_scene(np.roll(SCENE, (-3, 5), axis=(0, 1)))
    assert seen.restart is None
    assert seen.shift == pytest.approx((5 / 640, -3 / 360))
    assert np.abs(seen.channels[5, 10:-10, 10:-10].astype(int) - 128).mean() < 2


def test_smoke_that_fills_the_picture_is_not_a_moved_camera():
    assert after_scene((SCENE * 0.1 + 180).astype(np.uint8)).restart is None


def test_a_black_frame_harms_nothing():
    black = np.zeros_like(SCENE)
    seen = observe(observe(None, black, 0, "change").memory, black, 60, "change")
    assert (seen.channels[3:] == 128).all()
