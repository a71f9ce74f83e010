import importlib.util
import os

import numpy as np
import pytest

from plumewatch.vision.detector import Detector
from plumewatch.vision.figlib import LabelledSequence, read_sequences
from plumewatch.vision.pipeline import ViewState, step
from tests.support import footage
from tests.support.processes import run

pytestmark = pytest.mark.skipif(
    not (os.environ.get("CI") or importlib.util.find_spec("torch")), reason="The `train` extra is not installed."
)


def test_a_fold_holds_out_whole_sites_and_other_views_of_their_fires():
    from plumewatch.training.recipe import split_by_site

    pairs = [("a", "1"), ("a", "2"), ("a", "shared"), ("b", "shared"), ("b", "3"), ("c", "4")]
    kept, held_out = split_by_site([LabelledSequence(site + fire, site, fire, ()) for site, fire in pairs])
    assert [one.name for one in held_out] == ["bshared", "b3"]
    assert [one.name for one in kept] == ["a1", "a2", "c4"]


def test_batches_mix_smoke_with_clear_and_repeat_with_their_seed(tmp_path):
    from plumewatch.training.samples import SamplePool, cut_crop

    sequences = read_sequences([footage.write_labelled(tmp_path, ["20260714_A_aa-n"])])
    first, second = (SamplePool(np.random.default_rng(1), sequences, cut_crop, 32).batch(12) for _ in range(2))
    assert [bool(sample.boxes) for sample in first] == [True] * 5 + [False] * 7
    np.testing.assert_array_equal([one.channels for one in first], [one.channels for one in second])


def test_train_makes_a_model_that_runs_and_never_repeats_finished_work(tmp_path):
    data = footage.write_labelled(tmp_path / "data", ["20260714_A_aa-n", "20260714_B_bb-n"])
    model = tmp_path / "mine"
    command = ["train", data, "--out", model, "--steps", 3, "--no-imagenet"]
    done = run(*command)
    assert done.returncode == 0, done.stderr
    assert "Setting the threshold on bb" in done.stderr

    detector = Detector(str(model))
    assert detector.manifest.training_sites == ("aa", "bb")
    assert step(detector, ViewState(), footage.frame(0))[1].grid.shape == (45, 80)

    again = run(*command)
    assert (again.returncode, "step 3 of 3" in again.stderr) == (0, False)
    footage.write_labelled(tmp_path / "other", ["20260714_C_cc-n"])
    mixed = run("train", tmp_path / "other", *command[2:])
    assert (mixed.returncode, "holds another run" in mixed.stderr) == (1, True)

    more = run("train", tmp_path / "other", "--start-from", model, "--out", tmp_path / "more", "--steps", 2)
    assert "Setting the threshold on cc" in more.stderr
    assert Detector(str(tmp_path / "more")).manifest.training_sites == ("aa", "bb", "cc")
