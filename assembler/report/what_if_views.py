"""Swaps, sweeps, comparisons, reasons and surveys as sentences and tables."""

import json
from collections.abc import Sequence

from assembler.report.views import Cell, Grid, View, conflict_grids, headline, label, request, shown, verdict, view
from assembler.results import Bank, Comparison, Exchange, Reason, RuleResult, Swap, Sweep

_MOST_ROWS = 20


def _exchange_grids(title: str, changes: Sequence[Exchange]) -> list[Grid]:
    rows: list[list[Cell]] = [[each.form, ", ".join(each.removed), ", ".join(each.added)] for each in changes]
    return [Grid(title, ["form", "out", "in"], rows)] if rows else []


@view.register
def _swap(found: Swap) -> View:
    subject = f"{found.replace} in form {found.form}"
    if not found.candidates:
        after = found.result
        grids = _exchange_grids("The smallest exchange", found.exchange) + (conflict_grids(after) if after else [])
        return View([f"No single item can replace {subject}.", *(headline(after) if after else [])], grids, found.notes)
    soft = any(each.violation for each in found.candidates)
    rows: list[list[Cell]] = [
        [each.item, each.objective, each.cost, *([each.violation] if soft else []), *found.attributes[each.item][:7]]
        for each in found.candidates[:_MOST_ROWS]
    ]
    header = ["id", "objective", "cost", *(["soft rules missed by"] if soft else []), *found.attribute_names[:7]]
    lead = f"{len(found.candidates)} item(s) can replace {subject}, and the best is {found.candidates[0].item}."
    now = (
        []
        if found.objective is None
        else [f"The objective is now {shown(found.objective)}; a positive cost is a loss."]
    )
    more = ["Use --json for all of them."] * (len(found.candidates) > _MOST_ROWS)
    return View([lead], [Grid("Replacements, best first", header, rows)], now + more + found.notes)


def setting(value: object) -> Cell:
    return value if isinstance(value, str | int | float) and not isinstance(value, bool) else json.dumps(value)


@view.register
def sweep_view(found: Sweep) -> View:
    keys = list(found.runs[0].settings)
    rows: list[list[Cell]] = [
        [
            number,
            *(setting(run.settings[key]) for key in keys),
            run.status,
            max((len(form.items) for form in run.forms), default=None),
            run.objective,
            run.bound,
            min((each.accuracy for form in run.forms for each in form.abilities), default=None),
            run.violation or None,
            ", ".join(run.conflict) or None,
        ]
        for number, run in enumerate(found.runs, 1)
    ]
    header = [
        "run",
        *keys,
        "status",
        "items",
        "objective",
        "bound",
        "least accuracy",
        "soft rules missed by",
        "conflict",
    ]
    filled = [at for at in range(len(header)) if any(row[at] is not None for row in rows)]
    lead = [f"{len(rows)} runs, {sum(run.valid for run in found.runs)} with valid forms."]
    if found.goal is not None:
        reach = f"The shortest form found with {found.goal} has {found.shortest} items."
        lead = [reach if found.shortest else f"No form was found with {found.goal}."]
    return View(
        lead, [Grid("Runs", [header[at] for at in filled], [[row[at] for at in filled] for row in rows])], found.notes
    )


def _standing(rule: RuleResult | None) -> list[Cell]:
    return [None] * 3 if rule is None else [request(rule.min, rule.max), rule.value, verdict(rule)]


@view.register
def _comparison(found: Comparison) -> View:
    rows: list[list[Cell]] = [
        [each.form, label(each.name, each.group), *_standing(each.before), *_standing(each.after)]
        for each in found.rules
    ]
    header = ["form", "rule", "asked", "achieved", "verdict", "then asked", "achieved", "verdict"]
    grids = _exchange_grids("Items", found.forms[:100]) + (
        [Grid("Rules that differ", header, rows[:200])] if rows else []
    )
    first, second = (
        f"{shown(value) or 'none'} ({status})" for value, status in zip(found.objective, found.status, strict=True)
    )
    lead = [
        f"{len(found.removed)} item(s) out and {len(found.added)} in.",
        f"The objective goes from {first} to {second}.",
    ]
    return View(lead, grids, found.notes)


@view.register
def _reason(found: Reason) -> View:
    serves = [f"It helps to meet the least count of: {', '.join(found.serves)}."] if found.serves else []
    grids = _exchange_grids("What would change", found.exchange) + conflict_grids(found.other)
    return View([found.explanation, *serves], grids, found.notes)


@view.register
def _bank(found: Bank) -> View:
    proof = "no more" if found.capacity == found.capacity_bound else f"at most {found.capacity_bound}"
    lead = [f"The pool supports {found.capacity} disjoint form(s), and {proof}.", *filter(None, [found.explanation])]
    forced: list[list[Cell]] = [[item, ", ".join(rules)] for item, rules in found.forced_by.items()]
    needs: list[list[Cell]] = [
        [each.count, ", ".join(each.rules) or "any", ", ".join(each.examples)] for each in found.write_next
    ]
    grids = [
        Grid("Items that every form must hold", ["id", "because of"], forced),
        Grid(
            f"Items to write for {found.goal} forms, at the least", ["new items", "that count under", "such as"], needs
        ),
    ]
    return View(lead, [grid for grid in grids if grid.rows], found.notes)
