"""An XLSX as Markdown: a heading for each sheet, then its titles, tables and notes."""

import io
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import groupby, product
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries

from moot.inputs.document import Budget
from moot.inputs.formats.cell_formats import shown
from moot.inputs.formats.tables import is_figure, pipe_table, spread
from moot.records.text import plural

_Row = dict[int, str]
_Grid = dict[int, _Row]

_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_NO_RESULT = re.compile(rb"(?:</(?:\w+:)?f>|<f [^<>]*/>)\s*(?:</|<v\s*/>|<v></v>)")


def read_xlsx(data: bytes, name: str, budget: Budget, warnings: list[str]) -> str:
    load = cache(partial(_load, data))
    blocks = []
    uncomputed = 0
    for sheet in load(True).worksheets:
        grid: _Grid = {}
        for cell in _cells(sheet):
            if text := shown(cell.value, cell.number_format):
                grid.setdefault(cell.row, {})[cell.column] = text
                budget.spend(f"{text} |")
        # Streaming keeps memory low, but then openpyxl tells nothing of merges or formulas.
        with sheet._get_source() as source:
            markup = source.read()
        if _NO_RESULT.search(markup):
            uncomputed += _add_formulas(grid, sheet, load(False)[sheet.title], budget)
        _spread_merged(grid, _MERGE.findall(markup), budget)
        if grid:
            hidden = "" if sheet.sheet_state == "visible" else " (hidden sheet)"
            blocks += [f"## {sheet.title}{hidden}", *_blocks(grid, budget)]
    if uncomputed:
        warnings.append(
            f"{name} has {plural(uncomputed, 'formula')} with no saved result, shown as written. "
            "Open it in a spreadsheet program and save it."
        )
    return "\n\n".join(blocks)


def _load(data: bytes, results: bool) -> Any:
    return load_workbook(io.BytesIO(data), read_only=True, data_only=results, keep_links=False)


def _cells(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # exporters state wrong ones, and rows outside them would be lost
    return (cell for row in sheet.iter_rows() for cell in row if cell.value is not None)


def _add_formulas(grid: _Grid, results: Any, formulas: Any, budget: Budget) -> int:
    """A workbook that a program wrote has formulas but no results."""
    rows = results.iter_rows()
    blank = {(c.row, c.column) for row in rows for c in row if c.data_type == "str"}
    count = 0
    for cell in _cells(formulas):
        known = cell.column in grid.get(cell.row, {}) or (cell.row, cell.column) in blank
        if cell.data_type == "f" and not known:
            formula = str(getattr(cell.value, "text", cell.value))
            grid.setdefault(cell.row, {})[cell.column] = budget.spend(formula)
            count += 1
    return count


def _spread_merged(grid: _Grid, merges: list[bytes], budget: Budget) -> None:
    for merge in merges:
        left, top, right, bottom = (bound or 0 for bound in range_boundaries(merge.decode()))
        text = spread(grid.get(top, {}).get(left, ""))
        if text and len(grid[top]) > 1:  # alone in its row, it is a title
            for row, column in product(range(top, bottom + 1), range(left, right + 1)):
                if column not in grid.setdefault(row, {}):
                    grid[row][column] = budget.spend(text)


def _blocks(grid: _Grid, budget: Budget) -> Iterator[str]:
    """An empty row ends a table only if a new header follows: people also use them as spacing."""
    table: list[_Row] = []
    lone: list[_Row] = []
    has_figures, width = False, 0
    for _, run in groupby(enumerate(sorted(grid)), key=lambda pair: pair[1] - pair[0]):
        after_gap = True
        for row in (grid[number] for _, number in run):
            if len(row) == 1 and after_gap:
                lone.append(row)
                continue
            figures = any(map(is_figure, row.values()))
            if not table or (after_gap and not figures and (has_figures or len(row) > width)):
                yield from _finish(table, lone, budget)
                table, lone, has_figures, width = [], [], False, 0
            table += [*lone, row]
            # One more, for a header whose corner is empty.
            width = max(width, len(row) + 1)
            lone, after_gap, has_figures = [], False, has_figures or figures
    if not table and len(lone) > 1:  # a sheet of one column
        table, lone = lone, []
    yield from _finish(table, lone, budget)


def _finish(table: list[_Row], lone: list[_Row], budget: Budget) -> Iterator[str]:
    if table:
        columns = sorted({column for row in table for column in row})
        budget.require(len(columns) * len(table))
        yield pipe_table([[row.get(column, "") for column in columns] for row in table], budget)
    yield from (text for row in lone for text in row.values())
