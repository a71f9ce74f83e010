"""Every parser that we wrote, fed damaged copies of good input. Each reads it, or refuses it by name.

FUZZ_EXAMPLES sets how many for each.
"""

import io
import json
import os
import random
import re
import tarfile
import zipfile
from contextlib import suppress
from datetime import UTC

import openpyxl
import pytest
from django.db import transaction
from PIL import Image
from rest_framework.exceptions import ValidationError

from plumewatch.apps.editor.serializers import LabelsSerializer
from plumewatch.apps.fleet import columns
from plumewatch.apps.fleet.imports import import_fleet
from plumewatch.apps.frames.serializers import CaptureTimeField
from plumewatch.apps.maps.layers import clean_layer
from plumewatch.apps.sources.pyronear import parse_boxes
from plumewatch.core.addresses import check_url, redacted
from plumewatch.core.errors import InputError
from plumewatch.core.tables import read_table
from plumewatch.core.zones import find_zone
from plumewatch.vision.datasets.archives import unpack
from plumewatch.vision.datasets.reader import read_dataset
from plumewatch.vision.geometry.notation import parse_place
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.inference.manifest import MANIFEST, Manifest, model_folder
from plumewatch.vision.recordings.capture_time import capture_time
from tests.support import footage
from tests.vision.datasets.test_formats import COCO, CVAT, VOC

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 150))
NASTY = [
    *b"0 -1 24 60 1e999 -1e999 nan NaN Infinity 1e-320 null true".split(),
    *b'[] {} "" [[]] . ../ % %00 : ; , " < & \\ @ [ ] ('.split(),
    *[b"9" * 30, b"9" * 5000, b"", b" ", b"\0", b"\n", b"\r", b"\xff", b'"\\ud800"', "٣²°".encode(), b"[" * 2000],
]
TOKENS = re.compile(rb'"[^"]*"|-?[\d.]+|\w+|.', re.DOTALL)
FLEET = [
    [
        "site",
        "camera",
        "latitude",
        "longitude",
        "elevation_m",
        "azimuth",
        "fov",
        "timezone",
        "source",
        "url",
        "interval_s",
    ],
    [
        "Ridge",
        "north",
        "40.5",
        "-8",
        "1236",
        "0",
        "60",
        "Europe/Lisbon",
        "snapshot",
        "http://me:pw@127.0.0.1:81/a",
        "30",
    ],
]
POLYGON = {"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1], [0, 0]]]}
LAYER = {"type": "FeatureCollection", "features": [{"geometry": POLYGON, "properties": {"name": "A"}}]}
KEYS = [{"at": 1000, "outline": [0.1, 0.1, 0.2, 0.2]}]
SHEET = {"revision": 0, "sheet": {"plumes": [{"keys": KEYS}], "stretches": [{"first": 1, "last": 2, "says": "clear"}]}}
TRACK = """<annotations><meta><task><size>1</size><start_frame>0</start_frame>
<stop_frame>0</stop_frame><original_size><width>640</width><height>360</height></original_size>
</task></meta>
<track id="0" label="smoke"><polygon frame="0" outside="0" points="1,2;30,4;5,60"/></track></annotations>"""


def damaged(rng, content):
    parts = TOKENS.findall(content)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(parts))
        parts[at] = rng.choice([*rng.sample(NASTY, 4), parts[at] * 2, rng.choice(parts), rng.randbytes(len(parts[at]))])
    return b"".join(parts)[: rng.choice([*[None] * 9, rng.randrange(len(content))])]


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(buffer):
    book = openpyxl.Workbook()
    for row in FLEET:
        book.active.append(row)
    book.save(buffer)


def zipped(buffer, files=None):
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in (files or {"a/b.txt": "smoke", "c.txt": "clear"}).items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def tarred(buffer):
    with tarfile.open(fileobj=buffer, mode="w:xz") as archive:
        archive.addfile(tarfile.TarInfo("a/b.txt"), io.BytesIO())


def with_exif(kind):
    (exif := Image.Exif()).update({274: 6, 306: "2026:07:14 12:00:00"})
    exif.get_ifd(0x8769).update({36867: "2026:07:14 12:00:00", 36881: "+01:00", 37521: "25"})
    return footage.encoded(Image.new("RGB", (64, 64)), kind, exif=exif)


