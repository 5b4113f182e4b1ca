"""Reports as one HTML file that needs no network."""

from dataclasses import dataclass, field
from functools import singledispatch
from importlib.resources import files
from typing import Any

from assembler.report import charts
from assembler.report.detection_views import detection_view, fit_grid
from assembler.report.views import View, shown
from assembler.results import Detection


@dataclass
class Part:
    title: str
    view: View
    charts: dict[str, str] = field(default_factory=dict)


def _render(title: str, parts: list[Part]) -> str:
    import jinja2

    template = (files(__package__) / "page.html").read_text(encoding="utf-8")
    return (
        jinja2.Environment(autoescape=True, trim_blocks=True)
        .from_string(template)
        .render(title=title, parts=parts, shown=shown)
    )


@singledispatch
def page(answer: Any) -> str:
    raise TypeError(f"no report for {type(answer).__name__}")


def _detection_part(title: str, found: Detection) -> Part:
    seen = detection_view(found)
    seen.grids.append(fit_grid(found))
    drawn = {"Conditional covariances, ordered by cluster (grey: never met)": charts.heat_map(found)}
    if found.null_statistics:
        drawn["These data beside one-dimensional data like them"] = charts.null_distribution(found)
    return Part(title, seen, drawn)


@page.register
def _detection(found: Detection) -> str:
    others = [_detection_part(f"Form {other.form}", other) for other in getattr(found, "other_forms", [])]
    return _render("Dimensional structure", [_detection_part("", found), *others])
