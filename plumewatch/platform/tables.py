"""Reads a CSV file as people save it: any usual separator, a title above the header, empty rows."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from plumewatch.vision.errors import InputError

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 30


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    """By column; an empty cell is left out."""


def read_rows(text: str, columns: Mapping[str, str], required: Collection[str]) -> Iterator[Row]:
    """`columns` takes each accepted heading, in lower case with underscores, to its column. Others are ignored."""
    lines = text.splitlines(keepends=True)
    try:
        start, separator, header = _find_header(lines, columns, required)
        reader = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True, strict=False)
        for raw in reader:
            cells, line = [tidy(cell) for cell in raw], start + 1 + reader.line_num
            if not any(cells) or _columns_of(cells, columns) == header:
                continue
            if any(cells[len(header) :]):
                raise InputError(f"Line {line} has more cells than the header. Quote any that holds '{separator}'.")
            yield Row(line, {name: cell for name, cell in zip(header, cells, strict=False) if name and cell})
    except csv.Error as error:
        raise InputError(f"The file is not valid CSV: {error}.") from error


def tidy(cell: str) -> str:
    """One spelling for text that looks the same: plain single spaces, composed accents, ordinary digits."""
    return " ".join(unicodedata.normalize("NFKC", cell).split())


def _find_header(
    lines: list[str], columns: Mapping[str, str], required: Collection[str]
) -> tuple[int, str, list[str | None]]:
    candidates = [
        (index, separator, _columns_of(next(csv.reader([line], delimiter=separator, skipinitialspace=True)), columns))
        for index, line in enumerate(lines[:HEADER_WITHIN_LINES])
        for separator in SEPARATORS
    ]
    start, separator, header = max(candidates, key=lambda found: sum(map(bool, found[2])), default=(0, ",", []))
    if missing := [name for name in required if name not in header]:
        raise InputError(f"The header lacks {', '.join(missing)}. It needs {', '.join(required)}.")
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"The header has two columns for {repeated[0]}.")
    return start, separator, header


def _columns_of(headings: list[str], columns: Mapping[str, str]) -> list[str | None]:
    return [columns.get(re.sub(r"[\W_]+", "_", heading.lower()).strip("_")) for heading in headings]
