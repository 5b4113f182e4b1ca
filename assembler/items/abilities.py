"""The joint distribution of the abilities: a Bayes net, or a list of profiles."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from assembler import limits
from assembler.arrays import Array, draw_categories, strides
from assembler.errors import InputError, suggestion

ROUNDING = 0.0005
"""The most that rounding to three decimals moves one probability."""


def normalised(table: Array, place: str) -> Array:
    """Distributions along the last axis, rescaled to sum to 1 if rounding alone can explain the gap."""
    outside = table[~((table >= 0) & (table <= 1))]
    if outside.size:
        raise InputError(f"the probability {outside[0]:g} is outside 0..1", "Give a number from 0 to 1.", place)
    totals = table.sum(-1, keepdims=True)
    wrong = totals[np.abs(totals - 1) > min(ROUNDING * table.shape[-1], 0.02) + 1e-12]
    if wrong.size:
        raise InputError(f"probabilities sum to {wrong[0]:.4g}", "Make each distribution sum to 1.", place)
    return table / totals


@dataclass(frozen=True, eq=False)
class Node:
    """A variable's distribution given its parents: an axis per parent, then its own."""

    name: str
    parents: tuple[str, ...]
    table: Array
    states: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class AbilityModel:
    """Abilities with levels 0, 1, .. Either `nodes` or `profiles` with `probabilities` gives their distribution."""

    names: tuple[str, ...]
    levels: tuple[int, ...]
    nodes: tuple[Node, ...] = ()
    profiles: Array | None = None
    probabilities: Array = field(default_factory=lambda: np.ones(0))
    source: str = "the ability model"

    @classmethod
    def from_nodes(cls, nodes: Sequence[Node], source: str = "the ability model") -> "AbilityModel":
        if not nodes:
            raise InputError("the model has no abilities", "Add a table [abilities.NAME] for each.", source)
        checked = [
            Node(node.name, node.parents, normalised(node.table, f"{source}, node '{node.name}'"), node.states)
            for node in nodes
        ]
        names = tuple(node.name for node in nodes)
        model = cls(names, tuple(node.table.shape[-1] for node in nodes), tuple(checked), source=source)
        _ = model.parents_first  # refuses a cycle
        return model

    @classmethod
    def from_profiles(
        cls, names: Sequence[str], profiles: Array, probabilities: Array, source: str = "the ability model"
    ) -> "AbilityModel":
        limits.require(len(profiles), limits.PROFILES, "profiles", "Describe the abilities as a network.", source)
        weights = normalised(np.asarray(probabilities, float), source)
        levels = tuple(max(2, int(top) + 1) for top in profiles.max(0))
        return cls(tuple(names), levels, (), profiles[weights > 0].astype(np.int16), weights[weights > 0], source)

    @classmethod
    def independent(cls, names: Sequence[str]) -> "AbilityModel":
        return cls.from_nodes([Node(name, (), np.array([0.5, 0.5])) for name in names], "the pool")

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def index(self, name: str) -> int:
        if name not in self.position:
            raise InputError(f"'{name}' is not an ability in {self.source}", suggestion(name, self.names))
        return self.position[name]

    def family(self, node: Node) -> tuple[int, ...]:
        return tuple(self.position[name] for name in (*node.parents, node.name))

    @property
    def edges(self) -> list[tuple[str, str]]:
        return [(parent, node.name) for node in self.nodes for parent in node.parents]

    @cached_property
    def parents_first(self) -> list[Node]:
        return [self.nodes[self.position[name]] for name in parents_first(self.names, self.edges, self.source)]

    def without(self, items: Collection[str]) -> tuple["AbilityModel", dict[str, Node]]:
        """Split off the nodes that are items rather than abilities."""
        removed = {node.name: node for node in self.nodes if node.name in items}
        for parent, child in self.edges:
            if parent in removed:
                problem = f"item '{parent}' is a parent of '{child}'"
                raise InputError(problem, "Let arrows point from abilities to items only.", self.source)
        kept = [node for node in self.nodes if node.name not in removed]
        model = AbilityModel.from_nodes(kept, self.source) if removed else self
        remedy = "List the profiles in a table instead, or name item nodes as the pool does."
        limits.require(len(kept), limits.NETWORK_ABILITIES, "abilities in a network", remedy, self.source)
        return model, removed

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """The true profiles of `count` random examinees."""
        if self.profiles is not None:
            return self.profiles[rng.choice(len(self.profiles), count, p=self.probabilities)]
        states = np.zeros((count, len(self.names)), np.int16, order="F")
        for node in self.parents_first:
            *parents, own = self.family(node)
            rows = states[:, parents] @ strides(list(node.table.shape[:-1]))
            states[:, own] = draw_categories(node.table.reshape(-1, node.table.shape[-1]), rows, rng)
        return states

    def patterns(self, abilities: Sequence[int]) -> int:
        return math.prod(self.levels[ability] for ability in abilities)


def parents_first(names: Sequence[str], edges: Sequence[tuple[str, str]], source: str) -> list[str]:
    import networkx as nx

    graph = nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from(edges)
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [edge[0] for edge in nx.find_cycle(graph)]
        problem = f"the abilities form a cycle: {' -> '.join([*cycle, cycle[0]])}"
        raise InputError(problem, "Remove one of these from its child's parents.", f"{source}, ability '{cycle[0]}'")
    return list(nx.topological_sort(graph))
