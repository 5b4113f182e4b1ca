"""A minimal set of rules that cannot hold together."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from assembler.blueprint.constraints import Constraint, Measure, Terms
from assembler.blueprint.rows import Rows
from assembler.budget import Budget
from assembler.objectives.additive import Additive
from assembler.search.averaged import Averaged
from assembler.search.feasible import SOLVER_ITEMS, first_forms, joint_size, plainly_impossible

Part = TypeVar("Part")


@dataclass(frozen=True)
class Conflict:
    constraints: list[Constraint]
    minimal: bool
    """False if the search could not settle whether some rule is needed, and so kept it."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(each.name for each in self.constraints))


def just(rows: Rows, constraints: Sequence[Constraint]) -> Rows:
    """These constraints alone, on forms that are not empty."""
    filled = Measure(name="length", terms=Terms.ones(np.arange(rows.items)), lower=1, quiet=True)
    return rows.keeping([filled, *constraints])


def is_given(constraint: Constraint) -> bool:
    """False for what holds without any rule: that a form has an item."""
    return not (constraint.name == "length" and getattr(constraint, "quiet", False) and constraint.upper == math.inf)


def minimal_conflict(rows: Rows, budget: Budget, seed: int, settle: bool = True) -> Conflict:
    """For rows that are infeasible: first the fewest whole rules, then the fewest of their groups.

    To `settle` is to show with forms that each rule is needed.
    """
    named: dict[str, list[Constraint]] = {}
    for each in filter(is_given, rows.hard().constraints):
        named.setdefault(each.name, []).append(each)
    unsettled = not settle

    def relaxation_fails(kept: list[Constraint]) -> bool:
        return Averaged(just(rows, kept), Additive.none(rows.items, rows.forms)).impossible(budget)

    def fails(kept: list[Constraint]) -> bool:
        nonlocal unsettled
        with budget.holding_back(0.6):
            if unsettled and joint_size(rows) > SOLVER_ITEMS:  # only a local search would follow, and it proves nothing
                return plainly_impossible(just(rows, kept), budget)
            status = first_forms(just(rows, kept), budget, seed, thorough=False).status
        unsettled |= status == "unknown"
        return status == "infeasible"

    budget.say("Looking for the rules in conflict")
    rules = list(named.values())
    # The relaxation is far quicker, and what it cannot meet no forms can.
    quick = [relaxation_fails] if relaxation_fails(sum(rules, [])) else []
    for test in (*quick, fails):
        rules = _needed(rules, lambda kept: not budget.spent() and test(sum(kept, [])))  # noqa: B023
    groups: list[Constraint] = sum(rules, [])
    if len(groups) > len(rules):
        for test in (*(quick if quick and relaxation_fails(groups) else []), fails):
            groups = _needed(groups, lambda kept: not budget.spent() and test(kept))  # noqa: B023
    return Conflict(groups, not unsettled and not budget.spent())


def _needed(parts: list[Part], fails: Callable[[list[Part]], bool]) -> list[Part]:
    """Junker's QuickXplain: halving finds k parts among n in about k log(n / k) tests."""

    def within(given: list[Part], candidates: list[Part], grown: bool) -> list[Part]:
        if grown and fails(given):
            return []
        if len(candidates) <= 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        of_second = within(given + first, second, True)
        return within(given + of_second, first, bool(of_second)) + of_second

    return within([], parts, False)
