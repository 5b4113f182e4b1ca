"""The one table reader and writer: CSV, TSV, spreadsheets and data frames."""

import csv
import io
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Union

import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.errors import InputError, listing, suggestion
from assembler.files.text import PathLike, decode, read_bytes
from assembler.items.table import Column, Table, decimal_marks, folded, to_number

if TYPE_CHECKING:
    import pandas as pd

TableLike = Union[PathLike, "pd.DataFrame", Table]
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe|gesamt", re.IGNORECASE)
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")
_DELIMITERS = [",", ";", "\t", "|"]
_HEAD_ROWS = 50
_SPLIT = "Split the table, or leave out what the run does not need."

Rows = Iterable[tuple[int, Sequence[str]]]


def split_sheet(source: PathLike) -> tuple[Path, str | None]:
    """`bank.xlsx#Items` names one sheet of a workbook."""
    file, _, sheet = str(source).rpartition("#")
    return (Path(file), sheet) if file.lower().endswith(SPREADSHEETS) else (Path(source), None)


def read_table(
    source: TableLike, known: Collection[str], encoding: str | None = None, most: tuple[int, str] | None = None
) -> Table:
    """Read every cell as text. The header is the first row that holds one of the `known` column names.

    `most` is a limit on the rows and a word for them, which spares reading all of a file that is far too long.
    """
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | Path) and hasattr(source, "columns"):
        return _from_frame(source)
    path, sheet = split_sheet(source)
    names = {folded(name) for name in known if name}
    data = read_bytes(path, limits.TABLE_BYTES)
    if path.suffix.lower() in SPREADSHEETS:
        return _from_rows(*_sheet_rows(data, str(path), sheet, names), names, most)
    cells = max(data.count(delimiter.encode()) for delimiter in _DELIMITERS) + data.count(b"\n")
    limits.require(cells, limits.TABLE_CELLS, "cells", _SPLIT, str(path))
    rows = _delimited_rows(decode(data, str(path), encoding), str(path))
    return _from_rows(rows, str(path), names, most)


def _delimited_rows(text: str, source: str) -> Iterator[tuple[int, list[str]]]:
    import clevercsv

    lines = io.StringIO(text, newline="")
    head = [line for line in islice(lines, _HEAD_ROWS) if line.strip()]
    enough = max(8, int(np.searchsorted(np.cumsum(list(map(len, head))), 1200)))  # sniffing is slow
    sample = "".join(head[:enough])[:30_000].replace("\0", "")
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=_DELIMITERS) if sample else None
    delimiter = dialect.delimiter if dialect and dialect.delimiter else ","
    lines.seek(0)
    number = 0
    try:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        for number, row in enumerate(reader, 1):
            yield number, row
    except csv.Error as error:
        remedy = "Close each quoted cell, and double any quote mark inside it."
        raise InputError(
            f"the row cannot be split into cells ({error})", remedy, f"{source}, row {number + 1}"
        ) from None


def _sheet_rows(data: bytes, source: str, sheet: str | None, known: set[str]) -> tuple[Rows, str]:
    import pandas as pd

    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
            limits.require(unpacked, limits.WORKBOOK_UNPACKED_BYTES, "unpacked bytes", "Save it as CSV.", source)
        frames = pd.read_excel(
            io.BytesIO(data), sheet_name=None, engine="calamine", header=None, dtype=str, keep_default_na=False
        )
    except InputError:
        raise
    except Exception as error:  # calamine and zipfile raise many kinds for a damaged file
        raise InputError(f"the workbook cannot be opened ({error})", "Save it again, or as CSV.", source) from None
    sheets = {str(name): frame.fillna("").to_numpy().tolist() for name, frame in frames.items() if frame.size}
    if sheet is not None and sheet not in sheets:
        raise InputError(f"there is no filled sheet '{sheet}'", suggestion(sheet, sheets), source)
    fitting = [name for name, rows in sheets.items() if _named_header(rows[:_HEAD_ROWS], known) is not None]
    chosen = [sheet] if sheet is not None else fitting or list(sheets)
    if len(chosen) > 1:
        remedy = f"Name the sheet after the file, as in '{Path(source).name}#{chosen[0]}'."
        raise InputError(f"several sheets could hold the table: {listing(chosen)}", remedy, source)
    place = f"{source}#{chosen[0]}" if len(sheets) > 1 else source
    return enumerate(sheets[chosen[0]] if chosen else [], 1), place


def _filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _named_header(rows: Sequence[Sequence[str]], known: set[str]) -> int | None:
    """A title can hold a known word too, but it is much narrower than the rows below it."""
    widest = max(map(_filled, rows), default=0)
    for index, row in enumerate(rows):
        width = _filled(row) + (len(row) == widest == 2)  # R leaves the header of its row names empty
        if width * 2 > widest - (width > 1) and any(folded(cell) in known for cell in row):
            return index
    return None


