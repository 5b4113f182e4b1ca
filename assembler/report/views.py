"""Results as sentences and tables. The terminal, the HTML report and the workbook all show these."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import singledispatch
from itertools import groupby
from typing import Any

from assembler.errors import listing
from assembler.results import Form, Result, RuleResult, StructureResult, Written

Cell = str | float | None

_AIMS = {
    "entropy": ("Entropy left", " nats"),
    "information": ("Sum", ""),
    "maximin": ("Least total", ""),
    "target": ("Largest distance from the target", ""),
}
_STATUS = {
    "optimal": "proven best",
    "feasible": "every hard rule is met; not proven best",
    "valid": "every hard rule is met",
    "invalid": "a hard rule or a check is not met",
    "infeasible": "no forms can meet this blueprint",
    "unknown": "no forms were found, nor a proof that there are none. Try a longer --time-limit",
}


@dataclass
class Grid:
    title: str
    header: list[str]
    rows: Sequence[Sequence[Cell]]
    attributes: Sequence[int] = ()
    """The columns that hold the pool's own cells, which may be numbers written as text."""

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], int | float) for row in self.rows)


@dataclass
class View:
    """Sentences that lead, then tables, then remarks."""

    lead: list[str]
    grids: list[Grid] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def shown(cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str):
        return cell
    if cell % 1 == 0:
        return f"{cell + 0:.0f}"
    return f"{cell:.3g}" if abs(cell) < 0.001 else f"{cell:.4f}".rstrip("0").rstrip(".")


def request(lower: float | None, upper: float | None) -> str:
    if lower is None:
        return "reported" if upper is None else f"at most {shown(upper)}"
    return (
        f"at least {shown(lower)}"
        if upper is None
        else shown(lower)
        if lower == upper
        else f"{shown(lower)} to {shown(upper)}"
    )


def label(name: str, group: str | None) -> str:
    return name if group is None else f"{name} ({group})"


def verdict(rule: RuleResult) -> str:
    return "met" if rule.met else f"missed (soft, costs {shown(rule.violation)})" if rule.weight else "BROKEN"


def headline(result: Result) -> list[str]:
    lines = [f"Status: {result.status} ({_STATUS[result.status]})."]
    if result.objective is not None:
        aim, unit = _AIMS[result.kind]
        error = max(form.standard_error or 0 for form in result.forms)
        aim += ", worst form" if result.kind == "entropy" and len(result.forms) > 1 else ""
        line = f"{aim}: {shown(result.objective)}{unit}"
        line += f" (simulated, standard error {error:.2g})" if error else ""
        line += "" if result.prior_entropy is None else f", from {shown(result.prior_entropy)} with no test"
        lines.append(line + ("." if not result.bound else f". No answer can beat {shown(result.bound)}."))
    if result.violation:
        lines.append(f"Soft rules are missed by a weighted {shown(result.violation)}.")
    if result.capacity_bound is not None:
        proof = (
            "the most that the pool allows"
            if len(result.forms) == result.capacity_bound
            else f"of at most {result.capacity_bound}"
        )
        lines.append(f"{len(result.forms)} form(s), {proof}.")
    if (structure := result.structure) is not None:
        lines.append(_structure_sentence(structure))
    if result.scaling is not None:
        lines.append(f"IRT scaling constant D = {result.scaling:g}.")
    return lines + ([result.explanation] if result.explanation else [])


def _structure_sentence(structure: StructureResult) -> str:
    data = "simulated" if any(check.simulated for check in structure.checks) else "real"
    failed = not all(check.passed for check in structure.checks)
    state = "passes" if structure.passed else "FAILS" if failed else "is NOT CHECKED"
    line = f"The structure {state}, on {data} responses."
    if structure.replaced:
        cost = "" if structure.cost is None else f", at a cost of {shown(structure.cost)} to the objective"
        line += f" Replaced as misplaced: {listing(structure.replaced, 30)}{cost}."
    left = [item for check in structure.checks for item in check.misplaced]
    return f"{line} Still misplaced: {listing(left, 30)}." if left else line


