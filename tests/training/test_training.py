import json
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from plumewatch.training.augmentation.copy_paste import Paste, plume_clip
from plumewatch.training.data.pool import SampleLoader
from plumewatch.training.data.samples import samples_of, scenes_of
from plumewatch.training.data.scenes import replay_as_filmed
from plumewatch.training.loop import process, trainer
from plumewatch.training.models.task import Fit
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.presets import Preset
from plumewatch.vision.inference.training_footage import TrainingFootage
from plumewatch.vision.labels.records import Mark, Negative, Truth
from plumewatch.vision.pipeline import ViewState, step
from tests.support import footage
from tests.support.processes import run


def supplied(fits, seed=1):
    supply = SampleLoader(np.random.default_rng(seed), fits, torch.device("cpu"), 3, 256)
    readers = [supply.reader(fit, 12) for fit in fits]
    supply.stock()
    return supply, readers


def fit_of(*sequences, part="mosaic", **more):
    return Fit(part, Preset(), sequences, Path("unused"), **more)


def test_batches_mix_smoke_with_clear_and_repeat_with_their_seed(sequence):
    batches = []
    for _ in range(2):
        torch.manual_seed(0)
        batches.append(supplied([fit_of(sequence)])[1][0].batch())
    (_, first, targets), (_, second, _) = batches
    assert [bool(one[0].any()) for one in targets] == [True] * 5 + [False] * 7
    assert torch.equal(first, second)


def test_a_fold_reads_nothing_that_a_held_out_site_gave_or_lent(sequence):
    other = replace(sequence, site="elsewhere")
    supply, (whole, fold) = supplied([fit_of(sequence, other), fit_of(sequence)])
    for _ in range(100):
        supply.refresh()

    def sources(reader):
        return {tuple(pair) for _ in range(100) for pair in reader._pool.sources[reader.batch()[0]].tolist()}

    assert {(1, 1), (2, 2)} < sources(whole)
    assert sources(fold) == {(1, 1)}


def test_mistakes_are_drawn_again_more_often(sequence):
    _, [reader] = supplied([fit_of(sequence)])
    hard = reader.batch()[0][-1]
    for _ in range(200):
        slots = reader.batch()[0]
        reader.note(slots, (slots == hard).float())
    assert torch.cat([reader.batch()[0][5:] for _ in range(100)]).mode().values == hard


@pytest.mark.parametrize("part", ["mosaic", "yolo"])
def test_a_rejection_teaches_that_its_region_is_clear_and_nothing_else(sequence, part):
    rejected = (Negative(Box(0.7, 0.6, 0.78, 0.74), "fog", 1),)
    frames = tuple(frame._replace(truth=Truth.UNKNOWN, marks=(), negatives=rejected) for frame in sequence.frames)
    _, [reader] = supplied([fit_of(replace(sequence, frames=frames), part=part, is_tuning=True)])
    shares = [float(one[1].mean()) for _ in range(3) for one in reader.batch()[2][5:]]
    assert 0 < np.median(shares) <= max(shares) < 0.9


def test_a_transplanted_plume_shows_where_its_box_says_and_nowhere_far_from_it(sequence):
    clip, image = plume_clip(sequence), np.full((300, 400, 3), 90, np.uint8)
    region, mark = Paste(clip, (100, 200), first_frame=0).draw(image, 5)
    rows, columns = np.nonzero(np.abs(image[..., 1] - 90.0) > 12)
    assert mark.contrast > 12
    assert mark.box.holds(np.median(columns) / 400, np.median(rows) / 300)
    assert all(region.holds(column / 400, row / 300) for row, column in zip(rows, columns, strict=True))


@pytest.mark.parametrize("box", [Box(0.4, 0.97, 0.5, 1), Box(0, 0, 0.02, 0.02), Box(0, 0, 1, 1)])
def test_short_plumes_at_the_frames_edges_give_samples(sequence, box):
    frames = tuple(one._replace(marks=(Mark(1, box),) * bool(one.marks)) for one in sequence.frames[:8])
    rng = np.random.default_rng(0)
    scenes = islice(scenes_of(rng, [replace(sequence, frames=frames), sequence], 0), 300)
    assert sum(len(samples_of(rng, scene, "close-up")) for scene in scenes) > 300


def test_a_fit_that_is_cut_off_goes_on_from_its_checkpoint(sequence, tmp_path, monkeypatch):
    fit = Fit("mosaic", Preset(steps=4, imagenet=False), (sequence,), tmp_path / "mosaic.safetensors")
    step_once, steps = trainer.Trainer.step, []

    def counted(self):
        steps.append(self.done + 1)
        if steps == [1, 2, 3]:
            raise KeyboardInterrupt
        step_once(self)

    monkeypatch.setattr(trainer, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(trainer.Trainer, "step", counted)
    with pytest.raises(KeyboardInterrupt):
        process.train_networks([fit])
    process.train_networks([fit])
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
    assert step(detector, ViewState(), footage.frame(0))[1].grid.shape == (59, 104)

    again = run(*command)
    assert (again.returncode, "was set on" in again.stderr) == (0, False)
    footage.write_labelled(tmp_path / "other", ["20260714_C_cc-n"])
    mixed = run("train", tmp_path / "other", *command[2:])
    assert (mixed.returncode, "holds another run" in mixed.stderr) == (1, True)

    more = run("train", tmp_path / "other", "--start-from", model, "--out", tmp_path / "more", "--steps", 2)
    assert "was set on cc" in more.stderr
    assert Detector(str(tmp_path / "more")).manifest.training_sites == ("aa", "bb", "cc")
    assert set(TrainingFootage.of_model(tmp_path / "more").sites) == {"aa", "bb", "cc"}


def test_cross_validate_trains_each_fold_without_its_sites_and_reports(tmp_path):
    data = footage.write_labelled(tmp_path / "data", ["20260714_A_aa-n", "20260714_B_bb-n"], range(-6, 5))
    command = ["cross-validate", data, "--out", tmp_path / "run", "--folds", 2, "--steps", 2, "--no-imagenet"]
    assert "none of the corruptions: shake" in run(*command, "--hardship", "snow").stderr
    done = run(*command, "--hardship", "grey")
    assert done.returncode == 0, done.stderr
    sites = [Detector(str(tmp_path / "run" / name)).manifest.training_sites for name in ("folds/1", "folds/2", "")]
    assert sites == [("bb",), ("aa",), ("aa", "bb")]
    report = json.loads((tmp_path / "run/cross-validation.json").read_text())
    assert [(one["name"], one["fires"]["fires"]) for one in report["hardships"]] == [("grey", 2)]
    assert "Random start 2" in done.stdout


@pytest.mark.parametrize("size", [(640, 480), (3840, 2160)])
def test_tuning_sees_a_frame_at_the_size_that_detection_does(sequence, detector, tmp_path, size):
    cv2.imwrite(file := tmp_path / "frame.jpg", cv2.resize(footage.texture(), size))
    large = replace(sequence, frames=tuple(one._replace(file=str(file)) for one in sequence.frames))
    scene = next(replay_as_filmed(np.random.default_rng(0), large, detector.manifest.pixels_for))
    assert scene.channels.shape[1:] == detector.image_of(Picture.from_file(file)).shape[:2]
