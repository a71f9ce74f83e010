import functools
import itertools
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import onnx
import pytest

from plumewatch.core.errors import ModelError
from plumewatch.vision.channels.memory import Restart
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.imaging.windows import cut_window, window_round
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.manifest import (
    SHIPPED_MODELS,
    Manifest,
    NetworkFile,
    digest_of_model,
    model_folder,
    shipped_models,
)
from plumewatch.vision.inference.runtimes import CudaNetwork, OnnxRuntimeNetwork, Runtime, open_network
from plumewatch.vision.inference.verifier import appearance_of
from plumewatch.vision.pipeline import ViewState, look, remember, step
from plumewatch.vision.recordings.sources import Source
from plumewatch.vision.scan import scan_sources
from plumewatch.vision.simulator.plumes import Plume
from plumewatch.vision.tracking.policy import Policy
from tests.support import footage


def decisions(detector, frames, state=None):
    state, made = state or ViewState(), []
    for frame in frames:
        state, decision = step(detector, state, frame)
        made.append(decision)
    return made


def network_scores(detector, frames):
    """Each frame's best, as the running mean that a model with no rule decides on."""
    return [one.score for one in decisions(detector.under(Policy(0.5)), frames)]


def fire(view=None, minutes=range(-6, 9)):
    return [footage.frame(minute, view) for minute in minutes]


@pytest.mark.parametrize("size", [(640, 360), (1920, 1080)])
def test_a_simulated_fire_opens_one_alarm_on_its_plume(detector, size):
    made = decisions(detector, fire(footage.burning(size)))
    [opened] = [one for decision in made for one in decision.opened]
    assert opened.box.overlaps(footage.round_the_fire())
    assert not any(decision.smoke for decision in made[:6])


def test_a_clear_view_stays_quiet(detector):
    assert not any(decision.smoke for decision in decisions(detector, fire(footage.quiet())))


