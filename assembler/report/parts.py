"""What each report holds. The HTML page and the workbook lay out the same parts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, singledispatch
from typing import Any

from assembler.report import charts
from assembler.report.detection_views import detection_view, fit_grid
from assembler.report.views import (
    Cell,
    Grid,
    View,
    conflict_grids,
    diagnosis_grids,
    headline,
    items_grid,
    rules_grid,
    shown,
    summary_grid,
    view,
)
from assembler.report.what_if_views import setting, sweep_view
from assembler.results import Detection, Form, Result, Sweep

MOST_FORMS = 50


@dataclass
class Part:
    title: str
    view: View
    charts: dict[str, Callable[[], str]] = field(default_factory=dict)


@singledispatch
def parts(answer: Any) -> tuple[str, list[Part]]:
    """A report's title, and its parts."""
    return type(answer).__name__, [Part("", view(answer))]


def _detection_part(title: str, found: Detection) -> Part:
    seen = detection_view(found)
    seen.grids.append(fit_grid(found))
    part = Part(
        title, seen, {"Conditional covariances, ordered by cluster (grey: never met)": partial(charts.heat_map, found)}
    )
    if found.null_statistics:
        part.charts["These data beside one-dimensional data like them"] = partial(charts.null_distribution, found)
    return part


@parts.register
def _detection(found: Detection) -> tuple[str, list[Part]]:
    others = [_detection_part(f"Form {other.form}", other) for other in getattr(found, "other_forms", [])]
    return "Dimensional structure", [_detection_part("", found), *others]


@parts.register
def _result(result: Result) -> tuple[str, list[Part]]:
    forms = result.forms[:MOST_FORMS]
    overview = Part("Overview", View(headline(result), conflict_grids(result), list(result.notes)))
    if len(forms) < len(result.forms):
        overview.view.notes.append(
            f"Of {len(result.forms):,} forms, the first {MOST_FORMS} are here. forms.csv has all."
        )
    if forms:
        overview.view.grids.append(summary_grid(result, MOST_FORMS))
    _add_curves(overview, forms)
    _add_overlap(overview, forms)
    checks = result.structure.checks[:MOST_FORMS] if result.structure else []
    return "Assembled forms" if forms else "No forms", [
        overview,
        *(_form_part(result, form) for form in forms),
        *(_detection_part(f"Structure of form {check.form}", check) for check in checks),
        *_audit(result),
    ]


def _add_curves(part: Part, forms: list[Form]) -> None:
    curves = {f"form {form.number}": form.curves for form in forms if form.curves}
    for key, name in (("information", "Information"), ("expected_score", "Expected score")) if curves else ():
        theta, series = next(iter(curves.values())).theta, {form: getattr(own, key) for form, own in curves.items()}
        part.charts[name] = partial(charts.lines, theta, series, "theta", name.lower())
        whole = [at for at, point in enumerate(theta) if point % 1 == 0 and abs(point) <= 3]
        rows = [[form, *(values[at] for at in whole)] for form, values in series.items()]
        part.view.grids.append(Grid(f"{name} at theta", ["form", *(shown(theta[at]) for at in whole)], rows))


def _add_overlap(part: Part, forms: list[Form]) -> None:
    counts = [[len({*first.items} & {*second.items}) for second in forms] for first in forms]
    if sum(map(sum, counts)) > sum(len(form.items) for form in forms):
        rows: list[list[Cell]] = [[form.number, *own] for form, own in zip(forms, counts, strict=True)]
        part.view.grids.append(Grid("Items in common", ["form", *(str(form.number) for form in forms)], rows))
        if len(forms) > 3:
            part.charts["Overlap"] = partial(charts.overlap_map, counts)
    elif len(forms) > 1:
        part.view.notes.append("No two of these forms share an item.")


def _form_part(result: Result, form: Form) -> Part:
    part = Part(
        f"Form {form.number}", View([], [rules_grid(form, 40), items_grid(result, form), *diagnosis_grids(form)])
    )
    if form.abilities:
        accuracy = {each.name: each.accuracy for each in form.abilities}
        part.charts["Abilities, with the expected accuracy of each"] = partial(
            charts.ability_network, accuracy, result.network
        )
        part.charts["Gain per item"] = partial(charts.gain_bars, form)
    return part


def _audit(result: Result) -> list[Part]:
    if (audit := result.audit) is None:
        return []
    facts: list[list[Cell]] = [["version", audit.version], ["seed", str(audit.seed)]]
    facts += [[key, str(setting(value))] for key, value in audit.options.items()]
    grids = [Grid("Run", ["setting", "value"], facts), Grid("Inputs", ["file", "SHA-256"], list(audit.inputs.items()))]
    grids.append(Grid("The pool's columns", ["column", "role"], list(result.columns.items())))
    return [Part("Audit", View([], [grid for grid in grids if grid.rows]))]


@parts.register
def _sweep(found: Sweep) -> tuple[str, list[Part]]:
    part, (key, *others) = Part("", sweep_view(found)), found.runs[0].settings
    across = list(dict.fromkeys(setting(run.settings[key]) for run in found.runs))
    series: dict[str, list[float | None]] = {}
    for run in found.runs:
        name = ", ".join(shown(setting(run.settings[other])) for other in others)
        series.setdefault(name, [None] * len(across))[across.index(setting(run.settings[key]))] = run.objective
    if any(run.objective is not None for run in found.runs):
        points = list(map(shown, across)) if any(isinstance(value, str) for value in across) else across
        caption = "The trade-off" + (f", by {', '.join(others)}" if others else "")
        part.charts[caption] = partial(charts.lines, points, series, key, f"objective ({found.runs[0].kind})", "o")
    return "Sweep", [part]
