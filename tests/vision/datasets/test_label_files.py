import io
import json

import openpyxl
import pytest

from plumewatch.core.errors import InputError
from plumewatch.vision.datasets.label_files import LabelFiles
from plumewatch.vision.datasets.reader import read_dataset
from plumewatch.vision.labels.records import Truth
from tests.support import footage

BOX = (0.25, 0.25, 0.5, 0.75)
PERCENT = {"x": 25, "y": 25, "width": 25, "height": 50}
SIZE = {"original_width": 640, "original_height": 360}
REGION = SIZE | {"type": "rectanglelabels", "value": PERCENT | {"rectanglelabels": ["Smoke"]}}
LABELME_XML = """<annotation><filename>a.jpg</filename><imagesize><nrows>360</nrows><ncols>640</ncols></imagesize>
<object><name>smoke</name><deleted>1</deleted><polygon><pt><x>1</x><y>1</y></pt><pt><x>9</x><y>9</y></pt></polygon>
</object><object><name>smoke</name><polygon><pt><x>160</x><y>90</y></pt><pt><x>320</x><y>90</y></pt>
<pt><x>320</x><y>270</y></pt><pt><x>160</x><y>270</y></pt></polygon></object></annotation>"""
CVAT_BOX = '<box label="smoke" xtl="160" ytl="90" xbr="320" ybr="270"/>'


def task(*results, image="/data/upload/4/cb0608f6-a.jpg", **more):
    return {"data": {"image": image}, "annotations": [{"result": list(results)} | more]}


def labelme(*shapes, **more):
    return {"shapes": list(shapes), "imagePath": "..\\images\\a.jpg", "imageWidth": 640, "imageHeight": 360} | more


def shape(kind, *points, label="smoke"):
    return {"label": label, "shape_type": kind, "points": points}


def cvat_image(shapes, name="a.jpg", subset=""):
    return f'<image name="{name}" subset="{subset}" width="640" height="360">{shapes}</image>'


