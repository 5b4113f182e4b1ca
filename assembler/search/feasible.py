"""A first valid set of forms with the least violation, or a proof that there is none."""

from dataclasses import dataclass, field, replace

import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.blueprint.rows import Forms, Rows
from assembler.budget import Budget, in_threads
from assembler.objectives.additive import Additive
from assembler.program import Status
from assembler.search.averaged import Averaged
from assembler.search.formulation import Formulation

SMALL_JOINT = 400
"""Form-item choices up to which one program for all forms beats a local search."""

SOLVER_ITEMS = 6000
_LARGEST_JOINT = 30_000
_NODES = 20_000


@dataclass(frozen=True)
class Start:
    """`optimal` here means that no forms have less violation."""

    status: Status
    forms: list[Array] | None = None
    violation: float = 0.0
    partial: list[Array] = field(default_factory=list)
    """The forms in mass that there were when the search gave up."""

    def binding(self, rows: Rows) -> Rows:
        """The rules for the rest of the search: soft ones that can all be met are as good as hard."""
        rows = rows.binding()
        return rows if self.violation else rows.keeping(replace(each, weight=0.0) for each in rows.constraints)

    def admits(self, rows: Rows, forms: Forms) -> bool:
        found = rows.assess(forms)
        return found.valid and not exceeds(found.violation, self.violation)


def exceeds(violation: Array | float, most: float) -> Array | bool:
    return violation > most * (1 + 1e-7) + 1e-9


def joint_size(rows: Rows) -> int:
    pairs = rows.forms * (rows.forms - 1) // 2
    return rows.forms * rows.items + pairs * sum(len(each.items) for each in rows.reuse if each.kind == "shared")


def node_limit(budget: Budget, nodes: int) -> int | None:
    """Without a time limit, a count of work ends the search so that it repeats."""
    return nodes if budget.seconds is None else None


def is_mass(rows: Rows) -> bool:
    """Whether there are too many forms to search them all at once."""
    return rows.forms > limits.JOINT_FORMS or rows.forms * rows.items > limits.JOINT_CHOICES


def first_forms(rows: Rows, budget: Budget, seed: int, thorough: bool = True, near: Forms | None = None) -> Start:
    """Unless `thorough`, give up after a short search. `near` is a place for the local search to start from."""
    rows = rows.binding()
    budget.say("Looking for forms that meet the rules")
    if is_mass(rows):
        return in_mass(rows, Additive.none(rows.items, rows.forms), budget, seed)
    moves = 600_000 + 300_000 * min(rows.forms, 10 if thorough else 3) + 40_000 * rows.forms
    if joint_size(rows) <= (SOLVER_ITEMS if rows.forms == 1 else SMALL_JOINT):
        start = _by_solver(rows, budget, 0.5, _NODES if thorough else 2000)
        if start.status != "unknown":
            return start
        return _by_annealing(rows, budget, seed, moves, 8 if thorough else 1, near) or (
            _by_solver(rows, budget, 1) if thorough else start
        )
    if rows.items <= SOLVER_ITEMS and plainly_impossible(rows, budget):
        return Start("infeasible")
    found = _by_annealing(rows, budget, seed, moves, 1, near)
    if found is None and rows.items > SOLVER_ITEMS and plainly_impossible(rows, budget):
        return Start("infeasible")
    found = found or (_by_annealing(rows, budget, seed + 1, moves, 4) if thorough else None)
    if found is not None:
        return found
    solvable = joint_size(rows) <= (_LARGEST_JOINT if thorough else SOLVER_ITEMS)
    start = _by_solver(rows, budget, 0.5, 2000 if thorough else 100) if solvable else Start("unknown")
    if start.status == "unknown" and budget.seconds is not None and thorough:
        return _by_annealing(rows, budget, seed + 2, moves, 10**6) or start
    return start


def in_mass(rows: Rows, objective: Additive, budget: Budget, seed: int) -> Start:
    from assembler.search.mass import forms_in_mass

    if not (rows.one_by_one and objective.alike):
        remedy = "Ask for fewer, or do without min_uses, min_shared, max_difference and settings per form."
        limits.require(rows.forms, limits.JOINT_FORMS, "forms to balance against each other", remedy)
        limits.require(rows.forms * rows.items, limits.JOINT_CHOICES, "items times forms to balance", remedy)
    one = first_forms(rows.alone(0), budget, seed)
    if one.forms is None:
        return one
    if plainly_impossible(rows, budget):
        return Start("infeasible")
    forms = forms_in_mass(one.binding(rows), objective, budget, seed, one.violation)
    if len(forms) < rows.forms or not (found := rows.assess(forms)).valid:
        return Start("unknown", partial=forms)
    return Start("feasible" if found.violation and one.status != "optimal" else "optimal", forms, found.violation)


def plainly_impossible(rows: Rows, budget: Budget) -> bool:
    """Whether the averaged form, or one form alone, already has no solution."""
    if Averaged(rows, Additive.none(rows.items, rows.forms)).impossible(budget):
        return True
    examples = [0] if rows.alike else np.unique(rows.applies, axis=0, return_index=True)[1].tolist()
    alone = (Formulation(rows.hard().alone(form)) for form in examples if rows.items <= SOLVER_ITEMS)
    return any(model.solve(budget, 500, 0.2)[0].status == "infeasible" for model in alone)


def _by_solver(rows: Rows, budget: Budget, share: float, nodes: int = _NODES) -> Start:
    model = Formulation(rows)
    model.minimise_violation()
    answer, forms = model.solve(budget, node_limit(budget, nodes), share)
    if forms is None:
        return Start(answer.status)
    violation = rows.assess(forms).violation
    proven = violation == 0 or answer.status == "optimal" and violation <= answer.bound + 1e-6 * (1 + violation)
    return Start("optimal" if proven else "feasible", forms, violation)


def _by_annealing(
    rows: Rows, budget: Budget, seed: int, moves: int, rounds: int, near: Forms | None = None
) -> Start | None:
    from assembler.search.local.annealing import Annealer
    from assembler.search.local.landscape import Landscape

    landscape = Landscape(rows)

    def chain(number: int) -> Start | None:
        annealer = Annealer.for_any_valid(landscape, np.random.default_rng([seed, number]))
        if near is not None:
            annealer.place(near)
        for _ in range(rounds):
            if rows.soft:
                annealer.lessen_violation(budget, moves)
            else:
                annealer.cool(budget, moves)
            if (forms := annealer.best()) is not None:
                violation = rows.assess(forms).violation
                return Start("feasible" if violation else "optimal", forms, violation)
            if budget.spent():
                break
        return None

    return min(filter(None, in_threads(chain, range(2))), key=lambda start: start.violation, default=None)
