"""Pascal VOC's XML: one file for each picture."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from plumewatch.vision.datasets.formats.annotations import Drawing, Page, number_in, outline_in, size_in

EDGES = ("xmin", "ymin", "xmax", "ymax")


def read(root: Element, picture: Path, measure: Callable[[], tuple[int, int]]) -> list[Page]:
    """Edges are taken as they stand. VOC itself counts from 1, but most tools that write it count from 0."""
    width, height = size_in(root.find("size")) or measure()
    drawings = []
    for number, one in enumerate(root.findall("object"), 1):
        edges = [number_in(one.findtext(f"bndbox/{edge}"), f"{edge} of object {number}") for edge in EDGES]
        drawings.append(
            Drawing.of(one.findtext("name", ""), partial(outline_in, edges, width, height, f"object {number}"))
        )
    return [Page(picture, drawings, width / height)]
