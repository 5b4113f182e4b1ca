"""The junction tree on which posteriors over the abilities are computed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from assembler import limits
from assembler.arrays import Array, all_patterns
from assembler.items.abilities import AbilityModel
from assembler.items.tables import pattern_numbers

LOG_ZERO = -1e4
"""Stands for log 0. Its exponential is exactly 0, and unlike -inf it survives a product with 0."""

_SMALL_CLIQUE = 24


def safe_log(probabilities: Array) -> Array:
    return np.log(probabilities, out=np.full(probabilities.shape, LOG_ZERO), where=probabilities > 0)


@dataclass(eq=False)
class Clique:
    """Joint states of a few abilities. Those shared with the parent change slowest."""

    abilities: list[int]
    states: Array
    log_prior: Array
    parent: int = -1
    shared_states: int = 1
    seen_from_parent: Array = field(default_factory=lambda: np.zeros(0, int))
    """For each state of the parent, the state of the shared abilities."""


@dataclass(frozen=True)
class Layout:
    """Which abilities each clique holds, parents first. Cheap to make, so that sizes can be compared first."""

    members: list[frozenset[int]]
    parents: list[int]
    entries: int


def plan(model: AbilityModel, scopes: Iterable[tuple[int, ...]]) -> Layout:
    """A tree in which each scope lies within one clique. A list of profiles is a single clique."""
    everything = frozenset(range(len(model.names)))
    if model.profiles is not None:
        return Layout([everything], [-1], len(model.profiles))
    if model.patterns(sorted(everything)) <= 2 * _SMALL_CLIQUE:
        return Layout([everything], [-1], model.patterns(sorted(everything)))
    import networkx as nx
    from networkx.algorithms.approximation import treewidth_min_fill_in

    graph = nx.empty_graph(len(model.names))
    for scope in sorted({*scopes, *map(model.family, model.nodes)}):
        graph.add_edges_from(combinations(scope, 2))
    bags = treewidth_min_fill_in(graph)[1]

    def size(abilities: frozenset[int]) -> int:
        return model.patterns(list(abilities))

    root = max(bags, key=size)
    members, parents, home = [root], [-1], {root: 0}
    for above, bag in nx.bfs_edges(bags, root):
        parent = home[above]
        # Each clique costs a fixed overhead, so neighbours merge unless that adds many states.
        if size(members[parent] | bag) <= size(members[parent]) + size(bag) + _SMALL_CLIQUE:
            members[parent] |= bag
            home[bag] = parent
        else:
            home[bag] = len(members)
            members.append(bag)
            parents.append(parent)
    return Layout(members, parents, sum(map(size, members)))


class Tree:
    def __init__(self, model: AbilityModel, layout: Layout) -> None:
        remedy = "The form's items tie too many abilities together: shorten it, or list the profiles in a table."
        limits.require(
            layout.entries, limits.POSTERIOR_ENTRIES, "joint states for an exact posterior", remedy, model.source
        )
        self.model = model
        self.layout = layout
        self.entries = layout.entries
        self._homes: dict[tuple[int, ...], int | None] = {}
        self.cliques: list[Clique] = []
        if model.profiles is not None:
            self.cliques.append(Clique(list(range(len(model.names))), model.profiles, np.log(model.probabilities)))
            return
        for members, parent in zip(layout.members, layout.parents, strict=True):
            shared = sorted(members & layout.members[parent]) if parent >= 0 else []
            abilities = [*shared, *sorted(members - set(shared))]
            states = np.asfortranarray(all_patterns([model.levels[ability] for ability in abilities]))
            clique = Clique(abilities, states, np.zeros(len(states)), parent, model.patterns(shared))
            if parent >= 0:
                above = self.cliques[parent]
                clique.seen_from_parent = pattern_numbers(model, shared, above.states, above.abilities)
            self.cliques.append(clique)
        for node in model.nodes:
            clique = self.cliques[self.home(model.family(node))]
            rows = pattern_numbers(model, model.family(node), clique.states, clique.abilities)
            clique.log_prior += safe_log(node.table.ravel())[rows]

    def covers(self, scope: tuple[int, ...]) -> bool:
        if scope not in self._homes:
            holders = [index for index, members in enumerate(self.layout.members) if members.issuperset(scope)]
            self._homes[scope] = min(holders, key=lambda index: len(self.layout.members[index]), default=None)
        return self._homes[scope] is not None

    def home(self, scope: tuple[int, ...]) -> int:
        """The smallest clique that holds all of the scope."""
        self.covers(scope)
        home = self._homes[scope]
        assert home is not None, "the tree was planned without this scope"
        return home
