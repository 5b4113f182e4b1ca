"""A diagnostic model for EM, and the search among its local maxima."""

import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.budget import Budget
from assembler.calibration.distributions import FEWER_PROFILES, Free, Graph, possible_profiles
from assembler.calibration.em import Data, Fit, fit
from assembler.calibration.item_models import ItemModels
from assembler.items.abilities import AbilityModel
from assembler.items.tables import pattern_numbers

_MOST_STARTS = 6
_SEARCH_WORK = 2e8
"""Examinees times classes times steps, after which no more starts are begun."""


class DiagnosticModel:
    """Parameters are the square roots of probabilities, so that any leap is valid and 0 is within reach."""

    def __init__(
        self, abilities: AbilityModel, free: bool, scopes: list[tuple[int, ...]], items: ItemModels, priors: bool
    ) -> None:
        self.items, profiles, shapes = items, possible_profiles(abilities), items.shapes

        def groups(item: int, states: Array) -> Array:
            return shapes[item].group_of_pattern[pattern_numbers(abilities, scopes[item], states)]

        class_of = np.zeros(len(profiles), np.int64)
        for item in {(scopes[item], shape.kind): item for item, shape in enumerate(shapes)}.values():
            codes = class_of * len(shapes[item].points) + groups(item, profiles)
            _, examples, class_of = np.unique(codes, return_index=True, return_inverse=True)
        self.classes, rows = len(examples), sum(shape.categories for shape in shapes)
        limits.require(rows * self.classes, limits.CLASS_CELLS, "item scores times profiles", FEWER_PROFILES)
        self.distribution = (Free if free else Graph)(abilities, profiles, class_of)
        self.cell_of = np.vstack(
            [
                items.first_cell[item] + shape.categories * groups(item, profiles[examples]) + score
                for item, shape in enumerate(shapes)
                for score in range(shape.categories)
            ]
        )
        """(Item, score) x class."""
        self._imagined = self.distribution.imagined * priors

    def split(self, parameters: Array) -> tuple[Array, Array]:
        """The items' probabilities, and the distribution's."""
        squares, count = parameters**2, len(self.items.simplexes)
        return self.items.simplexes.normalised(squares[:count]), self.distribution.simplexes.normalised(squares[count:])

    def start(self, rng: np.random.Generator | None) -> Array:
        even = self.distribution.even
        return np.sqrt(np.append(self.items.start(rng), even if rng is None else even * rng.gamma(2, size=len(even))))

    def tables(self, parameters: Array) -> tuple[Array, Array]:
        items, distribution = self.split(parameters)
        return (self.items.mixing @ items).take(self.cell_of), self.distribution.of_classes(distribution)

    def by_cell(self, counts: Array) -> Array:
        return np.bincount(self.cell_of.ravel(), counts.ravel(), self.items.first_cell[-1])

    def maximise(self, counts: Array, sizes: Array, parameters: Array) -> Array:
        items, distribution = self.split(parameters)
        expected = self.distribution.counts(sizes, distribution) + self._imagined
        items = self.items.maximise(self.by_cell(counts), items)
        return np.sqrt(np.append(items, self.distribution.simplexes.normalised(expected)))

    def log_prior(self, parameters: Array) -> float:
        if not self.items.monotone:
            return 0.0
        items, distribution = self.split(parameters)
        return float(self.items.imagined @ np.log(self.items.mixing @ items) + self._imagined @ np.log(distribution))

    @property
    def parameter_count(self) -> int:
        """Free parameters, leaving out those of patterns that cannot occur and of profiles that nothing tells apart."""
        occurs = self.items.tables(self.by_cell(np.ones(self.cell_of.shape)) > 0)
        own = (
            1 + shape.reached.shape[1]
            if shape.additive
            else len(np.unique(shape.group_of_pattern[table[:, 0]])) * (shape.categories - 1)
            for shape, table in zip(self.items.shapes, occurs, strict=True)
        )
        return sum(own) + min(int((self.distribution.simplexes.sizes - 1).sum()), self.classes - 1)


def best_fit(
    model: DiagnosticModel, data: Data, starts: int | None, most_steps: int, budget: Budget, seed: int
) -> tuple[Fit, list[float]]:
    """The best fit, and the value that each start reached. Unless told how many, stop once the best keeps recurring."""
    rng, fits, work = np.random.default_rng([seed, 10]), list[Fit](), 0
    while len(fits) < (starts or _MOST_STARTS) and not (fits and budget.spent()):
        rival = max((each.log_posterior for each in fits), default=-np.inf)
        start = model.start(rng if fits else None)
        fits.append(fit(model, data, start, budget, 0.001, most_steps, rival))
        work += fits[-1].steps * len(data.scores) * model.classes
        values = np.array([each.log_posterior for each in fits])
        recurs = (values > values.max() - 0.1).sum() >= (2 if np.ptp(values) < 0.1 else 3)
        if starts is None and (recurs or work > _SEARCH_WORK):
            break
    return max(fits, key=lambda each: each.log_posterior), [each.log_posterior for each in fits]
