"""A cost that no forms can beat under an additive objective, and the items that could come near it."""

import math
from dataclasses import dataclass

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.constraints import Measure, Terms
from assembler.blueprint.rows import Rows
from assembler.budget import Budget
from assembler.objectives.additive import Additive
from assembler.search.averaged import Averaged

_LATTICE_TRIES = 6


@dataclass(frozen=True, eq=False)
class Floor:
    cost: float
    relaxed: float
    prices: Array
    """Forms that hold an item cost at least `relaxed` plus its price."""

    def could_beat(self, cost: float) -> Array:
        return self.relaxed + self.prices <= cost + 1e-7 * (1 + abs(cost))

    def cheapest(self, count: int, rng: np.random.Generator) -> Array:
        chosen = np.zeros(len(self.prices), bool)
        chosen[np.lexsort((rng.random(len(chosen)), self.prices.round(12)))[:count]] = True
        return chosen


def totals_floor(rows: Rows, objective: Additive, budget: Budget) -> Floor:
    budget.say("Bounding the objective")
    relaxed, reduced = Averaged(rows, objective).bound(budget)
    # One use of an item moves the averaged form by 1 / forms.
    prices = np.zeros(rows.items) if reduced is None else np.maximum(reduced, 0) / rows.forms
    return Floor(_on_lattice(rows, objective, relaxed, budget), relaxed, prices)


def _step(values: Array) -> float:
    """The largest number that all values are whole multiples of, or 0 if they have more than three decimals."""
    thousandths = values * 1000
    if np.abs(thousandths - thousandths.round()).max() > 1e-7:
        return 0.0
    return float(np.gcd.reduce(thousandths.round().astype(np.int64))) / 1000


def _on_lattice(rows: Rows, objective: Additive, cost: float, budget: Budget) -> float:
    """Totals of whole seconds are whole, so the cost can only take certain values."""
    if objective.features.shape[1] != 1 or not math.isfinite(cost) or not (step := _step(objective.features[:, 0])):
        return cost
    if objective.kind != "target":
        return math.ceil(cost / step - 1e-6) * step
    if not objective.alike:
        return cost
    target = float(objective.targets[0, 0])
    reach = np.arange(-2, _LATTICE_TRIES)
    totals = step * np.concatenate([(target + cost) // step + reach, (target - cost) // step - reach])
    distances = np.unique(np.abs(totals - target).round(9))
    terms = Terms(np.arange(rows.items), objective.features[:, 0])
    for cost in distances[distances >= cost - 1e-6 * step][:_LATTICE_TRIES].tolist():  # noqa: B020
        lower, upper = math.ceil((target - cost) / step - 1e-6) * step, math.floor((target + cost) / step + 1e-6) * step
        banded = rows.keeping([*rows.constraints, Measure(name="", terms=terms, lower=lower, upper=upper)])
        if not Averaged(banded, Additive.none(rows.items, rows.forms)).impossible(budget):
            break
    return cost
