"""Many distributions end to end in one vector."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from assembler.arrays import Array

_FLOOR = 1e-13
"""EM never leaves an exact 0."""


class Simplexes:
    def __init__(self, sizes: Sequence[int] | Array) -> None:
        self.sizes = np.asarray(sizes, np.int64)
        self.owner = np.repeat(np.arange(len(self.sizes)), self.sizes)

    def __len__(self) -> int:
        return len(self.owner)

    def totals(self, values: Array) -> Array:
        """For each entry, the sum over its distribution."""
        return np.bincount(self.owner, values)[self.owner]

    def normalised(self, counts: Array) -> Array:
        counts = counts + 1e-200
        return np.maximum(counts / self.totals(counts), _FLOOR)

    def directions(self, probabilities: Array, kept: Array | None = None) -> sparse.csc_matrix:
        """Entry x free parameter: each moves probability from its distribution's largest entry to another one."""
        largest = np.lexsort((probabilities, self.owner))[np.cumsum(self.sizes) - 1][self.owner]
        free = np.flatnonzero((largest != np.arange(len(self))) & (True if kept is None else kept))
        identity = sparse.identity(len(self), format="csc")
        return identity[:, free] - identity[:, largest[free]]
