"""The first paper's channels, against its formulas written out again in plain NumPy."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumewatch.core.errors import ModelError
from plumewatch.vision.channels.data_models import DATA_MODELS
from plumewatch.vision.channels.memory import observe
from plumewatch.vision.channels.multichannel import ForegroundMemory, TemporalMemory, distance_channel
from tests.support.footage import texture

levels = st.lists(st.integers(0, 255).map(lambda level: level / 255), min_size=2, max_size=30)


def plane(value):
    return np.full((2, 2), value, np.float32)


def short_memory(blues):
    memory, history = blues[0], []
    for blue in blues:
        history.append(memory := 0.9 * memory + 0.1 * blue)
    return history


@given(levels, st.integers(1, 10))
def test_long_memory_is_the_short_one_from_before_the_series(blues, series_length):
    memory, shorts = TemporalMemory.start(plane(blues[0])), short_memory(blues)
    for index, blue in enumerate(blues):
        memory = memory.observe(plane(blue), index, new_series=index % series_length == 0)
        before_series = index - index % series_length - 1
        assert memory.short == pytest.approx(shorts[index], abs=1e-5)
        assert memory.long == pytest.approx(255 * shorts[max(before_series, 0)], abs=0.501)


@given(levels, st.sampled_from([15, 30, 60, 120]))
def test_without_series_long_memory_is_two_minutes_old(blues, interval_s):
    memory, shorts = TemporalMemory.start(plane(blues[0])), short_memory(blues)
    for index, blue in enumerate(blues):
        memory = memory.observe(plane(blue), index * interval_s, new_series=None)
        assert memory.long == pytest.approx(255 * shorts[max(index - 120 // interval_s, 0)], abs=0.501)


@given(levels, st.integers(1, 10))
def test_difference_and_threshold_follow_the_formulas(greys, series_length):
    memory, background, threshold = ForegroundMemory.start(plane(greys[0])), greys[0], 0.05
    for index, grey in enumerate(greys):
        at_stop = index % series_length == 0
        memory, shown = memory.observe(plane(grey), new_series=at_stop)
        background = grey if at_stop else background
        difference = abs(grey - background)
        if difference <= threshold:
            background = 0.9 * background + 0.1 * grey
        threshold = max(0.9 * threshold + 0.1 * difference, 0.035)
        assert shown == pytest.approx(difference, abs=1e-5)
        assert memory.threshold == pytest.approx(threshold, abs=1e-5)


def test_distance_is_capped_at_25_km_and_sky_is_1():
    metres = np.array([0, 5000, 25_000, 90_000, np.inf, np.nan])
    assert distance_channel(metres) == pytest.approx([0, 0.2, 1, 1, 1, 1])


@pytest.mark.parametrize(
    ("data_model", "order"),
    [
        ("rgb", "RGB"),
        ("temporal", "BSL"),
        ("rgb-temporal", "RGBSL"),
        ("rgb-distance", "RGBM"),
        ("rgb-temporal-distance", "RGBSLM"),
        ("rgb-foreground", "RGBDT"),
        ("all", "RGBSLMDT"),
    ],
)
def test_each_data_model_stacks_its_channels_in_order(data_model, order):
    first, metres = texture(), np.full((24, 32), 10_000, np.float32)
    second = first.copy()
    second[100:130, 100:130] = (250, 200, 150)
    memory = observe(None, first, 0, data_model, series=0, distance_m=metres).memory
    channels = observe(memory, second, 1, data_model, series=0, distance_m=metres).channels

    difference = cv2.absdiff(*(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in (first, second)))
    expected = dict(zip("BGR", cv2.split(second), strict=True)) | {
        "S": 0.9 * first[..., 0] + 0.1 * second[..., 0],
        "L": first[..., 0],
        "M": np.full(difference.shape, 0.4 * 255),
        "D": difference,
        "T": np.maximum(0.9 * 0.045 * 255 + 0.1 * difference, 0.035 * 255),
    }
    np.testing.assert_allclose(channels, np.stack([expected[letter] for letter in order]), atol=0.51)


def test_a_model_that_needs_distances_says_so():
    with pytest.raises(ModelError, match="needs a distance map"):
        observe(None, texture(), 0, "rgb-distance")


def change_after(frames_and_times):
    memory = None
    for image, time_s in frames_and_times:
        seen = observe(memory, image, time_s, "change")
        memory = seen.memory
    return dict(zip(DATA_MODELS["change"], seen.channels.astype(int) - 128, strict=True))


def with_patch(image, levels):
    patched = image.copy()
    patched[100:130, 100:130] += levels
    return patched


def test_a_change_of_two_levels_is_not_rounded_away():
    scene = texture() // 2
    change = change_after([(scene, 0), (scene, 60), (with_patch(scene, 2), 120)])["settled"]
    assert change[105:125, 105:125].min() > 20
    assert np.abs(change[:80]).max() <= 4


def test_a_change_of_exposure_is_no_change():
    scene = texture() // 2 + 40
    assert np.abs(change_after([(scene, 0), (cv2.convertScaleAbs(scene, alpha=1.25), 60)])["settled"]).mean() < 8


def test_memory_decays_by_time_and_not_by_frame():
    scene = texture() // 2

    def patch_seen(interval_s):
        times = range(0, 1081, interval_s)
        frames = [(with_patch(scene, 10) if time_s > 900 else scene, time_s) for time_s in times]
        return change_after([*frames, (with_patch(scene, 10), 1081)])["medium"][110:120, 110:120].mean()

    assert patch_seen(5) == pytest.approx(patch_seen(60), abs=3)
