import numpy as np
import pytest

from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.layout import channels_last, interleaved
from plumewatch.vision.imaging.quantiles import quantile
from plumewatch.vision.imaging.windows import cut_window

PLANES = np.random.default_rng(0).integers(0, 256, (12, 401, 413), np.uint8)


def test_interleaved_channels_are_the_same_and_reach_the_mosaic_with_no_copy():
    channels = interleaved(list(PLANES))
    np.testing.assert_array_equal(channels, PLANES)
    assert np.shares_memory(channels_last(channels), channels)


@pytest.mark.parametrize("channels", [PLANES, PLANES[:4], PLANES[:5], PLANES.astype(np.float32)])
def test_any_planes_can_be_put_last(channels):
    np.testing.assert_array_equal(channels_last(channels), channels.transpose(1, 2, 0))


@pytest.mark.parametrize("side", [96, 112, 201, 390])
def test_a_window_is_the_same_from_either_layout(side):
    window = Box.of_pixels(7, 3, side, side, 413, 401)
    np.testing.assert_array_equal(cut_window(interleaved(list(PLANES)), window, 112), cut_window(PLANES, window, 112))


@pytest.mark.parametrize("count", [1, 2, 32, 2041])
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_quantiles_are_those_of_numpy(count, share):
    values = np.random.default_rng(count).normal(size=count)
    assert quantile(values, share) == pytest.approx(np.quantile(values, share))