def picture(content, folder):
    (read := Picture.from_bytes(content)).check_whole()
    return capture_time(read.exif, "", UTC), read.reduced(4096)


def fleet(content, folder):
    with transaction.atomic():
        return import_fleet(read_table(content, columns.LAYOUT), preview=True)


def worksheet(content, folder):
    book = zipfile.ZipFile(io.BytesIO(WORKBOOK))
    files = {name: book.read(name) for name in book.namelist()} | {"xl/worksheets/sheet1.xml": content}
    return fleet(written(lambda buffer: zipped(buffer, files)), folder)


def of_file(name, read):
    def parse(content, folder):
        folder.mkdir()
        (folder / "a.jpg").write_bytes(footage.jpeg())
        (folder / name).write_bytes(content)
        return read(folder / name)

    return parse


def labels(name):
    return of_file(name, lambda file: read_dataset(file.parent, file.parent / "scratch"))


def of_text(read):
    return lambda content, folder: read(content.decode(errors="replace"))


def sheet(text):
    with suppress(ValueError, RecursionError):
        text = json.loads(text)
    return LabelsSerializer(data=text).is_valid(raise_exception=True)


WORKBOOK = written(workbook)
PARSERS = {
    "place": (of_text(parse_place), "40.5, -8.25", "40°04'24\"N 8°00'51\"W", "29T 584051 4436000"),
    "file name": (
        of_text(lambda name: capture_time(Image.Exif(), name, UTC)),
        *["192.0.2.7_01_20260619045313183_TIMING.jpg", "A/2026-02-25/001/jpg/18/53/29[M].jpg", "1499546263_+00060.jpg"],
    ),
    "capture time": (of_text(CaptureTimeField().to_internal_value), "2026-07-14T13:05:00.5+01:00", "1784030700.5"),
    "zone": (of_text(find_zone), "Europe/Lisbon"),
    "address": (of_text(lambda url: check_url(url, ["http"]) and redacted(url)), "http://me:pw@[::1]:81/a?pwd=1&b=2"),
    "station's boxes": (of_text(parse_boxes), "[(0.412,0.300,0.455,0.371,0.620),(0,0.500,0.100,1,0)]"),
    "sheet": (of_text(sheet), json.dumps(SHEET)),
    "layer": (
        lambda content, folder: json.dumps(clean_layer(content), allow_nan=False),
        *map(json.dumps, [LAYER, LAYER | {"crs": {"properties": {"name": "EPSG:3857"}}}]),
    ),
    "picture": (picture, with_exif("JPEG"), with_exif("PNG")),
    "camera list": (fleet, "\n".join(map(",".join, FLEET)), WORKBOOK),
    "worksheet": (worksheet, zipfile.ZipFile(io.BytesIO(WORKBOOK)).read("xl/worksheets/sheet1.xml")),
    "coco": (labels("annotations.json"), json.dumps(COCO)),
    "xml labels": (labels("a.xml"), VOC.format(640, 360), CVAT, TRACK),
    "yolo": (labels("a.txt"), "0 0.375 0.5 0.25 0.5 17\n0 0.1 0.1 0.3 0.1 0.2 0.4"),
    "yolo settings": (labels("data.yaml"), "train: .\nnames:\n  0: smoke\nchannels: 3\n"),
    "zip": (of_file("a.zip", lambda file: unpack(file, file.parent / "out")), written(zipped)),
    "tar": (of_file("a.tar.xz", lambda file: unpack(file, file.parent / "out")), written(tarred)),
    "manifest": (
        of_file(MANIFEST, lambda file: Manifest.read(file.parent)),
        (model_folder("default") / MANIFEST).read_text(),
    ),
}


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_is_read_or_refused(name, tmp_path):
    rng, (parse, *samples), crashes = random.Random(name), PARSERS[name], {}
    samples = [sample if isinstance(sample, bytes) else sample.encode() for sample in samples]
    for number, sample in enumerate(samples):
        assert parse(sample, tmp_path / f"whole-{number}")
    for number in range(EXAMPLES):
        content = damaged(rng, rng.choice(samples))
        try:
            parse(content, tmp_path / str(number))
        except (InputError, ValidationError):
            pass
        except Exception as error:
            crashes.setdefault(repr(error)[:40], (repr(error)[:150], content[:300]))
    assert not crashes, "\n".join(map(str, crashes.values()))
