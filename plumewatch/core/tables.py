"""Tables as people save them: CSV with any usual separator, or xlsx; a title above the header; empty rows."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from plumewatch.core.errors import InputError

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 30
MOST_UNPACKED, MOST_COLUMNS, MOST_LINES = 256 * 2**20, 200, 1_100_000
FORMULA_STARTS = ("=", "+", "-", "@")

Lines = Iterator[tuple[int, list[str]]]


class CellError(InputError):
    """A form shows the reason beside the field that has the column's name."""

    def __init__(self, column: str, reason: str) -> None:
        super().__init__(f"{column}: {reason}")
        self.column, self.reason = column, reason


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    """By column; an empty cell is left out."""
    cleared: frozenset[str] = frozenset()
    """Columns that someone emptied on purpose, on a form."""
    ignored: tuple[str, ...] = ()
    """The headings of its cells that are of no known column."""


@dataclass(frozen=True)
class Layout:
    headings: Mapping[str, str]
    """Takes each accepted heading, in lower case with underscores, to its column. Others are ignored."""
    required: Collection[str]
    verbatim: Collection[str] = ()

    def columns_of(self, cells: Sequence[str]) -> list[str | None]:
        return [self.headings.get(re.sub(r"[\W_]+", "_", tidy(cell).lower()).strip("_")) for cell in cells]

    def row(self, line: int, pairs: Iterable[tuple[str | None, str]]) -> Row:
        cells = {name: cell if name in self.verbatim else tidy(cell) for name, cell in pairs if name and cell.strip()}
        return Row(line, cells)


def read_table(content: bytes, layout: Layout, encoding: str = "utf-8-sig") -> Iterator[Row]:
    """Of several separators or sheets, the one whose header fits best is read."""
    try:
        readings = _sheets(content) if content.startswith(b"PK\x03\x04") else _separations(content, encoding)
        tops = [(list(islice(lines, HEADER_WITHIN_LINES)), lines) for lines in readings]
        headers = [
            (layout.columns_of(cells), cells, chain(top[at + 1 :], rest))
            for top, rest in tops
            for at, (_, cells) in enumerate(top)
        ]
        header, headings, lines = max(headers, key=lambda found: sum(map(bool, found[0])), default=([], [], chain()))
        if missing := [name for name in layout.required if name not in header]:
            raise InputError(f"The header lacks {', '.join(missing)}. It needs {', '.join(layout.required)}.")
        if repeated := [name for name in header if name and header.count(name) > 1]:
            raise InputError(f"The header has two columns for {repeated[0]}.")
        for line, cells in lines:
            if any(map(str.strip, cells[len(header) :])):
                raise InputError(
                    f"Line {line} has more cells than the header. Quote any cell that holds the separator."
                )
            if any(map(str.strip, cells)) and layout.columns_of(cells) != header:
                unread = (
                    tidy(said) for name, said, cell in zip(header, headings, cells, strict=False) if cell and not name
                )
                yield replace(layout.row(line, zip(header, cells, strict=False)), ignored=tuple(filter(None, unread)))
    except csv.Error as error:
        raise InputError(f"The file is not valid CSV: {error}.") from error


def tidy(cell: str) -> str:
    """One spelling for text that looks the same, and without the mark that `as_text` adds."""
    plain = " ".join(unicodedata.normalize("NFKC", cell).split())
    return plain[1:] if plain.startswith("'") and plain[1:].startswith(FORMULA_STARTS) else plain


def as_text(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell


def _separations(content: bytes, encoding: str) -> list[Lines]:
    try:
        text = content.decode(encoding)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"The file is neither xlsx nor text in {encoding}. Save it as xlsx or CSV UTF-8.") from error

    def lines(separator: str) -> Lines:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        return ((reader.line_num, cells) for cells in reader)

    return [lines(separator) for separator in SEPARATORS]


def _sheets(content: bytes) -> list[Lines]:
    import openpyxl

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MOST_UNPACKED:
            raise InputError("The workbook unpacks to over 256 MiB.")
        book = openpyxl.load_workbook(io.BytesIO(content), data_only=True, read_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()
        sheets = [list(islice(sheet.values, MOST_LINES)) for sheet in book.worksheets if sheet.sheet_state == "visible"]
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise InputError("The file is not an xlsx workbook that can be read.") from error
    return [_spelt(rows) for rows in sheets]


def _spelt(rows: list[Any]) -> Lines:
    for line, row in enumerate(rows, 1):
        yield line, ["" if cell is None else str(cell) for cell in row[:MOST_COLUMNS]]
