"""Reports as one HTML file that needs no network."""

from importlib.resources import files
from typing import Any

import jinja2

from assembler.report.parts import parts
from assembler.report.views import shown


def page(answer: Any) -> str:
    title, sections = parts(answer)
    template = (files(__package__) / "page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    return environment.from_string(template).render(title=title, parts=sections, shown=shown)
