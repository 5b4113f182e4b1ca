"""The smallest change of bounds that makes infeasible rules feasible.

Changes are added up in items' worth: a count moves by whole items, and a sum, a mean or a share by what one item
typically moves it. Every answer is read off forms that meet it, so it is feasible whatever the solver claimed.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.constraints import Constraint, Measure, ReuseLimit
from assembler.blueprint.rows import Rows, reuse_range
from assembler.budget import Budget
from assembler.objectives.additive import Additive
from assembler.program import Program
from assembler.search.averaged import Averaged
from assembler.search.conflict import is_given
from assembler.search.feasible import SMALL_JOINT, SOLVER_ITEMS, first_forms, joint_size, node_limit
from assembler.search.formulation import Formulation, Slack

_LARGEST_ELASTIC = 20_000
_NODES = 2000
Ends = tuple[float, float]


@dataclass(frozen=True)
class Loosening:
    bounds: dict[Constraint, Ends]
    least: bool


def loosen(rows: Rows, budget: Budget, seed: int, among: Collection[Constraint] | None = None) -> Loosening | None:
    """`among` limits the constraints that may give way. None if no way was found."""
    rows = rows.hard()
    prices = {each: _price(each, rows) for each in rows.constraints if is_given(each) and (not among or each in among)}
    budget.say("Looking for the smallest change")
    if joint_size(rows) > (SOLVER_ITEMS if rows.forms == 1 else SMALL_JOINT):
        if widened := _for_average(rows, prices, budget):
            changed = rows.keeping(replace(each, lower=lower, upper=upper) for each, (lower, upper) in widened.items())
            with budget.holding_back(0.5):
                forms = first_forms(changed, budget, seed, thorough=False).forms
            if forms is not None:
                return Loosening(_covering(rows, forms), True)
    if joint_size(rows) <= _LARGEST_ELASTIC and not budget.spent():
        model = Formulation(rows, elastic=True)
        _charge(model.program, model.gives, prices, rows.items)
        answer, forms = model.solve(budget, node_limit(budget, _NODES if joint_size(rows) <= SOLVER_ITEMS else 20), 0.6)
        if forms is not None or answer.status == "infeasible":
            return forms and Loosening(_covering(rows, forms), answer.status == "optimal") or None
    soft = (
        replace(each, weight=prices.get(each, 0.0)) if isinstance(each, Measure) else each for each in rows.constraints
    )
    forms = first_forms(rows.keeping(soft), budget, seed, thorough=False).forms
    return None if forms is None or not all(map(len, forms)) else Loosening(_covering(rows, forms), False)


def reach(rows: Rows, subject: Measure, budget: Budget, seed: int) -> Ends | None:
    """How far the subject's bounds must move at least, if the other rules are to hold. None if that is not known."""
    if joint_size(rows) > SOLVER_ITEMS:
        linear = subject.divisor is None  # for a mean or a share, the averaged form's bound says next to nothing
        return (linear and _for_average(rows, {subject: _price(subject, rows)}, budget) or {}).get(subject)
    found = loosen(rows, budget, seed, [subject])
    return found.bounds.get(subject) if found and found.least else None


def _price(constraint: Constraint, rows: Rows) -> float:
    """Ties go to counts and sums, which a manager changes more readily than length, reuse or a named item."""
    if not isinstance(constraint, Measure):
        return 1.002
    weights = np.abs(constraint.terms.weight)
    price = 1 / (weights.mean() if weights.any() else 1.0)
    if constraint.divisor is not None:
        price *= next((max(each.lower, 1) for each in rows.measures if each.name == "length"), 10)
    return price * (1.001 if constraint.logical or constraint.name == "length" else 1.0)


def _charge(
    program: Program, gives: Mapping[Constraint, Slack], prices: Mapping[Constraint, float], items: int
) -> None:
    for constraint, (under, over) in gives.items():
        program.costs[[under, over]] = prices.get(constraint, 0.0)
        if constraint not in prices:
            program.upper[[under, over]] = 0
        elif isinstance(constraint, Measure) and constraint.name == "length" and len(constraint.terms.columns) == items:
            program.upper[under] = max(constraint.lower - 1, 0)


def _for_average(rows: Rows, prices: Mapping[Constraint, float], budget: Budget) -> dict[Constraint, Ends] | None:
    """The bounds after the least change that the averaged form needs. No forms can do with a smaller one."""
    averaged = Averaged(rows, Additive.none(rows.items, rows.forms), elastic=True)
    program = averaged.model.program
    _charge(program, averaged.gives, prices, rows.items)
    program.integer &= np.isin(np.arange(len(program.integer)), list(averaged.gives.values()))
    answer = program.solve(budget, _NODES, 0.3)
    if answer.status != "optimal" or answer.values is None or answer.cost < 1e-9:
        return None
    widened = {}
    for each in rows.constraints:
        under, over = answer.values[list(averaged.gives[each])].round(7) if each in averaged.gives else (0, 0)
        if not (getattr(each, "all_or_none", False) and under):
            widened[each] = float(each.lower - under), float(each.upper + over)
    return widened


def _covering(rows: Rows, forms: list[Array]) -> dict[Constraint, Ends]:
    """New bounds for each constraint that these forms break."""
    found, reached = rows.assess(forms), {}
    for index in np.flatnonzero(found.distances.any(0)):
        reached[rows.measures[index]] = np.nanmin(found.values[:, index]), np.nanmax(found.values[:, index])
    ranges: dict[Constraint, Ends] = dict(reached.items())
    for each, value, _ in (entry for entry in found.across if entry[2]):
        is_reuse = isinstance(each, ReuseLimit)
        ranges[each] = reuse_range(each, rows.indicators(forms)[:, each.items]) if is_reuse else (value, value)  # type: ignore
    return {
        each: (
            _rounded(least, ROUND_FLOOR) if least < each.lower - each.slack else each.lower,
            _rounded(most, ROUND_CEILING) if most > each.upper + each.slack else each.upper,
        )
        for each, (least, most) in ranges.items()
    }


def _rounded(value: float, direction: str) -> float:
    """Outward, to six digits or to a whole number."""
    digits = max(6, math.ceil(math.log10(abs(value) + 1)))
    return float(Context(digits, direction).create_decimal(f"{value:.12g}"))
