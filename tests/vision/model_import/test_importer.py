import json
import pickle
import sys
import tarfile
import zipfile
from contextlib import closing

import numpy as np
import pytest

from plumewatch.core.errors import ModelError
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.manifest import Manifest
from plumewatch.vision.inference.runtimes import Runtime
from plumewatch.vision.model_import.importer import Claims, bring_in
from plumewatch.vision.pipeline import ViewState, step
from tests.support import footage
from tests.support.devices import WebCamera
from tests.support.networks import constant_network, yolo_rows
from tests.support.processes import needs_extra, run

SQUARE = (1, 3, 1024, 1024)


def like_pyronears(folder):
    """A box in the middle of the upper left quarter of a 16:9 picture, once that is letterboxed."""
    network = constant_network(folder / "best.onnx", yolo_rows((256, 368, 128, 72, 0.8)), SQUARE)
    with tarfile.open(folder / "onnx_cpu.tar.gz", "w:gz") as archive:
        archive.add(network, "best.onnx")
    return folder / "onnx_cpu.tar.gz"


def test_a_letterboxed_yolo_like_pyronears_puts_its_box_in_the_right_place(tmp_path):
    detector = Detector(str(bring_in(str(like_pyronears(tmp_path)), tmp_path / "scratch", Claims())))
    [found] = step(detector, ViewState(), footage.frame(0))[1].detections
    assert (*found.box, found.score) == pytest.approx((0.1875, 0.1875, 0.3125, 0.3125, 0.8), abs=0.01)
    assert detector.manifest.max_pixels == 1024 * 576


def test_a_model_comes_from_a_hub_with_its_licence_and_without_its_pickles(tmp_path):
    content, commit = like_pyronears(tmp_path).read_bytes(), "a" * 40
    siblings = [{"rfilename": name, "size": len(content)} for name in ("best.pt", "onnx_cpu.tar.gz")]
    listing = {"id": "peer/smoke", "sha": commit, "siblings": siblings, "cardData": {"license": "apache-2.0"}}

    def send(handler):
        handler.send_response(200)
        for header in [("ETag", '"1"'), ("X-Repo-Commit", commit), ("Content-Length", len(content))]:
            handler.send_header(*header)
        handler.end_headers()
        handler.wfile.write(content * (handler.command == "GET"))

    with closing(WebCamera()) as hub:
        hub.routes["/api/models/peer/smoke"] = lambda handler: handler.reply(200, json.dumps(listing).encode())
        hub.routes[f"/peer/smoke/resolve/{commit}/onnx_cpu.tar.gz"] = send
        env = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hub"), "PLUMEWATCH_DATA": str(tmp_path / "data")}
        done = run("models", "import", "hf:peer/smoke", env=env)
    assert done.returncode == 0, done.stderr
    [folder] = (tmp_path / "data/models").iterdir()
    assert (Manifest.read(folder).name, Manifest.read(folder).licence) == ("smoke", "apache-2.0")


def test_the_smoke_class_is_found_by_its_name(tmp_path):
    rows = yolo_rows((10, 32, 8, 8, 0.9, 0), (50, 32, 8, 8, 0, 0.7), classes=2)
    network = constant_network(tmp_path / "two.onnx", rows, names="{0: 'fire', 1: 'Smoke'}")
    detector = Detector(str(bring_in(str(network), tmp_path / "scratch", Claims())))
    [found] = step(detector, ViewState(), footage.frame(0))[1].detections
    assert found.box.centre[0] == pytest.approx(50 / 64)


@pytest.mark.parametrize(
    ("answer", "shape", "data_model", "message"),
    [
        (yolo_rows(), (1, 5, 64, 64), "rgb", "takes 5 channels. 'rgb' does not fit: rgb-temporal, rgb-foreground"),
        (yolo_rows(), (1, 5, 64, 64), "", "Say which data model"),
        (yolo_rows(), (1, 64, 64, 3), "", "must take batch x channels"),
        (yolo_rows((9, 9, 9, 9, *[0] * 80), classes=80), (1, 3, 64, 64), "", "80 classes, and none"),
        (np.full((300, 6), 40), (1, 3, 64, 64), "", "without NMS"),
        (np.zeros(1000), (1, 3, 64, 64), "", "neither a grid"),
    ],
)
def test_a_wrong_network_is_refused_with_its_cause(tmp_path, answer, shape, data_model, message):
    with pytest.raises(ModelError, match=message):
        bring_in(
            str(constant_network(tmp_path / "x.onnx", answer, shape)), tmp_path / "s", Claims(data_model=data_model)
        )


@pytest.mark.parametrize(
    ("name", "message"), [("a.pt", "pickle"), ("a.onnx", "not a whole ONNX"), ("a.keras", "not a")]
)
def test_a_pickle_is_never_opened_under_any_name(tmp_path, name, message):
    class Tripwire:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / name).write_bytes(pickle.dumps(Tripwire()))
    with pytest.raises(ModelError, match=message):
        bring_in(str(tmp_path / name), tmp_path / "scratch", Claims())
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "layer", [{"module": "keras.layers", "class_name": "Lambda"}, {"module": "os", "class_name": "X"}]
)
def test_a_keras_file_with_code_in_it_is_refused_before_keras_sees_it(tmp_path, layer):
    with zipfile.ZipFile(tmp_path / "a.keras", "w") as archive:
        archive.writestr("config.json", json.dumps({"class_name": "Sequential", "config": {"layers": [layer]}}))
    with pytest.raises(ModelError, match="could run code"):
        bring_in(str(tmp_path / "a.keras"), tmp_path / "scratch", Claims())


KERAS_MOSAIC = """
import sys, keras, numpy as np
keras.utils.set_random_seed(0)
trunk = keras.applications.EfficientNetB0(weights=None, include_top=False, pooling="avg", input_shape=(96, 160, 3))
model = keras.Sequential([trunk, keras.layers.Dense(20, "relu"), keras.layers.Dense(49, "sigmoid")])
pictures = np.load(sys.argv[1] + "/pictures.npy").astype("float32")
# Untrained, it would answer 0.5 to everything. One pass gives its normalisation the pictures' statistics.
for layer in trunk.layers:
    layer.momentum = 0.0
model(pictures, training=True)
model.save(sys.argv[1] + "/paper.keras")
np.save(sys.argv[1] + "/answers.npy", model(pictures))
"""


@needs_extra("tensorflow")
def test_a_keras_mosaic_gives_the_same_answers_here(tmp_path):
    pictures = np.stack([footage.texture(160, 96, seed) for seed in range(8)])
    np.save(tmp_path / "pictures.npy", pictures)
    made = run("-c", KERAS_MOSAIC, tmp_path, command=[sys.executable])
    assert made.returncode == 0, made.stderr
    done = run("models", "import", tmp_path / "paper.keras", env={"PLUMEWATCH_DATA": str(tmp_path / "data")})
    assert done.returncode == 0, done.stderr
    detector = Detector(str(next((tmp_path / "data/models").iterdir())), Runtime.ONNXRUNTIME)
    ours = np.stack([detector.candidates(picture.transpose(2, 0, 1).copy())[0] for picture in pictures])
    assert ours.std(axis=0).mean() > 0.01
    np.testing.assert_allclose(ours, np.load(tmp_path / "answers.npy").reshape(-1, 7, 7), atol=1e-3)
