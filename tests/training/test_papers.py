import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from plumewatch.training.loop import process, trainer
from plumewatch.training.loop.trainer import task_for
from plumewatch.training.models.mosaic_efficientnet.attention import attend, lies_on
from plumewatch.training.models.mosaic_efficientnet.network import Mosaic, cells_under
from plumewatch.training.models.mosaic_efficientnet.search import search
from plumewatch.training.models.mosaic_efficientnet.task import MosaicTask
from plumewatch.training.models.multichannel_yolo.augmentation import RUNS, TRANSFORMS, Augmentation, SequenceLook
from plumewatch.training.models.multichannel_yolo.sampler import chosen_frames, windows
from plumewatch.training.models.task import Fit
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.inference.presets import NETWORKS, Preset, Tuning
from plumewatch.vision.labels.records import LabelledFrame, Truth
from tests.support import footage
from tests.support.processes import run


def test_positives_are_4_s_apart_and_negatives_2_minutes_and_never_after_smoke(sequence):
    truths = [Truth.CLEAR] * 300 + [Truth.UNBOXED] * 10 + [Truth.SMOKE] * 10 + [Truth.CLEAR] * 300
    frames = tuple(LabelledFrame("", second, truth) for second, truth in enumerate(truths))
    assert sorted(at // 1000 for at in chosen_frames(replace(sequence, frames=frames))) == [0, 120, 240, 310, 314, 318]


@pytest.mark.parametrize("run", range(RUNS))
def test_every_data_model_gets_the_same_windows_and_each_positive_holds_its_smoke(sequence, run):
    plain, deep = (
        list(windows(np.random.default_rng(run), sequence, name, 160, run)) for name in ("rgb", "rgb-temporal")
    )
    np.testing.assert_array_equal([one.channels for one in plain], [one.channels[:3] for one in deep])
    assert [len(one.boxes) for one in plain] == [0] * 3 + [1] * 5


@pytest.mark.parametrize("run", range(1, RUNS))
def test_a_run_forces_its_transform_takes_others_a_fifth_of_the_time_and_moves_labels_with_the_picture(run):
    looks = [SequenceLook.of_run(np.random.default_rng(seed), run) for seed in range(300)]
    assert all(TRANSFORMS[run - 1] in look.transforms for look in looks)
    assert np.mean([("flip" if run > 1 else "blur") in look.transforms for look in looks]) == pytest.approx(
        0.2, abs=0.06
    )
    image = np.zeros((200, 300, 3), np.uint8)
    image[40:80, 60:120] = 255
    for look in looks[:5]:
        moved = look.moved(image)
        (rows, columns), (height, width) = np.nonzero(moved[..., 0] > 127), moved.shape[:2]
        shown = Box(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1).scaled(1 / width, 1 / height)
        assert look.box((0.2, 0.2, 0.4, 0.4), width, height) == pytest.approx(shown, abs=0.015)


def test_fog_is_drawn_for_each_series_and_noise_for_each_frame():
    augmentation, image, fogs = Augmentation(np.random.default_rng(0), 1), footage.texture(), []
    for series in range(100):
        first = augmentation(image, LabelledFrame("", 120 * series, series=series))
        fogs.append(augmentation.fog)
        second = augmentation(image, LabelledFrame("", 120 * series + 1, series=series))
        assert (augmentation.fog is fogs[-1], np.array_equal(first, second)) == (True, False)
    densities = [fog.max() for fog in fogs if fog is not None]
    assert (35 < len(densities) < 65, max(densities) <= 0.15) == (True, True)


@pytest.mark.parametrize("name", [name for name in NETWORKS if Preset.of(name).follows_paper])
def test_every_network_builds_and_answers(sequence, tmp_path, name):
    preset = Preset.of(name)
    network = trainer.task_for(Fit("", preset, (sequence,), tmp_path)).build(pretrained=False).eval()
    with torch.no_grad():
        answer = network(torch.zeros(1, 5 if name.startswith("yolo") else 3, 96, 96, dtype=torch.uint8))
    assert answer.shape[1:] == {"yolo": (5, 189), "mosa": (7, 7), "plai": (1, 1)}[name[:4]]


def test_a_yolo_starts_from_an_ultralytics_checkpoint_with_fewer_channels(sequence, tmp_path):
    donor = trainer.task_for(Fit("", Preset.of("yolov8n", "rgb"), (sequence,), tmp_path)).build(pretrained=False).yolo
    del donor.args
    torch.save({"model": donor}, tmp_path / "yolov8n.pt")
    fit = Fit("", Preset.of("yolov8n", "all"), (sequence,), tmp_path, start_from=tmp_path / "yolov8n.pt")
    first = trainer.task_for(fit).build(pretrained=False).yolo.model[0].conv.weight
    assert torch.equal(first[:, :3], donor.model[0].conv.weight)


def test_a_cell_is_smoke_if_it_overlaps_a_box():
    assert np.argwhere(cells_under([Box(0.1, 0.5, 0.2, 0.55)], 7)).tolist() == [[3, 0], [3, 1]]


def test_grad_cam_points_at_what_raised_the_score():
    network = Mosaic("mosaic-b0", Tuning(hidden=5), pretrained=False).eval()
    network.features = lambda channels: torch.nn.functional.avg_pool2d(channels.float(), 32)[:, :1].repeat(
        1, 1280, 1, 1
    )
    for parameter in network.head.parameters():
        torch.nn.init.constant_(parameter, 0.01)
    channels = torch.zeros(1, 3, 320, 640, dtype=torch.uint8)
    channels[..., 64:96, 480:512] = 255
    _, attention = attend(network, channels)
    assert (lies_on(attention, [Box(0.76, 0.22, 0.79, 0.28)]), lies_on(attention, [Box(0.1, 0.2, 0.3, 0.4)])) == (
        True,
        False,
    )


def test_training_stops_seven_epochs_after_its_best_and_keeps_that_one(sequence, tmp_path, monkeypatch):
    def validate(self, network, device):
        snapshots.append(network.head[-1].bias.detach().clone())
        return {"score": -abs(len(snapshots) - 3)}

    snapshots = []
    monkeypatch.setattr(MosaicTask, "validate", validate)
    monkeypatch.setattr(MosaicTask, "loss", lambda self, network, device: network.head[-1].bias.sum())
    fit = Fit(
        "mosaic", Preset.of("mosaic-b0", steps=1, imagenet=False), (sequence,), tmp_path / "a.safetensors", (sequence,)
    )
    process.train_networks([fit])
    assert len(snapshots) == 10
    assert torch.equal(trainer.load_network(fit, fit.weights).head[-1].bias, snapshots[2])


def test_the_search_stays_in_the_papers_ranges_repeats_itself_and_picks_the_best(sequence, tmp_path):
    def score(trial):
        tried.append(trial.preset.tuning)
        trial.curve.write_text(json.dumps({"points": [{"score": trial.preset.tuning.dropout}]}))

    tried, fit = (
        [],
        Fit("mosaic", Preset.of("mosaic-b2", trials=10), (sequence,), tmp_path / "a.safetensors", (sequence,)),
    )
    assert (
        search(fit, score).preset.tuning == search(fit, score).preset.tuning == max(tried, key=lambda one: one.dropout)
    )
    assert tried[:10] == tried[10:]
    assert all(1e-6 <= one.learning_rate <= 1e-4 and one.batch in {8, 16, 32, 64, 128} for one in tried)


@pytest.mark.parametrize(("paper", "shows"), [("a", ["Stage 3: replay", "yolo12n_rgb"]), ("b", ["Rectified", "ROC"])])
def test_a_papers_experiments_end_in_a_report_and_are_not_run_twice(tmp_path, monkeypatch, paper, shows):
    from typer.testing import CliRunner

    from plumewatch.cli import app

    def in_this_process(fits, watcher):
        trained.extend(process.train_networks([fit]) for fit in fits if not fit.weights.exists())

    trained = []
    monkeypatch.setattr("plumewatch.training.recipe.run_fits", in_this_process)
    monkeypatch.setattr("plumewatch.training.models.multichannel_yolo.task.BATCH", 2)
    monkeypatch.setattr("plumewatch.training.models.mosaic_efficientnet.task.EPOCHS", {"small": 1})
    for module in ("task", "search"):
        monkeypatch.setattr(f"plumewatch.training.models.mosaic_efficientnet.{module}.SMALL_BATCH", 2)
    footage.write_labelled(tmp_path / "data/train", ["20260714_A_aa-n", "20260714_B_bb-n"], range(-1, 3))
    footage.write_labelled(tmp_path / "data/val", ["20260714_C_cc-n"], range(-1, 3))
    command = [
        "experiments",
        paper,
        str(tmp_path / "data"),
        "--out",
        str(tmp_path / "out"),
        "--steps=1",
        "--no-imagenet",
    ]
    CliRunner().invoke(app, command, catch_exceptions=False)
    report, count = (tmp_path / f"out/report-{paper}.html").read_text(), len(trained)
    assert all(text in report for text in [*shows, "<svg"])
    CliRunner().invoke(app, command, catch_exceptions=False)
    assert len(trained) == count


def test_experiments_refuse_a_split_that_leaks(tmp_path):
    footage.write_labelled(tmp_path / "train", ["20260714_A_aa-n"], range(3))
    footage.write_labelled(tmp_path / "val", ["20260714_A_bb-n"], range(3))
    assert "leaks the fire 20260714_A" in run("experiments", "a", tmp_path, "--out", tmp_path / "out").stderr


@pytest.mark.parametrize(("network", "decay", "floor"), [("yolov8n", 0.03, 0.005), ("default", 0.05, 0.002)])
def test_the_defaults_settings_do_not_reach_multichannel_yolo(sequence, tmp_path, network, decay, floor):
    task = task_for(Fit("yolo", Preset.of(network), (sequence,), tmp_path))
    assert task.optimiser(torch.nn.Linear(1, 1)).defaults["weight_decay"] == decay
    assert task.averaging_floor == floor
