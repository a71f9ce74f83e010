import json
import shutil

import cv2
import numpy as np
import onnx
import pytest

from plumewatch.vision.boxes import Box
from plumewatch.vision.detector import Detector
from plumewatch.vision.errors import ModelError
from plumewatch.vision.frames import Frame
from plumewatch.vision.manifest import SHIPPED_MODELS, Manifest, NetworkFile
from plumewatch.vision.pictures import Picture
from plumewatch.vision.pipeline import ViewState, remember, step
from plumewatch.vision.runtimes import Runtime
from tests.support import footage


def decisions(detector, frames, state=None):
    state, made = state or ViewState(), []
    for frame in frames:
        state, decision = step(detector, state, frame)
        made.append(decision)
    return made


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


def test_both_runtimes_agree(detector):
    other = decisions(Detector(runtime=Runtime.ONNXRUNTIME), fire())
    assert [one.score for one in decisions(detector, fire())] == pytest.approx([one.score for one in other], abs=0.06)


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


def test_the_shipped_weights_are_small_and_say_that_they_are_non_commercial(detector):
    assert sum(file.stat().st_size for file in SHIPPED_MODELS.rglob("*") if file.is_file()) <= 15e6
    assert detector.manifest.licence == "CC-BY-NC-SA-4.0"
