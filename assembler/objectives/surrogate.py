"""A smooth stand-in for the entropy of forms near a given one.

The entropy left comes from pairs of profiles that the scores confuse. Each confusion fades about as
exp(-B), where the Bhattacharyya distance B between the pair's score distributions adds over items. So

    H(x) = sum over groups g of weights[g] * exp(-distances[:, g] . (x - x_now)),

which is convex. Each item's distances are then scaled until adding or removing it alone changes the
stand-in exactly as it changes the true entropy, which leaves only the overlap between items approximate.
"""

from dataclasses import dataclass, replace

import numpy as np

from assembler.arrays import Array
from assembler.objectives.entropy import ExpectedEntropy
from assembler.objectives.examinees import sweep
from assembler.objectives.posterior import Evidence, Posteriors

_PAIRS = 3000
_MOST_DISTANCE = 4.0


@dataclass(frozen=True, eq=False)
class Surrogate:
    items: Array
    held: Array
    """Which of the items the present form holds."""
    weights: Array
    distances: Array

    def value(self, form: Array) -> float:
        return float(self.weights @ np.exp(-(np.isin(self.items, form).astype(float) - self.held) @ self.distances))


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """What is known about the forms near one form."""

    items: Array
    held: Array
    entropy: float
    effects: Array
    """For each item, the true loss from removing it or gain from adding it."""
    pair_weights: Array
    affinities: Array
    """Item x confused pair: the Bhattacharyya coefficient, exp(-B)."""

    def belittling(self, rng: np.random.Generator) -> "Neighbourhood":
        """With some of the form's own items made to look worse, which leads a search away from it."""
        marked = self.held & (rng.random(len(self.items)) < rng.uniform(0.3, 1))
        return replace(self, effects=self.effects * np.where(marked, rng.uniform(0.6, 0.9), 1))

    def surrogate(self, groups: int, rng: np.random.Generator, kept: Array | None = None) -> Surrogate:
        kept = np.ones(len(self.items), bool) if kept is None else kept | self.held
        affinities, held = self.affinities[kept], self.held[kept]
        membership = _clusters(affinities.T, self.pair_weights, groups, rng) * self.pair_weights[:, None]
        membership = membership[:, membership.any(0)]
        shares = membership.sum(0)
        distances = -np.log(np.clip(affinities @ (membership / shares), np.exp(-_MOST_DISTANCE), 1))
        weights = shares / shares.sum() * self.entropy
        return Surrogate(self.items[kept], held, weights, _calibrated(distances, weights, held, self.effects[kept]))


def neighbourhood(
    objective: ExpectedEntropy, form: Array, candidates: Array, entropy: float, count: int, rng: np.random.Generator
) -> Neighbourhood:
    items = np.union1d(form, candidates)
    held = np.isin(items, form)
    effects = np.zeros(len(items))
    effects[held] = objective.losses(items[held].tolist(), count)
    if not held.all():
        effects[~held] = objective.gains(items[held].tolist(), items[~held].tolist(), count)
    first, second, weights = _confusions(objective, items[held].tolist(), min(count, 8192), rng)
    tables = objective.softened
    both = np.asfortranarray(np.vstack([first, second]))
    roots = (np.sqrt(tables.given(item, both).astype(np.float32)) for item in items)
    affinities = np.array([np.einsum("pc,pc->p", root[: len(first)], root[len(first) :]) for root in roots])
    return Neighbourhood(items, held, max(entropy, 1e-12), effects, weights, affinities)


def _confusions(
    objective: ExpectedEntropy, form: list[int], count: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Pairs of profiles drawn from one posterior, with how much of the entropy each stands for."""
    evidence = Evidence(objective.tree(form), objective.softened, form, np.float32)
    seed, each = int(rng.integers(2**31)), 4

    def draws(found: Posteriors, _: Array, batch: slice) -> Array:
        return found.draw(each, np.random.default_rng([seed, batch.start]))

    sample = objective.sample(count)
    drawn = np.concatenate(sweep(evidence, sample.scores(form, count), False, draws))
    first, second = np.repeat(sample.states[:count], each, 0), drawn.reshape(count * each, -1)
    differs = first != second
    counted = np.flatnonzero(differs[:, objective.focus].any(1))
    if not len(counted):  # nobody was confused, so any profiles that differ will do
        second = rng.permutation(first)
        differs, counted = first != second, np.arange(len(first))
    kept = rng.permutation(counted)[:_PAIRS]
    first, second, differs = first[kept], second[kept], differs[kept]
    part = _one_cluster_of_errors(objective, form, differs, rng)
    weights = differs[:, objective.focus].sum(1) / np.maximum(part[:, objective.focus].sum(1), 1)
    return first, np.where(part, second, first), np.maximum(weights, 1).astype(np.float32)


def _one_cluster_of_errors(
    objective: ExpectedEntropy, form: list[int], differs: Array, rng: np.random.Generator
) -> Array:
    """Errors in unrelated abilities fade separately, so each pair keeps one connected set of them."""
    model = objective.model
    if model.profiles is not None:
        return differs
    linked = np.eye(len(model.names), dtype=np.float32)
    for scope in [*map(model.family, model.nodes), *(objective.tables.scopes[item] for item in form)]:
        linked[np.ix_(scope, scope)] = 1
    of_interest = np.isin(np.arange(len(model.names)), objective.focus)
    part = np.eye(len(model.names), dtype=bool)[(rng.random(differs.shape) * differs * of_interest).argmax(1)]
    for _ in range(4):
        part = (part @ linked > 0) & differs
    return part


def _clusters(points: Array, weights: Array, groups: int, rng: np.random.Generator) -> Array:
    """Point x group membership, by a few rounds of k-means from distinct points."""
    distinct = np.unique(points @ rng.random(points.shape[1]), return_index=True)[1]
    centres = points[np.sort(distinct)[:groups]]
    for _ in range(4):
        nearest = (points @ centres.T - 0.5 * (centres**2).sum(1)).argmax(1)
        membership = (nearest[:, None] == np.arange(len(centres))).astype(np.float32)
        mass = weights @ membership
        centres = ((membership * weights[:, None]).T @ points)[mass > 0] / mass[mass > 0, None]
    return membership


def _calibrated(distances: Array, weights: Array, held: Array, effects: Array) -> Array:
    """Scale each item's distances, by bisection, to match its true effect."""
    distances = distances.astype(float) + 1e-4 * distances.mean(1, keepdims=True) + 1e-9
    signs = np.where(held, 1.0, -1.0)[:, None]
    low, high = np.full(len(effects), -12.0), np.full(len(effects), 4.0)
    for _ in range(16):
        middle = (low + high) / 2
        scaled = np.minimum(distances * np.exp(middle)[:, None], _MOST_DISTANCE)
        short = np.abs(np.expm1(signs * scaled)) @ weights < effects
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return np.minimum(distances * np.exp((low + high) / 2)[:, None], _MOST_DISTANCE)
