"""Exports, as other people's programs read them.

Datumaro is run by the Python that DATUMARO_PYTHON names, so that it need not share this project's packages.
"""

import json
import os
import sys
from dataclasses import replace

import pytest
from defusedxml import ElementTree

from plumewatch.vision.datasets.reader import read_dataset
from plumewatch.vision.datasets.writer import Format, export
from plumewatch.vision.labels.records import Mark, Split, Truth
from tests.support import footage
from tests.support.processes import needs_extra, run

BOX, TRIANGLE = (0.25, 0.25, 0.5, 0.75), (0.6, 0.6, 0.8, 0.6, 0.7, 0.3)
IN_PIXELS = [[], [[160, 90, 320, 270]], [[160, 90, 320, 270], [384, 108, 512, 216]]]
EXPECTED = {"train": IN_PIXELS, "val": IN_PIXELS}

DATUMARO = """
import json, sys
import datumaro
found = {}
for item in sorted(datumaro.Dataset.import_from(*sys.argv[1:]), key=lambda item: item.id):
    assert item.media.data.shape == (360, 640, 3)
    boxes = {tuple(map(round, (x, y, x + w, y + h))) for x, y, w, h in (one.get_bbox() for one in item.annotations)}
    found.setdefault(item.subset, []).append(sorted(boxes))
print(json.dumps(found))
"""
ULTRALYTICS = """
import json, sys
from ultralytics.data import YOLODataset
from ultralytics.data.utils import check_det_dataset
from ultralytics.utils.ops import xywhn2xyxy
data, found = check_det_dataset(sys.argv[1]), {}
for split in ("train", "val"):
    labels = YOLODataset(img_path=data[split], data=data, augment=False).labels
    found[split] = [xywhn2xyxy(one["bboxes"], *one["shape"][::-1]).round().tolist() for one in labels]
print(json.dumps(found))
"""


@pytest.fixture
def exported(tmp_path):
    [hill] = read_dataset(footage.write_folder(tmp_path / "hill", range(3)), tmp_path)
    marks = [(), (Mark(1, BOX),), (Mark(1, BOX), Mark(2, TRIANGLE))]
    frames = tuple(
        frame._replace(truth=Truth.SMOKE if drawn else Truth.CLEAR, marks=drawn)
        for frame, drawn in zip(hill.frames, marks, strict=True)
    )

    def written(kind):
        export([replace(hill, frames=frames, split=split) for split in (Split.TRAIN, Split.VAL)], tmp_path / kind, kind)
        return tmp_path / kind

    return written


def printed(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_cvat_finds_each_picture_of_a_project_under_its_subset(exported):
    folder = exported(Format.CVAT)
    root = ElementTree.parse(folder / "annotations.xml").getroot()
    joined = {folder / "images" / one.get("subset") / one.get("name") for one in root.findall("image")}
    assert (len(joined), joined) == (6, set(folder.rglob("*.jpg")))
    assert root.findtext("meta/project/subsets").split("\n") == ["train", "val"]


@pytest.mark.skipif("DATUMARO_PYTHON" not in os.environ, reason="DATUMARO_PYTHON names no Python that has Datumaro.")
@pytest.mark.parametrize(("kind", "reader"), [(Format.CVAT, "cvat"), (Format.COCO, "coco_instances")])
def test_datumaro_reads_every_picture_split_and_outline(exported, kind, reader):
    assert printed(run("-c", DATUMARO, exported(kind), reader, command=[os.environ["DATUMARO_PYTHON"]])) == EXPECTED


@needs_extra("ultralytics")
def test_ultralytics_reads_every_picture_split_and_outline(exported, tmp_path):
    (config := tmp_path / "ultralytics/Ultralytics").mkdir(parents=True)
    (config / "Arial.ttf").touch()
    env = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(config.parent)}
    done = run("-c", ULTRALYTICS, exported(Format.YOLO) / "data.yaml", command=[sys.executable], env=env, cwd=tmp_path)
    assert printed(done) == EXPECTED
