"""The item pool: ids, attributes, passages and enemies."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.errors import InputError, suggestion
from assembler.items.irt import IrtItems
from assembler.items.irt_layouts import irt_items
from assembler.items.roles import ID_NAMES, STIMULUS_NAMES, Roles
from assembler.items.table import Column, Table, split_tags, text_column

NO_STIMULUS = ("", "N/A", "NA")


class Pool:
    """One row per item. `columns` is a blueprint's `[columns]`; `abilities` names possible Q-matrix columns."""

    def __init__(
        self,
        table: Table,
        columns: Mapping[str, Any] | None = None,
        abilities: Sequence[str] = (),
        stimuli: Table | None = None,
    ) -> None:
        limits.require(len(table), limits.ITEMS, "items", "Leave out the items that cannot be used.", table.source)
        self.given_columns = dict(columns or {})
        key = item_key(table, self.given_columns)
        self.ids: list[str] = key.cells.tolist()
        self.position = {item: index for index, item in enumerate(self.ids)}
        self.table = _filled(table.labelled(key.cells), self.given_columns.get("fill", {}))
        self.roles = Roles(self.table, self.given_columns | {"id": key.name}, abilities)
        self.stimuli = stimuli
        self.passages, self.passage_of = self._passages()
        self.enemies = self._enemies()

    def __len__(self) -> int:
        return len(self.ids)

    def index(self, item: str) -> int:
        if item not in self.position:
            raise InputError(f"{self.table.source} has no item '{item}'", suggestion(item, self.ids))
        return self.position[item]

    def indices(self, items: Iterable[str]) -> Array:
        return np.array([self.index(item) for item in items], dtype=np.int64)

    def names(self, indices: Iterable[int]) -> list[str]:
        return [self.ids[index] for index in indices]

    @property
    def column_roles(self) -> dict[str, str]:
        return {column.name: self.roles.of(column) for column in self.table}

    @cached_property
    def abilities(self) -> list[tuple[str, ...]]:
        """The names of the abilities that each item taps."""
        if "abilities" in self.roles:
            texts, codes = self.roles["abilities"].distinct
            tags = [tuple(split_tags(text)) for text in texts]
            return [tags[code] for code in codes]
        tapped: list[tuple[str, ...]] = [() for _ in self.ids]
        for name, column in self.roles.q_matrix.items():
            marks = np.nan_to_num(column.numbers)
            column.refuse(~np.isin(marks, (0, 1)), "a Q-matrix cell holds '{}'", "Write 0 or 1.")
            for item in np.flatnonzero(marks):
                tapped[item] += (name,)
        return tapped

    @property
    def ability_names(self) -> list[str]:
        """For a pool without a model, where nothing else would catch a slip of the pen."""
        names = list(self.roles.q_matrix or dict.fromkeys(name for own in self.abilities for name in own))
        spelling = {name.casefold(): name for name in reversed(names)}
        for name in names if "abilities" in self.roles else []:
            parts = split_tags(name.casefold(), ",")
            if spelling[name.casefold()] != name or len(parts) > 1 and any(part in spelling for part in parts):
                problem = f"'{name}' would be an ability of its own"
                faulty = np.array([name in own for own in self.abilities])
                self.roles["abilities"].refuse(faulty, problem, "Split abilities by ';', and spell each one way.")
        return names

    def irt(self, scaling: float = 1.0) -> IrtItems | None:
        return irt_items(self.roles, len(self), scaling) if self.roles.has_irt else None

    @cached_property
    def attributes(self) -> Table:
        """What a condition can name: each column, each role, and the columns of the item's passage."""
        columns = list(self.table)
        for role in ("id", "stimulus", "abilities"):
            if role in self.roles:
                columns = [column for column in columns if column.name.casefold() != role]
                columns.append(self.roles[role] if self.roles[role].name.casefold() == role else self._alias(role))
        if self.roles.q_matrix and "abilities" not in self.table:
            columns.append(text_column("abilities", map(";".join, self.abilities), self.table.source))
        named = Table(columns, self.table.source)
        columns += [column.take(self.passage_of) for column in self._passage_columns if column.name not in named]
        return Table(columns, self.table.source)

    def _alias(self, role: str) -> Column:
        return replace(self.roles[role], name=role)

    @cached_property
    def passage_attributes(self) -> Table:
        """What a condition on passages can name: their own columns, and those that all their items agree on."""
        source = self.stimuli.source if self.stimuli else f"{self.table.source} (by passage)"
        own = Table(self._passage_columns, source)
        columns = [column for column in own if column.name.casefold() not in ("id", *STIMULUS_NAMES)]
        columns += [text_column(name, self.passages, source) for name in ("id", *STIMULUS_NAMES)]
        named = Table(columns, source)
        member = np.flatnonzero(self.passage_of >= 0)
        example = np.full(len(self.passages), -1)
        example[self.passage_of[member]] = member
        for column in self.table:
            shared = column.cells[member] == column.cells[example[self.passage_of[member]]]
            if column.name not in named and shared.all():
                columns.append(column.take(example))
        return Table(columns, source)

    @cached_property
    def _passage_columns(self) -> list[Column]:
        if self.stimuli is None:
            return []
        if "stimulus" not in self.roles:
            remedy = "Name its column of passage ids 'stimulus', or give that role under [columns]."
            raise InputError("passages are listed, but no item names one", remedy, self.table.source)
        key = self.stimuli.key(*STIMULUS_NAMES, self.roles["stimulus"].name, "id", "")
        row_of = {passage: row for row, passage in enumerate(key.cells)}
        known = np.array([passage in row_of for passage in self.passages] + [True])
        remedy = f"Add it to {self.stimuli.source}, or correct the id."
        self.roles["stimulus"].refuse(~known[self.passage_of], "unknown passage '{}'", remedy)
        rows = np.array([row_of[passage] for passage in self.passages], dtype=np.int64)
        return [column.take(rows) for column in self.stimuli.labelled(key.cells)]

    def _passages(self) -> tuple[list[str], Array]:
        column = self.roles.get("stimulus")
        if column is None:
            return [], np.full(len(self), -1)
        texts, codes = column.distinct
        number = {text: index for index, text in enumerate(text for text in texts if text not in NO_STIMULUS)}
        return list(number), np.array([number.get(text, -1) for text in texts])[codes]

    def _enemies(self) -> list[tuple[int, int]]:
        column = self.roles.get("enemies")
        pairs: set[tuple[int, int]] = set()
        for item in [] if column is None else np.flatnonzero(column.cells != "").tolist():
            assert column is not None
            for name in split_tags(column.cells[item], ";" if column.cells[item] in self.position else ";,"):
                if name in self.position:
                    pairs.add((min(item, self.position[name]), max(item, self.position[name])))
                elif name not in NO_STIMULUS:
                    raise column.error(item, f"unknown item id '{name}'", suggestion(name, self.ids))
        return sorted(pair for pair in pairs if pair[0] != pair[1])


