"""How many forms a pool allows."""

from collections.abc import Callable
from dataclasses import dataclass

from assembler import limits
from assembler.blueprint.rows import Rows
from assembler.budget import Budget
from assembler.errors import InputError
from assembler.objectives.additive import Additive
from assembler.search.averaged import Averaged
from assembler.search.feasible import Start, first_forms, joint_size

_THOROUGH_JOINT = 20_000


@dataclass(frozen=True)
class Capacity:
    """`forms` were made, and more than `bound` cannot be."""

    forms: int
    bound: int
    start: Start


def most_forms(rows_for: Callable[[int], Rows], budget: Budget, seed: int) -> Capacity:
    start = first_forms(rows_for(1), budget, seed)
    if start.forms is None:
        return Capacity(0, 0 if start.status == "infeasible" else limits.FORMS, start)
    budget.say("Bounding the number of forms")
    bound = _relaxed_bound(rows_for, budget)
    made, failed, trying = 1, bound + 1, bound
    while made + 1 < failed and not budget.spent():
        budget.say(f"Trying {trying} forms")
        with budget.holding_back(0.5):
            found = first_forms(rows_for(trying), budget, seed, thorough=False)
        if found.forms is not None:
            made, start = trying, found
        else:
            failed, bound = trying, trying - 1 if found.status == "infeasible" else bound
        # The relaxation is seldom far out, so the steps down from it start small.
        trying = max((made + failed) // 2, failed - max(1, bound - failed + 1))
        if found.made > made:  # forms in mass come in the same order each time, so no more of them can be had
            trying, failed = found.made, found.made + 1
    # On a large problem a thorough search takes minutes, and gains one form at most.
    if made < bound and not budget.spent() and (budget.seconds or joint_size(rows_for(made + 1)) <= _THOROUGH_JOINT):
        found = first_forms(rows_for(made + 1), budget, seed + 1)
        made, start = (made, start) if found.forms is None else (made + 1, found)
        bound = made if found.status == "infeasible" else bound
    return Capacity(made, bound, start)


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
