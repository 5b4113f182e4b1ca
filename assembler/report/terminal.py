"""Views on a terminal. Users' text is shown as text: no markup, and no control characters."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from assembler.errors import printable
from assembler.report.views import Grid, shown, view

_LONGEST_CELL = 70
_STYLES = {"BROKEN": "bold red", "met": "green"}


def show(answer: Any) -> None:
    console, seen = Console(highlight=False), view(answer)
    if not console.is_terminal:
        console.width = 400
    for grid in seen.grids:
        console.print(Text(printable(grid.title), "bold"), _table(grid), "", sep="\n")
    # The verdict comes last, where the eye is when the output stops.
    for line in seen.lead:
        console.print(Text(printable(line), "bold"), soft_wrap=True)
    for note in seen.notes:
        console.print(Text(printable(note)), soft_wrap=True)


def _table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(grid.header):
        table.add_column(
            Text(printable(name)),
            justify="right" if grid.is_numeric(index) else "left",
            overflow="fold",
            max_width=_LONGEST_CELL,
        )
    for row in grid.rows:
        table.add_row(*(Text(printable(shown(cell)), _STYLES.get(str(cell), "")) for cell in row))
    return table
