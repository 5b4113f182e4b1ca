"""Array types and helpers that several layers share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def entropy(probabilities: Array, axis: int = -1) -> Array:
    """Shannon entropy in nats, with 0 log 0 = 0."""
    floor = np.finfo(probabilities.dtype).tiny
    return -(probabilities * np.log(np.maximum(probabilities, floor))).sum(axis)


def all_patterns(levels: list[int]) -> Array:
    """Every combination of levels, a row each, with the last column changing fastest."""
    if not levels:
        return np.zeros((1, 0), np.int16)
    return np.indices(levels, dtype=np.int16).reshape(len(levels), -1).T


def strides(levels: list[int]) -> Array:
    """Weights that turn a row of `all_patterns` into its row number."""
    return np.cumprod([1, *levels[:0:-1]])[::-1][: len(levels)].astype(np.int64)


def draw_categories(table: Array, rows: Array, rng: np.random.Generator) -> Array:
    """A random category from each of the given rows of a table of distributions."""
    uniforms, categories = rng.random(len(rows)), np.zeros(len(rows), np.int8)
    for reached in np.cumsum(table, 1).T[:-1]:
        categories += uniforms >= reached.take(rows)
    return categories
