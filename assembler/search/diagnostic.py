"""The search for the forms that leave the least entropy."""

import math
from collections.abc import Collection
from dataclasses import replace
from itertools import takewhile

from assembler.arrays import Array
from assembler.blueprint.rows import Rows
from assembler.budget import Budget
from assembler.objectives.diagnosis import diagnose, gains_in_order
from assembler.objectives.entropy import ExpectedEntropy
from assembler.search.entropy_bounds import Proof, entropy_floor
from assembler.search.feasible import Start, first_forms
from assembler.search.greedy import Greedy
from assembler.search.outcome import Outcome
from assembler.search.refinement import STEPS, Refinement

_GREEDY_WORK = 8e6


def least_entropy(
    rows: Rows,
    objectives: list[ExpectedEntropy],
    method: str,
    budget: Budget,
    seed: int,
    start: Start | None = None,
    steps: Collection[str] = STEPS,
) -> Outcome:
    """`objectives` has one entry per form. `steps` lets a benchmark leave parts of the refinement out."""
    start = start or first_forms(rows, budget, seed)
    if start.forms is None:
        return Outcome(start.status)
    rows = start.binding(rows)
    # If even the items that tap fewest abilities tie too many together, say so before the search.
    narrowest = sorted(range(rows.items), key=lambda item: len(objectives[0].tables.scopes[item]))
    objectives[0].tree(narrowest[: len(start.forms[0])])
    with budget.holding_back(_scoring_share(objectives[0], start.forms, budget)):
        return _improved(rows, objectives, method, budget, seed, start, steps)


def _scoring_share(objective: ExpectedEntropy, forms: list[Array], budget: Budget) -> float:
    """How much of the time left it will take to score the forms after the first, judging by one trial."""
    if budget.seconds is None or len(forms) == 1 or budget.spent():
        return 0.0
    started, items, hurried = budget.elapsed, forms[0].tolist(), Budget(1e-9)
    diagnose(objective, items, hurried)
    gains_in_order(objective, items, 1.0, None, hurried)
    return min(1.3 * (budget.elapsed - started) * (len(forms) - 1) / max(budget.remaining, 1e-9), 0.7)


def _improved(
    rows: Rows,
    objectives: list[ExpectedEntropy],
    method: str,
    budget: Budget,
    seed: int,
    start: Start,
    steps: Collection[str],
) -> Outcome:
    assert start.forms is not None
    forms, orders = start.forms, [form.tolist() for form in start.forms]
    # Several forms gain little from a greedy start, which costs a joint program at many of its steps.
    if method == "greedy" or rows.forms == 1:

        def gains(form: int, chosen: list[int], candidates: list[int]) -> Array:
            work = _GREEDY_WORK if method == "greedy" else _GREEDY_WORK / 4
            count = objectives[form].affordable(chosen, work, 8192, candidates)
            return objectives[form].gains(chosen, candidates, count)

        greedy = Greedy(rows, start, gains, budget)
        forms, orders = greedy.run(), greedy.chosen
    floor = None if start.violation else entropy_floor(rows, objectives, orders, budget)
    proven = False
    if method == "refined":
        if rows.forms == 1:
            proof = Proof(rows, start, objectives[0], forms[0], budget)
            proven, forms = proof.run(), [proof.form]
        if not proven:
            forms = Refinement(rows, replace(start, forms=forms), objectives, budget, seed).run(steps)
    if floor is not None and all(each.listable(form.tolist()) for each, form in zip(objectives, forms, strict=True)):
        if proven or floor > 0 or method == "refined":
            most = math.inf if proven else floor + 2e-7 * (floor > 0) + 1e-12
            exact = (each.exact(form.tolist()) for each, form in zip(objectives, forms, strict=True))
            at_floor = list(takewhile(lambda entropy: entropy <= most, exact))
            proven = len(at_floor) == len(forms)
            floor = max(at_floor) if proven else floor
    complete = method == "greedy" and all(len(order) == len(form) for order, form in zip(orders, forms, strict=True))
    return Outcome(
        "optimal" if proven and start.status == "optimal" else "feasible", forms, floor, orders if complete else None
    )
