"""Boxes in a CSV or xlsx table, one to a row. No standard names the columns, so the usual names are all taken."""

import re
from collections.abc import Callable, Collection
from functools import partial

from plumewatch.core.errors import InputError
from plumewatch.core.tables import Layout, Row, read_table
from plumewatch.vision.datasets.formats.annotations import SMOKE, Drawing, Page, number_in, outline_in
from plumewatch.vision.datasets.formats.yolo import MOST_OVERHANG

SUFFIXES = {".csv", ".tsv", ".xlsx"}
_SPELLINGS = {
    "filename": "filename file_name file image img picture image_name imagename img_name image_file image_filename",
    "path": "path filepath file_path image_path imagepath img_path image_url",
    "image_id": "image_id imageid img_id id_image",
    "class": "class class_name classname label_name labelname category category_name",
    "label": "label labels",
    "class_id": "class_id classid label_id category_id",
    "track": "track track_id",
    "xmin": "xmin x_min minx min_x left xtl bbox_x bbox_left bbox_xmin box_x",
    "ymin": "ymin y_min miny min_y top ytl bbox_y bbox_top bbox_ymin box_y",
    "xmax": "xmax x_max maxx max_x right xbr bbox_xmax",
    "ymax": "ymax y_max maxy max_y bottom ybr bbox_ymax",
    "x_center": "x_center x_centre xcenter center_x centre_x centerx cx xc",
    "y_center": "y_center y_centre ycenter center_y centre_y centery cy yc",
    "box_width": "box_width bbox_width bbox_w box_w w",
    "box_height": "box_height bbox_height bbox_h box_h h",
    "image_width": "image_width imagewidth img_width img_w",
    "image_height": "image_height imageheight img_height img_h",
} | {name: name for name in ("name", "x", "y", "x0", "y0", "x1", "y1", "x2", "y2", "width", "height")}
LAYOUT = Layout({spelling: column for column, all_of in _SPELLINGS.items() for spelling in all_of.split()}, ())
PICTURE_COLUMNS, CLASS_COLUMNS = ("filename", "path", "image_id", "name"), ("class", "label", "name", "class_id")
CORNERS = [("xmin", "ymin", "xmax", "ymax"), ("x1", "y1", "x2", "y2"), ("x0", "y0", "x1", "y1")]
BOXES = CORNERS + [
    (*place, *size)
    for place in (("xmin", "ymin"), ("x_center", "y_center"), ("x1", "y1"), ("x0", "y0"), ("x", "y"))
    for size in (("box_width", "box_height"), ("width", "height"))
]


def read(content: bytes, measure: Callable[[str], tuple[int, int]]) -> list[Page] | None:
    """None for a table of something else. A row with a picture and no box is a tag, or else says that it is clear."""
    rows, columns = list[Row](), set[str]()
    try:
        for row in read_table(content, LAYOUT):
            rows.append(row)
            columns |= row.cells.keys()
    except InputError:
        if _box_columns(columns) or re.search(rb"(?i)x_?min|min_?x", content[:4000].replace(b"\0", b"")):
            raise
    if not (edges := _box_columns(columns)):
        return None
    _refuse_two_readings(rows, edges)
    named_by = next(name for name in PICTURE_COLUMNS if name in columns)
    classed_by = next((name for name in CLASS_COLUMNS if name in columns - {named_by}), None)
    boxes = [[_number(row, edge) for edge in edges] if row.cells.keys() & set(edges) else [] for row in rows]
    is_relative = all(number <= MOST_OVERHANG for box in boxes for number in box)
    if is_relative and edges[0] == "x":
        raise InputError("x and y could be a box's corner or its centre. Name them left and top, or cx and cy")
    pages: dict[str, Page] = {}
    for row, box in zip(rows, boxes, strict=True):
        if not (name := row.cells.get(named_by)):
            raise InputError(f"line {row.line} names no picture")
        label = row.cells.get(classed_by or "")
        if not any(box):
            pages.setdefault(name, Page(name)).drawings.extend([Drawing(label, ())] if label else [])
            continue
        box = _corners(box, edges)
        stated = _stated_size(row, box, edges)
        width, height = (1, 1) if is_relative else stated or measure(name)
        page = pages.setdefault(name, Page(name, [], stated[0] / stated[1] if stated and not is_relative else None))
        outline = partial(outline_in, box, width, height, f"the box on line {row.line}")
        page.drawings.append(Drawing.of(label or ("" if classed_by else SMOKE), outline, row.cells.get("track")))
    return list(pages.values())


def _box_columns(columns: Collection[str]) -> tuple[str, ...] | None:
    is_named = any(name in columns for name in PICTURE_COLUMNS)
    return next((edges for edges in BOXES if is_named and all(edge in columns for edge in edges)), None)


def _corners(box: list[float], edges: tuple[str, ...]) -> list[float]:
    if edges in CORNERS:
        return box
    x, y, width, height = box
    if edges[0] == "x_center":
        x, y = x - width / 2, y - height / 2
    return [x, y, x + width, y + height]


def _stated_size(row: Row, box: list[float], edges: tuple[str, ...]) -> tuple[float, float] | None:
    """Of the picture that was labelled. A plain width and height can be that, or the box's own."""
    is_plain = "image_width" not in row.cells
    sides = ("width", "height") if is_plain else ("image_width", "image_height")
    if sides[0] in edges or not all(side in row.cells for side in sides):
        return None
    width, height = (_number(row, side) for side in sides)
    is_the_boxes = is_plain and abs(box[2] - box[0] - width) <= 1 and abs(box[3] - box[1] - height) <= 1
    return (width, height) if width > 0 and height > 0 and not is_the_boxes else None


def _refuse_two_readings(rows: list[Row], edges: tuple[str, ...]) -> None:
    """1,250 is a fraction only if the table's other numbers show its mark to be the decimal one."""
    for mark in ",.":
        cells = [(row, edge, text) for row in rows for edge in edges if mark in (text := row.cells.get(edge, ""))]
        if cells and all(re.fullmatch(r"[1-9][.,]\d{3}", text) for _, _, text in cells):
            row, edge, text = cells[0]
            raise InputError(f"{edge} on line {row.line} is '{text}', which has two readings. Use no thousands mark")


def _number(row: Row, column: str) -> float:
    return number_in(row.cells.get(column, "").replace(",", "."), f"{column} on line {row.line}")
