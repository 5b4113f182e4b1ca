"""Reports as a workbook: a sheet for each part, with the tables of the HTML page."""

import io
import re
from typing import Any

import xlsxwriter

from assembler.report.parts import Part, parts
from assembler.report.views import shown

_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,5})(\.[0-9]{1,9})?")
_OPTIONS = {"in_memory": True, "nan_inf_to_errors": True}


def workbook(answer: Any) -> bytes:
    title, sections = parts(answer)
    with xlsxwriter.Workbook(data := io.BytesIO(), _OPTIONS) as book:
        styles = {
            "title": book.add_format({"bold": True, "font_size": 12}),
            "header": book.add_format({"bold": True, "bg_color": "#F3F5F8", "bottom": 1}),
            "BROKEN": book.add_format({"bold": True, "font_color": "#B3261E"}),
        }
        styles |= {f"{count} decimals": book.add_format({"num_format": f"{0:.{count}f}"}) for count in range(10)}
        for part in sections:
            _fill(book.add_worksheet(part.title or title), part, styles)
    return data.getvalue()


def _fill(sheet: Any, part: Part, styles: dict[str, Any]) -> None:
    """Text is written with `write_string` alone, since `write` takes `=1+1` for a formula."""
    row = 0
    widths: dict[int, int] = {}
    for row, line in enumerate([*part.view.lead, *part.view.notes], 1):
        sheet.write_string(row - 1, 0, line)
    for grid in part.view.grids:
        row += row > 0
        sheet.write_string(row, 0, grid.title, styles["title"])
        numeric = {at for at in grid.attributes if all(_DECIMAL.fullmatch(str(own[at]) or "0") for own in grid.rows)}
        for count, cells in enumerate([grid.header, *grid.rows]):
            for column, cell in enumerate(cells):
                widths[column] = max(widths.get(column, 8), min(len(shown(cell)) + 2, 50))
                if isinstance(cell, str) and cell and count and column in numeric:  # shown with the digits that it had
                    style = styles[f"{len(cell.partition('.')[2])} decimals"]
                    sheet.write_number(row + 1 + count, column, float(cell), style)
                elif isinstance(cell, str):
                    style = styles["header"] if count == 0 else styles["BROKEN"] if cell == "BROKEN" else None
                    sheet.write_string(row + 1 + count, column, cell, style)
                elif cell is not None:
                    sheet.write_number(row + 1 + count, column, cell)
        row += len(grid.rows) + 2
    for column, width in widths.items():
        sheet.set_column(column, column, width)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
