"""An infeasible blueprint in its user's words: the rules in conflict, and the change that cures it."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import tomlkit

from assembler.blueprint.constraints import Constraint, Measure, ReuseLimit
from assembler.blueprint.rows import Rows
from assembler.budget import Budget
from assembler.errors import listing
from assembler.report.views import request, shown
from assembler.results import Bounds, Relaxation, Result
from assembler.search.conflict import Conflict, just, minimal_conflict
from assembler.search.loosening import loosen, reach
from assembler.workflows.case import Case
from assembler.workflows.describing import bare_result, number
from assembler.workflows.repairing import CHANGES


def explain(case: Case, rows: Rows, budget: Budget, seed: int, firm: str | None) -> Result:
    result = bare_result(case, "infeasible")
    with budget.holding_back(0.4):
        conflict = minimal_conflict(rows, budget, seed)
    result.conflict, result.conflict_rules = conflict.names, list(map(bounds_of, conflict.constraints))
    loosening = loosen(rows, budget, seed, {each for each in rows.constraints if each.name != firm})
    result.explanation = in_words(rows, conflict, budget, seed)
    if not conflict.minimal:
        result.notes.append("The conflict may name more rules than it needs: the search could not settle each one.")
    if loosening is None:
        result.notes.append("No change of bounds was found that cures it. Try a longer --time-limit.")
    else:
        for constraint, ends in loosening.bounds.items():
            result.relaxation.append(_relaxation(case, constraint, *ends, len(result.relaxation)))
        result.notes += [] if loosening.least else ["The change cures it, but a smaller one may exist."]
    return result


def bounds_of(constraint: Constraint) -> Bounds:
    return Bounds(constraint.name, constraint.group, number(constraint.lower), number(constraint.upper))


def _asked(constraint: Constraint) -> str:
    if getattr(constraint, "all_or_none", False):
        return f"'{constraint.label}' (all or none)"
    text = request(number(constraint.lower), number(constraint.upper))
    if isinstance(constraint, ReuseLimit):
        text += " form(s) for each item" if constraint.kind == "uses" else " shared by any two forms"
    return f"'{constraint.label}' ({text})"


def _by_rule(constraints: list[Constraint]) -> Iterator[str]:
    """Many groups of one rule are named once."""
    for _, run in groupby(constraints, lambda each: (each.name, each.lower, each.upper)):
        groups = list(run)
        yield from map(_asked, groups if len(groups) < 3 else [replace(groups[0], group=f"{len(groups)} groups")])


def in_words(rows: Rows, conflict: Conflict, budget: Budget, seed: int) -> str:
    """Says how near one of the rules can come while the others hold."""
    members = conflict.constraints
    scope = f"For {rows.forms} forms, " if rows.forms > 1 else ""
    plain = [each for each in members if isinstance(each, Measure) and not each.all_or_none and each.name != "sequence"]
    for subject in sorted(plain, key=lambda each: (each.logical, each.name == "length", each.lower <= 0))[:2]:
        if (ends := reach(just(rows, members), subject, budget, seed)) is None:
            continue
        (lower, upper), others = ends, [each for each in members if each is not subject]
        unit = " item(s)" if subject.is_count and (subject.terms.columns < rows.items).all() else ""
        unit += " in each" if rows.forms > 1 and subject.forms is None and not subject.spread else ""
        if lower < subject.lower and upper > subject.upper:
            continue
        asks, gives = (
            (f"needs at least {shown(subject.lower)}", f"at most {shown(lower)}")
            if lower < subject.lower
            else (f"allows at most {shown(subject.upper)}", f"no less than {shown(upper)}")
        )
        because = f"with {listing(_by_rule(others))} " if others else ""
        return f"{scope}'{subject.label}' {asks}{unit}, but {because}the pool can give {gives}."
    return f"{scope}{'these' if scope else 'These'} cannot hold together: {listing(_by_rule(members), 12)}."


def _relaxation(case: Case, constraint: Constraint, lower: float, upper: float, earlier: int) -> Relaxation:
    name, group, blueprint = constraint.name, constraint.group, case.blueprint
    ends = {"min": number(lower), "max": number(upper)}
    moved = {
        key: ends[key]
        for key, old in (("min", constraint.lower), ("max", constraint.upper))
        if ends[key] != number(old)
    }
    empty = lower <= 0 and upper >= len(constraint.terms.columns) if isinstance(constraint, Measure) else False
    drop = (
        name == "sequence"
        or getattr(constraint, "all_or_none", False)
        or empty
        and getattr(constraint, "logical", False)
    )
    own = any(rule.name == name for rule in blueprint.rule) and not any(each.name == name for each in blueprint.relax)
    settings: dict[str, Any]
    if name == "sequence":
        settings = {"sequence": "unset"}
    elif name == "length" and group is None and not any(each.name == name for each in blueprint.relax):
        settings = {"length": [ends["min"], ends["max"]]}
    elif own and group is None and not drop and not getattr(constraint, "logical", False):
        settings = {f"rule.{name}.{key}": value for key, value in moved.items()}
    else:
        change = {"name": name} | ({} if group is None else {"group": group}) | ({"drop": True} if drop else moved)
        settings = {f"relax.{len(blueprint.relax) + earlier + 1}": change}
    option = " ".join(f"--set {shlex.quote(f'{key}={_toml(value)}')}" for key, value in settings.items())
    if name == CHANGES:
        settings, option = {}, "a higher --max-changes"
    before = request(number(constraint.lower), number(constraint.upper))
    words = "drop it" if drop else f"{request(ends['min'], ends['max'])} in place of {before}"
    least, most = (None, None) if drop and not math.isinf(lower) and not empty else ends.values()
    return Relaxation(name, group, least, most, drop, words, settings, option)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    return tomlkit.item(value).as_string()
