"""A table of text cells that remembers where each came from, so that errors can point there."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.errors import InputError, suggestion

MISSING_WORDS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "."})
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '’])\d{3}(\1\d{3})*([.,]\d+)?", re.ASCII)
LOCAL_DATE = re.compile(r"\d{1,2}([./-])(\d{1,2}|[A-Za-z]{3})\1(\d{4}|\d\d)\b(?![./-])")
_TRUTH = {"true": 1.0, "false": 0.0}


def folded(name: str) -> str:
    """A header as it is compared: case and outer spaces do not count."""
    return name.strip().casefold()


def decimal_marks(cells: Iterable[str]) -> frozenset[str]:
    """The marks that these cells use in a way that can only be decimal."""
    plain = (cell for cell in cells if _NUMBER.fullmatch(cell) and not _GROUPED.fullmatch(cell))
    return frozenset(mark for cell in plain for mark in ".," if mark in cell)


def to_number(text: str, marks: frozenset[str] = frozenset(".,")) -> float | None:
    """The number in a cell, NaN for a missing one, and None for text.

    `1,250` is a decimal only where the table shows decimal commas, and `1.250` is one unless it shows them alone.
    """
    text = text.replace("−", "-")
    if text.casefold() in MISSING_WORDS:
        return math.nan
    if not _NUMBER.fullmatch(text):
        return _TRUTH.get(text.casefold())
    if _GROUPED.fullmatch(text) and ("," not in marks if "," in text else marks == {","}):
        return None
    value = float(text.replace(",", "."))
    return value if abs(value) <= limits.LARGEST_NUMBER else None


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: Array
    source: str
    rows: Array
    marks: frozenset[str] = frozenset(".")
    ids: Array | None = None

    def __len__(self) -> int:
        return len(self.cells)

    def error(self, index: int, problem: str, remedy: str) -> InputError:
        row = f", row {self.rows[index]}" if self.rows[index] > 0 else ""
        owner = "" if self.ids is None else f" ({self.ids[index]})"
        return InputError(problem, remedy, f"{self.source}{row}{owner}, column '{self.name}'")

    def refuse(self, faulty: Array, problem: str, remedy: str) -> None:
        """Raise for the first faulty cell. `{}` in the problem stands for its text."""
        if faulty.any():
            first = int(np.argmax(faulty))
            raise self.error(first, problem.replace("{}", self.cells[first][:80]), remedy)

    def take(self, index: Array) -> "Column":
        """The cells at these positions, and a blank for -1."""
        cells = np.append(self.cells, "")[index]
        ids = None if self.ids is None else np.append(self.ids, "not listed")[index]
        return replace(self, cells=cells, rows=np.append(self.rows, 0)[index], ids=ids)

    @cached_property
    def distinct(self) -> tuple[list[str], Array]:
        """The different texts in order of appearance, and each cell's position among them."""
        position = {text: index for index, text in enumerate(dict.fromkeys(self.cells))}
        return list(position), np.fromiter(map(position.__getitem__, self.cells), np.int32, len(self.cells))

    @cached_property
    def _parsed(self) -> list[float | None]:
        return [to_number(text, self.marks) for text in self.distinct[0]]

    @cached_property
    def is_numeric(self) -> bool:
        return None not in self._parsed and any(not math.isnan(value or 0) for value in self._parsed)

    @cached_property
    def is_coded(self) -> bool:
        """Whether it holds codes such as 1.1 and 1.10, which differ although the numbers do not."""
        texts = {text for text in self.distinct[0] if re.fullmatch(r"\d+[.,]\d*[1-9]0*", text)}
        return len({text.rstrip("0") for text in texts}) < len(texts)

    def sortable(self) -> Array:
        """The cells as text, unless they are dates that would sort wrongly as text."""
        texts, codes = self.distinct
        local = np.array([bool(LOCAL_DATE.match(text)) for text in texts])
        self.refuse(local[codes], "the date '{}' has no one order as text", "Write dates as in 2026-03-01.")
        return self.cells

    @property
    def is_remark(self) -> bool:
        """Whether it holds text, and no number at all."""
        return None in self._parsed and all(value is None or math.isnan(value) for value in self._parsed)

    @cached_property
    def blank(self) -> Array:
        return np.isnan(self.numbers) if self.is_numeric else self.cells == ""

    @cached_property
    def numbers(self) -> Array:
        """The cells as numbers, with NaN for missing ones."""
        texts, codes = self.distinct
        if None in self._parsed:
            text = texts[self._parsed.index(None)]
            if _GROUPED.fullmatch(text):
                problem, remedy = "'{}' may hold a thousands separator", "Write the number without one."
            else:
                problem = "'{}' is not a number within ±1e12" if _NUMBER.fullmatch(text) else "'{}' is not a number"
                remedy = "Write a plain number, or leave the cell empty."
            self.refuse(self.cells == text, problem, remedy)
        return np.array(self._parsed, float)[codes]

    @cached_property
    def groups(self) -> dict[str, Array]:
        """The rows that hold each non-blank value or tag. Equal numbers are one value, unless they are codes."""
        texts, codes = self.distinct
        rows_of_text = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        if self.is_numeric and self.is_coded:
            texts = ["" if text.casefold() in MISSING_WORDS else text for text in texts]
        elif self.is_numeric:
            texts = ["" if value is None or math.isnan(value) else f"{value:.15g}" for value in self._parsed]
        found: dict[str, list[Array]] = {}
        for text, rows in zip(texts, rows_of_text, strict=False):
            for tag in split_tags(text):
                found.setdefault(tag, []).append(rows)
        return {tag: parts[0] if len(parts) == 1 else np.sort(np.concatenate(parts)) for tag, parts in found.items()}