def item_key(table: Table, columns: Mapping[str, Any]) -> Column:
    named = columns.get("id")
    return table.key(table[named].name) if isinstance(named, str) else table.key(*ID_NAMES)


def joined(table: Table, extra: Table, columns: Mapping[str, Any]) -> Table:
    """The pool with the columns of an attribute table, matched on id. Rows for other items are passed over."""
    key = item_key(table, columns)
    extra_key = extra.key(*ID_NAMES[:-1], key.name, "")
    row_of = {item: row for row, item in enumerate(extra_key.cells)}
    rows = np.array([row_of.get(item, -1) for item in key.cells])
    key.refuse(rows < 0, f"item '{{}}' has no row in {extra.source}", "Add the row, or correct the id.")
    added = []
    for column in extra:
        if column is not extra_key and column.name not in table:
            added.append(column.take(rows))
        elif column is not extra_key:
            problem = f"'{{}}' differs from the column of the same name in {extra.source}"
            own = table[column.name]
            own.refuse(own.cells != column.cells[rows], problem, "Rename or remove one of the two columns.")
    return Table([*table, *added], table.source, table.notes + extra.notes)


def _filled(table: Table, fill: object) -> Table:
    if not isinstance(fill, dict) or not all(isinstance(value, str | int | float) for value in fill.values()):
        raise InputError("'fill' under [columns] is not a table of values", "Write fill = {column = 0}.")
    values = {table[name]: str(value) for name, value in fill.items()}
    columns = [
        replace(column, cells=np.where(column.blank, values[column], column.cells)) if column in values else column
        for column in table
    ]
    return Table(columns, table.source, table.notes)
