"""Whom a form is tried on: simulated examinees, or every score pattern once."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from assembler.arrays import Array
from assembler.budget import in_threads
from assembler.items.tables import ItemTables
from assembler.objectives.posterior import Evidence, Posteriors

Summary = TypeVar("Summary")


class Sample:
    """Simulated examinees. Each gives an item the same answer in every form, so that forms compare closely."""

    def __init__(self, tables: ItemTables, count: int, seed: Sequence[int]) -> None:
        self.tables, self.count, self._seed = tables, count, list(seed)
        self.states = tables.model.draw(count, np.random.default_rng([*seed, 0]))
        self._scores: dict[int, Array] = {}

    def scores(self, items: Sequence[int], count: int) -> Array:
        """Item x examinee, for the first `count` examinees."""
        count = min(count, self.count)
        for item in items:
            if len(self._scores.get(item, ())) < count:
                rng = np.random.default_rng([*self._seed, 1, item])
                self._scores[item] = self.tables.draw(item, self.states[:count], rng)
        return np.array([self._scores[item][:count] for item in items], np.int8).reshape(len(items), count)


def pattern_count(tables: ItemTables, items: Sequence[int]) -> int:
    return math.prod(tables.categories(item) for item in items)


def every_pattern(tables: ItemTables, items: Sequence[int]) -> Array:
    count = pattern_count(tables, items)
    scores, stride = np.empty((len(items), count), np.int8), 1
    for row, item in enumerate(items):
        scores[row] = np.arange(count) // stride % tables.categories(item)
        stride *= tables.categories(item)
    return scores


def sweep(
    evidence: Evidence, scores: Array, exact: bool, summarise: Callable[[Posteriors, Array, slice], Summary]
) -> list[Summary]:
    """Summarise the posteriors batch by batch. `summarise` also gets weights, which sum to 1 over all batches."""
    count = scores.shape[1]

    def run(start: int) -> Summary:
        batch = slice(start, start + evidence.batch)
        found = evidence.posteriors(scores[:, batch])
        weights = np.exp(found.log_evidence) if exact else np.full(found.count, 1 / count, evidence.dtype)
        return summarise(found, weights, batch)

    return in_threads(run, range(0, count, evidence.batch))