def test_a_grey_camera_finds_the_fire_too(detector):
    def grey(frame):
        pixels = cv2.cvtColor(cv2.cvtColor(frame.picture.native, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        return Frame(Picture.from_pixels(pixels), frame.time)

    assert any(decision.opened for decision in decisions(detector, map(grey, fire())))


def test_a_fire_that_burns_for_an_hour_stays_one_alarm_and_never_fades(detector):
    made = decisions(detector, fire(minutes=range(-4, 75)))
    assert sum(len(decision.opened) for decision in made) == 1
    assert all(decision.smoke and decision.sources for decision in made[14:])


def test_a_fire_that_has_burnt_for_long_at_start_up_is_found(detector):
    assert any(decision.opened for decision in decisions(detector, fire(minutes=range(40, 50))))


@pytest.mark.parametrize(
    ("size", "worked_at"),
    [
        ((320, 240), (416, 312)),
        ((640, 480), (831, 624)),
        ((1280, 960), (831, 624)),
        ((1280, 720), (960, 540)),
        ((1920, 1080), (960, 540)),
        ((2048, 1536), (1024, 768)),
        ((3840, 2160), (1600, 900)),
    ],
)
def test_larger_frames_are_worked_on_in_more_detail(detector, size, worked_at):
    assert detector.image_of(Picture.from_pixels(np.zeros((*size[::-1], 3), np.uint8))).shape[1::-1] == worked_at


def test_more_pixels_find_a_smaller_plume(detector):
    backdrop = cv2.resize(footage.quiet((1920, 1080)).picture(-5), (3840, 2160))

    def is_found(rise, width):
        def frame(minute):
            image = backdrop.copy()
            Plume((2000, 1300), rise, rise / 2, (215, 215, 215), lifetime=4, seed=3).draw(image, minute)
            shrunk = cv2.resize(image, (width, width * 9 // 16), interpolation=cv2.INTER_AREA)
            return Frame(Picture.from_pixels(shrunk), footage.at(minute))

        return any(decision.opened for decision in decisions(detector, map(frame, range(-9, 10, 2))))

    assert [is_found(8, width) for width in (640, 3840)] == [False, True]
    assert is_found(11, 1920)


def test_a_1080p_views_memory_is_under_ten_megabytes(detector):
    state = ViewState()
    for frame in fire(footage.burning((1920, 1080)), range(0, 12, 2)):
        state = remember(detector, state, frame)
    assert state.memory.size < 10e6


def test_scanning_side_by_side_decides_just_as_single_steps_do(detector, monkeypatch):
    monkeypatch.setattr("plumewatch.vision.scan.usable_cores", lambda: 6)
    views = {"burning": fire(), "quiet": fire(footage.quiet(), range(3)), "late": fire(minutes=range(3, 12))}
    sources = [Source(name, len(frames), frames.__iter__) for name, frames in views.items()]
    scanned = scan_sources(
        detector, sources, print, lambda source, frame, made: (source.name, made.score, made.detections)
    )
    assert list(scanned) == [
        (name, made.score, made.detections) for name, frames in views.items() for made in decisions(detector, frames)
    ]


def test_a_fault_in_one_view_ends_the_scan(detector):
    def failing():
        yield footage.frame(0)
        raise OSError("gone")

    sources = [Source("a", 1, failing), Source("b", 0, lambda: itertools.repeat(footage.frame(0)))]
    with pytest.raises(OSError, match="gone"):
        list(scan_sources(detector, sources, print, lambda *judged: 1))


def test_the_gpus_files_hold_the_same_networks_in_batches(detector):
    state = functools.reduce(functools.partial(remember, detector), fire(minutes=range(-6, 4)), ViewState())
    channels = look(detector, state, footage.frame(4)).channels
    size, folder = detector.manifest.confirm.size, SHIPPED_MODELS / "default"
    window = cut_window(channels, window_round(footage.round_the_fire(), *footage.SIZE), size)
    for files, given, row in [(detector.manifest.screen, channels, ...), (detector.manifest.confirm, window, 4)]:
        session = OnnxRuntimeNetwork(folder / files.gpu_file)._session
        quiet, batched = session.run(None, {"channels": np.stack([np.full_like(given, 128), given])})[0]
        alone = open_network(folder / files.file, Runtime.ONNXRUNTIME)(given)
        assert quiet[row].max() < 0.1 < 0.5 < batched[row].max()
        assert np.abs(batched[row] - alone[row]).mean() < 0.02


def test_the_gpus_path_with_a_cpu_in_its_place_batches_views_and_decides_the_same(detector, monkeypatch):
    def on_the_cpu(self):
        return OnnxRuntimeNetwork._open(self)

    def noted(self, inputs):
        sizes.add(len(inputs))
        return run(self, inputs)

    run, sizes, frames = CudaNetwork._run, set(), fire(minutes=range(-3, 6))
    monkeypatch.setattr("plumewatch.vision.inference.runtimes.CUDA_PROVIDER", "CPUExecutionProvider")
    monkeypatch.setattr("onnxruntime.preload_dlls", lambda: None)
    monkeypatch.setattr(CudaNetwork, "_open", on_the_cpu)
    monkeypatch.setattr(CudaNetwork, "_run", noted)
    batched = Detector(runtime=Runtime.CUDA)
    with ThreadPoolExecutor(5) as threads:
        views = list(threads.map(lambda _: network_scores(batched, frames), range(5)))
    assert views == [pytest.approx(network_scores(detector, frames), abs=0.06)] * 5
    assert max(sizes) > 1


@pytest.mark.skipif(Runtime.AUTO.resolved() is Runtime.CUDA, reason="This machine has a GPU.")
def test_asking_for_a_gpu_without_one_names_what_is_missing():
    with pytest.raises(ModelError, match=r"'cuda' (needs onnxruntime-gpu|cannot start)"):
        Detector(runtime=Runtime.CUDA)


def test_threads_may_make_a_processs_first_calls_at_once():
    script = """
import sys, numpy
from concurrent.futures import ThreadPoolExecutor
from plumewatch.vision.inference.detector import Detector
sys.setswitchinterval(1e-6)
detector = Detector()
blank = numpy.full((len(detector._names), 64, 64), 128, numpy.uint8)
print(len(list(ThreadPoolExecutor(8).map(detector.detect, [blank] * 8))))
"""
    for _ in range(3):
        assert subprocess.check_output([sys.executable, "-c", script], timeout=120, text=True) == "8\n"


def test_both_runtimes_agree(detector):
    other = Detector(runtime=Runtime.ONNXRUNTIME)
    assert network_scores(detector, fire()) == pytest.approx(network_scores(other, fire()), abs=0.06)
    ours, theirs = (decisions(one, fire()) for one in (detector, other))
    assert [one.smoke for one in ours] == [one.smoke for one in theirs]
    first, second = (one[-1].output.describe(footage.round_the_fire()) for one in (ours, theirs))
    assert detector.policy.head.log_odds(first) == pytest.approx(detector.policy.head.log_odds(second), abs=0.3)
    assert appearance_of(first) @ appearance_of(second) > 0.99


def test_a_stream_that_changes_its_size_starts_afresh_though_it_is_worked_on_at_the_same(detector):
    frames = [footage.frame(minute, footage.quiet((640, 480) if minute < 3 else (1280, 960))) for minute in range(6)]
    assert [one.restart for one in decisions(detector, frames)][1:] == [None, None, Restart.NEW_SIZE, None, None]


def test_the_verifier_sees_the_same_place_earlier_though_the_camera_has_slid(detector):
    scene, state = footage.texture(1000, 560), ViewState()
    for minute in range(30):
        image = scene[10:550, minute // 3 : minute // 3 + 960]
        state = remember(detector, state, Frame(Picture.from_pixels(image), footage.at(minute)))
    earlier = state.memory.snapshots[0]
    assert 600 <= footage.at(29).timestamp() - earlier.time_s <= 900
    assert (
        cv2.absdiff(earlier.aligned_with(image), image).mean()
        < 0.5 * cv2.absdiff(Picture.from_bytes(earlier.jpeg).native, image).mean()
    )


def test_a_model_of_the_first_release_keeps_its_identity_and_finds_a_fire(tmp_path):
    folder = footage.write_first_release_model(tmp_path / "old")
    made = decisions(Detector(str(folder)), fire())
    assert digest_of_model(folder) == "68b0a0a2f84e9415c786879abdde9019"
    assert sum(len(one.opened) for one in made) == 1
    assert not any(one.appearances for one in made)


def test_a_step_leaves_its_state_alone_and_a_memory_can_be_rebuilt(detector):
    judged = rebuilt = ViewState()
    for frame in fire(minutes=range(-4, 4)):
        judged, rebuilt = step(detector, judged, frame)[0], remember(detector, rebuilt, frame)
    states = [judged, judged, ViewState(rebuilt.memory, judged.tracker)]
    first, *others = (step(detector, state, footage.frame(4))[1].detections for state in states)
    assert first
    assert others == [first, first]


@pytest.mark.parametrize("size", [(64, 64), (1000, 70), (333, 777)])
def test_any_allowed_shape_is_judged(detector, size):
    frames = [Frame(Picture.from_pixels(footage.texture(*size)), footage.at(minute)) for minute in range(2)]
    assert not decisions(detector, frames)[-1].smoke


def write_constant_yolo(folder, channels, data_model):
    """A fixed-size float network, as Ultralytics exports one, whose score is its input's mean."""
    text = f"""<ir_version: 9, opset_import: ["": 17]>
    yolo (float[1,{channels},64,128] images) => (float[1,5,1] output0)
    <float[1,5,1] box = {{32, 16, 16, 8, 0}}, float[1,5,1] last = {{0, 0, 0, 0, 1}}> {{
        mean = ReduceMean<keepdims = 0>(images)
        score = Mul(mean, last)
        output0 = Add(box, score)
    }}"""
    onnx.save(onnx.parser.parse_model(text), folder / "best.onnx")
    screen = NetworkFile(file="best.onnx", output="yolo")
    Manifest(name="plain", licence="none", data_model=data_model, screen=screen, threshold=0.5).write(folder)
    return str(folder)


@pytest.mark.parametrize("runtime", [Runtime.AUTO, Runtime.ONNXRUNTIME])
def test_a_plain_yolo_runs_behind_the_same_interface(tmp_path, runtime):
    detector = Detector(write_constant_yolo(tmp_path, 5, "rgb-temporal"), runtime)
    [decision] = decisions(detector, [Frame(Picture.from_pixels(np.full((200, 400, 3), 204, np.uint8)), footage.NOON)])
    [found] = decision.detections
    assert found.box == pytest.approx(Box(0.1875, 0.1875, 0.3125, 0.3125))
    assert found.score == pytest.approx(0.8, abs=0.01)


def test_a_five_channel_model_with_a_three_channel_input_names_the_cause(tmp_path):
    with pytest.raises(ModelError, match=r"takes 5 channels.*'rgb' has 3"):
        Detector(write_constant_yolo(tmp_path, 5, "rgb"))


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("manifest.json", None, "cannot be read"),
        ("manifest.json", "{", "not a model's manifest"),
        ("manifest.json", {"data_model": "sepia"}, "data_model.*'sepia'"),
        ("manifest.json", {"screen": {"file": "../x.onnx", "output": "yolo"}}, "screen.file"),
        ("manifest.json", {"rule": None}, "a verifier needs a rule"),
        ("manifest.json", {"rule": {"luck": 1}}, "rule.luck"),
        ("verifier.npz", None, "verifier.npz is missing"),
        ("verifier.npz", "version https://git-lfs", "not a verifier's head"),
        ("mosaic.onnx", None, "mosaic.onnx is missing"),
        ("yolo.onnx", "version https://git-lfs", "not an ONNX model"),
    ],
)
def test_a_broken_model_names_its_fault(tmp_path, file, content, cause):
    path = shutil.copytree(SHIPPED_MODELS / "default", tmp_path / "model") / file
    if isinstance(content, dict):
        content = json.dumps(json.loads(path.read_text()) | content)
    path.write_text(content) if content else path.unlink()
    with pytest.raises(ModelError, match=cause):
        Detector(str(path.parent))


def test_the_shipped_weights_are_small_and_say_that_they_are_non_commercial():
    assert sum(file.stat().st_size for file in SHIPPED_MODELS.rglob("*") if file.is_file()) <= 40e6
    for folder in map(model_folder, shipped_models()):
        assert Manifest.read(folder).licence == "CC-BY-NC-SA-4.0"
        assert "non-commercial" in (folder / "MODEL_CARD.md").read_text()