def workbook(*rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


@pytest.fixture
def write(tmp_path):
    def written(files, pictures=("images/a.jpg",)):
        for name, content in (dict.fromkeys(pictures, footage.jpeg()) | files).items():
            (file := tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            text = json.dumps(content) if isinstance(content, list | dict) else content
            file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "data"

    return written


def frames_in(root):
    return [frame for one in read_dataset(root, root.parent / "scratch") for frame in one.frames]


def notices_of(root):
    files, notices = sorted(file for file in root.rglob("*") if file.is_file()), []
    LabelFiles(root, files, [file for file in files if file.suffix in {".jpg", ".png"}], [], notices.append).pages()
    return notices


@pytest.mark.parametrize(
    "labels",
    [
        [task(REGION)],
        task(REGION, image="/data/local-files/?d=towers/images/a.jpg"),
        [task(REGION, image="https://bucket.example/2026/a.jpg?signature=x.y")],
        [task(REGION, image="s3://bucket/a.jpg")],
        [{"data": {"url": "a.jpg"}, "completions": [{"result": [REGION]}]}],
        [task({"id": "r", "value": PERCENT}, {"id": "r", "value": PERCENT | {"labels": ["smoke"]}})],
        [task(REGION | {"id": "r"}, {"id": "r", "value": PERCENT | {"choices": ["thin"]}}, {"type": "relation"})],
        [task({"value": {"points": [[25, 25], [50, 25], [50, 75], [25, 75]], "polygonlabels": ["smoke"]}})],
        [task(SIZE | {"value": {"x": 37.5, "y": 50, "radiusX": 12.5, "radiusY": 25, "ellipselabels": ["smoke"]}})],
        [task(SIZE | {"value": {"x": 50, "y": 25, "width": 28.125, "height": 400 / 9, "rotation": 90}})],
        [{"data": {"image": "a.jpg"}, "annotations": [{"result": [REGION]}, {"result": []}]}],
        [{"image": "a.jpg", "id": 1, "annotator": 1, "annotation_id": 7, "label": [SIZE | REGION["value"]]}],
        labelme(shape("rectangle", [320, 270], [160, 90])),
        labelme(shape("polygon", [160, 90], [320, 90], [320, 270], [160, 270]), imageWidth=None),
        labelme(shape("rectangle", [160, 90], [320, 270]), shape("line", [0, 9], [9, 9], label="horizon")),
    ],
)
def test_label_studio_and_labelme_give_the_box_however_it_was_drawn(write, labels):
    [frame] = frames_in(write({"labels/export.json": labels}))
    assert (frame.truth, frame.boxes) == (Truth.SMOKE, (BOX,))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.csv", "MinX,MinY,MaxX,MaxY,Filename\n160,90,320,270,a.jpg"),
        ("b.csv", "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,1280,720,smoke,320,180,640,540"),
        ("b.csv", "filename,width,height,xmin,ymin,xmax,ymax\na.jpg,160,180,160,90,320,270"),
        ("b.csv", "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\nsmoke,160,90,160,180,a.jpg"),
        ("b.csv", "ImageID,LabelName,XMin,XMax,YMin,YMax\na,smoke,0.25,0.5,0.25,0.75\na,cloud,0,1,0,0.1"),
        ("b.csv", "Boxes of July\n\nImage;cx;cy;w;h\nC:\\towers\\a.jpg;0,375;0,5;0,25;0,5\n"),
        ("b.tsv", "path\tx1\ty1\tx2\ty2\nimages/a.jpg\t160\t90\t320\t270"),
        ("b.csv", "file,x0,y0,x1,y1,name\na.jpg,160,90,320,270,Smoke"),
        ("b.csv", "file,x,y,width,height\na.jpg,160,90,160,180"),
        ("b.xlsx", workbook(["Picture", "Left", "Top", "Right", "Bottom"], ["a.jpg", 160, 90, 320, 270])),
        ("a.xml", LABELME_XML),
        (
            "b.xml",
            "<annotations>{}</annotations>".format(
                cvat_image('<ellipse label="smoke" cx="240" cy="180" rx="90" ry="80" rotation="90"/>')
            ),
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_table_or_an_xml_file_gives_the_box_under_any_usual_names(write, name, content):
    [frame] = frames_in(write({name: content}))
    assert (frame.truth, frame.boxes) == (Truth.SMOKE, (BOX,))


@pytest.mark.parametrize(
    ("name", "content", "truth"),
    [
        ("b.json", [task()], Truth.CLEAR),
        ("b.json", [task(was_cancelled=True)], Truth.UNKNOWN),
        ("b.json", [{"data": {"image": "a.jpg"}, "predictions": [{"result": [REGION]}]}], Truth.UNKNOWN),
        ("b.json", [task({"value": {"text": ["a plume on the left"]}})], Truth.UNKNOWN),
        ("b.json", [task({"value": {"choices": ["Smoke"]}})], Truth.UNBOXED),
        ("b.json", [task({"value": {"rle": [0, 1], "brushlabels": ["Smoke"]}})], Truth.UNBOXED),
        ("b.json", [{"image": "a.jpg", "annotator": 1, "annotation_id": 7}], Truth.CLEAR),
        ("b.json", [{"image": "a.jpg", "annotator": 1, "annotation_id": 7, "choice": "Smoke"}], Truth.UNBOXED),
        ("b.json", [{"image": "a.jpg", "annotator": 1, "annotation_id": 7, "seen": "Smoke"}], Truth.UNKNOWN),
        ("a.json", labelme(), Truth.CLEAR),
        ("a.json", labelme(flags={"smoke": True, "fog": False}), Truth.UNBOXED),
        ("a.json", labelme(shape("point", [9, 9])), Truth.UNBOXED),
    ],
)
def test_a_frame_is_clear_only_if_someone_looked_and_marked_no_smoke(write, name, content, truth):
    assert [frame.truth for frame in frames_in(write({name: content}))] == [truth]


def test_a_table_says_nothing_of_the_pictures_that_it_leaves_out(write):
    table = "file,class,xmin,ymin,xmax,ymax\na.jpg,smoke,1,1,9,9\nb.jpg,,,,,\nc.jpg,smoke,,,,"
    frames = frames_in(write({"boxes.csv": table}, [f"{name}.jpg" for name in "abcd"]))
    assert [frame.truth for frame in frames] == ["smoke", "clear", "unboxed", "unknown"]


def test_an_upload_to_label_studio_finds_its_original_under_the_name_that_it_had(write):
    labels = [task(REGION, image="/data/upload/4/cb0608f6-ridge_north_1.jpg")]
    assert [frame.boxes for frame in frames_in(write({"b.json": labels}, ["Ridge north (1).jpg"]))] == [(BOX,)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.json", [task(REGION, image="b.jpg")], "b.json: b.jpg is missing"),
        ("b.json", [task({"value": {"x": "left"}})], "not Label Studio's JSON: task 0.annotations.0.result.0.value.x"),
        ("a.json", labelme({"label": "smoke"}), "not LabelMe's JSON: shapes.0.points"),
        ("b.csv", "file,xmin,ymin,xmax,ymax\na.jpg,1,1,nine,9", "b.csv: xmax on line 2 is 'nine'"),
        ("b.csv", "file,xmin,ymin,xmax,ymax\nb.jpg,1,1,9,9", "b.csv: b.jpg is missing"),
        ("b.csv", "file,xmin,ymin,xmax,ymax\na.jpg,700,1,900,9", "box on line 2 is empty, or lies outside"),
        ("b.csv", "file,xmin,ymin,xmax,ymax\na.jpg,1,1,9,9,9", "Line 2 has more cells"),
        ("b.csv", "file;xmin;ymin;xmax;ymax\na.jpg;1;1;1,200;9", "two readings"),
        ("b.csv", "file;xmin;ymin;xmax;ymax\na.jpg;1,5;1;1.200;9", "xmax on line 2 is '1.200'"),
        ("b.csv", "file,x,y,w,h\na.jpg,.5,.5,.1,.1", "corner or its centre"),
    ],
)
def test_labels_that_are_damaged_or_have_two_readings_stop_the_import(write, name, content, message):
    with pytest.raises(InputError, match=message):
        frames_in(write({name: content}))


def test_every_file_that_may_hold_labels_is_read_or_named(write):
    read = {"labels/a.txt": "", "data.yaml": "names: [smoke]", "README.txt": "Smoke", "train.txt": "images/a.jpg"}
    unread = {"via.json": {"a.jpg": {"regions": []}}, "fires.csv": "camera,started\nridge,noon", "a.pkl": "x"}
    indexes = {f"{number}.idx": "" for number in range(9)}
    [notice] = notices_of(write(read | unread | indexes, ["images/a.jpg", "masks/b.png"]))
    assert notice.endswith("read: 0.idx, 1.idx, 2.idx, a.pkl, fires.csv, masks/b.png, via.json and 6 more.")


def test_label_studios_tasks_that_are_left_out_are_counted(write):
    [skipped, video] = notices_of(write({"b.json": [task(was_cancelled=True), task(image="/data/upload/4/a.mp4")]}))
    assert ("b.json" in skipped, "skipped" in skipped, "video are not read): 1." in video) == (True, True, True)


@pytest.mark.parametrize(
    ("kind", "other"),
    [
        ("skeleton", '<track label="1"><points frame="0" outside="0" points="1,1"/></track>'),
        ("skeleton", '<skeleton frame="0" keyframe="0"><points points="1,1"/></skeleton><skeleton frame="2"/>'),
        ("polyline", '<polyline frame="1" points="1,1;2,2"/>'),
    ],
)
def test_a_cvat_track_that_outlines_nothing_is_left_out_and_named(write, kind, other):
    meta = "<start_frame>0</start_frame><stop_frame>2</stop_frame><original_size width='640' height='360'/>"
    smoke = '<track label="smoke"><box frame="1" xtl="160" ytl="90" xbr="320" ybr="270"/></track>'
    xml = f'<annotations><meta><task>{meta}</task></meta>{smoke}<track label="person">{other}</track></annotations>'
    root = write({"annotations.xml": xml}, [f"frame_{number:06}.jpg" for number in range(3)])
    assert [frame.truth for frame in frames_in(root)] == ["clear", "smoke", "clear"]
    assert notices_of(root) == [f"Left out, since they give no outline: the shapes of 'person' ({kind})."]


@pytest.mark.parametrize("prefix", ["", "{}/"], ids=["as CVAT names them", "as the first release did"])
def test_namesakes_in_a_cvat_project_are_told_apart_by_their_subsets(write, prefix):
    images = "".join(
        cvat_image(shapes, f"{prefix.format(subset)}hill/a.jpg", subset)
        for subset, shapes in [("train", ""), ("val", CVAT_BOX)]
    )
    pictures = ["images/train/hill/a.jpg", "images/val/hill/a.jpg"]
    frames = frames_in(write({"annotations.xml": f"<annotations>{images}</annotations>"}, pictures))
    assert {frame.path.parts[-3]: frame.truth for frame in frames} == {"train": "clear", "val": "smoke"}
