"""Forms as a `Result`: every number is worked out afresh from the items, whatever the search claimed."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.constraints import Constraint
from assembler.blueprint.rows import Assessment, Rows
from assembler.blueprint.sequence import Placement
from assembler.budget import Budget
from assembler.items.table import Column
from assembler.objectives.additive import Additive
from assembler.objectives.diagnosis import diagnose, gains_in_order
from assembler.objectives.entropy import ExpectedEntropy
from assembler.results import AbilityResult, Curves, Form, Gain, Result, RuleResult
from assembler.workflows.case import Case, Objective

EVEN_MODEL = "No ability model was given: abilities are taken as independent, each mastered by half."
_CURVE_FORMS = 200
_CURVE_THETA = np.linspace(-4, 4, 33)


def number(value: float) -> float | None:
    """A value for a result: whole numbers as integers, and None for none."""
    if not math.isfinite(value):
        return None
    return int(value) if value % 1 == 0 else float(value)


def bare_result(case: Case, status: str) -> Result:
    irt = case.blueprint.scaling if case.irt is not None else None
    return Result(status=status, kind=case.kind, scaling=irt, columns=case.pool.column_roles, notes=case.notes)


def describe(
    case: Case,
    rows: Rows,
    objective: Objective,
    forms: Sequence[Array],
    budget: Budget,
    orders: list[list[int]] | None = None,
) -> Result:
    found = rows.assess(forms)
    result = bare_result(case, "feasible")
    result.valid, result.violation = found.valid, found.violation
    across = [_rule(each, value, distance, True) for each, value, distance in found.across]
    broken = np.logical_or(
        found.distances[:, rows.weight == 0].any(1), any(not rule.met and not rule.weight for rule in across)
    )
    violations = (found.distances @ rows.weight).tolist()
    for index, (items, rules) in enumerate(zip(forms, _rules(rows, found), strict=True)):
        ids = case.pool.names(items.tolist())
        result.forms.append(
            Form(
                number=index + 1,
                items=ids,
                rules=rules + across,
                valid=not broken[index],
                violation=violations[index],
                objective=None,
            )
        )
    if case.placement is not None:
        _add_sequence(case.placement, result, forms)
    if isinstance(objective, Additive):
        _add_totals(result, objective, forms)
    else:
        for index, form in enumerate(result.forms):
            budget.say(f"Scoring form {index + 1}")
            with budget.holding_back(1 - 1 / (len(forms) - index)):
                _add_diagnosis(case, form, objective[index], forms[index], budget, orders[index] if orders else None)
        result.objective = max(form.objective or 0.0 for form in result.forms)
        result.prior_entropy, result.network = objective[0].prior, objective[0].model.edges
        if case.assumed_model and not case.on_grid:
            result.notes.append(EVEN_MODEL)
        if any((form.standard_error or 0) > 0.02 * (form.residual_entropy or 0) for form in result.forms):
            result.notes.append("The simulated entropy has a standard error above 2% of its value.")
    if case.irt is not None and len(forms) <= _CURVE_FORMS:
        _add_curves(case, result, forms)
    used = np.unique(np.concatenate(forms))
    result.attribute_names, result.attributes = attributes_of(case, used)
    result.unscored = case.pool.names(used[~case.material.scored[used]])
    return result


def attributes_of(case: Case, items: Array, roles: Collection[str] = ()) -> tuple[list[str], dict[str, list[str]]]:
    """The names of the columns that have these roles, or of all, and the items' cells in them."""
    pool = case.pool
    columns = [
        each for each in pool.table if each is not pool.roles["id"] and (not roles or pool.roles.of(each) in roles)
    ]
    cells = [_with_decimal_points(column, items) for column in columns]
    rows = {item: [own[at] for own in cells] for at, item in enumerate(pool.names(items.tolist()))}
    return [column.name for column in columns], rows


def _with_decimal_points(column: Column, items: Array) -> list[str]:
    """Output is split by commas, where a spreadsheet would take 1,162 for a thousand."""
    cells = column.cells[items].tolist()
    decimal = "," in column.marks and column.is_numeric and not column.is_coded
    return [cell.replace(",", ".") for cell in cells] if decimal else cells


