"""The search for the forms that leave the least entropy."""

from collections.abc import Collection
from dataclasses import replace

from assembler.arrays import Array
from assembler.blueprint.rows import Rows
from assembler.budget import Budget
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
            worst = max(each.exact(form.tolist()) for each, form in zip(objectives, forms, strict=True))
            proven |= worst <= floor + 2e-7 * (floor > 0) + 1e-12
            floor = worst if proven else floor
    complete = method == "greedy" and all(len(order) == len(form) for order, form in zip(orders, forms, strict=True))
    return Outcome(
        "optimal" if proven and start.status == "optimal" else "feasible", forms, floor, orders if complete else None
    )
