"""CVAT's XML 1.1, for images and for video."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import groupby, pairwise
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from plumewatch.core.errors import InputError
from plumewatch.vision.datasets.formats.annotations import (
    SMOKE,
    Drawing,
    Exported,
    Files,
    Page,
    ellipse,
    number_in,
    origin_of,
    outline_in,
    size_in,
    turned,
)
from plumewatch.vision.labels.outlines import Outline, between, corners, is_polygon, points, scaled
from plumewatch.vision.labels.records import LabelledFrame, Origin

EDGES = ("xtl", "ytl", "xbr", "ybr")
OUTLINES = {"box", "polygon", "ellipse", "mask"}
MOST_FRAMES = 1_000_000


def read(root: Element) -> list[Page]:
    if root.find("track") is not None or root.find("image") is None:
        return _tracks(root)
    pages = []
    for image in root.findall("image"):
        name = image.get("name", "")
        if not (size := size_in(image)):
            raise InputError(f"the image '{name}' has no width and height")
        drawings = [
            Drawing.of(shape.get("label", ""), partial(_outline, shape, size, name), _group(shape), _origin(shape))
            if shape.tag in OUTLINES
            else Drawing(shape.get("label", ""), (), unread="" if shape.tag == "tag" else shape.tag)
            for shape in image
        ]
        pages.append(Page(name, drawings, size[0] / size[1], image.get("subset", "")))
    return pages


def _tracks(root: Element) -> list[Page]:
    """Frames keep their numbers in the video, whatever step the task took through it."""
    if len(root.findall("meta//task")) > 1:
        raise InputError("it holds the tracks of several tasks. Export each task alone, or as CVAT for images")
    if not (size := size_in(root.find("meta//original_size"))):
        raise InputError("it has no images, and no original_size for tracks")
    first, last = (_whole(root.findtext(f"meta//{edge}_frame"), f"{edge}_frame") for edge in ("start", "stop"))
    stepped = re.search(r"step\s*=\s*([1-9]\d*)", root.findtext("meta//frame_filter") or "")
    step = int(stepped[1]) if stepped else 1
    pages = {frame: Page(frame, [], size[0] / size[1]) for frame in range(first, last + 1, step)}
    deleted: set[int] = set()
    for tag in root.findall("tag"):
        if page := pages.get(_whole(tag.get("frame"), "the frame of a tag")):
            page.drawings.append(Drawing(tag.get("label", ""), ()))
    for number, track in enumerate(root.findall("track")):
        parts = [part for part in track if part.tag != "attribute"]
        if kind := next((part.tag for part in parts if part.tag not in OUTLINES), None):
            # Some releases write a skeleton as a track of tracks.
            drawing = Drawing(track.get("label", ""), (), unread="skeleton" if kind == "track" else kind)
            for frame in pages.keys() & _frames_reached(track, number):
                pages[frame].drawings.append(drawing)
            continue
        shapes = {_whole(shape.get("frame"), f"a frame of track {number}"): shape for shape in parts}
        # CVAT writes every frame of a track, so a gap is a deleted frame. Other tools write the keyframes alone.
        is_dense = any(shape.get("keyframe") == "0" for shape in track)
        for frame, following in pairwise([*sorted(shapes), max(shapes, default=0) + 1]):
            if shapes[frame].get("outside") == "1":
                continue
            if frame not in pages:
                raise InputError(f"track {number} is on frame {frame}, which is not among the task's frames")
            span = range(frame, min(following, last + 1), step)
            deleted.update(span[1:] if is_dense else ())
            for shown in span:
                outline = partial(
                    _on_the_way, shapes[frame], shapes.get(following), (shown - frame) / (following - frame), size
                )
                pages[shown].drawings.append(Drawing.of(track.get("label", ""), outline, str(number)))
    return [page for frame, page in pages.items() if frame not in deleted]


def _frames_reached(track: Element, number: int) -> range:
    """From the first on which any part of it shows to the last."""
    shown = (part.get("frame") for part in track.iter() if part.get("outside") != "1")
    frames = [_whole(frame, f"a frame of track {number}") for frame in shown if frame]
    return range(min(frames, default=0), max(frames, default=-1) + 1)


def _on_the_way(shape: Element, following: Element | None, share: float, size: tuple[float, float]) -> Outline:
    outline = _outline(shape, size, f"frame {shape.get('frame')}")
    if not share or following is None or following.get("outside") == "1":
        return outline
    return between(outline, _outline(following, size, f"frame {following.get('frame')}"), share)


def _whole(text: str | None, what: str) -> int:
    if not 0 <= (number := number_in(text, what)) <= MOST_FRAMES:
        raise InputError(f"{what} is not between 0 and {MOST_FRAMES:,}")
    return int(number)


def _outline(shape: Element, size: tuple[float, float], where: str) -> Outline:
    what = f"a {shape.tag} on {where}"

    def numbers(*names: str) -> list[float]:
        return [number_in(shape.get(name), f"{name} of {what}") for name in names]

    if shape.tag == "polygon":
        parts = re.split(r"[;,]", shape.get("points", "").strip("; "))
        return outline_in([number_in(part, f"a point of {what}") for part in parts], *size, what)
    if shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        return outline_in((left, top, left + width, top + height), *size, what)
    turn = number_in(shape.get("rotation", "0"), f"the rotation of {what}")
    if shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        return outline_in(ellipse(x, y, across, down, turn), *size, what)
    x0, y0, x1, y1 = numbers(*EDGES)
    return outline_in(turned(corners((x0, y0, x1, y1)), turn, ((x0 + x1) / 2, (y0 + y1) / 2)), *size, what)


def _group(shape: Element) -> str | None:
    return None if shape.get("group_id", "0") == "0" else shape.get("group_id")


def _origin(shape: Element) -> Origin:
    return origin_of(shape.findtext("attribute[@name='made_by']"))


def write(pictures: Sequence[Exported]) -> Files:
    """A project with a task for each split. CVAT looks for each picture at `images/<subset>/<name>`."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    ordered = sorted(pictures, key=lambda one: one.name)
    subsets = {split: list(group) for split, group in groupby(ordered, lambda one: one.sequence.split)}
    project = _fill(SubElement(SubElement(root, "meta"), "project"), name=SMOKE, subsets="\n".join(subsets))
    label = _fill(SubElement(SubElement(project, "labels"), "label"), name=SMOKE, type="any")
    made_by = SubElement(SubElement(label, "attributes"), "attribute")
    _fill(made_by, name="made_by", mutable=False, input_type="select", default_value="person", values="\n".join(Origin))
    tasks = SubElement(project, "tasks")
    for task, (subset, members) in enumerate(subsets.items(), 1):
        _fill(SubElement(tasks, "task"), id=task, name=subset, size=len(members), mode="annotation", subset=subset)
        for number, (name, frame, _) in enumerate(members):
            facts = {"id": number, "name": name.removeprefix(f"{subset}/"), "subset": subset, "task_id": task}
            facts |= {"width": frame.width, "height": frame.height}
            _draw(SubElement(root, "image", {key: str(value) for key, value in facts.items()}), frame)
    indent(root)
    yield "annotations.xml", tostring(root, "utf-8", xml_declaration=True)


def _draw(image: Element, frame: LabelledFrame) -> None:
    for mark in frame.marks:
        outline = scaled(mark.outline, frame.width, frame.height)
        if is_polygon(outline):
            shape = SubElement(image, "polygon", points=";".join(f"{x:.3f},{y:.3f}" for x, y in points(outline)))
        else:
            shape = SubElement(image, "box", {edge: f"{at:.3f}" for edge, at in zip(EDGES, outline, strict=True)})
        source = "auto" if mark.by is Origin.MODEL else "manual"
        shape.attrib |= {"label": SMOKE, "source": source, "occluded": "0", "group_id": str(mark.plume)}
        SubElement(shape, "attribute", name="made_by").text = mark.by


def _fill(parent: Element, **children: object) -> Element:
    for tag, text in children.items():
        SubElement(parent, tag).text = str(text)
    return parent
