"""An item as its category probabilities given a latent state: the form that every response model reduces to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from assembler.arrays import Array, draw_categories
from assembler.items.abilities import AbilityModel

NO_TABLE = np.ones((1, 1))
"""The table of an item that is not scored: one category, which says nothing."""


@dataclass(frozen=True, eq=False)
class ItemTables:
    """For each item, the abilities that it taps and a table of their patterns by its score categories."""

    model: AbilityModel
    scopes: list[tuple[int, ...]]
    tables: list[Array]

    def __len__(self) -> int:
        return len(self.tables)

    def categories(self, item: int) -> int:
        return self.tables[item].shape[1]

    def given(self, item: int, states: Array, columns: Sequence[int] | None = None) -> Array:
        """Category probabilities for each row of `states`, whose columns are the abilities listed (default: all)."""
        return self.tables[item].take(pattern_numbers(self.model, self.scopes[item], states, columns), 0)

    def draw(self, item: int, states: Array, rng: np.random.Generator) -> Array:
        patterns = pattern_numbers(self.model, self.scopes[item], states)
        return draw_categories(self.tables[item], patterns, rng)

    def softened(self, floor: float) -> "ItemTables":
        """The same items with no probability of 0, so that a likelihood can be divided out."""
        return replace(self, tables=[(table + floor) / (1 + floor * table.shape[1]) for table in self.tables])

    def revealing(self, abilities: Sequence[int]) -> "ItemTables":
        """These items, followed by one perfect item for each of the abilities."""
        perfect = [np.eye(self.model.levels[ability]) for ability in abilities]
        return ItemTables(self.model, [*self.scopes, *((ability,) for ability in abilities)], [*self.tables, *perfect])


def pattern_numbers(
    model: AbilityModel, scope: Sequence[int], states: Array, columns: Sequence[int] | None = None
) -> Array:
    """The row of a table over `scope` that each row of `states` selects."""
    numbers = np.zeros(len(states), np.int64)
    for ability in scope:
        numbers *= model.levels[ability]
        numbers += states[:, ability if columns is None else columns.index(ability)]
    return numbers
