"""`swap`: replacements for one item."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.changes import Ids, Settings, form_and_id, split_ids
from assembler.budget import Budget, Progress
from assembler.errors import InputError
from assembler.files.forms import FormsLike
from assembler.objectives.additive import Additive
from assembler.objectives.diagnosis import diagnose
from assembler.results import Candidate, Swap
from assembler.workflows.case import Case
from assembler.workflows.comparing import exchanges_between
from assembler.workflows.describing import attributes_of
from assembler.workflows.evaluation import Given, given_forms
from assembler.workflows.loading import BlueprintLike, Changes, PoolLike, load
from assembler.workflows.repairing import Repair
from assembler.workflows.running import running
from assembler.workflows.solving import Solver

_GAIN_WORK = 1e8


def swap(
    blueprint: BlueprintLike,
    items: Ids | None = None,
    replace: str = "",
    form: FormsLike | None = None,
    *,
    pool: PoolLike | None = None,
    model: Any = None,
    settings: Settings = (),
    lock: Ids = (),
    ban: Ids = (),
    without: str | Iterable[str] = (),
    seed: int = 0,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Swap:
    """The items that can take the place of `replace` (`2:ID` for form 2) and keep every rule, best first."""
    with running(seed, time_limit, progress) as run:
        changes = Changes.of(settings, lock, ban, without)
        case = load(blueprint, pool, model, changes)
        given = given_forms(case, items, form, seed)
        at, leaving = _located(case, given, replace)
        name, number = case.pool.ids[leaving], given.numbers[at]
        found = _candidates(case, given, at, leaving, run.budget)
        if not found.candidates:
            earlier = {count: case.pool.names(held) for count, held in enumerate(given.forms, 1)}
            everywhere = ":" not in replace and sum(leaving in held for held in given.forms) > 1
            struck = name if everywhere else f"{number}:{name}"
            banned = Changes.of(settings, lock, [*split_ids(ban), struck], without)
            if given.numbers != list(earlier) or len(earlier) < case.forms:
                found.notes.append("No single item serves. Give all the forms of the set to get a larger exchange.")
                return found
            banned.settings["forms"] = len(earlier)
            case = load(blueprint, pool, model, banned)
            found.result = run.sign(
                Solver(case, run, repair=Repair(earlier, case.pool, None), firm=f"ban {struck}").solve()
            )
            after = {each.number: each.items for each in found.result.forms}
            found.exchange = exchanges_between(earlier, after) if after else []
    return found


def _located(case: Case, given: Given, replace: str) -> tuple[int, int]:
    number, name = form_and_id(replace.strip(), case.pool.position)
    item = case.pool.index(name)
    holders = [at for at, held in enumerate(given.forms) if item in held and number in (None, given.numbers[at])]
    if not holders:
        raise InputError(f"'{replace}' is not in the form", "Name one of its items.", "--replace")
    return holders[0], item


def _candidates(case: Case, given: Given, at: int, leaving: int, budget: Budget) -> Swap:
    rows, held = given.rows.binding().given(at, given.forms), given.forms[at]
    rest = held[held != leaving]
    coming = np.setdiff1d(np.flatnonzero(rows.allowed(0)), held)
    valid, violation = rows.screen([np.append(rest, item) for item in coming])
    coming, violation = coming[valid], violation[valid]
    own, whole = _costs(given, at, rest, np.append(leaving, coming), budget)
    found = Swap(
        replace=case.pool.ids[leaving], form=given.numbers[at], objective=None, candidates=[], notes=list(case.notes)
    )
    scored = case.kind != "none"
    found.objective = case.sign * float(whole[0]) if scored else None
    for rank in np.lexsort((own[1:], whole[1:].round(12), violation.round(9))).tolist():
        objective, cost = (
            (case.sign * float(whole[rank + 1]), float(whole[rank + 1] - whole[0])) if scored else (None, None)
        )
        found.candidates.append(Candidate(case.pool.ids[coming[rank]], objective, cost, float(violation[rank])))
    found.attribute_names, found.attributes = attributes_of(
        case, np.append(leaving, coming), roles=("attribute", "abilities", "stimulus")
    )
    if not isinstance(given.objective, Additive) and not given.objective[at].listable(held.tolist()):
        found.notes.append("The entropies are simulated, on the same examinees for every candidate.")
    if case.placement or case.blueprint.structure:
        found.notes.append("Order and structure are settled by `assemble --from`, with --lock and --ban.")
    return found


def _costs(given: Given, at: int, rest: Array, items: Array, budget: Budget) -> tuple[Array, Array]:
    """The cost of this form, and of the whole set, with each of the items in the open place."""
    objective = given.objective
    if isinstance(objective, Additive):
        present = objective.form_costs(objective.totals(given.forms))
        own = objective.form_costs(objective.features[rest].sum(0) + objective.features[items], at)
        others = np.delete(present, at)
        return own, own + others.sum() if objective.kind == "information" else np.maximum(
            own, others.max(initial=-np.inf)
        )
    present = np.array(
        [diagnose(each, held.tolist(), budget).residual for each, held in zip(objective, given.forms, strict=True)]
    )
    entropy, kept = objective[at], rest.tolist()
    gains = entropy.exact_gains(kept, items.tolist()) if entropy.listable(kept) else None
    if gains is None:
        gains = entropy.gains(kept, items.tolist(), entropy.affordable(kept, _GAIN_WORK, 2**16, items.tolist()))
    own = np.maximum(present[at] + gains[0] - gains, 0)
    return own, np.maximum(own, np.delete(present, at).max(initial=0))
