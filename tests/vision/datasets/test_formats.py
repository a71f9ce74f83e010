import io
import json
import tarfile
import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from plumewatch.core.errors import InputError
from plumewatch.vision.channels.data_models import DATA_MODELS
from plumewatch.vision.datasets import archives, splits, versions
from plumewatch.vision.datasets.formats import yolo
from plumewatch.vision.datasets.reader import Options, read_dataset
from plumewatch.vision.datasets.writer import Format, export
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence, Mark, Negative, Origin, Split, Truth
from tests.support import footage

BOX = (0.25, 0.25, 0.5, 0.75)
TRIANGLE = (0.6, 0.6, 0.8, 0.6, 0.7, 0.3)
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg", "width": 640, "height": 360}],
    "annotations": [{"image_id": 1, "category_id": 3, "bbox": [160, 90, 160, 180]}],
    "categories": [{"id": 3, "name": "Smoke"}],
}
VOC = """<annotation><filename>a.jpg</filename><size><width>{}</width><height>{}</height></size><object><name>smoke
</name><bndbox><xmin>160</xmin><ymin>90</ymin><xmax>320.0</xmax><ymax>270</ymax></bndbox></object></annotation>"""
CVAT = """<annotations><image name="a" width="640" height="360">
<box label="smoke" xtl="160" ytl="90" xbr="320" ybr="270"/></image></annotations>"""


