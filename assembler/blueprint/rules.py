"""One `[[rule]]` to its measures."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.conditions import matches
from assembler.blueprint.constraints import Measure, Terms
from assembler.blueprint.spec import LOGICAL_KINDS, RULE_KINDS, Condition, Point, Rule
from assembler.errors import InputError, listing
from assembler.items.irt import IrtItems
from assembler.items.pool import Pool
from assembler.items.roles import STIMULUS_NAMES
from assembler.items.table import Table, folded, to_number

_SUMMED = ("sum", "mean", "information", "expected_score")


@dataclass(frozen=True, eq=False)
class Material:
    """What rules and objectives can read about the items."""

    pool: Pool
    irt: IrtItems | None
    abilities: list[str]
    tapped: list[tuple[str, ...]]
    scored: Array
    eligible: Array
    """False for the items that a hard rule excludes from every form. They may lack values."""

    def column_values(self, name: str, needed: Array, table: Table | None = None) -> Array:
        column = (table or self.pool.attributes)[name]
        remedy = f"Fill it in, or give a default under [columns] as fill = {{{column.name} = 0}}."
        column.refuse(np.isnan(column.numbers) & needed, "the value is missing, so it cannot be summed", remedy)
        return np.nan_to_num(column.numbers)

    def curve(self, kind: str, theta: list[Point]) -> Array:
        """Item x point: information or expected score, and 0 for unscored items."""
        if self.irt is None:
            remedy = "Give columns a and b, a1 and d, or MODEL and PAR1."
            raise InputError(f"{self.pool.table.source} has no IRT parameters", remedy)
        self.require_parameters(self.irt.categories > 1)
        return getattr(self.irt, kind)(self.irt.points(theta)) * self.scored[:, None]

    def require_parameters(self, present: Array) -> None:
        remedy = "Give them, exclude the item, or mark it with `unscored` in the blueprint."
        self.pool.roles["id"].refuse(
            self.scored & self.eligible & ~present, "the scored item has no parameters", remedy
        )


def matching(condition: Condition, table: Table, allow_empty: bool = False, noun: str = "item") -> Array:
    found = matches(condition, table)
    if not found.any() and not allow_empty:
        remedy = "Check the values' spelling and case, or set allow_empty = true on a rule."
        raise InputError(f'no {noun} matches "{str(condition)[:120]}"', remedy)
    return found


def bounds_of(lower: float | None, upper: float | None) -> tuple[float, float]:
    least, most = -math.inf if lower is None else lower, math.inf if upper is None else upper
    if least > most:
        raise InputError(f"the least value {least:g} is above the most, {most:g}", "Swap or correct them.")
    return least, most


def kind_of(rule: Rule) -> str:
    """The rule's one defining key, after a check that the other keys go with it."""
    if len(rule.kinds) != 1:
        problem = f"the rule has {' and '.join(rule.kinds) or 'no key that says what it measures'}"
        raise InputError(problem, f"Give it exactly one of: {listing(RULE_KINDS, 10)}.")
    kind = rule.kinds[0]
    if kind in LOGICAL_KINDS and (rule.min is not None or rule.max is not None):
        raise InputError(f"'{kind}' takes no min or max", "Remove them, or use count.")
    if kind == "share" and any(0 > bound or bound > 1 for bound in (rule.min, rule.max) if bound is not None):
        raise InputError("a share lies between 0 and 1", "Write 25% as 0.25.")
    if kind in ("information", "expected_score") and rule.unit != "item":
        raise InputError(f"'{kind}' belongs to items", 'Remove unit, or use per = "stimulus".')
    if rule.divide_by != "matches" and kind != "mean":
        raise InputError("divide_by belongs to a mean", "Remove it.")
    return kind


