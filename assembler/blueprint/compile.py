"""A whole blueprint to `Rows`."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.blueprint.conditions import matches
from assembler.blueprint.constraints import Constraint, Measure, ReuseLimit, Terms
from assembler.blueprint.rows import Rows
from assembler.blueprint.rules import Material, bounds_of, kind_of, matching, rule_measures
from assembler.blueprint.sequence import Placement
from assembler.blueprint.spec import Blueprint, FormSettings, Length, Relax, Reuse
from assembler.errors import InputError, suggestion
from assembler.items.pool import Pool

_FIXED_COUNT = 'Settings for single forms need a number of `forms` in place of "max".'
Locate = Callable[[Sequence[str | int]], str]
"""Gives the place in the user's files of a blueprint key such as ('rule', 2)."""


@contextmanager
def located(locate: Locate, *path: str | int, name: str | None = None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise error.within(locate(path) + (f" (rule '{name}')" if name else "")) from None


def eligible_items(blueprint: Blueprint, pool: Pool, locate: Locate) -> Array:
    eligible = np.ones(len(pool), bool)
    relaxed = {change.name for change in blueprint.relax}
    for number, rule in enumerate(blueprint.rule):
        with located(locate, "rule", number, name=rule.name):
            plain = (rule.weight, rule.forms, rule.per, rule.where) == (None,) * 4 and rule.unit == "item"
            if kind_of(rule) == "exclude" and rule.exclude is not None and plain and rule.name not in relaxed:
                eligible &= ~matches(rule.exclude, pool.attributes)
    return eligible


def form_settings(blueprint: Blueprint, forms: int, locate: Locate) -> dict[int, FormSettings]:
    for key in blueprint.form:
        if not (key.isdecimal() and len(key) < 9 and 1 <= int(key) <= forms):
            remedy = _FIXED_COUNT if blueprint.forms == "max" else f"Number it from 1 to {forms}, or raise `forms`."
            raise InputError(f"there is no form '{key}'", remedy, locate(("form", key)))
    return {int(key) - 1: settings for key, settings in blueprint.form.items()}


def compile_rows(
    blueprint: Blueprint, material: Material, forms: int, locate: Locate, placement: Placement | None
) -> Rows:
    pool = material.pool
    limits.require(len(blueprint.rule), limits.RULES, "rules", "Use `per`, or a column of enemies.", locate(()))
    constraints: list[Constraint] = [*_lengths(blueprint, len(pool), forms, locate)]
    names = {"length"} if blueprint.length is not None else set()
    entries, lengths = 0, len(constraints)
    for number, rule in enumerate(blueprint.rule):
        with located(locate, "rule", number, name=rule.name):
            if rule.name in names:
                raise InputError("another rule has this name", "Give each rule its own.")
            if rule.forms and max(rule.forms) > forms:
                remedy = _FIXED_COUNT if blueprint.forms == "max" else "Correct `forms` here or at the top."
                raise InputError(f"there is no form {max(rule.forms)}", remedy)
            names.add(str(rule.name))
            for measure in rule_measures(rule, str(rule.name), material):
                constraints.append(measure)
                entries += 50 + len(measure.terms.columns) + (len(measure.divisor.columns) if measure.divisor else 0)
                limits.require(entries, limits.RULE_ENTRIES, "item-by-rule entries", "Use fewer rules or groups.")
    longest = max(each.upper for each in constraints[:lengths])
    constraints += [] if placement is None else placement.implied(longest)
    constraints += _enemy_cliques(pool)
    constraints += _reuse(blueprint.reuse, pool, forms, locate)
    for number, change in enumerate(blueprint.relax):
        with located(locate, "relax", number):
            constraints = relaxed(constraints, change)
    return Rows(pool.passage_of, forms, constraints)


def _lengths(blueprint: Blueprint, items: int, forms: int, locate: Locate) -> Iterator[Measure]:
    def measure(length: Length | None, covered: frozenset[int] | None, group: str | None = None) -> Measure:
        ends = (1, None) if length is None else (length, length) if isinstance(length, int) else length
        with located(locate, "length"):
            lower, upper = bounds_of(*ends)
        terms = Terms.ones(np.arange(items))
        return Measure(
            name="length", group=group, terms=terms, lower=lower, upper=upper, forms=covered, quiet=not length
        )

    own = {form: each.length for form, each in form_settings(blueprint, forms, locate).items() if each.length}
    if len(own) < forms:
        yield measure(blueprint.length, frozenset(range(forms)) - set(own) if own else None)
    for form, length in own.items():
        yield measure(length, frozenset({form}), f"form {form + 1}")


def _enemy_cliques(pool: Pool) -> Iterator[Measure]:
    """One row per clique of mutual enemies is shorter than one per pair, and gives the solver a tighter relaxation."""
    if not pool.enemies:
        return
    import networkx as nx

    uncovered = set(pool.enemies)
    cliques = []
    for clique in map(sorted, islice(nx.find_cliques(nx.Graph(pool.enemies)), 2 * len(pool.enemies))):
        pairs = {(first, second) for index, first in enumerate(clique) for second in clique[index + 1 :]}
        if pairs & uncovered:
            cliques.append(clique)
            uncovered -= pairs
    for members in sorted([*cliques, *map(list, uncovered)]):
        group = ", ".join(pool.names(members))
        yield Measure(
            name="enemies", group=group, terms=Terms.ones(np.array(members)), upper=1, logical=True, quiet=True
        )


def _reuse(tables: Sequence[Reuse], pool: Pool, forms: int, locate: Locate) -> Iterator[Constraint]:
    anchored, covered = np.zeros(len(pool), bool), np.zeros(len(pool), bool)
    for number, table in enumerate(tables):
        with located(locate, "reuse", number):
            anchored |= False if table.anchors is None else matching(table.anchors, pool.attributes)
    if anchored.any():
        yield Measure(
            name="anchors", terms=Terms.ones(np.flatnonzero(anchored)), lower=float(anchored.sum()), logical=True
        )
    for number, table in enumerate(tables):
        name = table.name or ("reuse" if len(tables) == 1 else f"reuse {number + 1}")
        with located(locate, "reuse", number):
            items = np.flatnonzero(matching(True if table.where is None else table.where, pool.attributes) & ~anchored)
            covered[items] = True
            sharing = table.min_shared is not None or table.max_shared is not None
            most = table.max_uses
            if most is None and (table.min_uses or not sharing):
                most = table.min_uses or 1
            lower, upper = bounds_of(table.min_uses or None, most)
            if lower > 0 or upper < forms:
                yield ReuseLimit(name=name, group="uses", kind="uses", items=items, lower=lower, upper=upper)
            lower, upper = bounds_of(table.min_shared or None, table.max_shared)
            if forms > 1 and lower > 0 and not len(items):
                raise InputError("min_shared covers anchors alone, which do not count", "Widen `where`, or remove it.")
            if forms > 1 and (lower > 0 or upper < math.inf):
                yield ReuseLimit(name=name, group="shared", kind="shared", items=items, lower=lower, upper=upper)
    unshared = np.flatnonzero(~covered & ~anchored)
    if forms > 1 and len(unshared):
        yield ReuseLimit(name="reuse", group="other items" if tables else "uses", kind="uses", items=unshared, upper=1)


def relaxed(constraints: Sequence[Constraint], change: Relax) -> list[Constraint]:
    """The constraints after one `[[relax]]`, which takes the given group or else every group of the rule."""
    named = [each for each in constraints if each.name == change.name]
    if not named:
        raise InputError(
            f"no rule is named '{change.name}'", suggestion(change.name, (each.name for each in constraints))
        )
    hit = {each for each in named if each.group == change.group}
    if not hit and change.group is None:
        hit = {each for each in named if change.drop or not getattr(each, "spread", False)}
    if not hit:
        groups = [each.group for each in named if each.group]
        raise InputError(f"'{change.name}' has no group '{change.group}'", suggestion(str(change.group), groups))
    if change.drop:
        return [each for each in constraints if each not in hit]
    if any(getattr(each, "all_or_none", False) for each in hit):
        raise InputError(f"'{change.name}' has no bounds to change", "Write drop = true.")

    def moved(each: Constraint) -> Constraint:
        ends = (each.lower if change.min is None else change.min, each.upper if change.max is None else change.max)
        lower, upper = bounds_of(*ends)
        return replace(each, lower=lower, upper=upper)

    return [moved(each) if each in hit else each for each in constraints]
