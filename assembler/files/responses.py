"""Response tables."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.errors import InputError, listing
from assembler.files.tables import TableLike, read_table
from assembler.items.responses import MISSING, Responses
from assembler.items.table import Column, Table, folded, to_number

EXAMINEE_NAMES = ("id", "examinee", "person", "")
_TOTAL_NAMES = ("total", "sum", "score", "total score", "total_score", "raw score", "raw_score")


def read_responses(
    source: TableLike, items: Sequence[str] | None = None, missing: Collection[str] = (), extra: Sequence[str] = ()
) -> Responses:
    """The given items that have a column, in the file's order; or else every column but the ids and `extra`."""
    if (plain := _numeric_frame(source, items, missing, extra)) is not None:
        return plain
    table = read_table(source, [*EXAMINEE_NAMES, *(items or ())])
    spelling = {folded(item): item for item in items or ()}
    key = table.first_of(*(name for name in EXAMINEE_NAMES if name not in spelling))
    others = [key, *(table[name] for name in extra)]
    columns = [
        column for column in table if column not in others and (items is None or folded(column.name) in spelling)
    ]
    if items is None:
        columns = _without_extras(columns, table.notes)
    elif unread := [column for column in table if column not in {*others, *columns}]:
        key = _unread(table, unread, key, [item for item in items if item not in table])
    if not columns:
        problem = f"no column is named as an item ({listing(items, 4)})" if items else "there are no item columns"
        raise InputError(problem, "Give a header row of item ids, and a row per examinee.", table.source)
    scores = np.column_stack([_scores(column, missing) for column in columns])
    if len(scores) > 30 and (high := ~(scores == 0).any(0) & (scores.max(0) > 1)).any():
        names = [column.name for column, own in zip(columns, high, strict=True) if own]
        table.notes.append(f"Nobody scored 0 on {listing(names)}. Items' scores should count from 0.")
    examinees = np.arange(1, len(table) + 1).astype(str) if key is None else key.cells
    names = [spelling.get(folded(column.name), column.name) for column in columns]
    return Responses(names, examinees, scores, table.source, {name: _full(table, name) for name in extra}, table.notes)


def _unread(table: Table, unread: list[Column], key: Column | None, absent: list[str]) -> Column | None:
    """Notes the columns that name no item. Gives the column of ids, which may be the first of them."""
    numbered = {to_number(item): item for item in absent}
    for column in unread:
        if (number := to_number(column.name)) is not None and number in numbered:
            problem = f"the column '{column.name}' may be the item '{numbered[number]}'"
            raise InputError(problem, "Write the id in the header as the pool has it.", table.source)
    if key is None and unread[0] is next(iter(table)) and len(unread[0].distinct[0]) == len(table) > 1:
        key = unread.pop(0)
        table.notes.append(f"The column '{key.name}' is taken for the examinees' ids.")
    if unread:
        table.notes.append(f"These columns name no item, and were not read: {listing(each.name for each in unread)}.")
    return key


def _without_extras(columns: list[Column], notes: list[str]) -> list[Column]:
    """With no list of items to go by, names, remarks and a total score must not pass for items."""
    extras = {column: "text" for column in columns if column.is_remark}
    extras |= {column: "a total" for column in columns if folded(column.name) in _TOTAL_NAMES}
    if len(extras) * 2 >= len(columns):  # such as answers that are not scored yet
        return columns
    notes += [f"The column '{column.name}' was left out as {what}." for column, what in extras.items()]
    return [column for column in columns if column not in extras]


def _full(table: Table, name: str) -> Array:
    column = table[name]
    column.refuse(np.isnan(column.numbers), "the value is missing", "Give every examinee one.")
    return column.numbers


def _is_score(values: Array) -> Array:
    return (values >= 0) & (values < limits.CATEGORIES) & (np.floor(values) == values)


def _scores(column: Column, missing: Collection[str]) -> Array:
    texts, codes = column.distinct
    numeric_codes = {to_number(code) for code in missing} - {None}
    parsed = [to_number(text) for text in texts]
    absent = [text in missing or value in numeric_codes for text, value in zip(texts, parsed, strict=True)]
    values = np.where(absent, np.nan, [np.inf if value is None else value for value in parsed])
    faulty = ~(_is_score(values) | np.isnan(values))
    if faulty.any():
        value = values[faulty][0]
        fault = "negative" if value < 0 else "fractional" if np.isfinite(value) and value % 1 else "not a score"
        remedy = "Score items 0, 1, .. Name codes for missing with --missing, and the item columns with --items."
        column.refuse(faulty[codes], f"'{{}}' is {fault}", remedy)
    found = np.unique(values[~np.isnan(values)])
    if len(found) > 1 and _looks_like_a_code(found):
        remedy = (
            f"If it marks a missing response, add --missing {found[-1]:g}; if it is a score, number the scores 0, 1, .."
        )
        column.refuse((values == found[-1])[codes], "'{}' stands far above the item's other scores", remedy)
    return np.nan_to_num(values, nan=MISSING).astype(np.int8)[codes]


def _looks_like_a_code(scores: Array) -> bool:
    """7, 8 or 9 above a gap, as in 0, 1, 2, 9; or anything far above 0 and 1."""
    return (
        scores[-1] >= 7
        and scores[:-1].tolist() == [0, 1]
        or scores[-1] in (7, 8, 9)
        and scores[0] < 7
        and scores[scores < 7].max() <= 4
    )


def _numeric_frame(
    source: Any, items: Sequence[str] | None, missing: Collection[str], extra: Sequence[str]
) -> Responses | None:
    """A data frame of clean numbers needs no trip through text. Anything else takes the path that explains faults."""
    if not hasattr(source, "dtypes") or missing or extra or items is not None or not source.size:
        return None
    names = [str(name).strip() for name in source.columns]
    distinct = {*map(folded, names)}
    if any(kind.kind not in "biuf" for kind in source.dtypes) or len(distinct - {*EXAMINEE_NAMES, *_TOTAL_NAMES}) < len(
        names
    ):
        return None
    values = source.to_numpy(np.float32, na_value=np.nan)
    if not (_is_score(values) & (values < 7) | np.isnan(values)).all() or not (values == 0).any(0).all():
        return None
    scores = np.ascontiguousarray(np.fmax(values, MISSING).astype(np.int8))
    return Responses(names, source.index.to_numpy(), scores, "the data frame")