def split_tags(text: str, separators: str = ";") -> list[str]:
    return list(dict.fromkeys(tag for part in re.split(f"[{separators}]", text) if (tag := part.strip())))


class Table:
    """Columns of equal length, found by name regardless of case."""

    def __init__(self, columns: Sequence[Column], source: str, notes: Sequence[str] = ()) -> None:
        self.source = source
        self.notes = list(notes)
        self._columns: dict[str, Column] = {}
        for column in columns:
            if self._columns.setdefault(folded(column.name), column) is not column:
                raise InputError(f"two columns are named '{column.name}'", "Rename or remove one.", column.source)

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns.values())

    def __len__(self) -> int:
        return next((len(column) for column in self), 0)

    def __contains__(self, name: str) -> bool:
        return folded(name) in self._columns

    def __getitem__(self, name: str) -> Column:
        if name not in self:
            raise InputError(f"{self.source} has no column '{name}'", suggestion(name, self.names))
        return self._columns[folded(name)]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self]

    def first_of(self, *names: str) -> Column | None:
        return next((self[name] for name in names if name in self), None)

    def key(self, *names: str) -> Column:
        """The column that identifies rows, checked to be full and free of duplicates."""
        column = self.first_of(*names)
        if column is None:
            remedy = f"Name the column of ids '{names[0]}', or give its name as {names[0]} under [columns]."
            raise InputError(f"no column is named '{names[0]}'", remedy, self.source)
        column.refuse(column.cells == "", "the id is empty", "Give the row an id, or delete it.")
        texts, codes = column.distinct
        if len(texts) < len(column):
            again = int(np.argmax(codes != np.arange(len(codes))))
            problem = f"duplicate id '{column.cells[again]}', first seen in row {column.rows[codes[again]]}"
            raise column.error(again, problem, "Give each row its own id.")
        return column

    def labelled(self, ids: Array) -> "Table":
        """The same table, with errors that name each row's id."""
        return Table([replace(column, ids=ids) for column in self], self.source, self.notes)


def text_column(name: str, cells: Iterable[object], source: str) -> Column:
    texts = np.array([str(cell) for cell in cells], dtype=object)
    return Column(name, texts, source, np.zeros(len(texts), int))
