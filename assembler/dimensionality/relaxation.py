"""Clique partitioning by its linear relaxation: a variable per pair, triangle cuts in rounds, rounding and polish."""

import math

import numpy as np
from scipy import sparse

from assembler import limits
from assembler.arrays import Array
from assembler.budget import Budget
from assembler.compiled import kernel, random_state
from assembler.dimensionality.genetic import Partition, improve, positive_weight, value_of
from assembler.program import Program

_ROUNDS = 40
_CUTS_A_ROUND = 2500
_WORK = 2e7
"""Cuts times fractional pairs, summed over the rounds. It tracks the solver's time, and unlike time it repeats."""
_ROUNDINGS = 12


@kernel
def _violated(together: Array, weights: Array) -> Array:
    """For each pair (i, j), the k that most breaks x[i, k] + x[k, j] - x[i, j] <= 1. Rows of excess, i, j, k."""
    count = len(together)
    cuts, found = np.empty((count * count // 2, 4)), 0
    for i in range(count):
        for j in range(i):
            worst, middle = 1e-6, -1
            for step in range(count):
                k = (step + 7 * i + 13 * j) % count  # spreads ties over different items
                excess = together[i, k] + together[j, k] - together[i, j] - 1
                if excess > 1e-6 and k != i and k != j:
                    excess *= 1 + min(abs(weights[i, k]), abs(weights[j, k]))
                    worst, middle = (excess, k) if excess > worst else (worst, middle)
            if middle >= 0:
                cuts[found, 0], cuts[found, 1], cuts[found, 2], cuts[found, 3] = worst, i, j, middle
                found += 1
    return cuts[:found]


def _rounded(together: Array, rng: np.random.Generator) -> Array:
    """A random item gathers the unplaced ones, each with the chance that the relaxation gives their pair."""
    labels = np.full(len(together), -1)
    for pivot in rng.permutation(len(together)):
        if labels[pivot] < 0:
            labels[(labels < 0) & (together[pivot] > rng.uniform(0.2, 0.8, len(together)))] = pivot
            labels[pivot] = pivot
    return labels


def require_relaxable(count: int) -> None:
    limits.require(count, limits.RELAXATION_NODES, "items for the relaxation", "Use the genetic search.")


def relaxation_search(
    weights: Array, rng: np.random.Generator, budget: Budget, known: Partition | None = None
) -> Partition:
    """Every round's optimum is a valid bound, so stopping early only loosens it."""
    count = len(weights)
    require_relaxable(count)
    upper = np.triu_indices(count, 1)
    pair = np.zeros((count, count), np.int64)
    pair[upper] = np.arange(len(upper[0]))
    pair += pair.T
    whole, scaled = bool((weights % 1 == 0).all()), weights / (np.abs(weights).max() or 1)
    best = known or Partition(np.arange(count), 0.0, positive_weight(weights))
    together, cuts = (weights > 0).astype(float), np.zeros((0, 3), np.int64)
    work = 0
    for number in range(_ROUNDS):
        for _ in range(_ROUNDINGS):
            labels = improve(weights, _rounded(together, rng), count, 10 * count, random_state(rng))[0]
            if (value := value_of(weights, labels)) > best.value:
                best = Partition(labels, value, best.bound)
        violated = _violated(together, scaled)
        if best.proven or not len(violated) or work > _WORK or budget.spent():
            break
        budget.say(f"Cutting planes, round {number + 1}")
        i, j, k = violated[np.argsort(-violated[:, 0], kind="stable")[:_CUTS_A_ROUND], 1:].astype(np.int64).T
        cuts = np.vstack([cuts, np.column_stack([pair[i, k], pair[j, k], pair[i, j]])])
        program = Program()
        chosen = program.variables(len(upper[0]), 0, 1)
        program.costs[chosen] = -weights[upper]
        entries = (np.tile([1.0, 1.0, -1.0], len(cuts)), cuts.ravel(), np.arange(0, cuts.size + 1, 3))
        program.rows([(sparse.csr_matrix(entries, shape=(len(cuts), len(chosen))), chosen)], upper=1)
        answer = program.relaxation(budget)
        if answer.values is None or answer.duals is None:
            break
        # From the prices rather than the solver's optimum: any prices give a bound, whatever its tolerances.
        prices = np.maximum(-answer.duals, 0)
        reduced = weights[upper] - np.bincount(cuts.ravel(), np.outer(prices, [1, 1, -1]).ravel(), len(chosen))
        bound = float(prices.sum() + np.maximum(reduced, 0).sum())
        best = Partition(
            best.labels, best.value, max(best.value, min(best.bound, math.floor(bound + 1e-6) if whole else bound))
        )
        together = answer.values[pair]
        work += len(cuts) * (50 + int((np.abs(answer.values - 0.5) < 0.499).sum()))
        cuts = cuts[answer.values[cuts] @ [1, 1, -1] > 1 - 1e-6] if len(cuts) > _CUTS_A_ROUND else cuts
    return best