def _from_rows(rows: Rows, source: str, known: set[str], most: tuple[int, str] | None = None) -> Table:
    filled = ((number, row) for number, row in rows if any(map(str.strip, row)))
    head = list(islice(filled, _HEAD_ROWS))
    if not head:
        raise InputError("the table is empty", "Give a header row and a row for each entry.", source)
    start = _named_header([row for _, row in head], known)
    if start is None:
        widest = max(_filled(row) for _, row in head)
        start = next(index for index, (_, row) in enumerate(head) if _filled(row) * 2 > widest)
    header = [_tidy(name) for name in head[start][1]]
    limits.require(_filled(header), limits.TABLE_COLUMNS, "columns", _SPLIT, source)
    body = list(islice(chain(head[start + 1 :], filled), most and int(1.1 * most[0])))
    notes = _drop_footer(body, _filled(header), head[start][0], source)
    if len(header) > 1:
        body = [each for each in body if not _repeats(each[1], header)]
    if most and (len(body) > most[0] or next(filled, None)):
        raise InputError(f"too many {most[1]}: the limit is {most[0]:,}", _SPLIT, source)
    if not body:
        raise InputError("the table has a header but no rows", "Add a row for each entry.", source)
    if all(len(row) == len(header) + 1 and row[-1].strip() for _, row in body[:_HEAD_ROWS]) and len(body) > 1:
        problem = "each row has one cell more than the header"
        raise InputError(problem, "Name the first column, or quote the cells that hold the separator.", source)
    limits.require(len(body) * len(header), limits.TABLE_CELLS, "cells", _SPLIT, source)
    cells = np.full((len(body), len(header)), "", dtype=object)
    for index, (number, row) in enumerate(body):
        if len(row) > len(header) and _filled(row[len(header) :]):
            problem = f"the row has {len(row)} cells, but the header has {len(header)}"
            raise InputError(problem, "Quote the cells that hold the separator.", f"{source}, row {number}")
        cells[index, : len(row)] = row[: len(header)]
    numbers = np.array([number for number, _ in body])
    del body
    return _table(header, cells.T, numbers, source, notes)


def _repeats(row: Sequence[str], header: list[str]) -> bool:
    """Whether it is the header again, as on each printed page."""
    return header[0] in row[0] and all(_tidy(cell) == name for cell, name in zip_longest(row, header, fillvalue=""))


def _drop_footer(body: list[tuple[int, Sequence[str]]], width: int, header_row: int, source: str) -> list[str]:
    """Remove total rows and remarks from the end, and say so."""
    notes = []
    while body:
        number, row = body[-1]
        label = next(cell.strip() for cell in row if cell.strip())
        block = len(body) - 1
        while block > max(0, len(body) - 20) and body[block - 1][0] == body[block][0] - 1:
            block -= 1
        set_apart = body[block][0] - (body[block - 1][0] if block else header_row) > 1 and block > 0
        remark = width > 1 and _filled(row) == 1 and (label.startswith("#") or set_apart and " " in label)
        if not (remark or _TOTAL.fullmatch(label)):
            break
        notes.append(f"{source}, row {number} ('{label[:40]}') was skipped as a total or a remark.")
        body.pop()
    return notes[::-1]


def _tidy(cell: str) -> str:
    cell = cell.replace("\u00a0", " ").replace("\u202f", " ").replace("\u200b", "").strip()
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_START) else cell


def _table(header: list[str], cells: Iterable[Array], rows: Array, source: str, notes: list[str]) -> Table:
    kept: list[tuple[str, Array]] = []
    marks: frozenset[str] = frozenset()
    for position, (name, column) in enumerate(zip(header, cells, strict=True)):
        column = column.copy()
        tidied = {text: _tidy(text) for text in set(column)}
        if any(text != tidy for text, tidy in tidied.items()):
            column[:] = [tidied[text] for text in column]
        if name or any(tidied.values()):
            kept.append((name or (f"column {position + 1}" if kept else ""), column))
            if all(to_number(text) is not None for text in islice(tidied.values(), 200)):
                marks |= decimal_marks(tidied.values())
    return Table([Column(name, column, source, rows, marks) for name, column in kept], source, notes)


def _from_frame(frame: "pd.DataFrame") -> Table:
    import pandas as pd

    limits.require(frame.size, limits.TABLE_CELLS, "cells", _SPLIT)
    if frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(names=frame.index.name or "", allow_duplicates=True)
    columns = []
    for _, series in frame.items():
        codes, values = pd.factorize(series)
        texts = [str(int(value)) if isinstance(value, float) and value.is_integer() else str(value) for value in values]
        columns.append(np.array([*texts, ""], dtype=object)[codes])
    header = [_tidy(str(name)) for name in frame.columns]
    return _table(header, columns, np.arange(1, len(frame) + 1), "the data frame", [])


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets an apostrophe, which `read_table` removes."""

    if path.suffix.lower() in SPREADSHEETS:
        raise InputError("this table is written as CSV", "Give its name the ending .csv.", path.name)

    def inert(cell: object) -> object:
        runs = isinstance(cell, str) and cell.startswith(_FORMULA_START) and to_number(cell) is None
        return f"'{cell}" if runs else cell

    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(map(inert, row) for row in chain([header], rows))
