"""The order of a form's items."""

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.compile import located
from assembler.items.table import Column
from assembler.workflows.case import Case


def sort_keys(case: Case) -> list[Array]:
    """For each column in `order`, every item's rank. Blanks come last."""
    names = [case.blueprint.order] if isinstance(case.blueprint.order, str) else case.blueprint.order
    pool, keys = case.pool, []
    with located(case.locate, "order"):
        for name in names:
            if name.startswith("stimulus.") and name not in pool.attributes:
                keys.append(_ranks(pool.passage_attributes[name.removeprefix("stimulus.")].take(pool.passage_of)))
            else:
                keys.append(_ranks(pool.attributes[name]))
    return keys


def _ranks(column: Column) -> Array:
    ranks = np.unique(column.numbers if column.is_numeric else column.sortable(), return_inverse=True)[1]
    return np.where(column.blank, len(column), ranks)


def tie_ranks(items: Array, keys: list[Array]) -> Array:
    """Equal for the items that `order` leaves tied."""
    columns = np.array([np.zeros(len(items), int), *(key[items] for key in keys)])
    return np.unique(columns, axis=1, return_inverse=True)[1].ravel() if keys else columns[0]


def in_order(items: Array, keys: list[Array], passage_of: Array) -> Array:
    """Sorted by the keys, with each passage whole at the place of its first item."""
    if keys:
        items = items[np.lexsort([key[items] for key in reversed(keys)])]
    passages = passage_of[items]
    if passages.max(initial=-1) < 0:
        return items
    _, first, group = np.unique(passages, return_index=True, return_inverse=True)
    return items[np.argsort(np.where(passages >= 0, first[group], np.arange(len(items))), kind="stable")]
