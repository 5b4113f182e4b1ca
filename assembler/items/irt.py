"""IRT items in slope-intercept form, and the population that takes them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from assembler import limits
from assembler.arrays import Array, all_patterns
from assembler.errors import InputError
from assembler.items.abilities import AbilityModel
from assembler.items.tables import NO_TABLE, ItemTables

_GRID_POINTS = {1: 61, 2: 25, 3: 13, 4: 9, 5: 7}
_FINE_POINTS = {1: 241, 2: 61, 3: 25, 4: 13, 5: 9}
_MOST_LOGIT = 300.0


def logistic(logit: Array) -> Array:
    return 1 / (1 + np.exp(-np.clip(logit, -_MOST_LOGIT, _MOST_LOGIT)))


@dataclass(frozen=True, eq=False)
class Population:
    """A multivariate normal distribution of theta."""

    mean: Array
    covariance: Array

    @classmethod
    def normal(
        cls,
        dimensions: int,
        mean: float | Sequence[float] = 0.0,
        sd: float | Sequence[float] = 1.0,
        correlation: float | Sequence[Sequence[float]] = 0.0,
    ) -> "Population":
        try:
            means, sds = (np.broadcast_to(np.asarray(value, float), dimensions) for value in (mean, sd))
            matrix = np.asarray(correlation, float)
            if matrix.ndim == 0:
                matrix = np.where(np.eye(dimensions), 1.0, matrix)
            matrix = matrix.reshape(dimensions, dimensions)
        except ValueError:
            problem = f"[population] does not fit the pool's {dimensions} dimensions"
            raise InputError(problem, "Give one mean, sd and row of correlations for each.") from None
        if not (np.isfinite(means).all() and np.isfinite(sds).all() and (sds > 0).all()):
            raise InputError("[population] has an sd that is not above 0", "Give finite means and positive sds.")
        shaped = np.allclose(matrix, matrix.T) and np.allclose(np.diag(matrix), 1)
        if not shaped or np.linalg.eigvalsh(matrix)[0] < -1e-9:
            remedy = "Make it symmetric and positive semidefinite, with 1 on the diagonal."
            raise InputError("[population] correlation is not a correlation matrix", remedy)
        return cls(means, matrix * np.outer(sds, sds))

    @property
    def root(self) -> Array:
        """A matrix R with R R' = covariance, which may be singular."""
        values, vectors = np.linalg.eigh(self.covariance)
        return vectors * np.sqrt(np.maximum(values, 0))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.mean + rng.standard_normal((count, len(self.mean))) @ self.root.T

    def grid(self, fine: bool = False) -> tuple[AbilityModel, Array]:
        """The population as profiles on an even grid, and the theta of every grid point."""
        dimensions = len(self.mean)
        limits.require(dimensions, max(_GRID_POINTS), "dimensions for a theta grid", "Use fewer dimensions.")
        points = (_FINE_POINTS if fine else _GRID_POINTS)[dimensions]
        reach = 6.0 if dimensions == 1 else 4.0 if dimensions == 2 else 3.0
        levels = all_patterns([points] * dimensions)
        sds = np.sqrt(np.diag(self.covariance))
        standard = np.linspace(-reach, reach, points)[levels]
        precision = np.linalg.inv(self.covariance / np.outer(sds, sds) + 1e-9 * np.eye(dimensions))
        density = np.exp(-0.5 * np.einsum("pi,ij,pj->p", standard, precision, standard))
        kept = density > 1e-9
        names = ("theta",) if dimensions == 1 else tuple(f"theta{axis + 1}" for axis in range(dimensions))
        weights = density[kept] / density[kept].sum()
        model = AbilityModel(names, (points,) * dimensions, (), levels[kept], weights, "the theta grid")
        return model, self.mean + standard * sds


