"""TestDesign's constraint tables, as the rules that a blueprint would hold."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from assembler.blueprint.conditions import id_list
from assembler.errors import InputError, suggestion
from assembler.items.roles import STIMULUS_NAMES
from assembler.items.table import Table

COLUMNS = ("constraint_id", "type", "what", "condition")

_TYPES = {"number": "count", "count": "count", "sum": "sum", "average": "mean", "mean": "mean", "include": "include"}
_TYPES |= dict.fromkeys(("exclude", "not", "notinclude"), "exclude")
_TYPES |= dict.fromkeys(("enemy", "mutuallyexclusive", "xor"), "enemies")
_TYPES |= dict.fromkeys(("allornone", "iif"), "together") | {"order": "order"}
_PASSAGE_WORDS = ("stimulus", "passage", "set", "testlet")
_NAME = r"[^\W\d][\w.]*"


@dataclass
class Constraints:
    rules: list[dict[str, Any]] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    order: list[str] = field(default_factory=list)


def _word(text: str) -> str:
    return text.casefold().replace(" ", "")


def constraints_from(table: Table, stimuli: Table | None) -> Constraints:
    """Rows that are switched OFF are left out. An `order` key that starts with `stimulus.` sorts passages."""
    kinds, units, conditions = table["TYPE"], table["WHAT"], table["CONDITION"]
    names = table.first_of("constraint_id", "constraint")
    switches = table.first_of("onoff")
    bounds = [table[name].numbers if name in table else np.full(len(table), np.nan) for name in ("LB", "UB")]
    found = Constraints()
    for row in range(len(table)):
        if switches is not None and _word(switches.cells[row]) == "off":
            continue
        kind, unit = _TYPES.get(_word(kinds.cells[row])), _word(units.cells[row])
        if kind is None:
            raise kinds.error(row, f"unknown type '{kinds.cells[row]}'", suggestion(kinds.cells[row], _TYPES))
        if unit not in ("item", *_PASSAGE_WORDS):
            raise units.error(row, f"'{units.cells[row]}' is neither Item nor Stimulus", "Write one of the two.")
        if kind == "order":
            found.order.append(("" if unit == "item" else "stimulus.") + conditions.cells[row])
            continue
        rule = {"name": names.cells[row] if names is not None and names.cells[row] else f"C{row + 1}"}
        rule |= {} if unit == "item" else {"unit": "stimulus"}
        try:
            rule |= _measured(kind, conditions.cells[row])
        except InputError as error:
            raise conditions.error(row, error.problem, error.remedy) from None
        if kind in ("count", "sum", "mean"):
            ends = {end: float(values[row]) for end, values in zip(("min", "max"), bounds, strict=True)}
            if np.isnan(list(ends.values())).all():
                raise kinds.error(row, "the constraint has no bounds", "Give LB and UB, or switch it OFF.")
            rule |= {end: value for end, value in ends.items() if not np.isnan(value)}
        found.rules.append(rule)
        found.places.append(f"{table.source}, row {kinds.rows[row]}")
    if stimuli is not None and not any(rule.get("per") == "stimulus" for rule in found.rules):
        _add_passage_bounds(found, stimuli)
    return found


def _measured(kind: str, condition: str) -> dict[str, Any]:
    if kind == "count":
        if _word(condition) in ("", "test", "pertest"):
            return {"count": True}
        if _word(condition) in [f"per{word}" for word in _PASSAGE_WORDS]:
            return {"count": True, "per": "stimulus"}
        return {"count": True, "per": condition} if re.fullmatch(_NAME, condition) else {"count": condition}
    if kind not in ("sum", "mean"):
        return {kind: condition}
    parts = re.fullmatch(rf"({_NAME})\s*(?:,(.+)|\[(.+)\])?", condition, re.DOTALL)
    if parts is None:
        raise InputError(f"cannot read '{condition[:80]}'", "Write COLUMN, or COLUMN[condition].")
    rule = {kind: parts[1]} | ({"where": parts[2] or parts[3]} if parts[2] or parts[3] else {})
    return rule | ({"divide_by": "form"} if kind == "mean" else {})


def _add_passage_bounds(found: Constraints, stimuli: Table) -> None:
    """Without a Per Stimulus row, the passages' own LB and UB columns bound their items."""
    if "LB" not in stimuli or "UB" not in stimuli:
        return
    key = stimuli.key(*STIMULUS_NAMES, "id", "")
    for row, passage in enumerate(key.cells):
        ends = {end: float(stimuli[name].numbers[row]) for end, name in (("min", "LB"), ("max", "UB"))}
        rule = {"name": f"items of {passage}", "count": True, "per": "stimulus", "passages": id_list([passage])}
        found.rules.append(rule | {end: value for end, value in ends.items() if not np.isnan(value)})
        found.places.append(f"{stimuli.source}, row {key.rows[row]}")