def _rule(constraint: Constraint, value: float, distance: float, across: bool = False) -> RuleResult:
    weight, violation = (constraint.weight, constraint.weight * distance) if constraint.weight else (None, None)
    lower, upper = number(constraint.lower), number(constraint.upper)
    return RuleResult(
        constraint.name, number(value), lower, upper, not distance, constraint.group, weight, violation, across
    )


def _rules(rows: Rows, found: Assessment) -> list[list[RuleResult]]:
    """Each form's rules. Passages that it does not hold are left out, and enemy cliques that it keeps share a line."""
    quiet = np.array([each.quiet for each in rows.measures], bool)
    cliques = quiet & np.array([each.name == "enemies" for each in rows.measures], bool)
    shown = (
        rows.applies & ~rows.spread & ~((rows.gate >= 0) & np.isnan(found.values)) & (~quiet | (found.distances > 0))
    )
    reports = []
    for values, distances, chosen in zip(found.values, found.distances, shown, strict=True):
        picked = zip(np.flatnonzero(chosen).tolist(), values[chosen].tolist(), distances[chosen].tolist(), strict=True)
        reports.append([_rule(rows.measures[index], value, distance) for index, value, distance in picked])
        if cliques.any() and not distances[cliques].any():
            reports[-1].append(
                RuleResult("enemies", number(values[cliques].max()), None, number(rows.upper[cliques].max()), True)
            )
    return reports


def _add_sequence(placement: Placement, result: Result, forms: Sequence[Array]) -> None:
    for form, items in zip(result.forms, forms, strict=True):
        form.rules += [_rule(each.constraint, each.value, len(each.culprits)) for each in placement.standings(items)]
        form.valid &= all(rule.met for rule in form.rules if rule.name == "sequence")
        result.valid &= form.valid


def _add_totals(result: Result, objective: Additive, forms: Sequence[Array]) -> None:
    if objective.kind == "none":
        return
    totals = objective.totals(list(forms))
    costs = objective.form_costs(totals)
    result.objective = objective.sign * float(objective.combine(costs))
    for form, own, cost, targets in zip(result.forms, totals.tolist(), costs.tolist(), objective.targets, strict=True):
        form.objective = objective.sign * cost
        counted = zip(objective.labels, own, targets, strict=True)
        form.totals = {name: total / weight for (name, weight), total, target in counted if not np.isnan(target)}


def _add_diagnosis(
    case: Case, form: Form, objective: ExpectedEntropy, items: Array, budget: Budget, order: list[int] | None
) -> None:
    found, untested = diagnose(objective, items.tolist(), budget), diagnose(objective, [])
    form.objective = form.residual_entropy = found.residual
    form.mutual_information = max(0.0, objective.prior - found.residual)
    form.standard_error, form.examinees, form.profile_accuracy = (
        found.standard_error,
        found.examinees,
        found.profile_accuracy,
    )
    for index, name in enumerate(objective.model.names):
        tapping = sum(index in objective.tables.scopes[item] for item in items)
        rates = (None if case.on_grid else number(rate[index]) for rate in (found.sensitivity, found.specificity))
        form.abilities.append(
            AbilityResult(name, tapping, float(found.accuracy[index]), float(untested.accuracy[index]), *rates)
        )
    gains = gains_in_order(objective, items.tolist(), form.mutual_information, order, budget)
    form.gains = [Gain(case.pool.ids[item], gain) for item, gain in gains]


def _add_curves(case: Case, result: Result, forms: Sequence[Array]) -> None:
    assert case.irt is not None
    theta = case.irt.points(_CURVE_THETA.tolist())
    for form, items in zip(result.forms, forms, strict=True):
        held = case.irt[items[case.material.scored[items]]]
        if (held.categories > 1).all():
            curves = (curve(theta).sum(0).tolist() for curve in (held.information, held.expected_score))
            form.curves = Curves(_CURVE_THETA.tolist(), *curves)
