"""Linear and mixed-integer programs, and the one place that calls OR-Tools."""

import math
import threading
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from assembler.arrays import Array
from assembler.budget import Budget

Status = Literal["optimal", "feasible", "infeasible", "unknown"]
Block = tuple[Any, Array]
"""A matrix, and the variables that its columns stand for."""


@dataclass(frozen=True)
class Answer:
    status: Status
    values: Array | None = None
    cost: float = math.inf
    bound: float = -math.inf
    reduced_costs: Array | None = None
    duals: Array | None = None


class Program:
    """Minimises a linear cost under sparse rows."""

    def __init__(self) -> None:
        self.lower, self.upper, self.costs = np.zeros(0), np.zeros(0), np.zeros(0)
        self.integer = np.zeros(0, bool)
        self.row_count = 0
        self._entries: list[tuple[Array, Array, Array]] = []
        self._row_bounds: list[Array] = []

    def variables(
        self, count: int, lower: ArrayLike = 0.0, upper: ArrayLike = math.inf, integer: bool = False
    ) -> Array:
        first = len(self.lower)
        self.lower = np.append(self.lower, np.broadcast_to(lower, count))
        self.upper = np.append(self.upper, np.broadcast_to(upper, count))
        self.costs = np.append(self.costs, np.zeros(count))
        self.integer = np.append(self.integer, np.full(count, integer))
        return np.arange(first, first + count)

    def twins(self, variables: Array, upper: ArrayLike) -> Array:
        """New variables that enter each row so far as these do."""
        entries, twins = self.arrays()[0][:, variables].tocoo(), self.variables(len(variables), 0, upper)
        self._entries.append((entries.row, twins[entries.col], entries.data))
        return twins

    def rows(self, blocks: list[Block], lower: ArrayLike = -math.inf, upper: ArrayLike = math.inf) -> Array:
        """lower <= sum of matrix @ variables over the blocks <= upper. A number stands for that multiple of I."""
        count = 0
        for matrix, variables in blocks:
            if np.isscalar(matrix):
                count = len(variables)
                rows, columns, weights = np.arange(count), np.arange(count), np.full(count, matrix, float)
            else:
                entries = sparse.coo_matrix(matrix)
                count, rows, columns, weights = entries.shape[0], entries.row, entries.col, entries.data
            self._entries.append((rows + self.row_count, np.asarray(variables)[columns], weights))
        self._row_bounds.append(np.column_stack([np.broadcast_to(lower, count), np.broadcast_to(upper, count)]))
        self.row_count += count
        return np.arange(self.row_count - count, self.row_count)

    def arrays(self) -> tuple[sparse.csr_matrix, Array]:
        """The rows, and the two bounds of each."""
        rows, columns, weights = (
            np.concatenate([np.zeros(0, int), *(part[at] for part in self._entries)]) for at in range(3)
        )
        matrix = sparse.csr_matrix((weights.astype(float), (rows, columns)), shape=(self.row_count, len(self.lower)))
        matrix.eliminate_zeros()
        return matrix, np.vstack([np.zeros((0, 2)), *self._row_bounds])

    def _model(self, relaxed: bool) -> tuple[Any, Array, float]:
        from ortools.linear_solver.python.model_builder_helper import ModelBuilderHelper

        matrix, bounds = self.arrays()
        # Solvers' tolerances are absolute, so each row and the cost are brought near 1, by powers of two.
        largest = abs(matrix).max(1).toarray().ravel() if matrix.nnz else np.ones(self.row_count)
        scales = _scale(largest)
        bounds = bounds * scales[:, None]
        cost_scale = float(_scale(np.abs(self.costs).max(initial=0, keepdims=True))[0])
        model: Any = ModelBuilderHelper()
        scaled = sparse.csr_matrix(sparse.diags(scales) @ matrix)
        model.fill_model_from_sparse_data(self.lower, self.upper, self.costs * cost_scale, *bounds.T.copy(), scaled)
        for variable in [] if relaxed else np.flatnonzero(self.integer).tolist():
            model.set_var_integrality(variable, True)
        return model, scales, cost_scale

    def relaxation(self, budget: Budget, share: float = 1.0) -> Answer:
        """Solve as a linear program."""
        model, scales, cost_scale = self._model(relaxed=True)
        pivots = 1000 + 20 * (self.row_count + len(self.lower))  # GLOP can cycle for ever on a degenerate program
        for dual in ("true", "false"):
            solver, status = _run(
                model, "glop", f"use_dual_simplex: {dual} max_number_of_iterations: {pivots}", budget, share
            )
            if status in ("optimal", "infeasible") or budget.time_limited:
                break
        if status != "optimal":
            return Answer("infeasible" if status == "infeasible" else "unknown")
        cost = solver.objective_value() / cost_scale
        duals = solver.dual_values() * scales / cost_scale
        return Answer(status, solver.variable_values(), cost, cost, solver.reduced_costs() / cost_scale, duals)

    def solve(
        self,
        budget: Budget,
        nodes: int | None = None,
        share: float = 1.0,
        hint: tuple[Array, Array] | None = None,
        gap: float = 0.0,
        quick: bool = False,
    ) -> Answer:
        """Branch and bound for at most `nodes` nodes and a `share` of the time left. `quick` skips cutting planes."""
        if (self.lower > self.upper).any():
            return Answer("infeasible")
        model, _, cost_scale = self._model(relaxed=False)
        for variable, value in [] if hint is None else zip(hint[0].tolist(), hint[1].tolist(), strict=True):
            model.add_hint(variable, value)
        settings = {"numerics/feastol": 1e-8, "limits/gap": gap, "misc/catchctrlc": "FALSE", **_SETTINGS}
        settings |= {"limits/totalnodes": nodes or -1, **(_QUICK if quick else {})}
        text = "\n".join(f"{key} = {value}" for key, value in settings.items())
        solver, status = _run(model, "scip", text, budget, share)
        if status in ("infeasible", "unknown"):
            return Answer(status)
        cost, bound = solver.objective_value() / cost_scale, solver.best_objective_bound() / cost_scale
        return Answer(status, solver.variable_values(), cost, min(cost, bound))


