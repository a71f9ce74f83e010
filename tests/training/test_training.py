import json
from dataclasses import replace

import numpy as np
import pytest

from plumewatch.training import fitting
from plumewatch.training.learner import Fit
from plumewatch.training.networks import _cell_weights, _counted_anchors
from plumewatch.training.samples import SamplePool, cut_close_up, cut_crop
from plumewatch.training.thresholds import split_by_site
from plumewatch.vision.boxes import Box
from plumewatch.vision.detector import Detector
from plumewatch.vision.labels.records import Negative, Truth
from plumewatch.vision.pipeline import ViewState, step
from plumewatch.vision.presets import Preset
from tests.support import footage
from tests.support.processes import run


def test_a_fold_holds_out_whole_sites_and_other_views_of_their_fires(sequence):
    pairs = [("a", "1"), ("a", "2"), ("a", "shared"), ("b", "shared"), ("b", "3"), ("c", "4")]
    kept, held_out = split_by_site(
        [replace(sequence, name=site + fire, site=site, fires=(fire,)) for site, fire in pairs]
    )
    assert [one.name for one in held_out] == ["bshared", "b3"]
    assert [one.name for one in kept] == ["a1", "a2", "c4"]


def test_batches_mix_smoke_with_clear_and_repeat_with_their_seed(sequence):
    first, second = (SamplePool(np.random.default_rng(1), [sequence], cut_crop, 32).batch(12) for _ in range(2))
    assert [bool(sample.boxes) for sample in first] == [True] * 5 + [False] * 7
    np.testing.assert_array_equal([one.channels for one in first], [one.channels for one in second])


@pytest.mark.parametrize(
    ("cut", "clear_cells"), [(cut_crop, lambda one: _cell_weights(one)[1]), (cut_close_up, _counted_anchors)]
)
def test_a_rejection_teaches_that_its_region_is_clear_and_nothing_else(sequence, cut, clear_cells):
    rejected = (Negative(Box(0.7, 0.6, 0.78, 0.74), "fog", 1),)
    frames = tuple(frame._replace(truth=Truth.UNKNOWN, marks=(), negatives=rejected) for frame in sequence.frames)
    pool = SamplePool(np.random.default_rng(0), [replace(sequence, frames=frames)], cut, 64, plain_share=0.5)
    shares = [clear_cells(one).mean() for one in pool.batch(24) if not one.boxes]
    assert 0 < np.median(shares) <= max(shares) < 0.9


def test_a_fit_that_is_cut_off_goes_on_from_its_checkpoint(sequence, tmp_path, monkeypatch):
    fit = Fit("mosaic", Preset(steps=4, imagenet=False), (sequence,), tmp_path / "mosaic.safetensors")
    learn, steps = fitting._learn, []

    def counted(*arguments):
        steps.append(arguments[-1])
        if steps == [1, 2, 3]:
            raise KeyboardInterrupt
        return learn(*arguments)

    monkeypatch.setattr(fitting, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(fitting, "_learn", counted)
    with pytest.raises(KeyboardInterrupt):
        fitting.train_network(fit)
    fitting.train_network(fit)
    assert steps == [1, 2, 3, 3, 4]
    assert [point["step"] for point in json.loads(fit.curve.read_text())["points"]] == [1, 2, 3, 4]


def test_train_makes_a_model_that_runs_and_never_repeats_finished_work(tmp_path):
    data = footage.write_labelled(tmp_path / "data", ["20260714_A_aa-n", "20260714_B_bb-n"])
    model = tmp_path / "mine"
    command = ["train", data, "--out", model, "--steps", 3, "--no-imagenet"]
    done = run(*command)
    assert done.returncode == 0, done.stderr
    assert "was set on bb" in done.stderr

    detector = Detector(str(model))
    assert detector.manifest.training_sites == ("aa", "bb")
    assert step(detector, ViewState(), footage.frame(0))[1].grid.shape == (45, 80)

    again = run(*command)
    assert (again.returncode, "was set on" in again.stderr) == (0, False)
    footage.write_labelled(tmp_path / "other", ["20260714_C_cc-n"])
    mixed = run("train", tmp_path / "other", *command[2:])
    assert (mixed.returncode, "holds another run" in mixed.stderr) == (1, True)

    more = run("train", tmp_path / "other", "--start-from", model, "--out", tmp_path / "more", "--steps", 2)
    assert "was set on cc" in more.stderr
    assert Detector(str(tmp_path / "more")).manifest.training_sites == ("aa", "bb", "cc")
