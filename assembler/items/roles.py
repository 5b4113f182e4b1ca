"""Which column of a pool means what."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from assembler.errors import InputError, suggestion
from assembler.items.table import Column, Table, folded

ID_NAMES = ("id", "item", "item_id", "")
STIMULUS_NAMES = ("stimulus", "stid")
_ALIASES = {"id": ID_NAMES, "stimulus": STIMULUS_NAMES, "c": ("c", "g")}
_GENERAL = ("id", "abilities", "guess", "slip", "gate", "probs", "stimulus", "enemies")
_IRT = re.compile(r"model|[abcdgu]|(a|b|d|ak|par)\d{1,2}")
_LOCATION = re.compile(r"b|d|[bd]\d+|par\d+")


class Roles:
    """The columns that have a meaning, after the user's `[columns]` and the default names."""

    def __init__(self, table: Table, given: Mapping[str, Any], model_abilities: Sequence[str] = ()) -> None:
        self._by_role: dict[str, Column] = {}
        self.q_matrix = self._q_matrix(table, given.get("abilities"), model_abilities)
        taken = [*self.q_matrix.values(), *(table[name] for name in _names(given, "attributes"))]
        for key, name in given.items():
            role = "c" if folded(key) == "g" else folded(key)
            if role in ("attributes", "fill") or role == "abilities" and not isinstance(name, str):
                continue
            if role not in _GENERAL and not _IRT.fullmatch(role):
                known = [*_GENERAL, "attributes", "fill", "model", "a", "b", "c", "u", "d"]
                raise InputError(f"unknown key '{key}' under [columns]", suggestion(key, known))
            if not isinstance(name, str):
                raise InputError(f"'{key}' under [columns] is not text", "Give the column's name in quotes.")
            self._by_role[role] = table[name]
        taken += self._by_role.values()
        free = Table([column for column in table if column not in taken], table.source)
        irt = [name for name in map(folded, free.names) if _IRT.fullmatch(name)]
        # Without a location parameter, columns such as `model` or `a` are plain attributes.
        has_irt = any(map(_LOCATION.fullmatch, [*irt, *self._by_role]))
        for role in [*_GENERAL, *(("c" if name == "g" else name for name in irt) if has_irt else ())]:
            column = free.first_of(*_ALIASES.get(role, (role,)))
            if column is not None and not (role == "abilities" and self.q_matrix):
                self._by_role.setdefault(role, column)
        if has_irt and "c" in irt and "g" in irt and "c" not in map(folded, given):
            remedy = "Keep one, or list the other under [columns] attributes."
            raise InputError("both 'c' and 'g' give the guessing parameter", remedy, table.source)
        self.has_irt = has_irt

    @staticmethod
    def _q_matrix(table: Table, listed: object, model_abilities: Sequence[str]) -> dict[str, Column]:
        spelling = {folded(name): name for name in model_abilities}
        if isinstance(listed, list | tuple):
            return {spelling.get(folded(str(name)), str(name)): table[str(name)] for name in listed}
        if listed is not None or "abilities" in table:
            return {}
        return {spelling[folded(column.name)]: column for column in table if folded(column.name) in spelling}

    def get(self, role: str) -> Column | None:
        return self._by_role.get(role)

    def __contains__(self, role: str) -> bool:
        return role in self._by_role

    def __getitem__(self, role: str) -> Column:
        return self._by_role[role]

    def numbered(self, prefix: str, first: int = 1) -> list[Column]:
        """The columns `prefix1`, `prefix2`, .. in order."""
        numbers = sorted(int(role[len(prefix) :]) for role in self._by_role if re.fullmatch(prefix + r"\d+", role))
        numbers = [number for number in numbers if number >= first]
        for expected, number in enumerate(numbers, first):
            if number != expected or f"{prefix}{number}" not in self:
                remedy = "Add the column, or list those that are no parameters under [columns] attributes."
                raise InputError(
                    f"there is a column {prefix}{number} but no {prefix}{expected}", remedy, self["id"].source
                )
        return [self[f"{prefix}{number}"] for number in numbers]

    def of(self, column: Column) -> str:
        if column in self.q_matrix.values():
            return "ability"
        return next((role for role, holder in self._by_role.items() if holder is column), "attribute")


def _names(given: Mapping[str, Any], key: str) -> list[str]:
    names = given.get(key, [])
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InputError(f"'{key}' under [columns] is not a list of names", f'Write {key} = ["A", "B"].')
    return list(names)
