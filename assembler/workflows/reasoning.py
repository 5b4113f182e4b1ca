"""`why`: what an item is worth to the forms, or what it would cost them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from assembler.blueprint.changes import Ids, Settings, split_ids
from assembler.budget import Progress
from assembler.errors import InputError, listing
from assembler.files.forms import FormsLike
from assembler.report.views import shown
from assembler.results import Reason, Result
from assembler.workflows.case import Case
from assembler.workflows.comparing import exchanges_between, items_by_form
from assembler.workflows.evaluation import evaluated
from assembler.workflows.loading import BlueprintLike, Changes, PoolLike, load
from assembler.workflows.running import running
from assembler.workflows.solving import Solver


def why(
    blueprint: BlueprintLike,
    item: str,
    form: FormsLike | None = None,
    *,
    items: Ids | None = None,
    pool: PoolLike | None = None,
    model: Any = None,
    settings: Settings = (),
    lock: Ids = (),
    ban: Ids = (),
    without: str | Iterable[str] = (),
    seed: int = 0,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Reason:
    """Compare the given forms, or else the best, with the best that lack the item, or that hold it in form 1."""
    with running(seed, time_limit, progress) as run:
        case = load(blueprint, pool, model, Changes.of(settings, lock, ban, without))
        index = case.pool.index(item)
        with run.budget.holding_back(0.5):
            base = Solver(case, run).solve() if form is None and items is None else evaluated(case, items, form, run)
        if not base.forms:
            raise InputError(
                f"there are no forms to ask about: the status is {base.status}", "Run `assemble` to see why."
            )
        if list(items_by_form(base)) != list(range(1, max(case.forms, len(base.forms)) + 1)):
            raise InputError("only some forms of the set are given", "Give all of them with --form, or --set forms=1.")
        holders = [each.number for each in base.forms if item in each.items]
        locks, bans = split_ids(lock) + ([] if holders else [f"1:{item}"]), split_ids(ban) + ([item] if holders else [])
        changes = Changes.of(settings, locks, bans, without)
        changes.settings["forms"] = max(case.forms, *items_by_form(base))
        question = f"ban {item}" if holders else f"lock 1:{item}"
        other = run.sign(Solver(load(blueprint, pool, model, changes), run, firm=question).solve())
        cost = None
        if base.objective is not None and other.objective is not None and other.valid:
            cost = case.sign * (other.objective - base.objective)
        return Reason(
            item=item,
            in_forms=holders,
            explanation=_in_words(item, holders, base, other, cost),
            serves=_serves(case, index, base, holders),
            objective=base.objective,
            cost=cost,
            exchange=exchanges_between(items_by_form(base), items_by_form(other)) if other.forms else [],
            other=other,
            notes=other.notes,
        )


def _serves(case: Case, item: int, result: Result, holders: list[int]) -> list[str]:
    """The counts that the item helps to hold at their least."""
    rules = (rule for form in result.forms if form.number in holders for rule in form.rules)
    tight = {(rule.name, rule.group) for rule in rules if rule.min and rule.value == rule.min}
    measures = (
        each for each in case.rows(max(case.forms, len(result.forms))).measures if (each.name, each.group) in tight
    )
    return [
        each.label
        for each in measures
        if len(each.terms.columns) < len(case.pool) and np.isin(item, each.terms.columns)
    ]


def _in_words(item: str, holders: list[int], base: Result, other: Result, cost: float | None) -> str:
    state = f"{item} is in form {listing(holders)}." if holders else f"{item} is in no form."
    change = "Without it" if holders else "With it"
    if other.status == "infeasible":
        rules = [name for name in other.conflict if name not in (f"ban {item}", f"lock 1:{item}")]
        return f"{state} {change}, no forms can meet {listing(rules, 12)}."
    state += "" if base.valid else " The forms as they are break a hard rule."
    if not other.valid:
        return f"{state} {change}, no valid forms were found."
    if other.violation > base.violation + 1e-9:
        return f"{state} {change}, soft rules are missed by {shown(other.violation)}, up from {shown(base.violation)}."
    if cost is None:
        return f"{state} {change}, the rules can still be met."
    found = "the best objective is" if other.status == "optimal" else "the best objective found is"
    effect = f"{shown(abs(cost))} {'worse' if cost > 0 else 'better'} than" if abs(cost) > 1e-12 else "the same as"
    return f"{state} {change}, {found} {shown(other.objective)}: {effect} the present {shown(base.objective)}."
