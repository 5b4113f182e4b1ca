"""The OR-Tools step of refinement: the convex stand-in for entropy as a mixed-integer program."""

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.rows import Rows
from assembler.budget import Budget
from assembler.objectives.surrogate import Surrogate
from assembler.search.formulation import Formulation

_TANGENTS = np.array([-1.6, -0.9, -0.4, 0.0, 0.4, 0.9, 1.6])


def _formulated(rows: Rows, surrogate: Surrogate, violation: float, kept: Array) -> Formulation:
    items = surrogate.items[kept]
    model = Formulation(rows, np.isin(np.arange(rows.items), items))
    model.cap_violation(violation)
    program, groups = model.program, len(surrogate.weights)
    distances = surrogate.distances[kept]
    # Small distances would make the rows dense and slow, so they enter by their slope alone.
    large = np.where(distances > 0.15 * distances.max(1, keepdims=True), distances, 0)
    present = surrogate.held[kept] @ large
    shift, share = program.variables(groups, -np.inf), program.variables(groups)
    program.rows([(large.T, model.chosen[0]), (-1, shift)], present, present)
    for point in _TANGENTS:
        program.rows([(1, share), (np.exp(-point), shift)], lower=np.exp(-point) * (1 + point))
    weights = surrogate.weights / surrogate.weights.sum()
    program.costs[share] = weights
    program.costs[model.chosen[0]] = -(distances - large) @ weights
    return model


def best_by_solver(
    rows: Rows, surrogate: Surrogate, violation: float, form: Array, budget: Budget, nodes: int
) -> Array | None:
    """The form that the stand-in favours, among the items that its linear relaxation finds promising."""
    model = _formulated(rows, surrogate, violation, np.ones(len(surrogate.items), bool))
    relaxed = model.program.relaxation(budget, 0.3)
    if relaxed.values is None or relaxed.reduced_costs is None:
        return None
    promise = relaxed.values[model.chosen[0]] - np.maximum(relaxed.reduced_costs[model.chosen[0]], 0)
    kept = surrogate.held | (relaxed.values[model.chosen[0]] > 1e-6)
    kept[np.argsort(-promise, kind="stable")[: 2 * len(form) + 20]] = True
    model = _formulated(rows, surrogate, violation, kept)
    forms = model.solve(budget, nodes, 0.3, gap=0.002, quick=True, hint=[form])[1]
    return None if forms is None else forms[0]
