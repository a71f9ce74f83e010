"""Training and live detection build the same input, and an exported network is the trained one."""

from datetime import UTC, datetime

import numpy as np
import pytest
import torch

from plumewatch.training.data.samples import WINDOW_PX
from plumewatch.training.data.scenes import replay_as_filmed
from plumewatch.training.export.model_folder import export_model
from plumewatch.training.loop.trainer import load_network, task_for, write_weights
from plumewatch.training.models.mosaic_efficientnet.task import image_of, input_of
from plumewatch.training.models.multichannel_yolo.sampler import chosen_frames, windows
from plumewatch.training.models.task import Fit
from plumewatch.vision.channels.data_models import DATA_MODELS
from plumewatch.vision.datasets.writer import Format, export
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.imaging.windows import cut_window, window_round
from plumewatch.vision.inference import detector as detection
from plumewatch.vision.inference.manifest import model_folder
from plumewatch.vision.inference.presets import Preset
from plumewatch.vision.inference.runtimes import Runtime
from plumewatch.vision.pipeline import ViewState, step
from tests.support import footage

METRES = np.linspace(500, 30_000, 9 * 16, dtype=np.float32).reshape(9, 16)


def exported(preset, sequence, folder):
    """After a few batches, so that its answers depend on its input."""
    part = "yolo" if preset.network.startswith("yolo") else "mosaic"
    fit = Fit(part, preset, (sequence,), folder / "trained.safetensors")
    torch.manual_seed(0)
    network = task_for(fit).build(pretrained=False).train()
    for module in network.modules():
        module.momentum = 1.0
    # With a real picture among them, or one would later drive it so hard that rounding errors swell.
    batch = torch.randint(256, (3, len(DATA_MODELS[preset.data_model]), 352, 640), dtype=torch.uint8)
    batch[0], batch[1, :3] = 114, torch.from_numpy(footage.burning().picture(0)[:352]).permute(2, 0, 1)
    with torch.no_grad():
        network(batch)
    write_weights(network.state_dict(), fit.weights)
    export_model([fit], folder / "model", name="x", licence="", threshold=0.5).write(folder / "model")
    return load_network(fit, fit.weights), folder / "model"


@pytest.fixture
def live(monkeypatch):
    """Each frame's input to the screen and its answer, as detection ran them."""

    def detected(folder, frames):
        calls, run = [], detection._run
        detector, state = detection.Detector(str(folder), Runtime.ONNXRUNTIME), ViewState(distance_m=METRES)

        def noted(network, channels):
            answer = run(network, channels)
            calls.extend([(channels, answer.copy())] * (network is detector._screen))
            return answer

        monkeypatch.setattr(detection, "_run", noted)
        for one in frames:
            state, _ = step(
                detector, state, Frame(Picture.from_file(one.path), datetime.fromtimestamp(one.time_s, UTC))
            )
        return calls

    return detected


def assert_same_answer(network, channels, answer):
    with torch.no_grad():
        trained = network(torch.from_numpy(channels)[None])[0].numpy()
    assert np.ptp(trained) > 0
    np.testing.assert_allclose(answer, trained, rtol=2e-2, atol=2e-3)


@pytest.mark.parametrize(
    ("name", "data_model"), [*(("yolov8n", name) for name in DATA_MODELS), ("yolo11n", "rgb"), ("yolo12n", "rgb")]
)
def test_multichannel_yolo(sequence, tmp_path, live, name, data_model):
    network, folder = exported(Preset.of(name, data_model), sequence, tmp_path)
    calls, chosen = live(folder, sequence.frames), chosen_frames(sequence)
    seen = [
        channels[:, 12:-12] for frame, (channels, _) in zip(sequence.frames, calls, strict=True) if frame.at in chosen
    ]
    taught = list(windows(np.random.default_rng(0), sequence, data_model, 640, distance_m=METRES))
    assert len(taught) == len(seen) == 8
    for window, channels in zip(taught, seen, strict=True):
        rows = np.flatnonzero((window.channels != 114).any(axis=(0, 2)))
        np.testing.assert_array_equal(window.channels[:, rows], channels)
    assert_same_answer(network, *calls[-1])


@pytest.mark.parametrize(("name", "cells"), [("mosaic-b0", 7), ("plain-mobilenet", 1)])
def test_mosaic_efficientnet(sequence, tmp_path, live, name, cells):
    network, folder = exported(Preset.of(name), sequence, tmp_path)
    [(channels, answer)] = live(folder, sequence.frames[-1:])
    np.testing.assert_array_equal(input_of(image_of((sequence.frames[-1], sequence))), channels)
    assert (channels.shape, answer.shape) == ((3, 349, 620), (cells, cells))
    with torch.no_grad():
        np.testing.assert_allclose(answer, network(torch.from_numpy(channels)[None])[0], atol=1e-3)


def test_the_default_and_the_weights_that_ship_beside_it(sequence, live, monkeypatch):
    monkeypatch.setattr("plumewatch.training.data.scenes.stretch_of", lambda rng, one: one.frames)
    folder = model_folder("default")
    calls = live(folder, sequence.frames)
    np.testing.assert_array_equal([one.channels for one in replay_as_filmed(None, sequence)], [one for one, _ in calls])
    mosaic, yolo = (
        load_network(Fit(part, Preset(), (), folder), folder / f"{part}.safetensors") for part in ("mosaic", "yolo")
    )
    channels = calls[-1][0]
    window = cut_window(channels, window_round(footage.round_the_fire(), *footage.SIZE), WINDOW_PX)
    confirm = detection.Detector(runtime=Runtime.ONNXRUNTIME)._confirm
    with torch.no_grad():
        grid, boxes = (net(torch.from_numpy(one)[None])[0].numpy() for net, one in [(mosaic, channels), (yolo, window)])
    # What runs is in int8, so it agrees closely and not exactly.
    assert grid.max() > 0.9
    assert np.corrcoef(grid.ravel(), calls[-1][1].ravel())[0, 1] > 0.99
    np.testing.assert_allclose(confirm(window)[:, boxes[4].argmax()], boxes[:, boxes[4].argmax()], rtol=0.1)


@pytest.mark.parametrize("data_model", ["temporal", "rgb-temporal-distance"])
def test_ultralytics_feeds_an_exports_channels_in_the_order_that_detection_does(sequence, tmp_path, live, data_model):
    from ultralytics.cfg import get_cfg
    from ultralytics.data import build_yolo_dataset
    from ultralytics.data.utils import check_det_dataset

    export([sequence], tmp_path / "out", Format.YOLO, data_model, lambda one: METRES)
    (tmp_path / "model").mkdir()
    data = check_det_dataset(str(tmp_path / "out/data.yaml"), autodownload=False)
    fed = build_yolo_dataset(get_cfg(), data["val"], 1, data, mode="val")[-1]["img"].numpy()
    _, folder = exported(Preset.of("yolov8n", data_model), sequence, tmp_path)
    np.testing.assert_array_equal(fed[:, 140:-140], live(folder, sequence.frames)[-1][0][:, 12:-12])
