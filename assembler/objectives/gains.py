"""What one more item would tell about the abilities, and what one item fewer would lose.

Both are I(A; X_j | other scores) = H(X_j | other scores) - H(X_j | A), taken under each examinee's own
posterior. That varies far less between examinees than the entropies that it is the difference of.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from assembler.arrays import Array, entropy
from assembler.items.tables import ItemTables
from assembler.objectives.posterior import Evidence, Posteriors
from assembler.objectives.tree import Tree

_BLOCK_ENTRIES = 2**17


class Candidates:
    """Items placed on a tree's cliques, so that one matrix product predicts the scores of many."""

    def __init__(self, tree: Tree, tables: ItemTables, items: Sequence[int], dtype: DTypeLike) -> None:
        self.count = len(items)
        grouped: dict[tuple[int, int], list[int]] = {}
        for position, item in enumerate(items):
            if tables.categories(item) > 1:
                grouped.setdefault((tree.home(tables.scopes[item]), tables.categories(item)), []).append(position)
        self._groups = []
        for (home, _), positions in grouped.items():
            clique = tree.cliques[home]
            given = np.array([tables.given(items[at], clique.states, clique.abilities) for at in positions], dtype)
            passing = np.ascontiguousarray(given[:, :, 1:].transpose(0, 2, 1))
            self._groups.append((home, np.array(positions), passing, entropy(given)))

    def gains(self, found: Posteriors, weights: Array) -> Array:
        gains = np.zeros(self.count)
        for home, positions, passing, noise in self._groups:
            belief = found.beliefs[home]
            gains[positions] = -(noise @ (belief @ weights))
            step = max(8, _BLOCK_ENTRIES // (found.count * passing.shape[1]))
            for start in range(0, len(positions), step):
                block = passing[start : start + step]
                predicted = (block.reshape(-1, len(belief)) @ belief).reshape(len(block), -1, found.count)
                failing = 1 - predicted.sum(1)
                total = _weighted_log(failing, weights) + _weighted_log(predicted, weights).sum(1)
                gains[positions[start : start + step]] -= total
        return gains


def _weighted_log(probabilities: Array, weights: Array) -> Array:
    terms = np.maximum(probabilities, 1e-30)
    np.log(terms, out=terms)
    terms *= probabilities
    return terms @ weights


class Removals:
    """Divides each of a form's items out of the posterior. The tables must have no zeros."""

    def __init__(self, evidence: Evidence, count: int) -> None:
        self._items = []
        for item in evidence.items[:count]:
            home = evidence.tree.home(evidence.tables.scopes[item])
            clique = evidence.tree.cliques[home]
            given = evidence.tables.given(item, clique.states, clique.abilities).T
            # For each observed score: the categories' probabilities and their entropy, over its likelihood.
            ratios = np.vstack([given, entropy(given, 0)])[None] / given[:, None]
            self._items.append((home, ratios.astype(evidence.dtype)))

    def losses(self, found: Posteriors, weights: Array, scores: Array) -> Array:
        losses = np.zeros(len(self._items))
        for position, (home, ratios) in enumerate(self._items):
            every = (ratios.reshape(-1, ratios.shape[2]) @ found.beliefs[home]).reshape(*ratios.shape[:2], -1)
            own = np.take_along_axis(every, scores[position][None, None].astype(np.int64), 0)[0]
            own /= own[:-1].sum(0)
            losses[position] = (entropy(own[:-1], 0) - own[-1]) @ weights
        return losses
