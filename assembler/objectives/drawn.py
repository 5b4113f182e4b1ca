"""Gains from profiles drawn out of each posterior, for pools whose items fit on no small junction tree.

The draws are exact and independent, so these gains differ from the true ones by noise and a small bias.
They only rank candidates.
"""

from collections.abc import Sequence

import numpy as np

from assembler.arrays import Array, entropy, strides
from assembler.compiled import kernel
from assembler.items.tables import ItemTables
from assembler.objectives.posterior import Posteriors

DRAWS = 32


class DrawnCandidates:
    def __init__(self, tables: ItemTables, items: Sequence[int]) -> None:
        scopes = [tables.scopes[item] for item in items]
        shape = (len(items), max(map(len, scopes), default=0))
        self._abilities, self._strides = np.zeros(shape, np.int64), np.zeros(shape, np.int32)
        for row, scope in enumerate(scopes):
            self._abilities[row, : len(scope)] = scope
            self._strides[row, : len(scope)] = strides([tables.model.levels[ability] for ability in scope])
        self._categories = np.array([tables.categories(item) for item in items])
        parts = [np.vstack([tables.tables[item].T, entropy(tables.tables[item])]).ravel() for item in items]
        self._starts = np.cumsum([0, *map(len, parts)])
        self._values = np.concatenate(parts).astype(np.float32)

    def gains(self, found: Posteriors, weights: Array, rng: np.random.Generator) -> Array:
        draws = np.ascontiguousarray(found.draw(DRAWS, rng).transpose(2, 1, 0))
        layout = (self._abilities, self._strides, self._categories, self._starts, self._values)
        # The plug-in estimate loses a share 1 / DRAWS, as a sample variance does.
        return _gains(draws, weights.astype(np.float32), *layout) * DRAWS / (DRAWS - 1)


@kernel
def _gains(
    draws: Array, weights: Array, abilities: Array, steps: Array, categories: Array, starts: Array, values: Array
) -> Array:
    _, each, people = draws.shape
    gains = np.zeros(len(categories))
    patterns = np.empty((each, people), np.uint32)
    mean = np.empty(people, np.float32)
    for item in range(len(categories)):
        patterns[:] = 0
        for slot in range(abilities.shape[1]):
            levels, step = draws[abilities[item, slot]], steps[item, slot]
            for draw in range(each if step else 0):
                for person in range(people):
                    patterns[draw, person] += levels[draw, person] * step
        table = values[starts[item] : starts[item + 1]].reshape(categories[item] + 1, -1)
        for row in range(categories[item] + 1):
            entries = table[row]
            mean[:] = 0
            for draw in range(each):
                for person in range(people):
                    mean[person] += entries[patterns[draw, person]]
            for person in range(people):
                value = mean[person] / np.float32(each)
                gains[item] -= weights[person] * (value if row == categories[item] else value * np.log(value + 1e-30))
    return gains