_SETTINGS: dict[str, object] = {"presolving/maxrestarts": 0, "separating/maxroundsroot": 5, "separating/maxrounds": 0}
_SETTINGS |= {"propagating/probing/maxprerounds": 0}
_QUICK: dict[str, object] = {"separating/maxroundsroot": 0, "branching/pscost/priority": 100_000}


def _scale(largest: Array) -> Array:
    extreme = (largest > 0) & ((largest < 0.25) | (largest > 4096))
    return np.where(extreme, 2.0 ** -np.round(np.log2(np.where(extreme, largest, 1))), 1.0)


def _run(model: Any, engine: str, settings: str, budget: Budget, share: float) -> tuple[Any, Status]:
    from ortools.linear_solver.python.model_builder_helper import ModelSolverHelper

    solver = ModelSolverHelper(engine)
    if budget.spent():
        return solver, "unknown"
    solver.set_solver_specific_parameters(settings)
    seconds, started = budget.remaining * share, budget.elapsed
    if math.isfinite(seconds):
        solver.set_time_limit_in_seconds(max(seconds, 0.005))
    # In its own thread, the solver leaves this one free to hear Ctrl-C.
    worker = threading.Thread(target=solver.solve, args=(model,), daemon=True)
    worker.start()
    while worker.is_alive():
        worker.join(0.05)
        if budget.interrupted:
            solver.interrupt_solve()
    statuses: dict[str, Status] = {"OPTIMAL": "optimal", "FEASIBLE": "feasible", "INFEASIBLE": "infeasible"}
    status = statuses.get(solver.status().name, "unknown")
    budget.time_limited |= status in ("feasible", "unknown") and budget.elapsed - started >= 0.9 * seconds
    return solver, status
