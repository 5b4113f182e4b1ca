"""The tables that users of R's CDM and GDINA write from a fit. Patterns are matched by label, never by position."""

import re
from collections.abc import Sequence

import numpy as np

from assembler import limits
from assembler.arrays import Array, all_patterns
from assembler.errors import InputError
from assembler.files.tables import TableLike, read_table
from assembler.items.abilities import AbilityModel
from assembler.items.diagnostic import gates_in
from assembler.items.pool import Pool
from assembler.items.table import Column, Table

_LABEL = re.compile(r"[AXP]?\(?([01]+)\)?", re.IGNORECASE)
_EXPORTS = 'Write fit$probitem or fit$item from CDM, or coef(fit, "LCprob") or coef(fit, "gs") from GDINA.'
_REORDER = "Give the Q-matrix of the fit, with its abilities in the same order."
Estimate = Array | dict[str, object]
"""P(correct) for each pattern of the item's abilities, or its guess, slip and gate."""


def _levels(label: str, count: int) -> tuple[int, ...] | None:
    """A spreadsheet turns 001 into 1, so bare digits are filled up from the left."""
    found = _LABEL.fullmatch(label)
    digits = (
        "" if found is None else found[1].zfill(count if label.isdecimal() and (label == "0" or label[0] == "1") else 0)
    )
    return tuple(map(int, digits)) if len(digits) == count else None


def _chances(column: Column) -> Array:
    inside = (column.numbers > -1e-9) & (column.numbers < 1 + 1e-9)
    column.refuse(~inside, "the probability '{}' is outside 0..1", "Give a number from 0 to 1.")
    return column.numbers.clip(0, 1)


def _rows(table: Table, pool: Pool) -> list[Array]:
    """The rows of each item of the pool."""
    key = table.first_of("item", "id", "")
    if key is None:
        raise InputError("no column holds the item ids", "Write the table with its row names.", table.source)
    rows = {item: np.flatnonzero(key.cells == item) for item in pool.ids}
    absent = np.array([not len(rows[item]) for item in pool.ids])
    pool.roles["id"].refuse(absent, f"item '{{}}' has no row in {table.source}", "Make the ids agree.")
    return list(rows.values())


def read_estimates(source: TableLike, pool: Pool, order: Sequence[str], kind: str | None) -> list[Estimate]:
    """`order` has the abilities as the fit's Q-matrix had them."""
    table = read_table(source, ["item", "skillcomb", "slip"])
    if "skillcomb" in table:
        return [
            _from_patterns(table, rows, own, order)
            for rows, own in zip(_rows(table, pool), pool.abilities, strict=True)
        ]
    if "partype" in table:
        raise InputError("these are effects, not probabilities", _EXPORTS, table.source)
    table.key("item", "id", "")
    guess = table.first_of("guess", "guessing")
    if guess is not None:
        if "type" not in table and kind not in ("dina", "dino"):
            remedy = 'Add --kind dina or --kind dino. For any other model, write coef(fit, "LCprob").'
            raise InputError("guess and slip alone do not say which model was fitted", remedy, table.source)
        gates = gates_in(table["type"]) if "type" in table else ["or" if kind == "dino" else "and"] * len(table)
        guesses, slips = _chances(guess), _chances(table["slip"])
        return [{"guess": guesses[row], "slip": slips[row], "gate": gates[row]} for (row,) in _rows(table, pool)]
    columns = {levels: _chances(column) for column in table if (levels := _levels(column.name, len(order)))}
    if not columns or max(len(name) for name in table.names if _LABEL.fullmatch(name)) < len(order):
        raise InputError(f"this is not a table of estimates for {len(order)} abilities", _EXPORTS, table.source)
    profiles, values = np.array(list(columns)), np.column_stack(list(columns.values()))
    return [
        _from_profiles(profiles[:, [order.index(name) for name in own]], values[row], f"{table.source} ({item})")
        for (row,), own, item in zip(_rows(table, pool), pool.abilities, pool.ids, strict=True)
    ]


def _from_patterns(table: Table, rows: Array, own: Sequence[str], order: Sequence[str]) -> Array:
    labels, digits = table["skillcomb"], sorted(own, key=order.index)
    if "nessskill" in table:
        names, cell = table["nessskill"], table["nessskill"].cells[rows[0]]
        if cell != "-".join(digits) and set(cell.split("-")) <= set(order):
            raise names.error(rows[0], f"the fit has '{cell}', but the Q-matrix has '{'-'.join(digits)}'", _REORDER)
    patterns = [_levels(label, len(own)) for label in labels.cells[rows]]
    if None in patterns:
        raise labels.error(rows[patterns.index(None)], f"the label does not fit {len(own)} abilities", _REORDER)
    place = f"{table.source}, row {labels.rows[rows[0]]}"
    if len(set(patterns)) < 2 ** len(own):
        raise InputError(
            f"the item has {len(set(patterns))} of its {2 ** len(own)} patterns", "Write the whole table.", place
        )
    return _from_profiles(
        np.array(patterns)[:, [digits.index(name) for name in own]], _chances(table["prob"])[rows], place
    )


def _from_profiles(patterns: Array, values: Array, place: str) -> Array:
    """A pattern that the fit ruled out takes the best chance among those that it includes."""
    limits.require(2 ** patterns.shape[1], limits.ITEM_PATTERNS, "patterns in one item", "Tap fewer abilities.", place)
    table = []
    for wanted in all_patterns([2] * patterns.shape[1]):
        same, lower = values[(patterns == wanted).all(1)], values[(patterns <= wanted).all(1)]
        if len(same) and np.ptp(same) > 1e-3:
            raise InputError("the item's chances depend on abilities that it does not tap", _REORDER, place)
        if not len(same) and len(set(wanted)) == 1:
            raise InputError("no column has all of the item's abilities, or none", "Write the whole table.", place)
        table.append(same[0] if len(same) else lower.max(initial=values.min()))
    return np.array(table)


def read_profiles(source: TableLike, order: Sequence[str]) -> AbilityModel:
    """Labels down the first column, as CDM has them, or along the header, as GDINA does."""
    table = read_table(source, ["class.prob", "x"])
    first, weights = next(iter(table)), table.first_of("class.prob", "probability", "prob", "x")
    if weights is None:
        columns = [column for column in table if _LABEL.fullmatch(column.name)]
        if len(table) > 1 or not columns:
            remedy = 'Write fit$attribute.patt from CDM, or extract(fit, "posterior.prob") of one group from GDINA.'
            raise InputError("this is not a table of profiles' probabilities", remedy, table.source)
        labels, chances = [column.name for column in columns], np.concatenate([_chances(each) for each in columns])
    else:
        labels, chances = first.cells.tolist(), _chances(weights)
    profiles = [_levels(label, len(order)) for label in labels]
    if None in profiles or max(map(len, labels)) < len(order) or len(set(profiles)) < len(profiles):
        problem = f"the labels are not distinct profiles of {len(order)} abilities"
        raise InputError(problem, "Write the table with its row names, such as 010.", table.source)
    return AbilityModel.from_profiles(order, np.array(profiles), chances, table.source)
