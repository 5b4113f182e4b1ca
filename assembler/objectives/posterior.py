"""Exact posteriors of many examinees at once, by variable elimination on a junction tree.

Arrays are state x examinee, so that every operation runs along contiguous memory.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from assembler.arrays import Array
from assembler.items.tables import ItemTables, pattern_numbers
from assembler.objectives.tree import Tree, safe_log

_BATCH_ENTRIES = 2**19


class Evidence:
    """A form's items, placed on the cliques of a tree."""

    def __init__(self, tree: Tree, tables: ItemTables, items: Sequence[int], dtype: DTypeLike = np.float64) -> None:
        self.tree, self.tables, self.items, self.dtype = tree, tables, list(items), np.dtype(dtype)
        self.batch = int(np.clip(_BATCH_ENTRIES // tree.entries, 8, 8192))
        self.placed: list[list[int]] = [[] for _ in tree.cliques]
        for position, item in enumerate(self.items):
            self.placed[tree.home(tables.scopes[item])].append(position)
        self._indicators: list[tuple[Array, Array]] = []
        self._log_tables: list[Array] = []
        for clique, positions in zip(tree.cliques, self.placed, strict=True):
            local = [self.items[position] for position in positions]
            logs = [safe_log(tables.given(item, clique.states, clique.abilities)).astype(dtype) for item in local]
            self._log_tables.append(np.hstack([*logs, clique.log_prior[:, None].astype(dtype)]))
            pairs = [
                (position, score) for position in positions for score in range(tables.categories(self.items[position]))
            ]
            rows, scores = np.array(pairs, np.int64).reshape(-1, 2).T
            self._indicators.append((rows, scores.astype(np.int8)[:, None]))

    def posteriors(self, scores: Array) -> "Posteriors":
        """`scores` is item x examinee, with -1 for a missing one."""
        potentials = []
        for log_table, (rows, categories) in zip(self._log_tables, self._indicators, strict=True):
            observed = np.ones((len(rows) + 1, scores.shape[1]), self.dtype)
            observed[:-1] = scores[rows] == categories
            potentials.append(log_table @ observed)
        return Posteriors(self.tree, potentials)


class Posteriors:
    """Each clique's distribution given the abilities that it shares with its parent, and what follows from them."""

    def __init__(self, tree: Tree, potentials: list[Array]) -> None:
        self.tree = tree
        self.count = potentials[0].shape[1]
        self.conditionals: list[Array] = [np.zeros(0)] * len(potentials)
        below: list[Array | None] = [None] * len(potentials)
        for index in reversed(range(len(potentials))):
            clique = tree.cliques[index]
            logs = potentials[index].reshape(clique.shared_states, -1, self.count)
            top = logs.max(1, keepdims=True)
            logs -= top
            weights = np.exp(logs)
            total = weights.sum(1, keepdims=True)
            weights /= total
            self.conditionals[index] = weights
            if (entropy_below := below[index]) is not None:
                logs -= entropy_below.reshape(logs.shape)
            log_total = np.log(total[:, 0])
            entropy = log_total - np.einsum("son,son->sn", weights, logs)
            message = log_total + top[:, 0]
            if clique.parent >= 0:
                potentials[clique.parent] += message[clique.seen_from_parent]
                passed, earlier = entropy[clique.seen_from_parent], below[clique.parent]
                below[clique.parent] = passed if earlier is None else np.add(passed, earlier, out=passed)
        self.log_evidence: Array = message[0]
        self.entropy: Array = np.maximum(entropy[0], 0)

    @cached_property
    def beliefs(self) -> list[Array]:
        """Each clique's joint posterior."""
        beliefs = [self.conditionals[0][0]]
        for clique, conditional in zip(self.tree.cliques[1:], self.conditionals[1:], strict=True):
            shared = _summed(beliefs[clique.parent], clique.seen_from_parent, clique.shared_states)
            beliefs.append((conditional * shared[:, None]).reshape(-1, self.count))
        return beliefs

    def marginal(self, scope: tuple[int, ...]) -> Array:
        """Pattern x examinee, for abilities that share a clique."""
        home = self.tree.home(scope)
        clique, model = self.tree.cliques[home], self.tree.model
        patterns = pattern_numbers(model, scope, clique.states, clique.abilities)
        return _summed(self.beliefs[home], patterns, model.patterns(scope))

    def mode(self) -> tuple[Array, Array]:
        """The most likely profile of each examinee, and its probability."""
        best = [conditional.copy() for conditional in self.conditionals]
        for index in reversed(range(1, len(best))):
            clique = self.tree.cliques[index]
            best[clique.parent] *= best[index].max(1)[clique.seen_from_parent].reshape(best[clique.parent].shape)
        return self._walk(best, np.arange(self.count), None), best[0][0].max(0)

    def draw(self, each: int, rng: np.random.Generator) -> Array:
        """Independent profiles from each posterior, as examinee x draw x ability."""
        cumulative = [np.cumsum(conditional, 1) for conditional in self.conditionals]
        return self._walk(cumulative, np.repeat(np.arange(self.count), each), rng).reshape(self.count, each, -1)

    def _walk(self, tables: list[Array], people: Array, rng: np.random.Generator | None) -> Array:
        """Fix the cliques from the root down: at the largest entry, or at random from cumulative tables."""
        profiles = np.zeros((len(people), len(self.tree.model.names)), np.int16)
        chosen: list[Array] = []
        for clique, table in zip(self.tree.cliques, tables, strict=True):
            shared = clique.seen_from_parent[chosen[clique.parent]] if clique.parent >= 0 else np.zeros_like(people)
            if rng is None:
                own = table[shared, :, people].argmax(1)
            else:
                own = _bisect(table, shared, people, rng.random(len(people)) * table[shared, -1, people])
            chosen.append(shared * table.shape[1] + own)
            profiles[:, clique.abilities] = clique.states[chosen[-1]]
        return profiles


def _bisect(cumulative: Array, shared: Array, people: Array, targets: Array) -> Array:
    low, high = np.zeros(len(people), np.int64), np.full(len(people), cumulative.shape[1] - 1)
    for _ in range(int(cumulative.shape[1] - 1).bit_length()):
        middle = (low + high) // 2
        above = cumulative[shared, middle, people] > targets
        low, high = np.where(above, low, np.minimum(middle + 1, high)), np.where(above, middle, high)
    return low


def _summed(belief: Array, groups: Array, count: int) -> Array:
    """The rows of `belief` added up by group."""
    if count <= 16:
        return (groups == np.arange(count)[:, None]).astype(belief.dtype) @ belief
    adder = (np.ones(len(groups), belief.dtype), groups, np.arange(len(groups) + 1))
    return sparse.csc_matrix(adder, shape=(count, len(groups))) @ belief
