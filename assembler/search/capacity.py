"""How many forms a pool allows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from assembler import limits
from assembler.blueprint.rows import Rows
from assembler.budget import Budget
from assembler.errors import InputError
from assembler.objectives.additive import Additive
from assembler.program import Status
from assembler.search.averaged import Averaged
from assembler.search.feasible import Start, first_forms, is_mass, joint_size

_THOROUGH_JOINT = 20_000
_MOST_UNSETTLED = 3


@dataclass(frozen=True)
class Capacity:
    """`forms` were made, and more than `bound` cannot be."""

    forms: int
    bound: int
    start: Start


def most_forms(rows_for: Callable[[int], Rows], budget: Budget, seed: int) -> Capacity:
    one = rows_for(1)
    if one.uses[0].any():
        return _with_least_uses(rows_for, budget, seed)
    start = first_forms(one, budget, seed)
    if start.forms is None:
        return Capacity(0, 0 if start.status == "infeasible" else limits.FORMS, start)
    budget.say("Bounding the number of forms")
    bound = _relaxed_bound(rows_for, budget)
    made, failed, trying = 1, bound + 1, bound
    while made + 1 < failed and not budget.spent():
        budget.say(f"Trying {trying} forms")
        rows = rows_for(trying)
        with budget.holding_back(0.15 if is_mass(rows) else 0.5):
            found = first_forms(rows, budget, seed, thorough=False)
        if len(found.partial) > made:  # forms in mass would come in the same order again
            if (standing := rows_for(len(found.partial)).assess(found.partial)).valid:
                status: Status = "feasible" if standing.violation else "optimal"
                return Capacity(len(found.partial), bound, Start(status, found.partial, standing.violation))
        if found.forms is not None:
            made, start = trying, found
        else:
            failed, bound = trying, trying - 1 if found.status == "infeasible" else bound
        # The relaxation is seldom far out, so the steps down from it start small.
        trying = max((made + failed) // 2, failed - max(1, bound - failed + 1))
    # On a large problem a thorough search takes minutes, and gains one form at most.
    if made < bound and not budget.spent() and (budget.seconds or joint_size(rows_for(made + 1)) <= _THOROUGH_JOINT):
        found = first_forms(rows_for(made + 1), budget, seed + 1)
        made, start = (made, start) if found.forms is None else (made + 1, found)
        bound = made if found.status == "infeasible" else bound
    return Capacity(made, bound, start)


def _with_least_uses(rows_for: Callable[[int], Rows], budget: Budget, seed: int) -> Capacity:
    """Under `min_uses` there can be too few forms as well as too many, so each number is tried from the top."""

    def free(forms: int) -> Rows:
        rows = rows_for(forms)
        return rows.keeping([*rows.measures, *(replace(limit, lower=-math.inf) for limit in rows.reuse)])

    bound = trying = _relaxed_bound(free, budget)
    unsettled = 0
    while trying and unsettled < _MOST_UNSETTLED and not budget.spent():
        budget.say(f"Trying {trying} forms")
        with budget.holding_back(0.5):
            found = first_forms(rows_for(trying), budget, seed)
        if found.forms is not None:
            return Capacity(trying, bound, found)
        unsettled += found.status == "unknown"
        trying -= 1
        bound = bound if unsettled else trying
    return Capacity(0, bound, Start("unknown" if bound else "infeasible"))


def _relaxed_bound(rows_for: Callable[[int], Rows], budget: Budget) -> int:
    def impossible(forms: int) -> bool:
        rows = rows_for(forms)
        return Averaged(rows, Additive.none(rows.items, forms)).impossible(budget)

    fits, fails = 1, 2
    while not impossible(fails):
        if budget.spent():
            return limits.FORMS
        if fails == limits.FORMS:
            raise InputError("nothing limits the number of forms", "Give `forms` a number, or [reuse] a max_uses.")
        fits, fails = fails, min(4 * fails, limits.FORMS)
    while fits + 1 < fails:
        middle = (fits + fails) // 2
        fits, fails = (fits, middle) if impossible(middle) else (middle, fails)
    return fits
