"""How many dimensions: by the paper's cross-validated rule, or calibrated against the null."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from assembler.arrays import Array
from assembler.budget import Budget, in_threads
from assembler.compiled import random_state
from assembler.dimensionality.genetic import by_restarts, genetic_search
from assembler.dimensionality.indices import Indices, by_size, indices, mean_with_clusters

LEVEL = 0.025
REPLICATES = 99

_TESTED_CLUSTERS = (2, 3, 4, 5)
_NOISE_SDS, _NOISE_REPLICATES = 3.0, 25
_LEAST_GAIN = 0.01
_LEAST_SCORES = 0.05
"""What chance gives a partition grows as items^1.5. A few weak items that break away gain less than this much of it."""


def sizable(items: int) -> int:
    return int(np.clip(items // 13, 3, 9))


def paper_rule(
    covariances_of: Callable[[Array], Array], examinees: int, rng: np.random.Generator, budget: Budget
) -> tuple[int | None, Array, Indices]:
    """Section 4.3: the dimensions (None if undecided), the partition, and the indices at the other half's partition."""
    target, reference = (covariances_of(np.sort(half)) for half in np.array_split(rng.permutation(examinees), 2))
    own, other = (
        genetic_search(np.nan_to_num(half), rng, budget, thorough=False).labels for half in (target, reference)
    )
    crossed = indices(target, other, all_pairs=True)
    if crossed.assi > 0.3 or crossed.ratio > 0.4:
        return max(1, int((np.bincount(own) >= sizable(len(own))).sum())), by_size(own), crossed
    if crossed.assi < 0.25 and crossed.ratio < 0.36:
        return 1, np.zeros(len(own), int), crossed
    return None, by_size(own), crossed


@dataclass(frozen=True, eq=False)
class Calibrated:
    dimensions: int
    labels: Array
    p_value: float
    effect: float
    statistic: float
    null_statistics: Array
    excess: Array
    """The covariances less their mean under the null."""
    null_excess: Array
    """The same for each simulated data set, as upper triangles."""

    def drawn_elsewhere(self, labels: Array, homes: Array, rivals: Array, least: float) -> Array:
        """For each item, a rival cluster that it belongs with more than with its home, or -1.

        The lead must exceed `least` (x 100) and chance, which is shared out over all the comparisons.
        """

        def leads(matrix: Array) -> Array:
            means = mean_with_clusters(matrix, labels)
            return means - means[np.arange(len(labels)), homes, None]

        lead, noise = leads(self.excess), np.std([leads(_square(row, len(labels))) for row in self.null_excess], 0)
        tested = rivals & ~np.isnan(lead)
        critical = NormalDist().inv_cdf(1 - LEVEL / 2 / max(1, tested.sum()))
        clear = tested & (lead > critical * noise) & (100 * lead > least)
        return np.where(clear.any(1), np.where(clear, lead, -np.inf).argmax(1), -1)

    def apart_from_the_main_cluster(self, least: float) -> Array:
        """The items that clearly hold to another cluster, rather than just lean its way."""
        own = (self.labels[:, None] == np.arange(self.dimensions)) & (self.labels[:, None] > 0)
        return self.drawn_elsewhere(self.labels, np.zeros_like(self.labels), own, least) >= 0


def _square(upper: Array, items: int) -> Array:
    matrix, index = np.full((items, items), np.nan), np.triu_indices(items, 1)
    matrix[index] = matrix[index[::-1]] = upper
    return matrix


def _weights(excess: Array, spread: Array, items: int) -> Array:
    """Standard scores less their mean, which says nothing about clusters."""
    scores = excess / np.maximum(spread, 0.05 * np.nanmedian(spread) + 1e-12)
    return np.nan_to_num(_square(scores - np.nanmean(scores), items))


def calibrated(matrix: Array, simulated: Array, rng: np.random.Generator) -> Calibrated:
    items = len(matrix)
    everything = np.vstack([matrix[np.triu_indices(items, 1)].astype(np.float32), simulated])
    # Standardised together, real and simulated data are exchangeable under the null, so their ranks give a p-value.
    centre, spread, bias = everything.mean(0), everything.std(0), simulated.mean(0)

    def search(job: tuple[Array, Array]) -> list[float]:
        weights = _weights(job[0] - centre, spread, items)
        found = [by_restarts(weights, most, 2, job[1]) for most in _TESTED_CLUSTERS]
        best = max(found, key=lambda each: each[1])[0]
        return [*(value for _, value in found), indices(_square(job[0] - bias, items), best).detect]

    table = np.array(in_threads(search, [(row, random_state(rng)) for row in everything]))
    values, detects = np.maximum.accumulate(table[:, :-1], axis=1), table[:, -1]
    statistics = ((values - values.mean(0)) / (values.std(0) + 1e-12)).max(1)
    p_value = float((statistics >= statistics[0]).mean())
    excess, labels = _square(everything[0] - bias, items), np.zeros(items, int)
    if p_value <= LEVEL:
        scale = simulated.std(0)
        real, *noise = (_weights(row - bias, scale, items) for row in everything[: 1 + _NOISE_REPLICATES])
        labels = _clusters(real, noise, random_state(rng))
    effect = max(0.0, max(detects[0], indices(excess, labels).detect * labels.any()) - detects[1:].mean())
    chance = values[1:]
    scores = ((values - chance.mean(0)) / (chance.std(0) + 1e-12)).max(1)
    return Calibrated(
        int(labels.max()) + 1, labels, p_value, float(effect), float(scores[0]), scores[1:], excess, simulated - bias
    )


def _clusters(weights: Array, noise: list[Array], rng: Array) -> Array:
    """Two clusters, and one more for as long as it gains more than it would if the present ones were the truth."""
    labels, value = by_restarts(weights, 2, 20, rng)
    for most in range(3, len(weights) // 2 + 1):
        finer, reached = by_restarts(weights, most, 20, rng)
        if reached - value <= max(_LEAST_GAIN * value, _LEAST_SCORES * len(weights) ** 1.5):
            break
        truth = _block_means(weights, labels)
        values = np.array([[by_restarts(truth + each, size, 3, rng)[1] for size in (most - 1, most)] for each in noise])
        gains = np.maximum(np.diff(values), 0)
        if reached - value <= gains.mean() + _NOISE_SDS * gains.std():
            break
        labels, value = finer, reached
    return by_size(labels)


def _block_means(weights: Array, labels: Array) -> Array:
    """Each observed pair's weight replaced by the mean for its two clusters."""
    members, met = np.eye(labels.max() + 1)[labels], (weights != 0).astype(float)
    means = members.T @ weights @ members / np.maximum(members.T @ met @ members, 1)
    return means[np.ix_(labels, labels)] * met
