"""`forms.csv` and `result.json`."""

import os
from pathlib import Path

import msgspec
import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.errors import InputError
from assembler.files.tables import TableLike, read_table, write_table
from assembler.files.text import PathLike, read_bytes, refuse_outside
from assembler.items.roles import ID_NAMES
from assembler.items.table import folded, to_number
from assembler.results import FORMAT_VERSION, Result

FormsLike = TableLike | Result
_RESULT_BYTES = 1_000_000_000


class _Versioned(msgspec.Struct):
    format_version: int


def read_result(source: PathLike | Result) -> Result:
    """A stored `result.json`, or the one in a folder."""
    if isinstance(source, Result):
        return source
    refuse_outside(Path(source))
    path = Path(source) / "result.json" if os.path.isdir(source) else Path(source)
    data = read_bytes(path, _RESULT_BYTES).removeprefix(b"\xef\xbb\xbf")
    try:
        if (version := msgspec.json.decode(data, type=_Versioned).format_version) > FORMAT_VERSION:
            raise InputError(
                f"the result has format version {version}", "Upgrade form-assembler to read it.", str(path)
            )
        return msgspec.json.decode(data, type=Result)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        remedy = "Give the result.json that `assemble --out` wrote."
        raise InputError(f"this is not a result ({error})", remedy, str(path)) from None


def is_result(source: FormsLike) -> bool:
    stored = isinstance(source, str | Path) and (os.path.isdir(source) or Path(source).suffix.lower() == ".json")
    return stored or isinstance(source, Result)


def read_forms(source: FormsLike) -> dict[int, list[str]]:
    """The item ids of each form in order, by form number, from a table or a result."""
    return {number: list(items) for number, items in read_positions(source).items()}


def read_positions(source: FormsLike) -> dict[int, dict[str, float]]:
    """The same with each item's position, since a table may list only some of a form."""
    if is_result(source):
        result = read_result(source)  # type: ignore[arg-type]
        if not result.forms:
            raise InputError(f"the result holds no forms: its status is {result.status}", "Give one that does.")
        return {form.number: {item: at for at, item in enumerate(form.items, 1)} for form in result.forms}
    table = read_table(source, ID_NAMES)
    ids = table.first_of(*ID_NAMES)
    if ids is None:
        raise InputError("no column is named 'id'", "Give the columns form, position and id.", table.source)
    ids.refuse(ids.cells == "", "the id is empty", "Give the row an id, or delete it.")
    numbers: Array = np.ones(len(ids))
    places: Array = np.full(len(ids), np.nan)
    if "form" in table:
        column = table["form"]
        column.refuse(column.cells == "", "the form is missing", "Give each row its form's number.")
        numbered = any(to_number(text) is not None for text in column.distinct[0])
        numbers = column.numbers if numbered else np.unique(column.cells, return_inverse=True)[1] + 1.0
        column.refuse(~(numbers >= 1) | (numbers % 1 != 0), "'{}' is not a form's number", "Number the forms 1, 2, ..")
        limits.require(numbers.max(), limits.FORMS, "forms", "Number the forms 1, 2, ..", table.source)
    if "position" in table:
        places = table["position"].numbers
    forms: dict[int, dict[str, float]] = {}
    for row in np.lexsort((places, numbers)).tolist():
        form = forms.setdefault(int(numbers[row]), {})
        if ids.cells[row] in form:
            raise ids.error(
                row, f"'{ids.cells[row]}' is twice in one form", "Remove a row, or number the forms in a column 'form'."
            )
        form[ids.cells[row]] = len(form) + 1 if np.isnan(places[row]) else float(places[row])
    return forms


def form_header(result: Result) -> list[str]:
    own = ["form", "position", "id"]
    return own + [f"pool {name}" if folded(name) in own else name for name in result.attribute_names]


def write_forms(result: Result, folder: Path) -> None:
    rows = (
        [form.number, position, item, *result.attributes[item]]
        for form in result.forms
        for position, item in enumerate(form.items, 1)
    )
    write_table(folder / "forms.csv", form_header(result), rows)
    data = msgspec.json.encode(result)
    (folder / "result.json").write_bytes(msgspec.json.format(data, indent=1) if len(data) < 5_000_000 else data)
