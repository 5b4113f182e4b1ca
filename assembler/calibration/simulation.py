"""Simulated examinees and their scores."""

from collections.abc import Sequence

import numpy as np

from assembler.arrays import Array, draw_categories
from assembler.items.irt import IrtItems, Population
from assembler.items.tables import ItemTables


def diagnostic_scores(
    tables: ItemTables, items: Sequence[int], count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Examinee x item scores, and the true profiles."""
    states = tables.model.draw(count, rng)
    return np.column_stack([tables.draw(item, states, rng) for item in items]), states


def irt_scores(items: IrtItems, theta: Array, rng: np.random.Generator) -> Array:
    people = np.arange(len(theta))
    each = (items[np.array([item])].probabilities(theta)[0] for item in range(len(items.slopes)))
    return np.column_stack([draw_categories(table, people, rng) for table in each])


def population_scores(
    items: IrtItems, population: Population, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    theta = population.draw(count, rng)
    return irt_scores(items, theta, rng), theta
