"""`bank`: what a pool can support."""

import math
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from assembler import limits
from assembler.blueprint import spec
from assembler.blueprint.changes import Ids, Settings
from assembler.blueprint.constraints import Measure, Terms
from assembler.blueprint.rows import Forms, Rows
from assembler.budget import Budget, Progress
from assembler.errors import InputError, listing
from assembler.results import Bank, Need
from assembler.search.capacity import most_forms
from assembler.search.conflict import minimal_conflict
from assembler.search.supply import copies_needed, forced_items, inclusions
from assembler.workflows.case import Case
from assembler.workflows.explaining import in_words
from assembler.workflows.loading import BlueprintLike, Changes, PoolLike, load
from assembler.workflows.running import running


def bank(
    blueprint: BlueprintLike,
    pool: PoolLike | None = None,
    model: Any = None,
    *,
    goal: int | None = None,
    settings: Settings = (),
    ban: Ids = (),
    without: str | Iterable[str] = (),
    seed: int = 0,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Bank:
    """How many disjoint forms the pool supports, what limits that, and what to write for `goal` forms (one more)."""
    if goal is not None and goal < 1:
        raise InputError(f"the goal is {goal} forms", "Give 1 or more.")
    with running(seed, time_limit, progress) as run:
        case, budget = load(blueprint, pool, model, Changes.of(settings, (), ban, without)), run.budget
        notes = case.notes + _make_disjoint(case)
        with budget.holding_back(0.5):
            capacity = most_forms(case.rows, budget, seed)
        bounded = capacity.bound < limits.FORMS
        goal = goal or 1 + (capacity.bound if bounded else capacity.forms)
        found = Bank(capacity=capacity.forms, capacity_bound=capacity.bound, goal=goal, notes=notes)
        if bounded:
            beyond = case.rows(capacity.bound + 1)
            with budget.holding_back(0.5):
                conflict = minimal_conflict(beyond, budget, seed, settle=False)
            found.limited_by = [name for name in conflict.names if name != "reuse"]
            found.explanation = in_words(beyond, conflict, budget, seed)
        if capacity.start.forms is not None:
            _add_forced(found, case, capacity.start.forms, budget, seed)
            if found.goal > capacity.bound:
                _add_needs(found, case, budget)
                found.notes += [] if found.write_next else ["No kind of item to write could be singled out."]
        found.time_limited = budget.time_limited or budget.interrupted
        found.notes += ["The search was cut short, so the survey is incomplete."] * found.time_limited
    return found


def _make_disjoint(case: Case) -> list[str]:
    """Forms that are all alike, and share nothing but their anchors."""
    old = case.blueprint
    anchors = [spec.Reuse(anchors=table.anchors) for table in old.reuse if table.anchors is not None]
    special = [rule for rule in old.rule if rule.forms is not None]
    gone = {
        "reuse",
        *(rule.name for rule in special),
        *(each.name or f"reuse {at}" for at, each in enumerate(old.reuse, 1)),
    }
    case.blueprint = msgspec.structs.replace(
        old,
        reuse=[msgspec.structs.replace(table, name="reuse") for table in anchors],
        rule=[rule for rule in old.rule if rule.forms is None],
        relax=[change for change in old.relax if change.name not in gone],
        length=old.length or next((own.length for own in old.form.values() if own.length), None),
        form={},
    )
    ignored = special or old.form or anchors != old.reuse
    return ["Settings for single forms, and reuse other than anchors, are left out of this count."] if ignored else []


def _add_forced(found: Bank, case: Case, forms: Forms, budget: Budget, seed: int) -> None:
    budget.say("Looking for forced items")
    rows = case.rows(1)
    forced, proven = forced_items(rows, forms, budget)
    found.forced_items = case.pool.names(forced)
    found.notes += [] if proven else ["Whether any items are forced could not be settled."]
    for item, name in zip(forced, found.forced_items, strict=True):
        ban = Measure(name="", terms=Terms.ones(np.array([item])), upper=0)
        conflict = minimal_conflict(rows.keeping([*rows.constraints, ban]), budget, seed)
        found.forced_by[name] = list(filter(None, conflict.names))


def _add_needs(found: Bank, case: Case, budget: Budget) -> None:
    rows = case.rows(found.goal).hard()
    copies = copies_needed(rows, budget)
    if copies is None:
        return
    kinds: dict[tuple[str, ...], list[int]] = {}
    for item in np.flatnonzero(copies > 1e-6).tolist():
        kinds.setdefault(_counted_by(rows, item), []).append(item)
    for rules, items in sorted(kinds.items(), key=lambda kind: -copies[kind[1]].sum()):
        found.write_next.append(Need(math.ceil(copies[items].sum() - 1e-6), list(rules), case.pool.names(items[:3])))
    if named := dict.fromkeys(each.name for each in inclusions(rows) if each.name != "anchors"):
        found.notes.append(
            f"No new items can lift the limit from {listing(named)}: make those items anchors, or drop it."
        )


def _counted_by(rows: Rows, item: int) -> tuple[str, ...]:
    wanting = (each for each in rows.measures if each.lower > 0 and not each.logical and (each.terms.weight == 1).all())
    holding = (each for each in wanting if len(each.terms.columns) < rows.items and item in each.terms.columns)
    return tuple(dict.fromkeys(each.name if each.gate >= 0 else each.label for each in holding))