@pytest.fixture
def read(tmp_path):
    def reading(files, **options):
        for name, content in ({"images/a.jpg": footage.jpeg()} | files).items():
            (file := tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dataset(tmp_path / "data", tmp_path / "scratch", Options(**options))

    return reading


def labels_of(sequences):
    return sorted(
        (one.site, one.split, frame.at, frame.truth, [mark.outline for mark in frame.marks])
        for one in sequences
        for frame in one.frames
        if frame.is_complete
    )


@pytest.mark.parametrize(
    "files",
    [
        {"labels/a.txt": "0 0.375 0.5 0.25 0.5\n"},
        {"labels/a.txt": "0 0.375 0.5 0.25 0.5 17"},
        {"labels/a.txt": "0 0.375 0.5 0.25 0.5 0.93 17"},
        {"labels/a.txt": "0 0.25 0.25 0.5 0.25 0.5 0.75 0.25 0.75"},
        {"images/A.TXT": "\ufeff\r\n0\t0,375\t0,5\t0,25\t0,5 \r\n\r\n", "README.txt": "Smoke pictures"},
        {"labels/a.txt": "0,0.375,0.5,0.25,0.5"},
        {"labels/a.txt": "0 .1 .1 .1 .1\n1 0.375 0.5 0.25 0.5", "data.yaml": "names: [fire, smoke]"},
        {"labels/a.txt": "0 .1 .1 .1 .1\n1 0.375 0.5 0.25 0.5", "labels/classes.txt": "no smoke\nsmoke\n"},
        {"annotations/train.json": json.dumps(COCO), "notes.json": "[]"},
        {"a.json": json.dumps(COCO).replace("a.jpg", "C:\\\\data\\\\images\\\\A.JPG").encode("utf-16")},
        {"Annotations/a.xml": VOC.format(640, 360)},
        {"Annotations/a.xml": VOC.format(0, 0), "labels/a.txt": "0 0.375 0.5 0.25 0.5", "classes.txt": "smoke"},
        {"annotations.xml": CVAT},
        {"annotations.xml": CVAT.replace("</image>", '<polyline label="cloud" points="1,1;2,2"/></image>')},
        {"boxes/a.txt": "0 0.375 0.5 0.25 0.5"},
        {"Annotations/a.xml": VOC.format(640, 360), "SegmentationClass/a.png": "a mask"},
    ],
)
def test_every_spelling_of_one_box_reads_the_same(read, files):
    [[frame]] = [one.frames for one in read(files)]
    assert (frame.truth, frame.marks) == (Truth.SMOKE, (Mark(1, BOX, Origin.IMPORT),))


def test_a_picture_with_no_label_file_is_unknown_and_one_with_an_empty_file_is_clear(read):
    [sequence] = read({"images/b.jpg": footage.jpeg(), "labels/b.txt": ""})
    assert [frame.truth for frame in sequence.frames] == [Truth.UNKNOWN, Truth.CLEAR]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"labels/a.txt": "0 .5 .5 .1 .1\n0 240 180 160 180"}, "labels/a.txt: line 2 is in pixels"),
        ({"labels/a.txt": "0 0.5 0.5 0.1"}, "labels/a.txt: line 1 must be"),
        ({"labels/a.txt": "0 0.5 x 0.1 0.1"}, "'x', not a number"),
        ({"labels/a.txt": "0 0.5 0.5 0 0.1"}, "line 1 is empty"),
        ({"labels/b.txt": "0 .5 .5 .1 .1"}, "labels/b.txt: it has no picture"),
        ({"labels/a.txt": "0 .5 .5 .1 .1\n1 .5 .5 .1 .1"}, "Say which of them are smoke"),
        ({"labels/a.txt": "0 .5 .5 .1 .1\n1 .5 .5 .1 .1", "classes.txt": "smoke\nwildfire"}, "Say which"),
        ({"labels/a.txt": "0 .5 .5 .1 .1", "cfg/data.yaml": "names: [smokestack]"}, "Say which"),
        ({"images/train/b.jpg": footage.jpeg(), "labels/val/b.txt": "0 .5 .5 .1 .1"}, "val/b.txt: it has no picture"),
        ({"a.xml": "<annotations><meta><task/><task/></meta><track/></annotations>"}, "several tasks"),
        ({"labels/a.txt": "0 .5 .5 .1 .1", "classes.txt": "fire"}, "Say which of them are smoke"),
        ({"x.json": json.dumps(COCO)[:-9]}, "x.json: it is not valid JSON"),
        ({"x.json": "[" * 100_000}, "nested too deeply"),
        ({"x.json": json.dumps(COCO).replace("a.jpg", "b.jpg")}, "b.jpg is missing"),
        ({"x.json": json.dumps(COCO).replace("360", "640")}, "another shape than 640x360"),
        ({"x.json": json.dumps(COCO), "imgs/a.jpg": footage.jpeg()}, "could be"),
        ({"x.json": json.dumps(COCO), "labels/a.txt": ""}, "and so does a.txt, otherwise"),
        ({"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>'}, "a.xml: EntitiesForbidden"),
        ({"images/a.jpg": footage.jpeg()[:300]}, "images/a.jpg: .* damaged"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(read, files, message):
    with pytest.raises(InputError, match=message):
        read(files)


@given(st.text("0123456789 .,;-e\n#naif", max_size=40))
def test_any_yolo_text_is_read_or_refused(text):
    try:
        [page] = yolo.read(text, None, {})
    except InputError:
        return
    assert all(0 <= part <= 1 for drawing in page.drawings for part in drawing.outline)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([json.dumps(COCO), CVAT, VOC.format(640, 360)]), st.data())
def test_a_damaged_label_file_is_read_or_refused(read, tmp_path, text, data):
    start = data.draw(st.integers(0, len(text)))
    damage = data.draw(st.sampled_from(["", "-", "e999", '"', "0", "null", "<"]))
    for old in tmp_path.glob("data/a.*"):
        old.unlink()
    try:
        [sequence] = read({"a.json" if text[0] == "{" else "a.xml": text[:start] + damage + text[start + 1 :]})
    except InputError:
        return
    assert all(box.area > 0 for box in sequence.frames[0].boxes)


def test_a_label_never_lands_on_a_namesake_and_a_tag_is_smoke_without_an_outline(read):
    tag = '<annotations><image name="tagged/c" width="640" height="360"><tag label="smoke"/></image></annotations>'
    files = {
        "images/fire/b.jpg": footage.jpeg(),
        "labels/quiet/b.txt": "",
        "tagged/c.jpg": footage.jpeg(),
        "x.xml": tag,
    }
    assert sorted(frame.truth for one in read(files) for frame in one.frames) == ["unboxed", "unknown", "unknown"]


@pytest.mark.parametrize(
    ("frames", "pictures", "expected"),
    [([0, 1], [1, 2, 3, 4], "SScc"), ([0, 1, 3], [0, 1, 2, 3], "SS.S"), ([0, 1, 2, 3], [0, 1, 3], "SSS")],
)
def test_tracks_stay_on_their_frames_when_those_count_from_one_or_one_was_deleted(tmp_path, frames, pictures, expected):
    boxes = "".join(f'<box frame="{at}" keyframe="0" xtl="1" ytl="1" xbr="9" ybr="9"/>' for at in frames)
    (tmp_path / "annotations.xml").write_text(
        "<annotations><meta><task><start_frame>0</start_frame><stop_frame>3</stop_frame><original_size><width>640"
        f'</width><height>360</height></original_size></task></meta><track label="smoke">{boxes}</track></annotations>'
    )
    for number in pictures:
        (tmp_path / f"frame_{number:04}.jpg").write_bytes(footage.jpeg())
    [one] = read_dataset(tmp_path, tmp_path)
    assert "".join({"smoke": "S", "clear": "c", "unknown": "."}[frame.truth] for frame in one.frames) == expected


def test_a_newer_figlib_folder_is_read_without_its_video(tmp_path):
    root = footage.write_labelled(tmp_path, ["20221116-Willowfire-om-n-mobo-c"], range(2))
    (root / "20221116-Willowfire-om-n-mobo-c/copy.mp4").touch()
    assert [(one.site, one.fires) for one in read_dataset(root, tmp_path)] == [("om", ("20221116-Willowfire",))]


def test_figlib_folders_give_site_fire_onset_and_boxes(tmp_path):
    root = footage.write_labelled(tmp_path / "val", ["20260714_Cork_ch-n-mobo", "20260714_Oak_aa-n"], range(-1, 2))
    [sequence] = read_dataset(root / "20260714_Cork_ch-n-mobo", tmp_path)
    assert (sequence.site, sequence.camera, sequence.fires) == ("ch", "ch-n-mobo-c", ("20260714_Cork",))
    assert [frame.truth for frame in sequence.frames] == [Truth.CLEAR, Truth.UNBOXED, Truth.SMOKE]
    assert sequence.frames[2].boxes[0] == pytest.approx(footage.round_the_fire(), abs=1e-5)
    assert {one.split for one in read_dataset(root, tmp_path)} == {Split.VAL}


@pytest.fixture
def sequence(tmp_path):
    [one] = read_dataset(footage.write_folder(tmp_path / "hill", range(6)), tmp_path)
    labels = [
        {"truth": Truth.CLEAR},
        {"truth": Truth.UNKNOWN, "negatives": (Negative(Box(0.5, 0.5, 0.75, 0.75), "fog", 9),)},
        {"truth": Truth.UNBOXED},
        {"truth": Truth.SMOKE, "marks": (Mark(1, BOX, Origin.PERSON),)},
        {"truth": Truth.SMOKE, "marks": (Mark(1, BOX, Origin.MODEL), Mark(2, TRIANGLE, Origin.PERSON))},
        {"truth": Truth.UNBOXED, "marks": (Mark(1, BOX),)},
    ]
    frames = tuple(frame._replace(**more) for frame, more in zip(one.frames, labels, strict=True))
    return replace(one, name="Hill / <north>", frames=frames, split=Split.VAL)


@pytest.mark.parametrize(("kind", "data_model"), [*((kind, "rgb") for kind in Format), (Format.YOLO, "rgb-temporal")])
def test_an_export_comes_back_the_same_without_unboxed_smoke_and_with_negatives_cropped(
    sequence, tmp_path, kind, data_model
):
    assert export([sequence], tmp_path / "out.zip", kind, data_model) == 4
    whole, crops = read_dataset(tmp_path / "out.zip", tmp_path / "scratch")
    assert labels_of([whole]) == labels_of([sequence])
    assert len(whole.frames) == 3
    assert [(frame.truth, frame.width, frame.height) for frame in crops.frames] == [(Truth.CLEAR, 160, 90)]
    if kind is not Format.YOLO:
        assert whole.frames[2].marks == sequence.frames[4].marks


@pytest.mark.parametrize("data_model", [name for name in DATA_MODELS if name != "rgb"])
def test_a_tiff_holds_every_channel(sequence, tmp_path, data_model):
    export([sequence], tmp_path / "out", Format.YOLO, data_model, lambda one: np.full((9, 16), 5000, np.float32))
    _, pages = cv2.imreadmulti(str(max((tmp_path / "out/images/val/Hill_north").iterdir())), flags=cv2.IMREAD_UNCHANGED)
    count = len(DATA_MODELS[data_model])
    assert np.dstack(pages).shape == (360, 640, count)
    assert f"channels: {count}" in (tmp_path / "out/data.yaml").read_text()


def test_an_export_that_cannot_be_whole_says_why_and_leaves_nothing(sequence, tmp_path):
    with pytest.raises(InputError, match="needs terrain and a calibrated view"):
        export([sequence], tmp_path / "new/out", Format.YOLO, "all")
    sequence.frames[4].path.unlink()
    with pytest.raises(InputError, match="of Hill / <north>: The file cannot be read"):
        export([sequence], tmp_path / "new/out", Format.COCO)
    assert list((tmp_path / "new").iterdir()) == []


@pytest.mark.parametrize(("step", "every"), [(1, 5), (5, 1)])
@pytest.mark.parametrize("kind", list(Format))
def test_a_video_at_every_fifth_frame_keeps_its_labels_on_the_same_frames(tmp_path, kind, step, every):
    video = footage.write_video(
        tmp_path / "clip.mp4", [np.full((96, 128, 3), 8 * index, np.uint8) for index in range(30)]
    )
    boxes = "".join(
        f'<box frame="{frame}" outside="{int(frame == 20)}" xtl="{frame}" ytl="0" xbr="64" ybr="48"/>'
        for frame in (5, 15, 20)
    )
    video.with_suffix(".xml").write_text(
        f"<annotations><meta><task><start_frame>0</start_frame><stop_frame>29</stop_frame><frame_filter>step={step}"
        "</frame_filter><original_size><width>128</width><height>96</height></original_size></task></meta>"
        f'<track label="smoke">{boxes}</track></annotations>'
    )
    first = read_dataset(video, tmp_path / "first", Options(every=every))
    export(first, tmp_path / "out", kind)
    for [one] in (first, read_dataset(tmp_path / "out", tmp_path / "second")):
        shown = {
            round(cv2.imread(frame.file).mean() / 8): [round(box.x0 * 128) for box in frame.boxes]
            for frame in one.frames
        }
        assert shown == {0: [], 5: [5], 10: [10], 15: [15], 20: [], 25: []}


def zipped(path, entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries:
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("name", ["../a.jpg", "/a.jpg", "x/../../a.jpg", "..\\a.jpg", "C:/a.jpg"])
def test_an_archive_stays_in_its_folder(tmp_path, name):
    with pytest.raises(InputError, match="outside its folder"):
        archives.unpack(zipped(tmp_path / "x.zip", [(name, "a")]), tmp_path / "in/here")
    assert list(tmp_path.rglob("*.jpg")) == []


def test_links_bombs_crowds_and_damage_are_refused(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "link.tgz", "w:gz") as archive:
        link = tarfile.TarInfo("a.jpg")
        link.type, link.linkname = tarfile.SYMTYPE, "elsewhere"
        archive.addfile(link, io.BytesIO())
    (tmp_path / "cut.zip").write_bytes(zipped(tmp_path / "whole.zip", [("a", "a")]).read_bytes()[:40])
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 1000)
    monkeypatch.setattr(archives, "MOST_FILES", 2)
    zipped(tmp_path / "bomb.zip", [("a", bytes(10**6))])
    zipped(tmp_path / "crowd.zip", [(name, "") for name in "abc"])
    causes = {
        "link.tgz": "is a link",
        "cut.zip": "not a zip",
        "bomb.zip": "unpacks to more",
        "crowd.zip": "more than 2",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name} cannot be unpacked: .*{cause}"):
            archives.unpack(tmp_path / name, tmp_path / f"{name}-out")


def filmed(name, site, fire="", digest=""):
    return LabelledSequence(name, site, (fire,) * bool(fire), (LabelledFrame(name, 0, digest=digest or name),))


@pytest.mark.parametrize(
    ("other", "reason"), [(filmed("b", "B", "Oak"), "the fire Oak"), (filmed("b", "B", digest="a"), "a picture")]
)
def test_a_leaking_split_is_refused_with_its_reason(other, reason):
    with pytest.raises(InputError, match=rf"leaks {reason}: a \(A\) is in train, and b \(B\) is in val"):
        splits.assign([filmed("a", "A", "Oak"), other], {"b": Split.VAL}, {})


@given(
    st.lists(st.tuples(st.sampled_from("ABCDEF"), st.sampled_from(["", "", "x", "y", "z"])), min_size=1, max_size=20)
)
def test_an_automatic_split_never_leaks_always_trains_and_stays_put(pairs):
    sequences = [filmed(str(index), site, fire) for index, (site, fire) in enumerate(pairs)]
    split = splits.assign(sequences, None, {})
    assert any(one.split is Split.TRAIN for one in split)
    assert all(len({one.split for one in split if fire in one.fires}) <= 1 for fire in "xyz")
    assert splits.assign([*sequences, filmed("new", "G")], None, {one.site: one.split for one in split})[:-1] == split


def test_a_versions_hash_follows_its_content_alone_and_the_diff_names_the_change(sequence):
    one = replace(sequence, frames=tuple(frame._replace(digest=frame.path.name) for frame in sequence.frames))
    moved = replace(one, name="renamed", frames=tuple(frame._replace(file="elsewhere") for frame in one.frames))
    changed = replace(one, frames=(one.frames[0]._replace(truth=Truth.UNKNOWN), *one.frames[1:-1]))
    assert versions.digest_of([one]) == versions.digest_of([moved]) != versions.digest_of([changed])
    assert versions.decode(versions.encode([one])) == (one,)
    assert versions.compare([one], [moved]) == []
    assert versions.compare([one], [changed]) == [versions.Change(one.name, "hill", Split.VAL, Split.VAL, 0, 1, 1)]
