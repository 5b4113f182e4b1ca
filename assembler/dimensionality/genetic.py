"""Clique partitioning by a genetic algorithm whose children are improved by tabu search."""

from dataclasses import dataclass

import numpy as np

from assembler.arrays import Array
from assembler.budget import Budget, in_threads
from assembler.compiled import below, kernel, random_state

_POPULATION = 8


@dataclass(frozen=True, eq=False)
class Partition:
    labels: Array
    value: float
    """The summed weight of the pairs within clusters."""
    bound: float

    @property
    def proven(self) -> bool:
        return self.bound - self.value <= 1e-9 * abs(self.bound) + 1e-15


def positive_weight(weights: Array) -> float:
    return float(np.maximum(weights, 0).sum() / 2)


@kernel
def improve(weights: Array, labels: Array, most: int, steps: int, rng: Array) -> tuple[Array, float]:
    """Tabu search by single-item moves among at most `most` clusters. The diagonal of `weights` must be 0."""
    count = len(labels)
    labels, best_labels = labels.copy(), labels.copy()
    pull, sizes = np.zeros((most, count)), np.zeros(most, np.int64)
    for item in range(count):
        sizes[labels[item]] += 1
        for other in range(count):
            pull[labels[item], other] += weights[item, other]
    value = 0.0
    for item in range(count):
        value += pull[labels[item], item] / 2
    best, free_from, target = value, np.zeros(count, np.int64), np.empty(count)
    for step in range(steps):
        target[:] = -np.inf
        empty = -1
        for cluster in range(most):
            if sizes[cluster] == 0:
                empty = cluster
                continue
            for item in range(count):
                target[item] = max(target[item], pull[cluster, item] if labels[item] != cluster else -np.inf)
        mover, gain, ties = -1, -np.inf, 0
        for item in range(count):
            alone = 0.0 if empty >= 0 and sizes[labels[item]] > 1 else -np.inf
            own = max(target[item], alone) - pull[labels[item], item]
            if own >= gain and own > -np.inf and (free_from[item] <= step or value + own > best + 1e-9 * abs(best)):
                ties = 1 if own > gain else ties + 1
                if ties == 1 or below(rng, ties) == 0:
                    mover, gain = item, own
        if mover < 0:
            continue
        old, new, ties = labels[mover], empty, 0
        for cluster in range(most):
            if sizes[cluster] and cluster != old and pull[cluster, mover] - pull[old, mover] >= gain:
                ties += 1
                new = cluster if below(rng, ties) == 0 else new
        for other in range(count):
            pull[old, other] -= weights[mover, other]
            pull[new, other] += weights[mover, other]
        labels[mover], value = new, value + gain
        sizes[old] -= 1
        sizes[new] += 1
        free_from[mover] = step + 2 + min(count // 8, 6) + below(rng, min(count // 3, 10) + 1)
        if value > best + 1e-12 * abs(best):
            best, best_labels[:] = value, labels
    return best_labels, best


@kernel
def by_restarts(weights: Array, most: int, restarts: int, rng: Array) -> tuple[Array, float]:
    """A quick search with a fixed effort, so that real and simulated data are treated alike."""
    best_labels, best = np.zeros(len(weights), np.int64), weights.sum() / 2
    for _ in range(restarts):
        start = np.array([below(rng, most) for _ in range(len(weights))])
        labels, value = improve(weights, start, most, 3 * len(weights), rng)
        if value > best:
            best_labels, best = labels, value
    return best_labels, best


def value_of(weights: Array, labels: Array) -> float:
    return float(weights[labels[:, None] == labels].sum() / 2)


def _child(first: Array, second: Array, rng: np.random.Generator) -> Array:
    """Takes whole clusters from each parent in turn, so their labels do not matter. A few items then mutate."""
    child, cluster = np.full(len(first), -1), 0
    while (unplaced := np.flatnonzero(child < 0)).size:
        parent = (first, second)[cluster % 2]
        child[(parent == parent[rng.choice(unplaced)]) & (child < 0)] = cluster
        cluster += 1
    return np.where(rng.random(len(child)) < rng.uniform(0, 0.25), rng.integers(cluster, size=len(child)), child)


def genetic_search(weights: Array, rng: np.random.Generator, budget: Budget, thorough: bool = True) -> Partition:
    """Stops after a run of generations without a better partition."""
    count, bound = len(weights), positive_weight(weights)
    steps, patience = (min(30 * count, 8000), 20 + min(count, 200)) if thorough else (min(8 * count, 4000), 6)

    def grow(job: tuple[Array, Array]) -> tuple[Array, float]:
        return improve(weights, job[0], count, steps, job[1])

    starts = [(rng.integers(min(count, 2 + number), size=count), random_state(rng)) for number in range(_POPULATION)]
    population, idle = in_threads(grow, starts), 0
    while idle < patience and (best := max(value for _, value in population)) < bound and not budget.spent():
        couples = (rng.choice(_POPULATION, 2, replace=False) for _ in range(4))
        children = [
            (_child(population[one][0], population[other][0], rng), random_state(rng)) for one, other in couples
        ]
        idle += 1
        for labels, value in in_threads(grow, children):
            idle = 0 if value > best + 1e-9 * abs(best) else idle
            together = labels[:, None] == labels
            distances = [(together != (other[:, None] == other)).sum() for other, _ in population]
            # A child competes with its near twin if it has one, which keeps the population varied.
            rival = int(
                np.argmin(distances if min(distances) < 0.3 * together.sum() else [each for _, each in population])
            )
            if value >= population[rival][1]:
                population[rival] = labels, value
    labels = max(population, key=lambda member: member[1])[0]
    return Partition(labels, value_of(weights, labels), bound)
