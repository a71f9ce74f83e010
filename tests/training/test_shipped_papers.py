"""`multichannel-yolo` and `mosaic-efficientnet`, and how they are trained."""

import numpy as np
import pytest
import torch

from plumewatch.training.data.scenes import places_in_scene, replay_as_filmed, scene_model
from plumewatch.training.loop import process
from plumewatch.training.loop.trainer import load_network, task_for
from plumewatch.training.models.multichannel_yolo.network import MultichannelYolo
from plumewatch.training.models.task import Fit
from plumewatch.training.recipe import Recipe, train
from plumewatch.vision.datasets.inputs import channels_of
from plumewatch.vision.datasets.reader import read_dataset
from plumewatch.vision.imaging.resize import letterboxed
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.manifest import Manifest, model_folder
from plumewatch.vision.inference.presets import Preset
from plumewatch.vision.inference.runtimes import Runtime, open_network
from tests.support import footage

SHIPPED = ["multichannel-yolo", "mosaic-efficientnet"]


@pytest.mark.parametrize("data_model", ["rgb", "rgb-temporal"])
def test_scenes_give_the_channels_that_detection_builds(sequence, monkeypatch, data_model):
    monkeypatch.setattr("plumewatch.training.data.scenes.stretch_of", lambda rng, one: one.frames)
    sizing = Manifest.read(model_folder("multichannel-yolo")).pixels_for
    scenes = replay_as_filmed(None, sequence, data_model=scene_model(data_model))
    taught = [one.channels[places_in_scene(data_model)] for one in scenes]
    np.testing.assert_array_equal(taught, [channels for _, channels in channels_of(sequence, data_model, sizing)])


@pytest.mark.parametrize("name", SHIPPED)
def test_the_int8_and_fp16_files_are_the_network_that_was_trained(sequence, name):
    manifest = Manifest.read(folder := model_folder(name))
    part = manifest.screen.output
    *_, (_, channels) = channels_of(sequence, manifest.data_model, manifest.pixels_for)
    channels = np.ascontiguousarray(letterboxed(channels, None, None)[0] if part == "yolo" else channels)
    network = load_network(Fit(part, manifest.preset, (), folder), folder / f"{part}.safetensors")
    with torch.no_grad():
        trained = network(torch.from_numpy(channels)[None])[0].numpy()
    scores = np.s_[4] if part == "yolo" else np.s_[:]
    assert trained[scores].max() > 0.6
    runs = [(file, Runtime.ONNXRUNTIME) for file in manifest.screen.files] + [(manifest.screen.file, Runtime.AUTO)]
    for file, runtime in runs:
        answer = open_network(folder / file, runtime.resolved())(channels)
        np.testing.assert_allclose(answer[scores], trained[scores], atol=0.1)
    assert b"DequantizeLinear" in (folder / manifest.screen.file).read_bytes()


def test_the_yolos_stem_shows_a_faint_plume_and_hides_a_change_of_exposure():
    memory = torch.from_numpy(footage.texture()[:192, :320, 0]) / 2 + 60
    blue = 1.1 * memory
    blue[90:110, 150:170] += 4
    levels = MultichannelYolo("rgb-temporal").levels(torch.stack([blue, blue, blue, memory, memory])[None])[0, 3]
    assert levels[47:53, 77:83].mean() > 10 * levels[:, :50].mean().abs()


def test_a_plain_network_is_not_told_where_the_smoke_is(sequence, tmp_path):
    logits, smoke = torch.tensor([[-5.0, 5.0]]), torch.tensor([[1.0, 0.0]])
    mosaic, plain = (
        task_for(Fit("mosaic", Preset.of(name), (sequence,), tmp_path)).smoke_loss(logits, smoke, 1 - smoke)[0]
        for name in ("mosaic-efficientnet", "plain-efficientnet")
    )
    assert (mosaic > 10, plain < 0.01) == (True, True)


@pytest.mark.parametrize("name", SHIPPED)
def test_it_trains_without_some_sites_and_goes_on_with_all(tmp_path, monkeypatch, name):
    def in_this_process(fits, watcher):
        trained.extend(fits)
        process.train_networks(fits)

    trained = []
    monkeypatch.setattr("plumewatch.training.recipe.run_fits", in_this_process)
    monkeypatch.setattr("plumewatch.training.export.quantisation.CALIBRATION_SCENES", 2)
    names = ["20260714_A_aa-n", "20260714_B_bb-n"]
    sequences = read_dataset(footage.write_labelled(tmp_path / "data", names, range(-3, 5)), tmp_path)
    manifest = train(Recipe(Preset.of(name, steps=1, imagenet=False), tuple(sequences), tmp_path / "out", "mine"))
    first, final = trained
    assert (len(first.sequences), len(final.sequences), final.start_from) == (1, 2, first.weights)
    assert (manifest.training_sites, manifest.confirm, bool(manifest.screen.gpu_file)) == (("aa", "bb"), None, True)
    _, channels = next(channels_of(sequences[0], manifest.data_model, manifest.pixels_for))
    grid = Detector(str(tmp_path / "out")).detect(channels).grid
    assert grid is None if name == "multichannel-yolo" else grid.shape == (7, 7)