def items_grid(result: Result, form: Form, names: Sequence[str] | None = None) -> Grid:
    names = result.attribute_names if names is None else names
    columns = [result.attribute_names.index(name) for name in names]
    rows: list[list[Cell]] = [
        [at, item, *(result.attributes[item][index] for index in columns)] for at, item in enumerate(form.items, 1)
    ]
    plain = [at for at, name in enumerate(names, 2) if result.columns.get(name) not in ("stimulus", "enemies")]
    return Grid(f"Form {form.number}: {len(form.items)} items", ["#", "id", *names], rows, plain)


def rules_grid(form: Form, most_groups: int | None = None) -> Grid:
    """With `most_groups`, a rule that has more groups than that shows those that are met on one line."""
    rows: list[list[Cell]] = []
    for (name, *bounds), run in groupby(form.rules, lambda rule: (rule.name, rule.min, rule.max)):
        rules = list(run)
        values = [rule.value for rule in rules if rule.met and rule.value is not None]
        if most_groups is not None and len(values) > most_groups:
            rows.append([f"{name} ({len(values)} groups)", request(*bounds), request(min(values), max(values)), "met"])
            rules = [rule for rule in rules if not rule.met]
        rows += [[label(name, rule.group), request(*bounds), rule.value, verdict(rule)] for rule in rules]
    return Grid(f"Rules of form {form.number}", ["rule", "asked", "achieved", "verdict"], rows)


def diagnosis_grids(form: Form) -> list[Grid]:
    if form.residual_entropy is None:
        return []
    header = ["ability", "items", "accuracy", "with no test", "sensitivity", "specificity"]
    rows: list[list[Cell]] = [
        [each.name, each.items, each.accuracy, each.prior_accuracy, each.sensitivity, each.specificity]
        for each in form.abilities
    ]
    rows.append(["whole profile", len(form.gains), form.profile_accuracy, None, None, None])
    left = form.residual_entropy + (form.mutual_information or 0)
    gains: list[list[Cell]] = []
    for step, each in enumerate(form.gains, 1):
        left -= each.gain
        gains.append([step, each.item, each.gain, max(left, 0)])
    return [
        Grid(f"Expected accuracy of form {form.number}", header, rows),
        Grid(
            f"Gain per item of form {form.number}, in order of selection (nats)",
            ["step", "id", "gain", "entropy left"],
            gains,
        ),
    ]


def summary_grid(result: Result, most: int | None = None) -> Grid:
    totals = list(dict.fromkeys(name for form in result.forms[:most] for name in form.totals))
    rows: list[list[Cell]] = [
        [form.number, len(form.items), form.objective, *map(form.totals.get, totals), "met" if form.valid else "BROKEN"]
        for form in result.forms[:most]
    ]
    return Grid("Forms", ["form", "items", "objective", *totals, "hard rules"], rows)


def conflict_grids(result: Result) -> list[Grid]:
    conflict = [[label(each.name, each.group), request(each.min, each.max)] for each in result.conflict_rules]
    changes = [[label(each.name, each.group), each.change, each.option] for each in result.relaxation]
    grids = [
        Grid("Rules in conflict", ["rule", "asked"], conflict),
        Grid("The smallest change that makes it feasible", ["rule", "change", "option"], changes),
    ]
    return [grid for grid in grids if grid.rows]


@singledispatch
def view(answer: Any) -> View:
    """A short view, for the terminal."""
    raise TypeError(f"no view of {type(answer).__name__}")


@view.register
def _result(result: Result) -> View:
    grids, notes = conflict_grids(result), list(result.notes)
    if len(result.forms) > 1 or any(form.totals for form in result.forms):
        grids.append(summary_grid(result, 30))
    names = [
        name for name in result.attribute_names if result.columns.get(name) in ("attribute", "abilities", "stimulus")
    ]
    detailed = (
        result.forms
        if len(result.forms) <= 4
        else [form for form in result.forms if not form.valid][:4] or result.forms[:1]
    )
    for form in detailed:
        grids += [items_grid(result, form, names[:7]), rules_grid(form, 12), *diagnosis_grids(form)]
    if len(detailed) < len(result.forms):
        notes.append(f"{len(result.forms):,} forms in all. Use --out or --json for every one.")
    return View(headline(result), grids, notes)


@view.register
def _written(written: Written) -> View:
    return View([f"Wrote {file}" for file in written.files], notes=written.notes)