def rule_measures(rule: Rule, name: str, material: Material) -> Iterator[Measure]:
    kind, pool = kind_of(rule), material.pool
    by_passage = rule.unit == "stimulus"
    if (by_passage or _is_stimulus(rule.per, pool)) and not pool.passages:
        remedy = "Name the pool's column of passage ids 'stimulus', or give that role under [columns]."
        raise InputError("the rule is about passages, but the pool has none", remedy)
    if rule.passages is not None and not _is_stimulus(rule.per, pool):
        raise InputError("`passages` picks the passages of a rule that holds for each", 'Add per = "stimulus".')
    table, offset = (pool.passage_attributes, len(pool)) if by_passage else (pool.attributes, 0)
    base = matching(True if rule.where is None else rule.where, table, rule.allow_empty, rule.unit)
    if kind == "share" and rule.where is None and not by_passage:
        base = material.scored
    if kind in ("sum", "mean") and not by_passage and pool.roles.of(table[getattr(rule, kind)]) != "attribute":
        base = base & (material.scored | ~table[getattr(rule, kind)].blank)  # unscored items need no parameters
    chosen, weights = base, np.ones(len(table))
    if kind in ("sum", "mean"):
        weights = material.column_values(getattr(rule, kind), base if by_passage else base & material.eligible, table)
    elif kind in _SUMMED:
        weights = material.curve(kind, [getattr(rule, kind)])[:, 0]
    else:
        chosen = base & matching(getattr(rule, kind), table, rule.allow_empty, rule.unit)
    whole = np.flatnonzero(base if kind == "share" else np.ones(len(table), bool))
    for group, members, gate in _groups(rule, table, chosen, material):
        count = len(members)
        logical = {"include": (count, None), "exclude": (None, 0), "enemies": (None, 1), "together": (count, count)}
        lower, upper = bounds_of(*logical.get(kind, (rule.min, rule.max)))
        divisor = whole if kind == "share" or rule.divide_by == "form" else members if kind == "mean" else None
        measure = Measure(
            name=name,
            group=group,
            lower=lower,
            upper=upper,
            weight=rule.weight or 0.0,
            terms=Terms(members + offset, weights[members]),
            divisor=None if divisor is None else Terms.ones(divisor + offset),
            gate=gate,
            all_or_none=kind == "together",
            logical=kind in LOGICAL_KINDS,
            forms=None if rule.forms is None else frozenset(form - 1 for form in rule.forms),
        )
        yield measure
        if rule.max_difference is not None:
            label = "difference" if group is None else f"{group} difference"
            yield replace(
                measure, group=label, lower=-math.inf, upper=rule.max_difference, spread=True, all_or_none=False
            )


def _is_stimulus(name: str | None, pool: Pool) -> bool:
    own = pool.roles.get("stimulus")
    return name is not None and folded(name) in (*STIMULUS_NAMES, *([folded(own.name)] if own is not None else []))


def _groups(rule: Rule, table: Table, chosen: Array, material: Material) -> Iterator[tuple[str | None, Array, int]]:
    """The name, matching members and gate of each group that `per` makes."""
    pool = material.pool
    if rule.per is None:
        yield None, np.flatnonzero(chosen), -1
    elif _is_stimulus(rule.per, pool):
        owner = np.arange(len(table)) if rule.unit == "stimulus" else np.where(chosen, pool.passage_of, -1)
        order = np.argsort(owner, kind="stable")
        edges = np.searchsorted(owner[order], np.arange(len(pool.passages) + 1))
        covered = True if rule.passages is None else rule.passages
        for index in np.flatnonzero(matching(covered, pool.passage_attributes, rule.allow_empty, "passage")).tolist():
            members = order[edges[index] : edges[index + 1]]
            yield pool.passages[index], members[chosen[members]], len(pool) + index
    elif folded(rule.per) == "abilities" and material.abilities and rule.unit == "item":
        for ability in material.abilities:
            yield ability, np.flatnonzero(chosen & np.array([ability in names for names in material.tapped])), -1
    else:
        column = table[rule.per]
        groups = {value: rows[chosen[rows]] for value, rows in column.groups.items() if chosen[rows].any()}
        if not groups and not rule.allow_empty:
            raise InputError(f"'{column.name}' is blank for every match", "Fill it in, or set allow_empty = true.")
        for value in sorted(groups, key=(lambda text: to_number(text) or 0.0) if column.is_numeric else str):
            yield value, groups[value], -1