@dataclass(frozen=True, eq=False)
class IrtItems:
    """Items with z = slopes . theta.

    Cumulative (1PL to 4PL, graded): P(score >= k) = lower + (upper - lower) L(z + intercepts[k]).
    Partial credit: P(k) is proportional to exp(scoring[k] z + intercepts[k]).
    Categories that an item lacks have the intercept -inf.
    """

    slopes: Array
    intercepts: Array
    scoring: Array
    lower: Array
    upper: Array
    partial_credit: Array

    def __getitem__(self, items: Array) -> "IrtItems":
        return IrtItems(*(getattr(self, part.name)[items] for part in fields(self)))

    @property
    def dimensions(self) -> int:
        return self.slopes.shape[1]

    @property
    def categories(self) -> Array:
        """1 for an item without parameters."""
        return np.isfinite(self.intercepts[:, 1:]).sum(1) + 1

    def _curves(self, z: Array) -> tuple[Array, Array]:
        """Category probabilities and their derivatives in z, as item x point x category."""
        probabilities = np.zeros((*z.shape, self.intercepts.shape[1]))
        derivatives = np.zeros_like(probabilities)
        categories = self.categories
        probabilities[categories == 1, :, 0] = 1
        for count in np.unique(categories[categories > 1]):
            for curves, family in ((_partial_credit, self.partial_credit), (_cumulative, ~self.partial_credit)):
                items = np.flatnonzero(family & (categories == count))
                probabilities[items, :, :count], derivatives[items, :, :count] = curves(self[items], z[items], count)
        return probabilities, derivatives

    def probabilities_along(self, z: Array) -> Array:
        return self._curves(z)[0]

    def probabilities(self, theta: Array) -> Array:
        """Item x point x category, for a row of `theta` per point."""
        return self._curves(self.slopes @ theta.T)[0]

    def expected_score(self, theta: Array) -> Array:
        return self.probabilities(theta) @ np.arange(self.intercepts.shape[1])

    def information(self, theta: Array) -> Array:
        """Fisher information, item x point. In several dimensions, the trace of the information matrix."""
        probabilities, derivatives = self._curves(self.slopes @ theta.T)
        terms = np.divide(derivatives**2, probabilities, out=np.zeros_like(derivatives), where=probabilities > 0)
        return terms.sum(-1) * (self.slopes**2).sum(1, keepdims=True)

    def points(self, theta: Sequence[float | Sequence[float]]) -> Array:
        """Points as rows. A single number stands for that value on every dimension."""
        try:
            return np.array([np.broadcast_to(np.asarray(point, float), self.dimensions) for point in theta])
        except ValueError:
            remedy = f"Give each point as one number, or as a list of {self.dimensions}."
            raise InputError(f"a theta point does not fit the pool's {self.dimensions} dimensions", remedy) from None

    def on_grid(self, population: Population, fine: bool = False) -> tuple[ItemTables, Array]:
        """The items as tables over a grid of theta, and the theta of each grid point."""
        model, theta = population.grid(fine)
        cells = len(self.slopes) * len(theta) * self.intercepts.shape[1]
        limits.require(cells, 40_000_000, "item-by-grid cells", "Use fewer items or dimensions.")
        tables = [
            table[:, :count] if count > 1 else NO_TABLE
            for table, count in zip(self.probabilities(theta), self.categories, strict=True)
        ]
        everything = tuple(range(self.dimensions))
        return ItemTables(model, [() if table is NO_TABLE else everything for table in tables], tables), theta


def _partial_credit(items: IrtItems, z: Array, count: int) -> tuple[Array, Array]:
    scoring = items.scoring[:, None, :count]
    logits = scoring * z[..., None] + items.intercepts[:, None, :count]
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    probabilities = weights / weights.sum(-1, keepdims=True)
    return probabilities, probabilities * (scoring - (probabilities * scoring).sum(-1, keepdims=True))


def _cumulative(items: IrtItems, z: Array, count: int) -> tuple[Array, Array]:
    logits = z[..., None] + items.intercepts[:, None, 1:count]
    ones = np.ones((*z.shape, 1))
    reached = np.concatenate([ones, logistic(logits)], -1)
    not_passed = np.concatenate([logistic(-logits), ones], -1)
    # As a product, the difference of two cumulative curves keeps its precision in the tails.
    probabilities = reached * not_passed
    probabilities[..., 1:-1] *= -np.expm1(np.diff(logits, axis=-1))
    probabilities *= (items.upper - items.lower)[:, None, None]
    derivatives = probabilities * (not_passed - reached)
    probabilities[..., 0] += 1 - items.upper[:, None]
    probabilities[..., -1] += items.lower[:, None]
    return probabilities, derivatives
